"""What this device has recorded about one folder, and where it keeps the rest."""

from pathlib import Path
from typing import NamedTuple

from outl_fs.device import records
from outl_fs.device.evidence import (
    RecordedPlace,
    decode_path,
    encode_path,
    evidence_from,
    evidence_values,
)
from outl_fs.device.moves import host_name
from outl_fs.errors import newer_format
from outl_fs.system import durable
from outl_fs.system.files import read_file, status_of
from outl_fs.system.volumes import Evidence

VERSION = "1"
RECORD_NAME = "record"
# A witness has a copy of its folder's record. Release 0.1 knows a witness only by that copy.
WITNESS_RECORD_NAME = "site"


class KnownFolder(NamedTuple):
    """One folder on this host, workspace or not. It keeps its id when it is renamed or moved."""

    id: str
    device_state: Path  # The state directory of the whole device.
    root: str  # Where it was last seen, with every symlink resolved.
    evidence: Evidence
    workspace_id: str | None = None
    witness_id: str | None = None  # Only if that differs from `id`.
    had_files: bool = True
    lost_at: int | None = None  # When it was first found deleted or emptied.
    warned_at: int | None = None  # When its owner was first told that our copy will go.
    version: str = VERSION

    @property
    def state_directory(self) -> Path:
        """Holds everything that is kept about it, apart from its witness and index."""
        return self.device_state / "folders" / self.id

    @property
    def kept_edits_directory(self) -> Path:
        return self.state_directory / "kept-edits-1"

    @property
    def witness_directory(self) -> Path:
        return self.device_state / "witness" / (self.witness_id or self.id)

    @property
    def has_witness(self) -> bool:
        return status_of(self.witness_directory) is not None

    @property
    def place(self) -> RecordedPlace:
        return RecordedPlace(self.root, True, None, self.evidence)

    def to_bytes(self) -> bytes:
        values = {
            "version": self.version,
            "host": host_name(),
            "root": encode_path(self.root),
            "workspace_id": encode_path(self.workspace_id) if self.workspace_id else None,
            **evidence_values(self.evidence),
            "witness": self.witness_id,
            "had_files": None if self.had_files else "no",
            "lost_at": self.lost_at,
            "warned_at": self.warned_at,
        }
        return records.serialise({key: str(each) for key, each in values.items() if each})

    def require_readable(self) -> None:
        if self.version != VERSION:
            raise newer_format(self.state_directory)

    def save(self) -> "KnownFolder":
        self.require_readable()
        durable.make_directories(self.state_directory)
        durable.replace_file(self.state_directory / RECORD_NAME, self.to_bytes())
        if self.has_witness:
            durable.replace_file(self.witness_directory / WITNESS_RECORD_NAME, self.to_bytes())
        return self


class DamagedRecord(Exception):
    """The record no longer says which folder it is about."""


def read_record(file: Path, device_state: Path) -> KnownFolder | None:
    """None if there is no such file, or if it is another host's."""
    content = read_file(file, records.SIZE_LIMIT)
    if content is None:
        return None
    record, damage = records.inspect(content)
    values = record.values
    evidence = evidence_from(values)
    if damage or evidence is None or not values.keys() >= {"version", "host", "root"}:
        raise DamagedRecord(file)
    if values["host"] != host_name():
        return None
    witness_id = values.get("witness")
    if witness_id is not None and not witness_id.isalnum():
        raise DamagedRecord(file)
    return KnownFolder(
        id=file.parent.name,
        device_state=device_state,
        root=decode_path(values["root"]),
        evidence=evidence,
        workspace_id=decode_path(values.get("workspace_id", "")) or None,
        witness_id=witness_id,
        had_files=values.get("had_files") != "no",
        lost_at=_moment(values.get("lost_at", "")),
        warned_at=_moment(values.get("warned_at", "")),
        version=values["version"],
    )


def _moment(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdecimal() else None
