"""Where a page's files are. macOS and some sync tools change the case or Unicode form of a name."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from outl_fs.outline.pages import PAGES_FOLDER
from outl_fs.system.files import signature
from outl_fs.system.text import folded
from outl_fs.workspace.layout import Layout


def refusal_here(slug: str) -> str | None:
    """Why this system can have no file for a slug that others can. It follows "its slug"."""
    if sys.platform == "win32":
        from outl_fs.sync.portable import unportable

        # With a colon, a write would succeed, into a hidden stream of another file.
        if found := unportable(f"{slug}.md", ()):
            return f"{found.problem}, so Windows can have no file for it"
    return None


class PagePaths:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._listed = ""  # The signature of the folder when `_names` was read.
        self._names: dict[str, str] = {}
        self._is_writing = False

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

    @contextmanager
    def writing(self, *paths: Path) -> Iterator[None]:
        """Our own writes must not cost a new listing, or writing many pages would be quadratic."""
        self._is_writing = bool(self._listed) and self._listed == self._signature()
        try:
            yield
            if self._is_writing and paths[0].parent.name == PAGES_FOLDER:
                self._names.update((folded(path.name), path.name) for path in paths)
                self._listed = self._signature()
        finally:
            self._is_writing = False

    def _signature(self) -> str:
        try:
            return signature(os.stat(self._layout.root / PAGES_FOLDER))
        except OSError:
            return ""

    def _by_folded_name(self) -> dict[str, str]:
        now = self._signature()
        try:
            if not self._is_writing and (not now or now != self._listed):
                names = sorted(os.listdir(self._layout.root / PAGES_FOLDER))
                self._names, self._listed = {folded(name): name for name in names}, now
        except OSError:
            return {}
        return self._names
