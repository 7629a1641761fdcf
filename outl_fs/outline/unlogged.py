"""Whether a page's files hold anything that the logs lack. Only files that do not are replaced."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from outl_fs.outline.history import History, HistoryOf
from outl_fs.outline.model import Rows
from outl_fs.outline.render import block_lines, property_line
from outl_fs.outline.sidecar import Sidecar, file_hash

if TYPE_CHECKING:
    from outl_fs.outline.sidecar_schema import SidecarBlock


def unlogged_entries(sidecar: Sidecar, rows: Rows, history_of: HistoryOf) -> "list[SidecarBlock]":
    """Blocks that the logs do not know, or never gave that text. `rows` only saves looking."""
    present = {node.id: node.text for _, node in rows}
    return [
        entry
        for entry in sidecar.entries
        if (entry.text is None or present.get(entry.id) != entry.text)
        and history_of(entry.id).logged_text(entry) is None
    ]


def is_older_rendering(markdown: bytes, sidecar: Sidecar, history_of: HistoryOf) -> bool:
    """The file is what its sidecar recorded, and the logs gave each block all that it shows."""
    if file_hash(markdown) != sidecar.markdown_hash:
        return False
    histories = [history_of(entry.id) for entry in sidecar.entries]
    logged = map(History.logged_text, histories, sidecar.entries)
    texts = [text for text in logged if text is not None]
    if len(texts) != len(histories):
        return False
    page = history_of(sidecar.page_id)
    blocks = list(zip(sidecar.entries, texts, histories, strict=True))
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
    """outl imports an edit without tidying the file, so it need not be an exact rendering."""
    from outl_fs.outline.encoding import decode_markdown
    from outl_fs.outline.parse import parse_page

    def were_given(properties: Mapping[str, str], history: History) -> bool:
        return properties.items() <= history.properties

    try:
        parsed = parse_page(decode_markdown(markdown), [text for _, text, _ in blocks])
    except ValueError:
        return False
    return (
        len(parsed.blocks) == len(blocks)
        and were_given(parsed.properties, page)
        and all(
            block.text == text and were_given(block.properties, history)
            for block, (_, text, history) in zip(parsed.blocks, blocks, strict=True)
        )
    )
