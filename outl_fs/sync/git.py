"""Asking git about a path, without letting the repository run anything."""

import io
import os
import re
from collections.abc import Collection
from typing import NamedTuple

from outl_fs.sync.client_configs import text_of
from outl_fs.system.files import status_of
from outl_fs.system.programs import find_program

_TIMEOUT_SECONDS = 2
_LISTING_SECONDS = 60
_MOST_COMMITS = 1000
_BEFORE, _AFTER = 0, 1
# Reading the index can start a file monitor, and in a partial clone it can start a fetch.
_HARMLESS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "protocol.allow=never")
# What git keeps while each command waits to be continued. The first that is there counts.
_UNFINISHED = (
    ("rebase-merge/orig-head", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply/orig-head", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
)


class Repository(NamedTuple):
    own: str  # The directory with one work tree's state.
    common: str  # The one that all work trees share.


class _Answer(NamedTuple):
    status: int
    output: bytes


def is_ignored(work_tree: str, relative_path: str) -> bool | None:
    """Whether git ignores a path and does not track it. None if git gives no answer."""
    answer = _ask(work_tree, "check-ignore", "-q", "--", f"./{relative_path}")
    if answer is None or answer.status not in (0, 1):
        return None
    return answer.status == 0


def tracks(work_tree: str, relative_path: str, repository: str | None = None) -> bool:
    """Whether the index holds this file, or any file under this folder."""
    options = (f"--git-dir={repository}", "--work-tree=.") if repository else ()
    answer = _ask(work_tree, *options, "--literal-pathspecs", "ls-files", "--", relative_path)
    return answer is not None and bool(answer.output)


def indexed_files(directory: str) -> dict[str, str] | None:
    """The object id of each file in the index, by its path from a directory of the work tree."""
    answer = _ask(directory, "ls-files", "--stage", "-z", timeout=_LISTING_SECONDS)
    if answer is None or answer.status:
        return None
    entries = (entry.partition(b"\t") for entry in answer.output.split(b"\0") if entry)
    return {os.fsdecode(path): fields.split()[1].decode() for fields, _, path in entries}


def objects_among(directory: str, ids: Collection[str]) -> set[str]:
    """Those of these object ids that the repository has."""
    question = "".join(f"{each}\n" for each in ids).encode()
    answer = _ask(directory, "cat-file", "--batch-check", stdin=question, timeout=_LISTING_SECONDS)
    lines = answer.output.decode(errors="replace").splitlines() if answer else []
    return {line.split()[0] for line in lines if " blob " in line}


def files_before_last_move(directory: str) -> set[str]:
    """The files of the commit that was checked out before the present one."""
    arguments = ("ls-tree", "-r", "--name-only", "-z", "HEAD@{1}")
    answer = _ask(directory, *arguments, timeout=_LISTING_SECONDS)
    return set(map(os.fsdecode, answer.output.split(b"\0"))) if answer else set()


def has_switched_commits(directory: str, since: float) -> bool:
    """Whether someone has run a checkout, reset, stash, rebase or merge since that moment."""
    arguments = ("log", "-g", f"-{_MOST_COMMITS}", "--date=unix", "--format=%gd %gs")
    answer = _ask(directory, *arguments, "--no-show-signature", timeout=_LISTING_SECONDS)
    moves = rb"(?m)^HEAD@\{(\d+)\} (?:checkout|reset|rebase|merge)"
    return any(int(at) >= int(since) for at in re.findall(moves, answer.output if answer else b""))


def checked_out_files(directory: str) -> dict[str, str]:
    """The object id of each regular file that the index expects in the work tree."""
    answer = _ask(directory, "ls-files", "--stage", "-t", "-z", timeout=_LISTING_SECONDS)
    entries = re.findall(
        rb"(?:^|(?<=\0))H 100\d+ (\w+) 0\t([^\0]+)", answer.output if answer else b""
    )
    return {os.fsdecode(path): blob.decode() for blob, path in entries}


def replaced_files(directory: str) -> list[tuple[str, str, int]]:
    """What the latest commits changed or deleted: each path, its object id before, and the time."""
    return _changed_files(directory, _BEFORE)


def committed_files(directory: str) -> list[tuple[str, str, int]]:
    """What the latest commits added or changed: each path, its object id after, and the time."""
    return _changed_files(directory, _AFTER)


def merge_bases(directory: str) -> dict[str, str]:
    """For each file that an unfinished merge left with markers, the object id of its base."""
    answer = _ask(directory, "ls-files", "--unmerged", "-z", timeout=_LISTING_SECONDS)
    entries = re.findall(
        rb"(?:^|(?<=\0))100\d+ (\w+) 1\t([^\0]+)", answer.output if answer else b""
    )
    return {os.fsdecode(path): blob.decode() for blob, path in entries}


def _changed_files(directory: str, side: int) -> list[tuple[str, str, int]]:
    """Newest first."""
    arguments = ("log", f"-{_MOST_COMMITS}", "--format=%x00@%ct", "--raw", "-z", "--no-abbrev")
    options = ("--no-renames", "--relative", "--no-show-signature", "--", ".")
    answer = _ask(directory, *arguments, *options, timeout=_LISTING_SECONDS)
    found, at = [], 0
    fields = iter(answer.output.split(b"\0") if answer else [])
    for field in map(bytes.strip, fields):
        if field.startswith(b"@"):
            at = int(field[1:] or 0)
        elif field.startswith(b":"):
            path = os.fsdecode(next(fields, b""))
            parts = field[1:].decode().split()
            modes, ids = parts[:2], parts[2:4]
            if modes[side].startswith("100"):
                found.append((path, ids[side], at))
    return found


def read_objects(directory: str, ids: Collection[str]) -> dict[str, bytes]:
    """The contents of those of these object ids that the repository has."""
    question = "".join(f"{each}\n" for each in ids).encode()
    answer = _ask(directory, "cat-file", "--batch", stdin=question, timeout=_LISTING_SECONDS)
    output, found = io.BytesIO(answer.output if answer else b""), {}
    while header := output.readline().split():
        if len(header) == 3:
            content = output.read(int(header[2]))
            if output.read(1) and header[1] == b"blob":
                found[header[0].decode()] = content
    return found


def repository_of(work_tree: str) -> Repository | None:
    """Git is run only for a linked work tree or a submodule, where `.git` is a file."""
    directory = os.path.join(work_tree, ".git")
    if os.path.isdir(directory):
        return Repository(directory, directory)
    lines = _lines(work_tree, "rev-parse", "--git-dir", "--git-common-dir")
    if len(lines) != 2:
        return None
    return Repository(*(os.path.join(work_tree, line) for line in lines))


def unfinished_operation(repository: Repository) -> tuple[str, float] | None:
    """The git command that is waiting to be continued, and since when."""
    for name, command in _UNFINISHED:
        if status := status_of(os.path.join(repository.own, name)):
            return command, status.st_mtime
    return None


def has_remote(repository: Repository) -> bool:
    """Read here, so that a repository with nowhere to push to costs no process."""
    config = text_of(os.path.join(repository.common, "config"))
    return re.search(r'(?mi)^[ \t]*\[remote[ \t]+"', config) is not None


def remotes(directory: str) -> list[str]:
    return _lines(directory, "remote")


def has_upstream(directory: str) -> bool:
    return bool(_lines(directory, "rev-parse", "--verify", "--quiet", "@{upstream}"))


def unpushed_commits(directory: str) -> list[int]:
    """The time of each commit to a directory on this branch that no remote is known to have."""
    arguments = ("rev-list", "--format=%at %ct", "HEAD", "--not", "--remotes", "--", ".")
    pairs = (re.fullmatch(r"(\d{1,11}) (\d{1,11})", line) for line in _lines(directory, *arguments))
    # Each `pull --rebase` renews the committer's time, however long pushing has failed.
    return [min(int(pair[1]), int(pair[2])) for pair in pairs if pair]


def _lines(directory: str, *arguments: str) -> list[str]:
    answer = _ask(directory, *arguments)
    if answer is None or answer.status:
        return []
    return list(map(os.fsdecode, answer.output.splitlines()))


def _ask(
    work_tree: str, *arguments: str, stdin: bytes = b"", timeout: float = _TIMEOUT_SECONDS
) -> _Answer | None:
    import subprocess  # Costs every `doctor` 2 ms, and few of them ask git.

    program = find_program("git")
    if program is None:
        return None
    settings = [word for setting in _HARMLESS for word in ("-c", setting)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            [program, "-C", work_tree, "--no-pager", "--no-optional-locks", *settings, *arguments],
            env=environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            input=stdin,
            capture_output=True,
            timeout=timeout,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return _Answer(done.returncode, done.stdout)
