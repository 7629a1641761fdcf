"""Where an earlier version of a file may survive: a tool's archive, a trash, or a backup."""

import os
import re
import stat
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.sync.client_configs import syncthing_archives
from outl_fs.sync.placeholders import is_dataless, stands_for
from outl_fs.system.files import entries_of, lstat, real_path
from outl_fs.system.trees import Node, children_of, walk_tree
from outl_fs.system.volumes import birth_time_ns

_TILDE = re.compile(r"~(\d{8}-\d{6})(?=(?:\.[^./]*)?\Z)")
_VAULT_MARKERS = (".obsidian", ".stfolder", ".stversions", "logseq/config.edn")
_WRITING_NS = 60 * 10**9


class Archived(NamedTuple):
    """A copy of a file that is, or was, in a folder."""

    path: str  # Where it belongs, from the folder's root.
    location: Path
    size: int
    mtime_ns: int
    at: float  # When it was put there, as far as can be told.


class EarlierVersions:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._listed: dict[Path, dict[str, list[Path]]] = {}

    def _by_original(self, archive: Path) -> dict[str, list[Path]]:
        """The files in one directory of an archive that hold something, oldest first."""
        if archive in self._listed:
            return self._listed[archive]
        found = self._listed[archive] = defaultdict(list)
        is_behind_link = real_path(archive) != str(archive)
        if not is_behind_link:
            with suppress(OSError):
                for entry in entries_of(archive):
                    if entry.is_file(follow_symlinks=False) and entry.stat().st_size:
                        found[_TILDE.sub("", entry.name)].append(Path(entry.path))
        return found

    def latest(self, path: str) -> Path | None:
        file = self._root / path
        for top in file.parents:
            if not os.path.lexists(top / ".stversions") and not os.path.lexists(top / "logseq"):
                continue
            within = file.relative_to(top)
            versions = self._by_original(top / ".stversions" / within.parent).get(file.name)
            if not versions:
                in_logseq = self._by_original(top / "logseq" / "bak" / within.with_suffix(""))
                versions = [each for files in in_logseq.values() for each in files]
            if versions:
                return max(versions)
        return None


def is_vault(directory: Path) -> bool:
    """Whether a notes app or Syncthing has marked a directory as the top of a folder."""
    return any(os.path.lexists(directory / marker) for marker in _VAULT_MARKERS)


def archived_files(root: Path, marked: Sequence[str] = ()) -> Iterator[Archived]:
    """All that archives hold of a folder. `marked` are subfolders that may have their own."""
    for top in (*(root / each for each in marked), root, *root.parents):
        for name in (".stversions", ".trash"):
            for node, original in _files_in(top / name, top, root):
                yield _archived(node, original, root)
        for node, original in _files_in(top / "logseq/bak", top, root):
            # Logseq gives each page a folder, and names the versions in it by their time.
            if original.parent != root:
                yield _archived(node, Path(f"{original.parent}{original.suffix}"), root)
    for folder, archive in syncthing_archives():
        top = Path(real_path(folder))
        if root.is_relative_to(top) or top.is_relative_to(root):
            for node, original in _files_in(Path(real_path(archive)), top, root):
                yield _archived(node, original, root)


def backed_up_files(backup: Path, root: Path) -> Iterator[Archived]:
    """The files in a backup of a folder, or the one file that `backup` is."""
    if not backup.is_dir():
        yield _archived(Node(backup, lstat(backup)), root / backup.name, root)
        return
    inside = [each for each in children_of(backup) if not each.name.startswith(".")]
    if len(inside) == 1 and inside[0].is_dir() and not is_vault(backup):
        # Unpacking an archive often leaves the folder one level down.
        is_the_folder = inside[0].name == root.name or is_vault(inside[0])
        if is_the_folder and not (root / inside[0].name).exists():
            backup = Path(real_path(inside[0]))
    for node, original in _files_in(backup, root, root):
        file = _archived(node, original, root)
        yield file if _TILDE.search(node.path.name) else file._replace(at=node.status.st_mtime)


def _files_in(archive: Path, top: Path, root: Path) -> Iterator[tuple[Node, Path]]:
    """Those under `root` of the files in an archive that mirrors `top`, with their places there."""
    if root.is_relative_to(top):
        archive, top = archive / root.relative_to(top), root
    if real_path(archive) != str(archive):
        return
    for node in walk_tree(archive, _readable_children):
        is_local = not is_dataless(node.status) and not stands_for(node.path.name)
        if stat.S_ISREG(node.status.st_mode) and node.status.st_size and is_local:
            yield node, top / node.path.relative_to(archive)


def _readable_children(directory: Path) -> list[Path]:
    with suppress(OSError):
        is_local = not is_dataless(lstat(directory))
        if is_local and directory.name != ".git" and os.access(directory, os.X_OK):
            return children_of(directory)
    return []


def _archived(node: Node, original: Path, root: Path) -> Archived:
    path = original.relative_to(root).as_posix()
    status = node.status
    return Archived(
        _TILDE.sub("", path), node.path, status.st_size, status.st_mtime_ns, _when(node)
    )


def _when(node: Node) -> float:
    if stamp := _TILDE.search(node.path.name):
        with suppress(ValueError, OverflowError):
            return time.mktime(time.strptime(stamp[1], "%Y%m%d-%H%M%S"))
    # Moving a file changes its ctime. So does copying a whole trash, but then it is new too.
    born_ns = birth_time_ns(str(node.path))
    if born_ns is not None and node.status.st_ctime_ns - born_ns > _WRITING_NS:
        return node.status.st_ctime
    return node.status.st_mtime
