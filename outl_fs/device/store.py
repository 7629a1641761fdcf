"""The device store's files. It is shared with outl (Rust), whose other files we never touch."""

import re
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from outl_fs.device import locations, records
from outl_fs.device.bindings import Binding, parse_binding, unreadable_binding
from outl_fs.errors import OutlError, cause_of
from outl_fs.system import durable, host, locks, patient
from outl_fs.system.attributes import PRIVATE
from outl_fs.system.files import entries_of, read_file, read_with_status
from outl_fs.system.text import short_hash

if TYPE_CHECKING:
    from outl_fs.backup.store import BackupStore

PARKED = "fs/bindings"
HOSTS = "fs/hosts"
MARKS = "fs/marks"
STANDBY = "fs/standby"
BINDING_FOLDERS = ("actors", PARKED)
_RECORD_FOLDERS = "|".join((*BINDING_FOLDERS, HOSTS, MARKS, STANDBY))
_is_record_name = re.compile(f"machine-id|actor|({_RECORD_FOLDERS})/[^./][^/]*").fullmatch


class DeviceStore:
    """Records are addressed by their name relative to the store, such as `actors/<key>`."""

    def __init__(self, directory: Path | None = None) -> None:
        """Use the store that the environment selects, or one that is all under `directory`."""
        self._isolated = directory is not None
        self.directory = directory.absolute() if directory else locations.store_directory()

    @cached_property
    def state_directory(self) -> Path:
        return self.directory / "fs" / "state" if self._isolated else locations.state_directory()

    @cached_property
    def cache_directory(self) -> Path:
        return self.directory / "fs" / "cache" if self._isolated else locations.cache_directory()

    def cache_for(self, root: str) -> Path:
        return self.cache_directory / path_key(root)

    def writer_lock(self, actor: str) -> Path:
        return self.directory / "fs" / "writers" / actor

    @cached_property
    def backups(self) -> "BackupStore":
        from outl_fs.backup.store import BackupStore

        return BackupStore(locations.backup_directory() or self.state_directory / "backups")

    def lock(self) -> AbstractContextManager[None]:
        """Held by every outl-fs process that changes a record. Reading needs no lock."""
        return locks.exclusive(self.directory / "fs" / "lock")

    def path_of(self, name: str) -> str:
        """Refuses anything but a record: the sync key and users' backups live next door."""
        if not _is_record_name(name):
            raise OutlError("INVALID_ARG", f"{name} is not a record of the store {self.directory}")
        return f"{self.directory}/{name}"

    def read(self, name: str) -> bytes | None:
        return read_file(self.path_of(name), records.SIZE_LIMIT, follow=True)

    def create(self, name: str, content: bytes) -> bool:
        return durable.create_file(self._prepared(name), content)

    def replace(
        self, name: str, content: bytes, mtime_ns: int | None = None, *, full_sync: bool = True
    ) -> None:
        path, attributes = self._prepared(name), PRIVATE._replace(mtime_ns=mtime_ns)
        durable.replace_file(path, content, attributes, syncs_directory=False)
        durable.sync_directory(path.parent, full=full_sync)

    def rename(self, name: str, new_name: str) -> None:
        source, target = Path(self.path_of(name)), self._prepared(new_name)
        patient.rename(source, target)
        for directory in {target.parent, source.parent}:
            durable.sync_directory(directory)

    def remove(self, name: str) -> None:
        patient.unlink(self.path_of(name))

    def _prepared(self, name: str) -> Path:
        path = Path(self.path_of(name))
        durable.make_directories(path.parent)
        return path

    def binding(self, name: str) -> Binding | None:
        try:
            content, status = read_with_status(self.path_of(name), records.SIZE_LIMIT, follow=True)
        except FileNotFoundError:
            return None
        return parse_binding(name, content, status.st_mtime_ns)

    def reread(self, binding: Binding) -> Binding | None:
        """The binding with its present age, or None unless it is still that same plain file."""
        try:
            content, status = read_with_status(self.path_of(binding.name), records.SIZE_LIMIT)
        except FileNotFoundError:
            return None
        if content != binding.content:
            return None
        same_age = status.st_mtime_ns == binding.mtime_ns
        return binding if same_age else binding._replace(mtime_ns=status.st_mtime_ns)

    def bindings(self, workspace_key: str | None = None) -> list[Binding]:
        """The bindings of every workspace or of one, the unreadable ones included."""
        found = []
        for folder in BINDING_FOLDERS:
            for entry in entries_of(self.directory / folder):
                key = entry.name.partition(".")[0]
                if not key or workspace_key not in (None, key):
                    continue
                if not entry.is_file(follow_symlinks=False):
                    continue
                name = f"{folder}/{entry.name}"
                try:
                    binding = self.binding(name)
                except OSError as error:
                    binding = unreadable_binding(name, cause_of(error))
                if binding is not None:
                    found.append(binding)
        return found


def path_key(root: str) -> str:
    """The name under which something is filed by its path."""
    # Hosts that share a home may have different folders at one path.
    return short_hash(f"{host.this_host().fingerprint} {root}")
