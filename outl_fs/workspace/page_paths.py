"""Where a page's files are. macOS and some sync tools change the case or Unicode form of a name."""

import os
from pathlib import Path

from outl_fs.outline.pages import PAGES_FOLDER
from outl_fs.system.files import signature
from outl_fs.system.text import folded
from outl_fs.workspace.layout import Layout


class PagePaths:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._listed = ""  # The signature of the folder when `_names` was read.
        self._names: dict[str, str] = {}

    def of(self, stem: str) -> tuple[Path, Path]:
        """The page and its sidecar, under the exact name unless only another spelling exists."""
        markdown, sidecar = self._layout.root / f"{stem}.md", self._layout.root / f"{stem}.outl"
        if not stem.startswith(f"{PAGES_FOLDER}/"):
            return markdown, sidecar
        return self._spelled(markdown, sidecar), self._spelled(sidecar, markdown)

    def _spelled(self, path: Path, partner: Path) -> Path:
        if os.path.lexists(path) or self._layout.leads_out(PAGES_FOLDER):
            return path
        name = self._by_folded_name().get(folded(path.name))
        if name is None or not name.endswith(path.suffix):
            return path
        other = path.parent / name
        has_own_partner = os.path.lexists(other.with_suffix(partner.suffix))
        return path if has_own_partner and os.path.lexists(partner) else other

    def _by_folded_name(self) -> dict[str, str]:
        folder = self._layout.root / PAGES_FOLDER
        try:
            now = signature(os.stat(folder))
            if not now or now != self._listed:
                self._names = {folded(name): name for name in sorted(os.listdir(folder))}
                self._listed = now
        except OSError:
            return {}
        return self._names
