"""Pages and blocks as outl's JSON, and as lines for people."""

from collections.abc import Iterator, Sequence

from outl_fs.errors import OutlError
from outl_fs.system.text import shell_word
from outl_fs.workspace.limits import MAX_DEPTH
from outl_fs.workspace.views import Block, Page

_INDENT = "  "


def page_data(page: Page) -> dict[str, object]:
    optional = {"icon": page.icon, "pinned": page.pinned, "page_type": page.page_type}
    always = {"id": page.id, "slug": page.slug, "title": page.title, "kind": page.kind}
    return {**always, **{key: value for key, value in optional.items() if value}}


def outline_data(page: Page, blocks: Sequence[Block]) -> list[dict[str, object]]:
    hint = f"Read it with `outl page render {shell_word(page.slug)}`."
    return _nested_data(blocks, f"page `{page.slug}`", hint)


def children_data(block: Block) -> list[dict[str, object]]:
    return _nested_data(block.children, f"block {block.id}", "Leave out --json.")


def _nested_data(blocks: Sequence[Block], subject: str, hint: str) -> list[dict[str, object]]:
    if any(depth >= MAX_DEPTH for depth, _ in _in_reading_order(blocks)):
        message = f"{subject} is nested more than {MAX_DEPTH} deep, too deep for JSON"
        raise OutlError("LIMIT_EXCEEDED", message, hint)
    return list(map(_node_data, blocks))


def ids_data(block: Block) -> dict[str, object]:
    return {"id": block.id, "children": list(map(ids_data, block.children))}


def _node_data(block: Block) -> dict[str, object]:
    return {
        "id": block.id,
        "text": block.text,
        "todo": block.todo,
        "collapsed": block.collapsed,
        "properties": list(block.properties.items()),
        "children": list(map(_node_data, block.children)),
        **incompleteness(block),
    }


def incompleteness(block: Block) -> dict[str, object]:
    return {"incomplete": True} if block.incomplete else {}


def _in_reading_order(blocks: Sequence[Block]) -> Iterator[tuple[int, Block]]:
    stack = [(0, block) for block in reversed(blocks)]
    while stack:
        depth, block = stack.pop()
        yield depth, block
        stack += [(depth + 1, child) for child in reversed(block.children)]


def text_lines(text: str) -> list[str]:
    """Split on LF alone: any other control character is for `say` to spell out."""
    return text.expandtabs(4).split("\n")


def page_lines(page: Page, blocks: Sequence[Block]) -> Iterator[str]:
    heading = f"{page.icon} {page.title}" if page.icon else page.title
    yield heading if page.title == page.slug else f"{heading} ({page.slug})"
    yield from outline_lines(blocks) if blocks else ["(no blocks)"]


def outline_lines(blocks: Sequence[Block]) -> Iterator[str]:
    """Each block after its id, which the `block` commands ask for."""
    for depth, block in _in_reading_order(blocks):
        first, *rest = text_lines(block.raw_text)
        rest += [f"{key}:: {value}" for key, value in block.properties.items()]
        if block.incomplete:
            rest.append("(incomplete: part of this text has not arrived)")
        yield f"{block.id}  {_INDENT * depth}- {first}".rstrip(" ")
        margin = " " * len(block.id) + _INDENT * (depth + 2)
        yield from ((margin + line).rstrip(" ") for line in rest)
