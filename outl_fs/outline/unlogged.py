"""Whether a page's files hold anything that the logs lack. Only files that do not are replaced."""

from typing import TYPE_CHECKING

from outl_fs.outline.history import History, HistoryOf
from outl_fs.outline.model import Rows
from outl_fs.outline.render import block_lines, property_line
from outl_fs.outline.sidecar import Sidecar, file_hash

if TYPE_CHECKING:
    from outl_fs.outline.sidecar_schema import SidecarBlock


def unlogged_entries(sidecar: Sidecar, rows: Rows, history_of: HistoryOf) -> "list[SidecarBlock]":
    """The sidecar's blocks that the logs do not know, or never gave that text.

    `rows` is the page as it is now. An entry that matches it needs no look at its history.
    """
    present = {node.id: node.text for _, node in rows}
    unlogged = []
    for entry in sidecar.entries:
        is_current = entry.text is not None and present.get(entry.id) == entry.text
        if not is_current and history_of(entry.id).logged_text(entry) is None:
            unlogged.append(entry)
    return unlogged


def is_older_rendering(markdown: bytes, sidecar: Sidecar, history_of: HistoryOf) -> bool:
    """Whether the file matches its sidecar, and all that it shows was once in the logs."""
    if file_hash(markdown) != sidecar.markdown_hash:
        return False
    blocks = []
    for entry in sidecar.entries:
        history = history_of(entry.id)
        text = history.logged_text(entry)
        if text is None:
            return False
        blocks.append((entry, text, history))
    page = history_of(sidecar.page_id)
    return _is_verbatim(markdown, page, blocks) or _reads_the_same(markdown, page, blocks)


_Blocks = list[tuple["SidecarBlock", str, History]]


def _is_verbatim(markdown: bytes, page: History, blocks: _Blocks) -> bool:
    at = _skip_properties(markdown, 0, 0, page)
    if at and blocks and markdown.startswith(b"\n", at):
        at += 1
    for entry, text, history in blocks:
        lines = block_lines(entry.depth, text).encode()
        if not markdown.startswith(lines, at):
            return False
        at = _skip_properties(markdown, at + len(lines), entry.depth + 1, history)
    return at == len(markdown)


def _skip_properties(markdown: bytes, at: int, depth: int, history: History) -> int:
    known = [property_line(depth, *pair).encode() for pair in history.properties]
    while matching := [line for line in known if markdown.startswith(line, at)]:
        at += max(map(len, matching))
    return at


def _reads_the_same(markdown: bytes, page: History, blocks: _Blocks) -> bool:
    """Whether the file parses to these blocks. outl imports an edit without tidying the file."""
    # Imported late: these would add 4% to `page get`.
    from outl_fs.outline.encoding import decode_markdown
    from outl_fs.outline.parse import parse_page

    try:
        parsed = parse_page(decode_markdown(markdown), [text for _, text, _ in blocks])
    except ValueError:
        return False
    if len(parsed.blocks) != len(blocks) or not page.properties.issuperset(
        parsed.properties.items()
    ):
        return False
    for block, (_, text, history) in zip(parsed.blocks, blocks, strict=True):
        if block.text != text or not history.properties.issuperset(block.properties.items()):
            return False
    return True
