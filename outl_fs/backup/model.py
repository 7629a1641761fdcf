"""What a backup holds, and its format on disk.

A backup is a directory with two files: `backup.json` describes it, and `files.zip` holds the
saved files with `entries.json`, which says where each belongs. One archive needs one fsync,
where a thousand loose files would need a thousand.
"""

import hashlib
import json
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

from outl_fs.errors import OutlError
from outl_fs.system.attributes import PRIVATE, Attributes
from outl_fs.system.documents import DamagedDocument, decode_document
from outl_fs.system.files import open_regular

VERSION = 1
SUMMARY_NAME = "backup.json"
ARCHIVE_NAME = "files.zip"
ENTRIES_NAME = "entries.json"
DIRECTORY = "directory"  # Stands where a file would have its digest.


class Origin(StrEnum):
    """Who asked. A bare `undo` undoes only what a person did."""

    PERSON = "person"
    AUTOMATIC = "automatic"


class RecordChange(NamedTuple):
    """A record about to leave the device store, with the bytes that were judged."""

    name: str  # Relative to the store, so that the backup outlives a move of the store.
    content: bytes


class FileChange(NamedTuple):
    """A file about to be created, replaced or removed."""

    path: Path
    after: str | None  # The SHA-256 that it will have, or None if it will be gone.
    only_copy: bool = False  # Its text will then exist nowhere but in the backup.


class DirectoryChange(NamedTuple):
    """A directory about to be created or removed. What it holds is listed after it."""

    path: Path
    remains: bool


class MoveChange(NamedTuple):
    """A file or folder about to be renamed. Nothing is lost by that, so only the paths are saved.

    Moves are made last and deepest first, so every path in a backup is as it was before any.
    """

    path: Path
    destination: Path


Change = RecordChange | FileChange | DirectoryChange | MoveChange


class SavedFile(NamedTuple):
    """One file in a backup. A digest of None stands for no file."""

    path: str
    in_store: bool
    member: str
    before: str | None
    after: str | None
    attributes: Attributes = PRIVATE
    real_parent: str | None = None  # Where its folder led, so that a later symlink shows.
    moved_to: str | None = None  # Only for a move, which has no digests.

    @property
    def is_directory(self) -> bool:
        return DIRECTORY in (self.before, self.after)

    def to_json(self) -> dict[str, Any]:
        fields = self._asdict()
        attributes = fields.pop("attributes")
        if self.moved_to is None:
            del fields["moved_to"]  # Release 0.1 refuses a backup with a field that it lacks.
        if not self.in_store:
            xattrs = {name: value.hex() for name, value in attributes.xattrs}
            fields["attributes"] = attributes._asdict() | {"xattrs": xattrs}
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "SavedFile":
        attributes = PRIVATE
        if saved := fields.get("attributes"):
            xattrs = tuple((name, bytes.fromhex(value)) for name, value in saved["xattrs"].items())
            owner = tuple(saved["owner"]) if saved["owner"] else None
            attributes = Attributes(saved["mode"], owner, saved["mtime_ns"], xattrs)
        return cls(**fields)._replace(attributes=attributes)


class _Summary(TypedDict):
    created: float
    command: str
    origin: Origin
    workspace: str | None
    files: int
    only_copy: bool
    folders: NotRequired[dict[str, str]]


class Backup(NamedTuple):
    directory: Path
    created: float
    command: str
    origin: Origin
    workspace: str | None  # The folder that the command was run on, if it was just one.
    files: int
    only_copy: bool
    folders: dict[str, str]  # The id of each known folder in it, by the root that it had then.

    @property
    def id(self) -> str:
        return self.directory.name

    @property
    def undoes(self) -> str | None:
        """If an undo made it, the id of the backup that was put back."""
        verb, _, other = self.command.partition(" ")
        return other if verb in ("undo", "restore") else None

    def to_bytes(self) -> bytes:
        fields = {"version": VERSION} | self._asdict()
        del fields["directory"]
        return json.dumps(fields, indent=2).encode() + b"\n"

    @classmethod
    def load(cls, directory: Path) -> "Backup":
        path = directory / SUMMARY_NAME
        content = path.read_bytes()
        if backup := _as_written(directory, content):
            return backup
        try:
            summary = decode_document(content, _Summary, version=VERSION, source=path)
        except DamagedDocument as error:
            raise damaged(path, error) from error
        summary.setdefault("folders", {})
        return cls(directory, **summary)


def _as_written(directory: Path, content: bytes) -> Backup | None:
    """The backup, if writing it would give these very bytes. That needs no import of msgspec."""
    try:
        fields = json.loads(content)
        backup = Backup(
            directory,
            created=float(fields["created"]),
            command=str(fields["command"]),
            origin=Origin(fields["origin"]),
            workspace=None if fields["workspace"] is None else str(fields["workspace"]),
            files=int(fields["files"]),
            only_copy=bool(fields["only_copy"]),
            folders={root: str(folder_id) for root, folder_id in fields["folders"].items()},
        )
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
    return backup if backup.to_bytes() == content else None


def damaged(path: Path, cause: object) -> OutlError:
    return OutlError(
        "BACKUP_DAMAGED",
        f"{path} is damaged ({cause})",
        f"Any unzip program can read what is left of {ARCHIVE_NAME} in that folder.",
    )


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str | None:
    try:
        with open_regular(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None
