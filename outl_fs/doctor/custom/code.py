"""A check's directory, read once. What is shown, approved and run is this copy in memory."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from outl_fs.doctor.kinds import CUSTOM_NAME
from outl_fs.errors import OutlError
from outl_fs.system.files import entries_of, is_link, lstat, read_with_status, scandir, status_of
from outl_fs.system.text import shell_word, short_hash

ENTRY_POINT = "run"
SIZE_LIMIT = 1 << 20
ENTRY_LIMIT = 100
# Set for a check, so that a doctor which it starts does not start the check again.
INSIDE_A_CHECK = "OUTL_INSIDE_CHECK"


class Member(NamedTuple):
    path: str  # Within the check's directory.
    content: bytes | None  # None for a directory.
    is_executable: bool = False
    modified_ns: int = 0


class Code(NamedTuple):
    members: tuple[Member, ...]  # A directory comes before what it holds.

    @property
    def digest(self) -> str:
        listing = [
            (path, None if content is None else hashlib.sha256(content).hexdigest(), executable)
            for path, content, executable, _ in self.members
        ]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()

    @property
    def seal(self) -> str:
        """What an approval holds. The times betray an edit that was undone before we looked."""
        return f"{self.digest} {short_hash(str([each.modified_ns for each in self.members]))}"


def checks_directory(root: Path) -> Path:
    directory = root / ".outl" / "checks"
    for each in (directory.parent, directory):
        if is_link(each):
            raise _unsafe(each, "a symbolic link")
    return directory


def directory_of(root: Path, name: str) -> Path:
    if not re.fullmatch(CUSTOM_NAME, name):
        message = f"the name `{name}` is not up to 63 lowercase ASCII letters, digits, - and _"
        raise OutlError("INVALID_ARG", message, "Give the check another name.")
    return checks_directory(root) / name


def names_in(root: Path) -> list[str]:
    """The checks of a workspace. Raises OSError if it cannot be told whether there are any."""
    directory = root / ".outl" / "checks"
    try:
        # `status_of` comes first, since it looks into no folder that is only in the cloud.
        if status_of(directory) is None or not stat.S_ISDIR(os.stat(directory).st_mode):
            return []
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [
        each.name
        for each in entries_of(checks_directory(root))
        if not each.name.startswith(".") and (is_link(each.path) or each.is_dir())
    ]


def no_such_check(root: Path, name: str) -> OutlError:
    message = f"{root} has no check called `{name}`"
    return OutlError("CHECK_NOT_FOUND", message, "`outl check list` shows those it has.")


def read_code(root: Path, name: str) -> Code:
    """Raises OutlError for what may not be a check, and OSError for what could not be read."""
    directory = directory_of(root, name)
    if status_of(directory) is None:
        raise no_such_check(root, name)
    if is_link(directory):
        raise _unsafe(directory, "a symbolic link")
    members: list[Member] = []
    room = SIZE_LIMIT
    for path, status in _walk(directory):
        if len(members) == ENTRY_LIMIT:
            raise _too_large(directory, f"{ENTRY_LIMIT} files and folders")
        relative = path.relative_to(directory).as_posix()
        if stat.S_ISDIR(status.st_mode):
            members.append(Member(relative, None))
            continue
        if status.st_size > room:
            raise _too_large(directory, f"{SIZE_LIMIT >> 20} MiB")
        content, status = read_with_status(path, room)
        room -= len(content)
        is_executable = bool(status.st_mode & stat.S_IXUSR)
        members.append(Member(relative, content, is_executable, status.st_mtime_ns))
    if not any(each.path == ENTRY_POINT and each.is_executable for each in members):
        message = f"{directory} has no executable file called `{ENTRY_POINT}`"
        hint = f"Once it is there: `chmod +x {shell_word(directory / ENTRY_POINT)}`"
        if os.name == "nt":
            message = f"{directory} is a custom check, and those do not run on Windows"
            hint = "Run it on a Linux or macOS device."
        raise OutlError("INVALID_CHECK", message, hint)
    return Code(tuple(members))


def _walk(directory: Path) -> Iterator[tuple[Path, os.stat_result]]:
    with scandir(directory) as entries:
        names = sorted(each.name for each in islice(entries, ENTRY_LIMIT + 1))
    for path in (directory / name for name in names):
        status = lstat(path)
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
            what = "a symbolic link" if stat.S_ISLNK(status.st_mode) else "a special file"
            raise _unsafe(path, what)
        yield path, status
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(path)


def _unsafe(path: Path, what: str) -> OutlError:
    hint = "A check is made of real files and folders only. Replace it with one."
    return OutlError("UNSAFE_PATH", f"{path} is {what}", hint)


def _too_large(directory: Path, limit: str) -> OutlError:
    hint = "A check must be small enough to read before it is approved. Move the rest out."
    return OutlError("LIMIT_EXCEEDED", f"{directory} holds more than {limit}", hint)
