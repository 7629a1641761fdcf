"""Who syncs a folder: from markers, settings, well-known places and the mount table."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from outl_fs.sync.client_configs import configured_roots, in_home, rclone_key, rclone_pairs
from outl_fs.sync.providers import PROVIDERS
from outl_fs.system.globs import matches_simple
from outl_fs.system.mounts import MountTable
from outl_fs.system.probe import probe

_MOST_ENTRIES = 10_000  # Listed in one folder, in search of a marker whose name varies.
_MOST_LINKS = 40


class Detected(NamedTuple):
    provider: str
    root: str
    evidence: str


def detect(path: Path) -> list[Detected]:
    """Each provider over a path, once, with its nearest root. The path need not exist."""
    absolute = os.path.abspath(path)
    found = probe(roots_over, [absolute]).get(absolute)
    if found is None:
        mounts = MountTable()
        found = list(_from_location(_ancestry(resolved_locally(absolute, mounts)), mounts))
    nearest: dict[str, Detected] = {}
    for each in found:
        nearest.setdefault(each.provider, each)
    return list(nearest.values())


def roots_over(path: str) -> list[Detected]:
    """Every synced root at or above a path, nearest first. It can hang: call it under `probe`."""
    folders, mounts = _ancestry(os.path.realpath(path)), MountTable()
    found: dict[tuple[str, str], Detected] = {}
    for each in (
        *(marked for folder in folders for marked in _from_markers(folder)),
        *_from_settings(folders, mounts),
        *_from_location(folders, mounts),
    ):
        found.setdefault((each.provider, each.root), each)
    return sorted(found.values(), key=lambda each: -len(each.root))


def _ancestry(path: str) -> list[str]:
    folders = [path]
    while (above := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(above)
    return folders


def resolved_locally(path: str, mounts: MountTable) -> str:
    """Follow links as far as they stay off mounts that could hang."""
    for _ in range(_MOST_LINKS):
        for folder in reversed(_ancestry(path)):
            if mounts.holding(folder).is_served:
                return path
            with suppress(OSError):
                target = os.path.join(os.path.dirname(folder), os.readlink(folder))
                path = os.path.normpath(target + path[len(folder) :])
                break
        else:
            break
    return path


def _from_markers(folder: str) -> Iterator[Detected]:
    hidden = []
    with suppress(OSError), os.scandir(folder) as entries:
        hidden = [each.name for each in islice(entries, _MOST_ENTRIES) if each.name[0] == "."]
    for provider in PROVIDERS.values():
        for marker in (*provider.markers, *provider.marker_files):
            names = [marker]
            if "*" in marker:
                names = [name for name in hidden if matches_simple(name, marker)]
            is_there = os.path.lexists if marker in provider.markers else os.path.isfile
            for name in names:
                if is_there(path := os.path.join(folder, name)):
                    yield Detected(provider.id, folder, f"{path} exists")


def _from_settings(folders: list[str], mounts: MountTable) -> Iterator[Detected]:
    named = [
        (provider, root, f"named in {source}") for provider, root, source in configured_roots()
    ]
    spelled = {os.path.normcase(folder): folder for folder in folders}
    for provider, root, evidence in (*named, *_usual_places(mounts)):
        if resolved := spelled.get(os.path.normcase(resolved_locally(root, mounts))):
            yield Detected(provider, resolved, evidence)
    if pairs := rclone_pairs():
        for folder in folders:
            if listing := pairs.get(rclone_key(folder)):
                yield Detected("rclone", folder, f"named by {listing}")


def _usual_places(mounts: MountTable) -> Iterator[tuple[str, str, str]]:
    """Places in the home that may be links to the real folder."""
    for provider in PROVIDERS.values():
        for name in provider.root_names:
            if name.startswith("~/") and "*" not in name:
                yield provider.id, in_home(name[2:]), f"it is {name}"
    for name in ("Desktop", "Documents"):
        # macOS makes this link when iCloud takes over the folder.
        link = in_home(f"Library/Mobile Documents/com~apple~CloudDocs/{name}")
        if resolved_locally(link, mounts) == resolved_locally(in_home(name), mounts):
            yield "icloud", link, f"{link} leads to it"


def _from_location(folders: list[str], mounts: MountTable) -> Iterator[Detected]:
    """What the path alone shows, which is all there is to go on when its mount has hung."""
    mount = mounts.holding(folders[0])
    home = _parts(resolved_locally(in_home("."), mounts))
    split = {folder: _parts(folder) for folder in folders}
    for provider in PROVIDERS.values():
        if mount.type in provider.mount_types or mount.source in provider.mount_sources:
            yield Detected(provider.id, mount.point, f"{mount.source} is mounted as {mount.type}")
        for name in provider.root_names:
            globs = name.removeprefix("~/").split("/")
            for folder, parts in split.items():
                if name.startswith("~/") and parts[:-1] != home:
                    continue
                if _ends_with(parts, globs):
                    yield Detected(provider.id, folder, f"its path has {name.rstrip('*')}")


def _parts(path: str) -> list[str]:
    return path.rstrip(os.sep).split(os.sep)


def _ends_with(names: list[str], globs: list[str]) -> bool:
    return len(names) > len(globs) and all(map(matches_simple, names[-len(globs) :], globs))
