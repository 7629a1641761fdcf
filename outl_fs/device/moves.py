"""The record of a move in progress, and the guard that keeps commands out of its folders."""

from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from outl_fs.device import records
from outl_fs.device.bindings import workspace_key
from outl_fs.device.evidence import decode_path, encode_path, evidence_from, evidence_values
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, newer_format
from outl_fs.system import durable, host, patient, ulid
from outl_fs.system.files import entries_of, read_file
from outl_fs.system.text import shell_word
from outl_fs.system.volumes import Evidence

VERSION = "1"


class Stage(StrEnum):
    RENAMING = "renaming"  # The rename itself is the handover.
    COPYING = "copying"
    HANDED_OVER = "handed-over"
    CLEARING = "clearing"  # Only the source's files are left to delete.


class Move(NamedTuple):
    id: str
    stage: Stage
    source: Path
    destination: Path
    workspace_id: str
    actor: str
    witness: str  # The name of its folder, or empty.
    makes_destination: bool
    origin: Evidence  # Of the source.
    target: Evidence  # Of the destination, or of the folder above one that did not exist.

    @property
    def command(self) -> str:
        return f"outl workspace move {shell_word(self.source)} {shell_word(self.destination)}"

    @property
    def next_step(self) -> str:
        finish = f"If it was interrupted, run `{self.command}` to finish it"
        if self.stage in (Stage.RENAMING, Stage.COPYING):
            return f"{finish}, or `{self.command} --abort` to undo it."
        return f"{finish}."

    def covers(self, path: Path) -> bool:
        return path.is_relative_to(self.source) or path.is_relative_to(self.destination)

    def refusal(self) -> OutlError:
        message = f"{self.source} is being moved to {self.destination}"
        return OutlError("WORKSPACE_MOVING", message, self.next_step)


class Unusable(NamedTuple):
    """A record that is damaged, or from a newer outl-fs."""

    file: Path
    is_newer: bool
    places: tuple[Path, ...]  # As far as they can be read.

    def refusal(self) -> OutlError:
        if self.is_newer:
            return newer_format(f"the move in {self.file}")
        hint = "See which of the two folders holds all the notes, then delete that record."
        return OutlError("WORKSPACE_MOVING", f"the record of a move, {self.file}, is damaged", hint)


def host_name() -> str:
    return host.this_host().fingerprint or "none"


@lru_cache(maxsize=1)  # It is asked for once for each binding that a repair drops.
def _folder(store_directory: Path) -> Path:
    return store_directory / "fs" / "moves"


def mover_lock(store: DeviceStore, workspace_id: str) -> Path:
    return store.directory / "fs" / "movers" / workspace_key(workspace_id)


def all_records(store: DeviceStore) -> list[Move | Unusable]:
    """The records of this host's moves. Their folder exists only while there is one."""
    try:
        entries = entries_of(_folder(store.directory))
    except (NotADirectoryError, PermissionError):
        return []  # A store that cannot be used is reported by whatever needs it.
    found = []
    for entry in entries:
        if ulid.parse(entry.name) and (record := _read(Path(entry.path))):
            found.append(record)
    return found


def unfinished(store: DeviceStore) -> list[Move]:
    return [each for each in all_records(store) if isinstance(each, Move)]


class MovingRoots:
    """Holds both places of every unfinished move, and every path inside them."""

    def __init__(self, store: DeviceStore) -> None:
        self._places = [place for each in all_records(store) for place in _places(each)]

    def __contains__(self, root: str | None) -> bool:
        return any(root and Path(root).is_relative_to(place) for place in self._places)


def refuse_if_moving(store: DeviceStore, root: Path) -> list[Move]:
    """Raise if `root` is in a folder that is being moved. Returns the moves of other folders."""
    found = all_records(store)
    for each in found:
        if any(root.is_relative_to(place) for place in _places(each)):
            raise each.refusal()
    return [each for each in found if isinstance(each, Move)]


def _places(record: Move | Unusable) -> tuple[Path, ...]:
    if isinstance(record, Move):
        return record.source, record.destination
    return record.places


def save(store: DeviceStore, move: Move) -> Move:
    """Write a move's record. Hold the store's lock."""
    values = {
        "version": VERSION,
        "host": host_name(),
        "source": encode_path(str(move.source)),
        "destination": encode_path(str(move.destination)),
        "stage": move.stage,
        "workspace_id": encode_path(move.workspace_id),
        "actor": move.actor,
        "witness": move.witness,
        "makes_destination": "yes" if move.makes_destination else "no",
    }
    for side, evidence in (("origin", move.origin), ("target", move.target)):
        values |= {f"{side}.{key}": each for key, each in evidence_values(evidence).items()}
    durable.make_directories(_folder(store.directory))
    durable.replace_file(_folder(store.directory) / move.id, records.serialise(values))
    return move


def advance(store: DeviceStore, move: Move, stage: Stage) -> Move:
    with store.lock():
        return save(store, move._replace(stage=stage))


def release(store: DeviceStore, move: Move) -> None:
    """Delete the record of a move that is finished or rolled back."""
    folder = _folder(store.directory)
    with store.lock():
        for entry in entries_of(folder):
            # Under the lock, a scratch file can only be a killed writer's.
            if entry.name == move.id or (entry.name[0] == "." and entry.name.endswith(".tmp")):
                patient.unlink(entry.path)
        with suppress(FileNotFoundError):
            durable.sync_directory(folder)
        with suppress(OSError):
            patient.rmdir(folder)


def _read(file: Path) -> Move | Unusable | None:
    try:
        content = read_file(file, records.SIZE_LIMIT)
    except OSError:
        content = b""
    if content is None:
        return None
    record, damage = records.inspect(content)
    values = record.values
    if not damage and values.get("host", host_name()) != host_name():
        return None
    places = [Path(decode_path(values[key])) for key in ("source", "destination") if key in values]
    origin = _evidence_under("origin.", values)
    target = _evidence_under("target.", values)
    is_newer = not damage and values.get("version", VERSION) != VERSION
    if origin and target and not damage and not is_newer:
        with suppress(KeyError, ValueError):
            source, destination = places
            return Move(
                file.name,
                Stage(values["stage"]),
                source,
                destination,
                decode_path(values["workspace_id"]),
                values["actor"],
                values["witness"],
                values["makes_destination"] == "yes",
                origin,
                target,
            )
    # The last path of a record that was cut short may be only the start of one.
    if "stage" not in values and not is_newer:
        places = places[:-1]
    return Unusable(file, is_newer, tuple(places))


def _evidence_under(prefix: str, values: dict[str, str]) -> Evidence | None:
    return evidence_from({key.removeprefix(prefix): each for key, each in values.items()})
