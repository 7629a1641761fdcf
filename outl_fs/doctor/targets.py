"""Which folders a run covers, and what the catalog says about each."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import BRIEFLY, note_checks
from outl_fs.catalog.refresh import entry_for, follow_plain_folders, known_roots, refreshed_entries
from outl_fs.catalog.settings import NamesAndSettings, names_and_settings
from outl_fs.doctor.context import DeviceContext, FolderContext
from outl_fs.doctor.kinds import matching_ids
from outl_fs.errors import OutlError
from outl_fs.folders.presence import Presence


class Targets:
    """The folders of a run. If the catalog cannot be read, they are checked without settings."""

    def __init__(self, device: DeviceContext, *, everywhere: bool) -> None:
        self._device = device
        self._catalog = Catalog(device.store, BRIEFLY)
        self._settings: NamesAndSettings | None = None
        with suppress(OSError, OutlError):
            if everywhere:
                refreshed_entries(self._catalog)
            elif self._catalog.exists:
                follow_plain_folders(self._catalog)
        with suppress(OSError, OutlError):
            if self._catalog.exists:
                self._settings = self._catalog.read(names_and_settings)

    def roots(self, also: Collection[str] = ()) -> list[str]:
        bindings = []
        with suppress(OSError):
            bindings = self._device.bindings
        return known_roots(self._catalog, bindings, also)

    def folder(self, path: Path, *, named: bool) -> FolderContext:
        folder = FolderContext(self._device, path, named=named)
        if self._settings is None:
            folder.are_settings_known = not self._catalog.exists
            return folder
        # What is not there has an entry only by its path.
        is_there = folder.is_present or folder.look.presence is Presence.EMPTIED
        known = folder.known if is_there else None
        try:
            folder.entry = entry_for(self._catalog, folder.root, folder.look.workspace_id, known)
        except (OSError, OutlError):
            folder.are_settings_known = False
        if folder.entry:
            folder.settings = self._settings.settings(folder.entry.number)
            skipped = matching_ids(folder.settings.get("skip", ()))
            folder.options = folder.options._replace(
                ignore=(*folder.options.ignore, *folder.settings.get("ignore", ())),
                skipped=folder.options.skipped | skipped,
            )
        return folder

    def note(self, results: dict[int, tuple[int, int, str | None]]) -> None:
        note_checks(self._catalog, results)
