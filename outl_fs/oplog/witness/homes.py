"""Which witness belongs to which directory. It is told as identity tells it, without a binding."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.device import records
from outl_fs.device.bindings import workspace_key
from outl_fs.device.evidence import (
    RecordedPlace,
    decode_path,
    encode_path,
    evidence_from,
    evidence_values,
)
from outl_fs.device.moves import moving_roots
from outl_fs.device.observation import Observation, PathState, is_renamed_nearby, observe_roots
from outl_fs.device.recognise import Relation, is_proved_here, recognise
from outl_fs.device.store import DeviceStore
from outl_fs.device.verdict import is_on_recorded_volume
from outl_fs.errors import newer_format
from outl_fs.oplog.listing import list_logs
from outl_fs.system import durable, host, locks, ulid
from outl_fs.system.files import entries_of, read_file
from outl_fs.system.volumes import Place, observe_place

VERSION = "1"


class Home(NamedTuple):
    directory: Path
    values: dict[str, str]  # Empty if its record is damaged.

    @property
    def root(self) -> str:
        return decode_path(self.values.get("root", ""))

    @property
    def site(self) -> RecordedPlace:
        return RecordedPlace(self.root, True, None, evidence_from(self.values))

    @property
    def workspace_id(self) -> str | None:
        return decode_path(self.values.get("workspace_id", "")) or None

    def moment(self, key: str) -> int | None:
        value = self.values.get(key, "")
        return int(value) if value.isascii() and value.isdecimal() else None

    def update(self, **changes: object) -> "Home":
        """A value of None removes its key."""
        values = {
            key: str(each) for key, each in (self.values | changes).items() if each is not None
        }
        if values != self.values:
            durable.replace_file(self.directory / "site", records.serialise(values))
        return Home(self.directory, values)


def _read(directory: Path) -> Home | None:
    content = read_file(directory / "site", records.SIZE_LIMIT)
    if content is None:
        has_streams = any(entry.name.endswith(".zst") for entry in entries_of(directory))
        return Home(directory, {}) if has_streams else None
    record, damage = records.inspect(content)
    is_sound = not damage and record.values.keys() >= {"version", "host", "root", "fs_type"}
    return Home(directory, record.values if is_sound else {})


class Homes:
    def __init__(self, store: DeviceStore) -> None:
        self._store = store
        self.directory = store.state_directory / "witness"
        self._host = host.this_host().fingerprint or "none"

    def all(self) -> list[Home]:
        """This host's, and those too damaged to say whose they are."""
        found = (_read(Path(e.path)) for e in entries_of(self.directory) if ulid.parse(e.name))
        return [
            home for home in found if home and home.values.get("host", self._host) == self._host
        ]

    def lost_among(self, homes: Sequence[Home]) -> list[Home]:
        """Those whose directory was deleted or emptied."""
        moving = moving_roots(self._store) if homes else ()
        homes = [home for home in homes if home.values and home.root not in moving]
        seen = observe_roots(home.root for home in homes)
        return [home for home in homes if _is_lost(home, seen[home.root])]

    def claim(self, root: Path, workspace_id: str | None) -> Home:
        """The witness of this directory: its own, an inherited one, or a new one."""
        here = observe_place(str(root))
        pointer = self._store.state_for(here.path) / "witness"
        name = ulid.parse((read_file(pointer, 64) or b"").decode(errors="replace"))
        home = _read(self.directory / name) if name else None
        if home and home.values.get("version") == VERSION and is_proved_here(home.site, here):
            return home.update(lost_at=None, warned_at=None)
        with locks.exclusive(self.directory / "lock"):
            home = self._recognise(here, workspace_id)
            if name != home.directory.name:
                durable.make_directories(pointer.parent)
                durable.replace_file(pointer, home.directory.name.encode())
        return home

    def _recognise(self, here: Place, workspace_id: str | None) -> Home:
        def may_be_ours(home: Home) -> bool:
            if None in (workspace_id, home.workspace_id):
                evidence = home.site.evidence
                return home.root == here.path or bool(evidence and evidence.proves(here.evidence))
            return workspace_key(home.workspace_id or "") == workspace_key(workspace_id or "")

        homes = [
            h for h in self.all() if h.values and (may_be_ours(h) or is_proved_here(h.site, here))
        ]
        match = recognise(here, workspace_id, [home.site for home in homes])
        if match is None:
            home = Home(self.directory / ulid.fresh(), {})
            durable.make_directories(home.directory)
            return self.settle(home, here, workspace_id)
        home = homes[match.number]
        if home.values["version"] != VERSION:
            raise newer_format(home.directory)
        return home if match.relation is Relation.ALIAS else self.settle(home, here, workspace_id)

    def settle(self, home: Home, here: Place, workspace_id: str | None) -> Home:
        """Record that the witness now belongs to this directory."""
        workspace_id = workspace_id or home.workspace_id
        return home.update(
            **dict.fromkeys(home.values)
            | {
                "version": VERSION,
                "host": self._host,
                "root": encode_path(here.path),
                "workspace_id": workspace_id and encode_path(workspace_id),
            }
            | evidence_values(here.evidence)
        )

    def remove(self, home: Home) -> None:
        # The text goes first, so that a kill leaves none that belongs to nobody.
        for entry in entries_of(home.directory):
            if entry.name != "site":
                os.unlink(entry.path)
        shutil.rmtree(home.directory)
        durable.sync_directory(self.directory)


def _is_lost(home: Home, seen: Observation) -> bool:
    """Whether the directory was deleted or emptied. Out of reach or renamed is neither."""
    evidence, place = home.site.evidence, seen.place or seen.above
    if evidence is None or place is None or not is_on_recorded_volume(home.site, place):
        return False
    if seen.presence is PathState.PRESENT and not evidence.contradicts(place.evidence):
        with suppress(OSError):
            return seen.workspace_id == "" and not list_logs(Path(home.root, "ops")).has_any
        return False
    if seen.presence is PathState.PRESENT and seen.workspace_id in (None, home.workspace_id):
        return False  # A restored copy, which inherits the witness when it is read.
    return not is_renamed_nearby(home.root, evidence)
