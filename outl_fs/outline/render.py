"""A page as Markdown, byte for byte as outl (Rust) writes it."""

from collections.abc import Iterator

from outl_fs.outline.escapes import escaped
from outl_fs.outline.front_matter import front_matter_lines
from outl_fs.outline.model import Node, Rows, printed
from outl_fs.outline.pages import FRONT_MATTER, KIND, SLUG, SOURCE

INDENT = "  "


def _printed_properties(node: Node, without: tuple[str, ...]) -> dict[str, str]:
    shown = {}
    for key in sorted(node.properties):
        if key not in without and (value := printed(node.properties[key])) is not None:
            shown[key] = value
    return shown


def shown_properties(node: Node, *, is_page: bool = False) -> dict[str, str]:
    """The properties that appear in the file. A page's include its front matter."""
    return _printed_properties(node, (SLUG, KIND, SOURCE) if is_page else ())


def property_line(depth: int, key: str, value: str) -> str:
    if not value:
        return f"{INDENT * depth}{key}::\n"
    return f"{INDENT * depth}{key}:: {value}\n"


def block_lines(depth: int, text: str) -> str:
    """`text` is written as it is, so escape it first."""
    indent = INDENT * depth
    if not text:
        return f"{indent}-\n"
    text = text.replace("\n", f"\n{indent}{INDENT}")
    return f"{indent}- {text}\n"


def _property_lines(depth: int, properties: dict[str, str]) -> str:
    return "".join(property_line(depth, *pair) for pair in properties.items())


def header(page: Node) -> str:
    properties = shown_properties(page, is_page=True)
    yaml = properties.pop(FRONT_MATTER, None)
    return ("" if yaml is None else front_matter_lines(yaml)) + _property_lines(0, properties)


def header_of_0_12(page: Node) -> str:
    """As outl 0.12 writes it, which takes front matter and the source for ordinary properties."""
    return _property_lines(0, _printed_properties(page, (SLUG, KIND)))


def _page_text(top: str, rows: Rows, *, escapes: bool) -> str:
    parts = [top, "\n"] if top and rows else [top]
    for depth, node in rows:
        parts.append(block_lines(depth, escaped(node.text) if escapes else node.text))
        if node.properties:
            parts.append(_property_lines(depth + 1, shown_properties(node)))
    return "".join(parts)


def render(page: Node, rows: Rows, *, escapes: bool = True) -> str:
    return _page_text(header(page), rows, escapes=escapes)


def needs_escapes(rows: Rows) -> bool:
    return any(escaped(node.text) != node.text for _, node in rows)


def every_rendering(page: Node, rows: Rows) -> Iterator[str]:
    """The page as any release of outl or outl-fs may have written it."""
    yield render(page, rows)
    if needs_escapes(rows):
        yield render(page, rows, escapes=False)
    if (old := header_of_0_12(page)) != header(page):
        yield _page_text(old, rows, escapes=False)
