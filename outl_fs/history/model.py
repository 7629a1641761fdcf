"""What the history of a folder is made of. Paths are relative to the folder."""

import hashlib
from enum import StrEnum
from typing import NamedTuple

from outl_fs.sync.changes import FileState
from outl_fs.system.text import short_hash

DEFAULT_BUDGET = 1 << 30
LARGEST_TEXT = 100 << 20
LARGEST_OTHER = 25 << 20


class Policy(NamedTuple):
    """What may be kept of one folder."""

    keeps_contents: bool = False  # Otherwise only fingerprints are kept.
    budget: int = DEFAULT_BUDGET


def content_hash(content: bytes) -> bytes:
    """The id that git gives the same bytes, so that git can be asked for a version we lack."""
    hasher = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    hasher.update(content)
    return hasher.digest()


class Event(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    MOVED = "moved"
    DELETED = "deleted"


class Form(StrEnum):
    """What a version's bytes are."""

    TEXT = "text"  # UTF-8, or UTF-16 with a byte order mark.
    LOGGED = "logged"  # Text that is a page of an outl workspace, just as its logs have it.
    LEGACY_TEXT = "legacy"  # Named like text, but in no Unicode encoding.
    OTHER = "other"
    DAMAGED = "damaged"  # It cannot be what its name says.


class Version(NamedTuple):
    id: int
    file: int
    number: int  # Counts from 1 for each file, and stays when others are thinned out.
    at: float  # When this device recorded it.
    event: Event
    path: str  # What the file was called then.
    size: int
    mtime_ns: int
    hash: bytes | None  # None for a deletion, and for a file that was not read.
    form: Form
    lines: bytes | None  # Fingerprints of its lines, for text whose content is not kept.

    @property
    def is_text(self) -> bool:
        return self.form in (Form.TEXT, Form.LOGGED, Form.LEGACY_TEXT)


class Gap(StrEnum):
    """Why the present content of a file is not kept, in a folder where contents are."""

    TOO_LARGE = "too-large"
    NO_ROOM = "no-room"
    NO_ROOM_FOR_TEXT = "no-room-for-text"


class File(NamedTuple):
    """One file through all its versions and renames."""

    id: int
    path: str
    state: FileState  # As it was last seen.
    is_gone: bool
    latest: int  # The id of its latest version.


class LossKind(StrEnum):
    """Each is reported as the finding `file.<value>`."""

    DELETED = "deleted"
    ROLLED_BACK = "rolled-back"
    OVERWRITTEN = "overwritten"
    TRUNCATED = "truncated"
    EMPTIED = "emptied"
    ZEROED = "zeroed"
    DOUBLED = "doubled"
    GARBLED = "garbled"
    DAMAGED = "damaged"
    RETURNED = "returned"
    STRANDED = "stranded"


class Loss(NamedTuple):
    """Something that happened to one file, and that nobody is known to have wanted."""

    kind: LossKind
    at: float
    path: str  # Where the file is now, or was last.
    good: Version  # Holds what was lost. For RETURNED and STRANDED, the file that arrived.
    bad: Version  # What took its place, or its deletion.
    # For OVERWRITTEN and ROLLED_BACK, the version that `bad` came from, if that is known. For
    # STRANDED, the note as it was when it moved; `base.file` is the note at its new path.
    base: Version | None = None
    is_certain: bool = False  # Times or numbers show that no person did this.
    is_raised: bool = True  # Deletions and returns are only counted until there are many.
    id: int = 0

    @property
    def key(self) -> str:
        """What accepting it records."""
        return short_hash(f"loss {self.kind} {self.id} {self.at!r}")
