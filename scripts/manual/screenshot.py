"""docs/doctor.svg: the doctor's report on a workspace that is damaged for the purpose."""

import io
import os
import re
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from scripts.manual.scratch import outl, scratch_home, with_fixed_ids_and_dates

_PALETTE = ("1c1f26", "ff6b6b", "7bd88f", "f5c85c", "7aa2f7", "c792ea", "6fd3e6", "d8dee9")
_COLOURS = [tuple(bytes.fromhex(colour)) for colour in _PALETTE]
_THEME = TerminalTheme(_COLOURS[0], _COLOURS[-1], _COLOURS)


def _damage(root: Path) -> None:
    outl("init", str(root))
    os.chdir(root)
    (root / ".stfolder").mkdir()
    for slug in ("garden", "recipes", "trip"):
        outl("page", "create", slug, "--content", f'{{"text": "About the {slug}"}}')
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    outl("block", "append", "--page", "garden", "--text", "Ferns like shade")
    for path, content in before.items():
        path.write_bytes(content)
    (root / "pages/trip.sync-conflict-20260314-091500-K7QX2MA.md").write_text("- Book the ferry\n")
    (root / "assets/packing.txt").write_bytes(b"Boots\n" + bytes(4096))
    (root / "assets/why?.txt").write_text("Because.\n")


def svg() -> str:
    with scratch_home() as home:
        _damage(home / "notes")
        report = with_fixed_ids_and_dates(outl("doctor", status=1, terminal=True))
    shown = Text.from_ansi(f"$ outl doctor\n{report.rstrip()}".replace(str(home), "/home/ada"))
    width = max(map(len, shown.plain.splitlines()))
    console = Console(file=io.StringIO(), record=True, width=width, legacy_windows=False)
    console.print(shown)
    drawn = console.export_svg(title="", theme=_THEME, unique_id="doctor")
    # rich's template fetches a font from the web.
    drawn = re.sub(r"\s*(@font-face \{.*?\}|<!--.*?-->)", "", drawn, flags=re.DOTALL)
    drawn = drawn.replace("Fira Code,", "Menlo, Consolas, DejaVu Sans Mono,")
    return re.sub(r"\s+\n", "\n", drawn)
