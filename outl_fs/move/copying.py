"""Making a verified copy at the destination, and taking it away again.

The manifest is saved before anything that it lists is made, and a file gets its name only when it
is whole. So an entry is the move's own exactly when it matches the manifest.
"""

import json
import os
import shutil
import stat
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from outl_fs.device.moves import Move
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.move import trees
from outl_fs.move.places import META, renamed_top, staged_meta
from outl_fs.system import durable, patient
from outl_fs.system.attributes import apply_attributes, read_attributes
from outl_fs.system.files import (
    NO_FOLLOW,
    OPEN_FLAGS,
    is_link,
    lstat,
    naming,
    native_path,
    open_regular,
)

Manifest = dict[str, str]  # Fingerprints by path in the source, a folder before its contents.

_PASSES = 3
_CHUNK = 1 << 20


class Copy:
    def __init__(self, store: DeviceStore, move: Move) -> None:
        self._move = move
        self._manifest_file = store.state_directory / "moves" / move.id / "manifest-1.json"
        self._partial = move.destination / f".outl-partial-{move.id}"

    def make(self) -> list[str]:
        """Copy the source, and return notices. What an interrupted run copied is reused."""
        durable.make_directories(self._move.destination)
        changing = None
        for _ in range(_PASSES):
            manifest = self._list_source()
            present = self._keep_what_fits(manifest)
            durable.make_directories(self._manifest_file.parent)
            durable.replace_file(self._manifest_file, json.dumps(manifest).encode())
            changing = self._add_missing(manifest, present)
            if changing is None:
                return self._finish(manifest)
        hint = "Stop whatever is writing there, then run the command again."
        raise OutlError("BUSY", f"{changing} in {self._move.source} keeps changing", hint)

    def _list_source(self) -> Manifest:
        manifest = {}
        for path, _ in trees.walk(self._move.source):
            if fingerprint := trees.fingerprint(path):
                manifest[str(path.relative_to(self._move.source))] = fingerprint
        return manifest

    def _add_missing(self, manifest: Manifest, present: set[str]) -> str | None:
        """Stop at the first entry that has changed since it was listed, and return its name."""
        for name, fingerprint in manifest.items():
            if name not in present and not self._add(name, fingerprint):
                return name
        return None

    def remove(self) -> list[Path]:
        """Delete the copy. Returns what the move did not make, which is kept."""
        manifest = self._saved_manifest()
        if os.path.lexists(self._partial):
            patient.unlink(self._partial)
        kept = trees.delete_where(self._move.destination, partial(self._matches, manifest))
        if self._move.makes_destination:
            trees.remove_if_empty(self._move.destination)
        return kept

    def drop_manifest(self) -> None:
        patient.rmtree(self._manifest_file.parent, ignore_errors=True)

    def _saved_manifest(self) -> Manifest:
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self._manifest_file.read_bytes()))
        return {}

    def _target(self, name: str) -> Path:
        return self._move.destination / renamed_top(Path(name), META, staged_meta(self._move).name)

    def _name(self, target: Path) -> str:
        relative = target.relative_to(self._move.destination)
        return str(renamed_top(relative, staged_meta(self._move).name, META))

    def _matches(self, manifest: Manifest, target: Path) -> bool:
        expected = manifest.get(self._name(target))
        is_ours = expected is not None and not target.is_relative_to(self._move.destination / META)
        return is_ours and trees.fingerprint(target, from_disk=True) == expected

    def _keep_what_fits(self, wanted: Manifest) -> set[str]:
        """Delete what was copied earlier and is now out of date. Returns the names that stay."""
        patient.unlink(self._partial, missing_ok=True)
        saved, destination = self._saved_manifest(), self._move.destination
        present = set()
        for target, _ in trees.walk(destination):
            if not self._matches(saved, target):
                raise OutlError(
                    "DESTINATION_NOT_EMPTY",
                    f"{target} is not as the move left it",
                    f"Move it away, then run `{self._move.command}` again.",
                )
            name = self._name(target)
            if saved[name] == wanted.get(name):
                present.add(name)
        trees.delete_where(destination, lambda target: self._name(target) not in present)
        return present

    def _add(self, name: str, expected: str) -> bool:
        """Copy one entry. False if the source has changed since it was listed."""
        source, target = self._move.source / name, self._target(name)
        if os.path.lexists(native_path(target)):
            message = f"{target} is taken: that volume may not tell similar names apart"
            raise OutlError("DESTINATION_NOT_EMPTY", message, f"Rename {source}.")
        trees.make_writable(target.parent)
        if expected == trees.FOLDER:
            os.mkdir(native_path(target), 0o700)
            return True
        try:
            if is_link(source):
                with naming(target):
                    self._partial.symlink_to(os.readlink(source))
            else:
                with open_regular(source) as file, naming(target):
                    durable.write_new(self._partial, iter(partial(file.read, _CHUNK), b""))
        except FileNotFoundError:
            return False
        if trees.fingerprint(self._partial, from_disk=True) == expected:
            patient.rename(self._partial, target)
            return True
        if trees.fingerprint(source) != expected:
            return False
        hint = "Check that disk, or choose another."
        raise OutlError("VERIFY_FAILED", f"{target} does not read back as it was written", hint)

    def _finish(self, manifest: Manifest) -> list[str]:
        # Contents first: they must be reached before their folder gets its own mode.
        altered = []
        for name in reversed(manifest):
            if not copy_attributes(self._move.source / name, self._target(name)):
                altered.append(name)
        durable.sync_directory(self._move.destination)
        if not altered:
            return []
        return [
            f"{self._move.destination} could not hold the mode, time or extended attributes of "
            f"{len(altered):,} of the entries, such as {altered[0]}"
        ]


def copy_attributes(source: Path, target: Path) -> bool:
    """Copy mode, times and xattrs, and sync the target. False if it could not take them all."""
    try:
        wanted, status = read_attributes(source), lstat(source)
    except FileNotFoundError:
        return True
    times = (status.st_atime_ns, status.st_mtime_ns)
    if sys.platform == "win32":
        shutil.copystat(native_path(source), native_path(target), follow_symlinks=False)
        return True
    if stat.S_ISLNK(status.st_mode):
        with suppress(OSError):
            os.lchown(target, status.st_uid, status.st_gid)
        with suppress(OSError):
            os.utime(target, ns=times, follow_symlinks=False)
        return lstat(target).st_mtime_ns == status.st_mtime_ns
    descriptor = os.open(target, os.O_RDONLY | NO_FOLLOW | OPEN_FLAGS)
    try:
        apply_attributes(descriptor, wanted)
        if stat.S_ISDIR(status.st_mode):
            durable.sync_directory(target)
        else:
            with naming(target):
                durable.sync_file(descriptor)
    finally:
        os.close(descriptor)
    held = read_attributes(target)
    is_alike = (held.mode, held.mtime_ns) == (wanted.mode, wanted.mtime_ns)
    return is_alike and set(wanted.xattrs) <= set(held.xattrs)
