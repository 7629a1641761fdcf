"""Which folders a run covers, and what the catalog says about each."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from outl_fs.catalog.changes import document_in
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import BRIEFLY, FORGOTTEN, Entry, note_checks, select
from outl_fs.catalog.refresh import Census, State, is_another
from outl_fs.catalog.settings import NamesAndSettings
from outl_fs.device.verdict import Verdict
from outl_fs.doctor.context import DeviceContext, FolderContext
from outl_fs.doctor.kinds import matching_ids
from outl_fs.errors import OutlError
from outl_fs.system.markers import id_at


class Targets:
    """A catalog that is out of order costs the settings, and stops nothing."""

    def __init__(self, device: DeviceContext, *, everywhere: bool) -> None:
        self._device = device
        self._catalog = Catalog(device.store, BRIEFLY)
        self._entries: list[Entry] = []
        self._document = NamesAndSettings()
        self._away: set[str] = set()
        with suppress(OSError, OutlError):
            if everywhere:
                census = Census(self._catalog)
                entries = census.entries()
                states = zip(entries, census.states(entries), strict=True)
                self._away = {entry.root for entry, state in states if state is State.OFFLINE}
            if self._catalog.exists:
                self._entries, self._document = self._catalog.read(
                    lambda database: (select(database, "1"), document_in(database))
                )

    def roots(self, also: Collection[str] = ()) -> list[str]:
        """Every folder that this device knows, but for those that its owner has forgotten."""
        listed = {each.root for each in self._entries if each.retired is None}
        forgotten = {each.root for each in self._entries if each.retired == FORGOTTEN}
        known = {*also, *(home.root for home in self._device.witnesses if home.values)}
        with suppress(OSError):
            verdicts = [
                (b.root, j.verdict) for b, j in self._device.bindings if b.root and not b.damage
            ]
            known |= {root for root, verdict in verdicts if verdict is not Verdict.STALE}
            listed -= {root for root, verdict in verdicts if verdict is Verdict.STALE}
        return sorted(listed | (known - forgotten))

    def folder(self, path: Path, *, named: bool) -> FolderContext:
        folder = FolderContext(self._device, path, named=named)
        root = str(folder.layout.root if folder.answers else folder.path)
        entries = [each for each in self._entries if each.retired is None and each.root == root]
        found = id_at(root) if entries and folder.answers else None
        folder.is_away = root in self._away
        for entry in [each for each in entries if not is_another(each, found)][-1:]:
            folder.entry, folder.settings = entry, self._document.settings(entry.number)
            folder.options = folder.options._replace(
                ignore=(*folder.options.ignore, *folder.settings.get("ignore", ())),
                skipped=folder.options.skipped
                | frozenset(matching_ids(folder.settings.get("skip", ()))),
            )
        return folder

    def note(self, results: dict[int, tuple[int, int, str | None]]) -> None:
        note_checks(self._catalog, results)
