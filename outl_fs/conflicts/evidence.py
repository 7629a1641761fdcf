"""Whether a workspace's logs hold everything in a copy of a log, a page or a sidecar."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from outl_fs.conflicts.block_search import accepted_keys, key_of, shown_in_copy
from outl_fs.oplog.decode import decode_line
from outl_fs.oplog.newer import newer_op
from outl_fs.oplog.ops import Op
from outl_fs.oplog.reading import lines_of
from outl_fs.outline.encoding import decode_markdown
from outl_fs.outline.model import Node
from outl_fs.outline.pages import file_stem, slug_of, slug_problem
from outl_fs.outline.sidecar import Sidecar, SidecarError, read_sidecar
from outl_fs.outline.unlogged import is_older_rendering, unlogged_entries
from outl_fs.sync.names import classify_directory
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system.files import naming, open_regular, read_file
from outl_fs.workspace.edits_in_trash import Trash
from outl_fs.workspace.flaws import is_accounted_for, newer_ops
from outl_fs.workspace.inspection import Inspection
from outl_fs.workspace.limits import MAX_PAGE_FILE_BYTES
from outl_fs.workspace.loss import missing_from
from outl_fs.workspace.page_files import rendering_of
from outl_fs.workspace.past import Past


class Evidence:
    def __init__(self, folder: Inspection) -> None:
        self._index = folder.index
        self._past = Past(folder.index)
        self._trash = Trash(folder.index)
        self._replica = folder.replica
        self._root = folder.path
        self._sidecar_copies: dict[str, dict[str | None, list[str]]] = {}

    def page_at(self, stem: str) -> Node | None:
        """The page whose file this is, though its name may differ by case or Unicode form."""
        slug = stem.partition("/")[2]
        if slug_problem(slug):
            return None
        if page := self._index.page(slug):
            return page if file_stem(page) == stem else None
        for page in self._index.pages_like(slug):
            if (
                self._replica.files.paths(file_stem(page))[0]
                == self._replica.layout.root / f"{stem}.md"
            ):
                return self._index.page(slug_of(page) or "")
        return None

    def is_page_file(self, path: str) -> bool:
        """A page may be called `plan 2`, and its files are then no copies."""
        return self.page_at(path.rpartition(".")[0]) is not None

    def holds_log(self, path: Path) -> bool:
        unlogged = []
        with naming(path), open_regular(path) as file:
            for line, is_whole in lines_of(file):
                ops = decode_line(line).ops if is_whole else []
                if line.strip() and not ops and newer_op(line) not in self._newer_in_logs:
                    return False
                unlogged += [op for op in ops if not is_accounted_for(self._index, op)]
        return not missing_from(self._index, unlogged)

    @cached_property
    def _newer_in_logs(self) -> set[Op]:
        return newer_ops(self._index, self._replica.layout.ops)

    def holds_sidecar(self, sidecar: Sidecar) -> bool:
        is_known = self._index.node(sidecar.page_id) is not None
        return is_known and not unlogged_entries(sidecar, [], self._index.history)

    def holds_sidecar_at(self, path: Path) -> bool:
        sidecar = sidecar_at(path)
        return sidecar is not None and self.holds_sidecar(sidecar)

    def holds_page(self, stem: str, markdown: bytes) -> bool:
        page = self.page_at(stem)
        if page is None:
            return False
        if markdown == rendering_of(self._index, page).markdown:
            return True
        # Sync may have kept one device's page and the other's sidecar.
        for sidecar in map(sidecar_at, self._sidecars_of(file_stem(page))):
            if sidecar and is_older_rendering(markdown, sidecar, self._index.history):
                return True
        try:
            text = decode_markdown(markdown)
        except ValueError:
            return False
        # Every page was empty once, but an empty file is more likely damage.
        return bool(text.strip()) and self._past.could_show(text, page.id)

    def holds_page_at(self, stem: str, path: Path) -> bool:
        markdown = read_file(path, MAX_PAGE_FILE_BYTES)
        return markdown is not None and self.holds_page(stem, markdown)

    def shows_text_lost_to_trash(self, stem: str, path: Path) -> bool:
        """Whether a page's copy shows text that was deleted by a device that had not seen it."""
        for edited in shown_in_copy(self._trash, stem, path):
            if not accepted_keys(self._replica).issuperset(map(key_of, edited.changes)):
                return True
        return False

    def _sidecars_of(self, stem: str) -> list[Path]:
        folder = stem.partition("/")[0]
        if folder not in self._sidecar_copies:
            copies = self._sidecar_copies[folder] = defaultdict(list)
            for name, recognised in classify_directory(os.listdir(self._root / folder)).items():
                if recognised.kind in ("conflict", "ambiguous"):
                    copies[recognised.original].append(name)
        own = self._replica.files.paths(stem)[1].name
        names = [own, *self._sidecar_copies[folder][own]]
        return [self._root / folder / name for name in names]


def sidecar_at(path: Path) -> Sidecar | None:
    with suppress(OSError, SidecarError):
        if not is_not_downloaded(path) and (content := read_file(path, MAX_PAGE_FILE_BYTES)):
            return read_sidecar(content)
    return None


_gathered: WeakKeyDictionary[Inspection, Evidence] = WeakKeyDictionary()


def evidence_in(folder: Inspection) -> Evidence:
    """One for each run over a folder, so that a thousand copies list their directory once."""
    if folder not in _gathered:
        _gathered[folder] = Evidence(folder)
    return _gathered[folder]
