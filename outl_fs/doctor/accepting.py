"""Accepting a finding: recognising those that were accepted, and the repairs that add more."""

import glob
import os
import re
import stat
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from outl_fs.backup.model import FileChange, digest
from outl_fs.doctor.context import DeviceContext, FolderContext
from outl_fs.doctor.findings import Finding, Kind, Severity
from outl_fs.errors import Skipped
from outl_fs.folders.accepted import accepted_file, accepted_in
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.sync.placeholders import is_dataless
from outl_fs.system.files import entries_of, lstat, read_file
from outl_fs.system.text import shell_word, short_hash
from outl_fs.system.word_sets import encode_words, write_words

ACCEPT_FINDING = RepairKind("accept_finding", "accept", "accepted", "finding")

_LARGEST_HASHED = 1 << 20


def accept_command(folder: FolderContext, kind: Kind, path: str | None = None) -> str:
    """The command that accepts a kind's findings, at one path if given, as a hint quotes it."""
    words = "outl doctor"
    if not folder.is_current:
        words += f" {shell_word(folder.path)}"
    words += f" --accept {kind.id}"
    if path is not None:
        words += f" --path {shell_word('/' + glob.escape(path))}"
    return f"`{words}`"


def state_of(path: Path) -> str:
    """A hash that changes when the file or a file under the folder does, but not when it moves."""
    states, pending = [], [path]
    while pending:
        current = pending.pop()
        name = str(current.relative_to(path))
        try:
            status = lstat(current)
            if stat.S_ISDIR(status.st_mode) and not is_dataless(status):
                pending += [current / entry.name for entry in entries_of(current)]
            else:
                states.append(f"{name} {status.st_size} {status.st_mtime_ns}")
                states.append(_content_hash(current, status))
        except OSError as error:
            states.append(f"{name} {error.errno}")
    return short_hash("\n".join(states))


def _content_hash(file: Path, status: os.stat_result) -> str:
    """A failing disk changes content without changing the size or the time."""
    is_local_file = stat.S_ISREG(status.st_mode) and not is_dataless(status)
    if is_local_file and 0 < status.st_size <= _LARGEST_HASHED:
        return digest(read_file(file, _LARGEST_HASHED) or b"")
    return ""


class Acceptances:
    """What has been accepted in one folder, or on the device."""

    def __init__(self, context: DeviceContext | FolderContext) -> None:
        self._store = context.store
        self._folder = context if isinstance(context, FolderContext) else None

    @property
    def _directory(self) -> Path:
        return self._folder.state_directory if self._folder else self._store.state_directory

    @cached_property
    def _accepted(self) -> set[str]:
        if self._folder is None:
            return accepted_in(self._directory)
        # Only accepting may make a record of a folder that has none.
        return accepted_in(self._directory) if self._folder.known else set()

    def mark(self, finding: Finding) -> Finding:
        """The finding as info with no repair if it was accepted, and otherwise as it is."""
        if finding.is_accepted or finding.kind.instead_of_accepting or not self._accepted:
            return finding
        if not self._accepted.issuperset(self._keys(finding)):
            return finding
        return finding._replace(
            severity=Severity.INFO,
            message=f"{finding.message} (accepted)",
            hint="",
            details={**finding.details, "accepted": True},
            repair=None,
            is_accepted=True,
        )

    def _keys(self, finding: Finding) -> tuple[str, ...]:
        return finding.keys or (short_hash(f"{finding.id} {self._subject(finding)}"),)

    def _subject(self, finding: Finding) -> str:
        subject = finding.subject or finding.message
        if self._folder is None:
            return subject
        root = Path(self._folder.root)
        if finding.subject is None and finding.path and not os.path.isabs(finding.path):
            subject += f" {finding.path} {state_of(root / finding.path)}"
        # The folder may move, so its path is left out.
        for spelling in (root, self._folder.path):
            subject = re.sub(rf"(?<!\S){re.escape(str(spelling))}(?![\w-])", "", subject)
        return subject

    def repairs(self, findings: Sequence[Finding]) -> list[Repair]:
        """One repair for each finding. They share one write, which the first of them makes."""
        if not findings:
            return []
        directory = self._directory
        keys = {key for finding in findings for key in self._keys(finding)}
        addition = _Addition(directory, keys)
        root = Path(self._folder.root) if self._folder else None
        repairs = [
            Repair(
                ACCEPT_FINDING,
                finding.path or str(root or directory),
                f"accept that {finding.message}",
                addition.require_written,
                folder=root,
            )
            for finding in findings
        ]
        repairs[0] = repairs[0]._replace(apply=addition.write, changes=(addition.change,))
        return repairs


class _Addition:
    """Keys about to be added to a directory's file of accepted ones."""

    def __init__(self, directory: Path, keys: set[str]) -> None:
        self._directory = directory
        self._file = accepted_file(directory)
        self._before = accepted_in(directory)
        self._after = self._before | keys
        self._is_written = False
        self.change = FileChange(self._file, digest(encode_words(self._after)))

    def write(self) -> None:
        if accepted_in(self._directory) != self._before:
            raise Skipped(f"{self._file} changed just now; run the command again")
        write_words(self._file, self._after)
        self._is_written = True

    def require_written(self) -> None:
        if not self._is_written:
            raise Skipped(f"{self._file} was not written")
