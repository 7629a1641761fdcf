"""Whether a page's files hold anything that the logs lack. Only files that do not are replaced."""

from typing import TYPE_CHECKING

from outl_fs.outline.dialect import lines_of
from outl_fs.outline.escapes import escaped
from outl_fs.outline.front_matter import find_front_matter, front_matter_lines, known_front_matter
from outl_fs.outline.history import History, HistoryOf
from outl_fs.outline.model import Node, Rows
from outl_fs.outline.pages import FRONT_MATTER
from outl_fs.outline.render import block_lines, property_line, shown_properties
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
    blocks = _logged_blocks(markdown, sidecar, history_of)
    if blocks is None:
        return False
    page = history_of(sidecar.page_id)
    if _is_verbatim(markdown, page, blocks):
        return True
    found = _properties_in(markdown, sidecar.page_id, page, blocks)
    if found is None:
        return False
    # outl 0.12 logs front matter as blocks, and a rewrite would put bullets in its place.
    return FRONT_MATTER in found[sidecar.page_id] or not _has_front_matter(markdown)


def _has_front_matter(markdown: bytes) -> bool:
    lines = lines_of(markdown.decode("utf-8-sig", errors="replace"))
    return find_front_matter(lines)[0] is not None


def shows_page(
    markdown: bytes, sidecar: Sidecar, page: Node, rows: Rows, history_of: HistoryOf
) -> bool:
    """Whether the file matches its sidecar and says what the page now says, tidy or not.

    outl (Rust) imports an edit without rewriting the file.
    """
    listed = [(entry.id, entry.depth) for entry in sidecar.entries]
    if sidecar.page_id != page.id or listed != [(node.id, depth) for depth, node in rows]:
        return False
    blocks = _logged_blocks(markdown, sidecar, history_of)
    if blocks is None or [text for _, text, _ in blocks] != [node.text for _, node in rows]:
        return False
    shown = {node.id: shown_properties(node) for _, node in rows}
    shown[page.id] = shown_properties(page, is_page=True)
    return _properties_in(markdown, page.id, history_of(page.id), blocks) == shown


_Blocks = list[tuple["SidecarBlock", str, History]]


def _logged_blocks(markdown: bytes, sidecar: Sidecar, history_of: HistoryOf) -> _Blocks | None:
    """The sidecar's blocks. None unless it describes this file, and the logs have them all."""
    if file_hash(markdown) != sidecar.markdown_hash:
        return None
    blocks = []
    for entry in sidecar.entries:
        history = history_of(entry.id)
        text = history.logged_text(entry)
        if text is None:
            return None
        blocks.append((entry, text, history))
    return blocks


def _is_verbatim(markdown: bytes, page: History, blocks: _Blocks) -> bool:
    tops = [front_matter_lines(yaml).encode() for yaml in known_front_matter(page.properties)]
    at = _skip_properties(markdown, len(next(filter(markdown.startswith, tops), b"")), 0, page)
    if at and blocks and markdown.startswith(b"\n", at):
        at += 1
    for entry, text, history in blocks:
        lines = block_lines(entry.depth, escaped(text)).encode()
        if not markdown.startswith(lines, at):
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


def _properties_in(
    markdown: bytes, page_id: str, page: History, blocks: _Blocks
) -> dict[str, dict[str, str]] | None:
    """The properties that the file gives each node. None if it has a line that is in no log."""
    # Imported late: these would add 4% to `page get`.
    from outl_fs.outline.encoding import decode_markdown
    from outl_fs.outline.untidy_files import Listed, account_for

    try:
        text = decode_markdown(markdown)
    except ValueError:
        return None
    listed = [Listed(entry.id, logged, history.properties) for entry, logged, history in blocks]
    return account_for(text, Listed(page_id, "", page.properties), listed)
