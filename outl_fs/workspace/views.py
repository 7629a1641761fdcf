"""Pages and blocks as the public API shows them."""

import re
from typing import NamedTuple

from outl_fs.errors import OutlError
from outl_fs.outline.dialect import TASK_PREFIXES
from outl_fs.outline.model import Node, Rows, flattened
from outl_fs.outline.pages import HIDDEN, JOURNAL, SLUG, is_journal, slug_of, title_of
from outl_fs.system import ulid
from outl_fs.system.text import trim
from outl_fs.workspace.index.tables import Index

_WHERE_IDS_ARE = "`outl page get SLUG` shows the ids on a page."


class Page(NamedTuple):
    """A page or a journal, without its blocks."""

    id: str
    slug: str
    title: str
    kind: str  # "page" or "journal".
    icon: str | None
    pinned: bool
    page_type: str | None
    properties: dict[str, str]


class Block(NamedTuple):
    """A block with everything under it, as it was when it was read."""

    id: str
    parent: str
    raw_text: str
    text: str  # Without its task prefix.
    todo: str | None  # "TODO", "DOING" or "DONE".
    collapsed: bool
    properties: dict[str, str]
    edited: bool  # False if it has never had text.
    incomplete: bool  # Part of its text has yet to arrive.
    children: list["Block"]


class Counts(NamedTuple):
    pages: int
    journals: int
    ops: int
    tree_nodes: int


def _properties(node: Node) -> dict[str, str]:
    hidden = HIDDEN if SLUG in node.properties else ()  # A page, even in the trash.
    keys = sorted(node.properties.keys() - hidden)
    return {key: flattened(node.properties[key]) for key in keys}


def page_view(node: Node) -> Page:
    def setting(key: str) -> str:
        return trim(node.text_property(key) or "")

    return Page(
        node.id,
        slug_of(node) or "",
        title_of(node),
        JOURNAL if is_journal(node) else "page",
        setting("icon") or None,
        setting("pinned").lower() in ("true", "yes", "1", "on"),
        setting("type").lower() or None,
        _properties(node),
    )


def block_view(node: Node, children: list[Block]) -> Block:
    prefix = next((each for each in TASK_PREFIXES if node.text.startswith(each)), "")
    return Block(
        node.id,
        node.parent,
        node.text,
        node.text.removeprefix(prefix),
        TASK_PREFIXES.get(prefix),
        node.collapsed,
        _properties(node),
        node.edited,
        node.incomplete,
        children,
    )


def block_views(rows: Rows) -> list[Block]:
    levels: list[list[Block]] = [[]]
    for depth, node in rows:
        block = block_view(node, [])
        levels[depth].append(block)
        del levels[depth + 1 :]
        levels.append(block.children)
    return levels[0]


def mentions_tag(page: Node, rows: Rows, tag: str) -> bool:
    tag = tag.removeprefix("#")
    if not tag:
        return False
    listed = re.split(r"[\s,#]+", flattened(page.properties.get("tags", {"Text": ""})))
    inline = re.compile(rf"(?<![\w#])#{re.escape(tag)}(?![\w/-])")
    return tag in listed or any(inline.search(node.text) for _, node in rows)


def find_page(index: Index, slug: str) -> Node:
    if page := index.page(slug):
        return page
    raise OutlError(
        "PAGE_NOT_FOUND", f"page `{slug}` not found", "`outl page list` shows them all."
    )


def find_node(index: Index, node_id: str) -> Node:
    normal = ulid.parse(node_id)
    if normal is None:
        problem = "invalid character"
        if len(node_id.encode(errors="replace")) != 26:
            problem = "invalid length"
        raise OutlError(
            "INVALID_BLOCK_ID", f"invalid block id `{node_id}`: {problem}", _WHERE_IDS_ARE
        )
    if node := index.node(normal):
        return node
    raise OutlError("BLOCK_NOT_FOUND", f"block `{node_id}` not found", _WHERE_IDS_ARE)
