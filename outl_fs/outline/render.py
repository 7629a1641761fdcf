"""A page as Markdown, byte for byte as outl (Rust) writes it."""

from outl_fs.outline.model import Node, Rows, printed
from outl_fs.outline.pages import KIND, SLUG

INDENT = "  "


def shown_properties(node: Node, *, is_page: bool = False) -> dict[str, str]:
    """The properties that appear in the file, in its order."""
    shown = {}
    for key in sorted(node.properties):
        if is_page and key in (SLUG, KIND):
            continue
        value = printed(node.properties[key])
        if value is not None:
            shown[key] = value
    return shown


def property_line(depth: int, key: str, value: str) -> str:
    if not value:
        return f"{INDENT * depth}{key}::\n"
    return f"{INDENT * depth}{key}:: {value}\n"


def block_lines(depth: int, text: str) -> str:
    indent = INDENT * depth
    if not text:
        return f"{indent}-\n"
    text = text.replace("\n", f"\n{indent}{INDENT}")
    return f"{indent}- {text}\n"


def render(page: Node, rows: Rows) -> str:
    parts = [property_line(0, *pair) for pair in shown_properties(page, is_page=True).items()]
    if parts and rows:
        parts.append("\n")
    for depth, node in rows:
        parts.append(block_lines(depth, node.text))
        if node.properties:
            parts += [property_line(depth + 1, *pair) for pair in shown_properties(node).items()]
    return "".join(parts)
