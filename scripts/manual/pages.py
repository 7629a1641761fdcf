"""Which pages are generated, and whether the committed ones are current."""

import re
from pathlib import Path

from scripts.manual import commands, findings, routes, screenshot, transcript

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGES = {
    "reference/commands.md": commands.page,
    "reference/findings.md": findings.page,
    "reference/routes.md": routes.page,
    "doctor.svg": screenshot.svg,
    "../README.md": transcript.readme,
}


def is_current(name: str, text: str) -> bool:
    path = DOCS / name
    if not path.exists():
        return False
    committed = path.read_text(encoding="utf-8")
    return _drawn(committed) == _drawn(text) if path.suffix == ".svg" else committed == text


def _drawn(svg: str) -> list[str]:
    """The words and their colours. The geometry may differ between versions of rich."""
    return re.findall(r"<text [^>]*>([^<]*)|(fill: #\w+)", svg)
