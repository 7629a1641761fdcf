"""Undoing a command from its backup, without ever overwriting something newer."""

from contextlib import closing
from functools import partial
from pathlib import Path

from outl_fs.backup.archive import ArchiveReader
from outl_fs.backup.model import ARCHIVE_NAME, Backup, Entry, Origin
from outl_fs.device.bindings import parse_binding
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.findings import Repair
from outl_fs.doctor.repair import Outcome, carry_out
from outl_fs.errors import Skipped

ALREADY_IN_PLACE = "already in place"


def restore(store: DeviceStore, backup: Backup) -> Outcome:
    with closing(ArchiveReader(backup.directory / ARCHIVE_NAME)) as archive:
        restorer = _RecordRestorer(store, archive)
        repairs = [
            Repair(
                "restore_record",
                str(Path(store.directory, entry.path)),
                f"put back {entry.path}",
                partial(restorer.put_back, entry),
            )
            for entry in archive.entries
        ]
        return carry_out(store, repairs, f"restore {backup.id}", Origin.AUTOMATIC)


class _RecordRestorer:
    def __init__(self, store: DeviceStore, archive: ArchiveReader) -> None:
        self._store = store
        self._archive = archive
        self._bound: set[tuple[str, str | None]] | None = None

    def put_back(self, entry: Entry) -> None:
        """The file is written anew, which gives a binding a fresh 30 days."""
        content = b"".join(self._archive.pieces(entry))
        current = self._store.read(entry.path)
        if current == content:
            raise Skipped(ALREADY_IN_PLACE)
        path = self._store.path_of(entry.path)
        if current is None and self._actor_is_bound(entry.path, content):
            raise Skipped(f"{path} stays out: its actor has been bound again since")
        if current is not None or not self._store.create(entry.path, content):
            raise Skipped(f"{path} is newer than the backup, and was left as it is")

    def _actor_is_bound(self, name: str, content: bytes) -> bool:
        # Listed on first use, when the store's lock is held.
        if self._bound is None:
            self._bound = {(each.workspace_key, each.actor) for each in self._store.bindings()}
        saved = parse_binding(name, content, 0)
        return saved.actor is not None and (saved.workspace_key, saved.actor) in self._bound
