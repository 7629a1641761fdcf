"""What the functions for any folder return.

They are dataclasses and not named tuples, so that one can gain a field and break no unpacking.
"""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that a check noticed, as `outl doctor --json` gives it."""

    id: str
    severity: Literal["info", "warn", "error"]
    message: str
    path: str | None  # Relative to the folder, else absolute.
    hint: str
    details: dict[str, Any]
    repair: str | None  # What `repair_folder` would do about it.


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    root: Path
    findings: list[Finding]
    is_complete: bool  # All that was to be checked could be read.
    is_healthy: bool  # It is complete, with no error, no warning and nothing to repair.
    notices: list[str]


@dataclass(frozen=True, kw_only=True)
class Action:
    """What became of one file. A dry run has "planned" where a real one would have "done"."""

    path: Path
    status: Literal["done", "planned", "skipped", "failed"]
    detail: str


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a function that changes files has done."""

    ok: bool  # The command of the same name would exit with 0.
    actions: list[Action]
    backup_id: str | None  # For `undo`.
    notices: list[str]


@dataclass(frozen=True, kw_only=True)
class RepairOutcome(Outcome):
    report: CheckReport  # From after the repairs.


@dataclass(frozen=True, kw_only=True)
class Backup:
    id: str
    created: datetime
    command: str
    is_automatic: bool  # The scheduled job or the watcher made it.
    folders: list[Path]  # As they were called then.


@dataclass(frozen=True, kw_only=True)
class Conflict:
    """A conflict copy or, in an outl workspace, a block that two devices changed at once."""

    path: Path  # The copy, or the file of the block's page.
    original: Path  # Where the original is, or would be.
    relation: str
    provider: str | None
    is_probable: bool  # Someone may have named the file that way on purpose.
    block_id: str | None


@dataclass(frozen=True, kw_only=True)
class ConflictReport:
    root: Path
    conflicts: list[Conflict]
    is_complete: bool  # Every folder could be searched.
    notices: list[str]


@dataclass(frozen=True, kw_only=True)
class Version:
    path: Path  # Where the file is now, or last was.
    number: int  # Counts from 1 for each file.
    at: datetime  # When this device recorded it.
    event: Literal["added", "changed", "moved", "deleted"]
    size: int
    is_kept: bool  # Its content can be read and restored.


@dataclass(frozen=True, kw_only=True)
class History:
    root: Path
    versions: list[Version]  # Newest first.
    notices: list[str]
