"""Edited pages with lines that outl's Markdown has no place for."""

from collections.abc import Iterator

from outl_fs.doctor.checks.logs.wording import evidence, reconcile_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.outline.dialect import (
    column_of,
    match_bullet,
    match_fence,
    match_property,
    without_bullet,
)
from outl_fs.outline.encoding import decode_markdown
from outl_fs.outline.front_matter import find_front_matter
from outl_fs.outline.tables import table_at
from outl_fs.system.text import counted, split_lines, trim
from outl_fs.workspace.page_states import PageState

ODD_LINES = Kind(
    "page.dialect",
    severities=(Severity.WARN,),
    many="pages have lines outside outl's Markdown",
    cause="An edited page has a line that is no bullet, or skips a level.",
    cure="`outl reconcile SLUG` keeps each as a block.",
)


def odd_lines(text: str) -> Iterator[tuple[int, str]]:
    """The number of each line that does not fit, and what is wrong with it."""
    lines = split_lines(text)
    _, start = find_front_matter(lines)
    lines = lines[start:]
    bullets = [column_of(line) if match_bullet(line) else None for line in lines]
    step = min((indent for indent in bullets if indent), default=2)
    deepest, in_fence, in_header, table_end = 0, False, True, 0
    for number, (line, indent) in enumerate(zip(lines, bullets, strict=True), start + 1):
        if number <= table_end:
            continue
        if not in_fence and (table := table_at(lines, number - start - 1)):
            table_end = number + len(table) - 1
            continue
        in_header = in_header and match_property(line) is not None
        if indent is not None and not in_fence:
            if indent > deepest:
                yield number, "skips a level of indentation"
            deepest = indent + min(step, 4)
        elif trim(line) and not column_of(line) and not in_header and not in_fence:
            yield number, "is neither a bullet nor indented under one"
        if match_fence(without_bullet(line)):
            in_fence = not in_fence


def check_dialect(folder: FolderContext) -> Iterator[Finding]:
    for state, _, disk in () if folder.loss.newer else folder.pages.mismatches:
        if state not in (PageState.EDITED, PageState.UNLOGGED):
            continue
        if disk.sidecar_bytes is None and folder.layout.other_app:
            continue
        try:
            text = decode_markdown(disk.markdown or b"")
        except ValueError:
            continue  # reconcile names the encoding.
        odd = list(odd_lines(text))
        if not odd:
            continue
        path, (first, reason) = f"{disk.stem}.md", odd[0]
        reconcile = reconcile_command(folder, disk.stem.partition("/")[2])
        shown = evidence(folder, split_lines(text)[first - 1])
        yield ODD_LINES.finding(
            f"{path} has {counted(len(odd), 'odd line')}: line {first} {reason}{shown}",
            path=path,
            hint=f"{reconcile} keeps each of them, as a block.",
            details={"lines": [number for number, _ in odd]},
        )


CHECKS = (Check("Pages", check_dialect, (ODD_LINES,)),)
