"""Finding and dropping what the store no longer needs: stale bindings and old scratch files."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.bindings import Binding
from outl_fs.device.moves import MovingRoots
from outl_fs.device.observation import RootObserver, observe_roots
from outl_fs.device.store import BINDING_FOLDERS, DeviceStore
from outl_fs.device.verdict import BINDING_TTL, Judgement, Verdict, judge
from outl_fs.errors import OutlError, Skipped
from outl_fs.system import patient
from outl_fs.system.files import entries_of, is_link, status_of
from outl_fs.system.times import DAY
from outl_fs.system.unlinking import Unlinker

SCRATCH_TTL = DAY
_SCRATCH_SUFFIX = r"\.[0-9]+\.[0-9]+\.(tmp|new)"
_BINDING_SCRATCH = r"\.[A-Za-z0-9_-]{1,64}(\.[0-9a-f]{32}|\.[0-9A-Z]{26})?" + _SCRATCH_SUFFIX
_TOP_SCRATCH = r"\.(machine-id|actor)" + _SCRATCH_SUFFIX


class Judged(NamedTuple):
    binding: Binding
    judgement: Judgement


def survey(store: DeviceStore, ttl: float = BINDING_TTL) -> list[Judged]:
    """Judge every binding in the store, changing nothing."""
    bindings = store.bindings()
    observations = observe_roots(each.root or "" for each in bindings)
    now = time.time()
    moving = MovingRoots(store)
    judged = []
    for binding in bindings:
        observation = observations[binding.root or ""]
        judgement = judge(binding, observation, now, ttl, is_moving=binding.root in moving)
        judged.append(Judged(binding, judgement))
    return judged


class Collector:
    """Removes records under the store's lock. The caller has backed them up."""

    def __init__(self, store: DeviceStore, ttl: float = BINDING_TTL) -> None:
        self._store = store
        self._ttl = ttl
        self._observer = RootObserver()
        self._unlinker = Unlinker()
        self._caches: set[str] = set()
        with suppress(OSError):
            self._caches.update(os.listdir(store.cache_directory))
        self._linked = [name for name in BINDING_FOLDERS if is_link(store.directory / name)]

    def prune(self, binding: Binding) -> None:
        """Judge the binding again, and drop it only if it is still stale."""
        root = binding.root or ""
        current = self._require_unchanged(binding)
        observation = self._observer.look_at(root)
        is_moving = root in MovingRoots(self._store)
        verdict, reason = judge(current, observation, time.time(), self._ttl, is_moving=is_moving)
        if verdict is not Verdict.STALE:
            raise Skipped(f"{root}: {reason}; its record was kept")
        self._unlinker.unlink(self._store.path_of(binding.name))
        # Opening a bound workspace takes no lock, so a folder that came back may be in use.
        if os.access(root, os.F_OK):
            self._store.create(binding.name, binding.content)
            raise Skipped(f"{root} is back; its record was kept")
        self._drop_cache(root)

    def forget(self, binding: Binding) -> None:
        """Drop a binding whatever its verdict, because its owner said so."""
        self._require_unchanged(binding)
        self._store.remove(binding.name)
        self._drop_cache(binding.root or "")

    def _drop_cache(self, root: str) -> None:
        if self._caches and (cache := self._store.cache_for(root)).name in self._caches:
            patient.rmtree(cache, ignore_errors=True)

    def _require_unchanged(self, binding: Binding) -> Binding:
        path = self._store.path_of(binding.name)
        folder = binding.name.rpartition("/")[0]
        if folder not in BINDING_FOLDERS:
            raise OutlError("INVALID_ARG", f"{path} is not a binding")
        if folder in self._linked:
            raise Skipped(f"{path} is reached through a symbolic link; its record was kept")
        current = self._store.reread(binding)
        if current is None:
            raise Skipped(f"{path} has changed or gone since it was listed")
        return current


def stale_scratch(store: DeviceStore) -> list[Path]:
    """Files that a killed writer left: a day old, and named exactly as writers name them."""
    found = []
    for name in BINDING_FOLDERS:
        folder = store.directory / name
        if not is_link(folder):
            found += _abandoned_files(folder, _BINDING_SCRATCH)
    return found + _abandoned_files(store.directory, _TOP_SCRATCH)


def _abandoned_files(folder: Path, pattern: str) -> list[Path]:
    found = []
    for entry in entries_of(folder):
        if not entry.name.startswith("."):
            continue
        is_scratch = re.fullmatch(pattern, entry.name) and entry.is_file(follow_symlinks=False)
        if is_scratch and is_abandoned(Path(entry.path)):
            found.append(Path(entry.path))
    return found


def is_abandoned(scratch: Path) -> bool:
    status = status_of(scratch)
    return status is not None and time.time() - status.st_mtime >= SCRATCH_TTL
