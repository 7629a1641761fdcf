"""What a salvage of files is asked for, and what it plans. Paths are relative to the folder."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from outl_fs.history import scope
from outl_fs.history.model import Loss, LossKind
from outl_fs.history.store import HistoryStore
from outl_fs.history.text import readable
from outl_fs.history.tracking import HistoryStatus
from outl_fs.sync.scan import Scan


class Folder(NamedTuple):
    """A folder that has just been scanned and recorded."""

    root: Path
    scan: Scan
    status: HistoryStatus
    history: HistoryStore | None  # None where local copies are off.
    reported: dict[str, LossKind]  # The files that the doctor calls emptied, zeroed or damaged.
    accepted: set[str]  # Those for which such a finding was accepted.
    has_logs: bool
    is_under_git: bool


class Selection(NamedTuple):
    kinds: frozenset[LossKind]
    covers: Callable[[str], bool]
    # Whether the person named this file, and so wants it back even if nothing looks lost.
    was_named: Callable[[str], bool]
    only_path: str | None = None  # The one file that the command was run on.


class Remedy(StrEnum):
    PUT_BACK = "put-back"
    REPLACED = "replaced"
    MERGED = "merged"
    KEPT_BOTH = "kept-both"


@dataclass
class Recovery:
    """What is done about one file, all of it or none."""

    path: str
    kinds: list[LossKind]
    remedy: Remedy
    sources: list[str]
    losses: list[Loss] = field(default_factory=list)  # Those that it ends.
    # By path, in the order of writing. None is no file.
    before: dict[str, bytes | None] = field(default_factory=dict)
    after: dict[str, bytes | None] = field(default_factory=dict)
    beside: list[str] = field(default_factory=list)  # The new files that keep another version.
    merged_from: list[str] = field(default_factory=list)  # Strays at its old paths.

    def returning_lines(self) -> list[str]:
        """The lines of text that the file lacks now."""
        if not scope.is_text(self.path):
            return []
        present = set(readable(self.before[self.path] or b"").splitlines())
        texts = (readable(content) for content in self.after.values() if content)
        lines = (line for text in texts for line in text.splitlines())
        return [line for line in lines if line.strip() and line not in present]


class Unrecovered(NamedTuple):
    path: str
    kind: LossKind
    reason: str  # Follows the path in a sentence.
    hint: str


class Available(NamedTuple):
    """A file that the folder lacks, and that may have been deleted on purpose."""

    path: str
    source: str
    at: float


@dataclass
class FilePlan:
    recoveries: list[Recovery] = field(default_factory=list)
    unrecovered: list[Unrecovered] = field(default_factory=list)
    available: list[Available] = field(default_factory=list)
    returned: list[str] = field(default_factory=list)  # Only their owner can tell what to do.
