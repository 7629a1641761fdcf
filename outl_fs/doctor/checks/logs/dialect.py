"""Edited pages with lines that outl's Markdown has no place for."""

from collections.abc import Iterator
from functools import partial

from outl_fs.backup.model import FileChange, digest
from outl_fs.doctor.accepting import Acceptances
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import Skipped
from outl_fs.oplog.ops import compact_json
from outl_fs.outline.dialect import odd_lines
from outl_fs.outline.encoding import decode_markdown
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.system import durable
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import read_file
from outl_fs.system.text import counted
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.limits import MAX_PAGE_FILE_BYTES
from outl_fs.workspace.page_states import PageState

NOTE_PARSE_WARNINGS = RepairKind(
    "note_parse_warnings", "note the odd lines of", "noted the odd lines of", "page"
)


ODD_LINES = Kind(
    "page.dialect",
    severities=(Severity.WARN,),
    many="pages have lines outside outl's Markdown",
    cause="An edited page has a line that is no bullet, or skips a level.",
    cure="`outl reconcile` keeps each as a block. `--repair` notes them in `orphans.log`.",
)


def check_dialect(folder: FolderContext) -> Iterator[Finding]:
    acceptances = Acceptances(folder)
    findings: list[Finding] = []
    notes: list[bytes] = []
    for state, _, disk in folder.pages.mismatches:
        if state not in (PageState.EDITED, PageState.UNLOGGED):
            continue
        try:
            odd = list(odd_lines(decode_markdown(disk.markdown or b"")))
        except ValueError:
            continue  # reconcile names the encoding.
        if not odd:
            continue
        path, (first, reason) = f"{disk.stem}.md", odd[0]
        finding = ODD_LINES.finding(
            f"{path} has {counted(len(odd), 'odd line')}: line {first} {reason}",
            path=path,
            hint="`outl reconcile` keeps each of them, as a block.",
            details={"lines": [number for number, _ in odd]},
        )
        if acceptances.mark(finding).is_accepted:
            yield finding
            continue
        findings.append(finding)
        for number, why in odd:
            notes.append(f"parse-warning file={compact_json(path)} line={number} {why}\n".encode())
    if findings and folder.is_workspace:
        # One repair writes the notes of every page.
        findings[0] = findings[0]._replace(repair=_note(folder.layout, notes))
    yield from findings


def _note(layout: Layout, notes: list[bytes]) -> Repair | None:
    before = read_file(layout.orphans, MAX_PAGE_FILE_BYTES)
    known = set((before or b"").splitlines(keepends=True))
    if not (added := b"".join(note for note in notes if note not in known)):
        return None
    after = (before.rstrip(b"\n") + b"\n" if before else b"") + added
    change = FileChange(layout.orphans, digest(after))
    apply = partial(_replace, layout, before, after)
    return Repair(
        NOTE_PARSE_WARNINGS,
        ".outl/orphans.log",
        "note the odd lines in orphans.log",
        apply,
        (change,),
    )


def _replace(layout: Layout, before: bytes | None, after: bytes) -> None:
    def last_look() -> None:
        if read_file(layout.orphans, MAX_PAGE_FILE_BYTES) != before:
            raise Skipped(f"{layout.orphans} changed just now, and was left as it is")

    layout.folder(".outl")
    durable.replace_file(layout.orphans, after, attributes_for(layout.orphans), last_look)


CHECKS = (Check("Pages", check_dialect, (ODD_LINES,)),)
