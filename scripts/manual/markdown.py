"""The little Markdown that the generated pages need."""

import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 100


def paragraph(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), WIDTH, break_on_hyphens=False)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


def document(title: str, blocks: Iterable[str]) -> str:
    notice = "<!-- Written by scripts/generate-docs. Change the code, then run that. -->"
    return "\n\n".join([f"# {title}", notice, *blocks]) + "\n"
