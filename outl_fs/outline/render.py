"""A page as Markdown, byte for byte as outl (Rust) writes it."""

from outl_fs.outline.model import Node, Rows, printed
from outl_fs.outline.pages import KIND, SLUG

INDENT = "  "


def shown_properties(node: Node, *, is_page: bool = False) -> dict[str, str]:
    hidden = (SLUG, KIND) if is_page else ()
    pairs = ((key, printed(node.properties[key])) for key in sorted(node.properties))
    return {key: value for key, value in pairs if value is not None and key not in hidden}


def property_line(depth: int, key: str, value: str) -> str:
    return f"{INDENT * depth}{key}:: {value}\n" if value else f"{INDENT * depth}{key}::\n"


def block_lines(depth: int, text: str) -> str:
    indent = INDENT * depth
    if not text:
        return f"{indent}-\n"
    if "\n" in text:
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
