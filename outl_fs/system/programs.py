"""Finding and starting programs, never from the current folder, where sync may put any file.

On Windows both `shutil.which` and a bare name given to `subprocess` look there first.
"""

import errno
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import subprocess

_WINDOWS_ENDINGS = (".com", ".exe", ".bat", ".cmd")  # The others in PATHEXT need a shell.


def find_program(name: str) -> str | None:
    """The full path of a program, given by its name on PATH or by an absolute path."""
    return next(programs_named(name), None)


def programs_named(name: str) -> Iterator[str]:
    """Every program of that name, in the order of PATH."""
    if os.path.dirname(name):
        places = [name]
    else:
        places = [os.path.join(folder, name) for folder in _folders_on_path()]
    for place in places:
        if not Path(place).is_absolute():
            continue
        for file in _spellings(place):
            if os.path.isfile(file) and os.access(file, os.X_OK):
                yield file


def _folders_on_path() -> list[str]:
    if sys.platform == "win32":
        return [folder.strip('"') for folder in os.get_exec_path()]
    return os.get_exec_path()


def _spellings(path: str) -> list[str]:
    if sys.platform != "win32" or path.lower().endswith(_WINDOWS_ENDINGS):
        return [path]
    listed = os.environ.get("PATHEXT", "").lower().split(";")
    endings = [ending for ending in listed if ending in _WINDOWS_ENDINGS] or _WINDOWS_ENDINGS
    return [path + ending for ending in endings]


def windows_program(relative_to_system32: str) -> str:
    """The full path of a program that comes with Windows, such as `reg.exe`."""
    windows = os.environ.get("SYSTEMROOT") or r"C:\Windows"
    return os.path.join(windows, "System32", *relative_to_system32.replace("\\", "/").split("/"))


def command_in(setting: str) -> list[str] | None:
    """The full path and the arguments in a value such as $EDITOR. None if it names no program."""
    import shlex

    # A path with spaces is often set without quotes.
    if os.path.isabs(setting) and (program := find_program(setting)):
        return [program]
    words = shlex.shlex(setting, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape = ""
        if not setting.startswith("'"):  # As Git for Windows writes it. Elsewhere it is O'Neil.
            words.quotes = '"'
    try:
        name, *arguments = words
    except ValueError:
        return None
    program = find_program(os.path.abspath(name) if os.path.dirname(name) else name)
    return [program, *arguments] if program else None


def is_batch_file(program: str) -> bool:
    return sys.platform == "win32" and program.lower().endswith((".bat", ".cmd"))


def start_program(
    command: Sequence[str], env: Mapping[str, str] | None = None, **options: Any
) -> "subprocess.Popen[bytes]":
    """`Popen` for a program that was found here, and that may be a batch file."""
    import subprocess

    environment = dict(os.environ if env is None else env)
    if sys.platform == "win32":
        # For the programs that it starts in turn.
        environment["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    if not is_batch_file(command[0]):
        return subprocess.Popen(command, env=environment, **options)
    # cmd.exe reads a batch file's arguments as commands. It expands a variable only once, and
    # between quotes it leaves & and | alone.
    words = []
    for number, word in enumerate(command):
        if re.search(r'["\r\n]', word):
            cause = "a batch file cannot be given a double quote or a line break"
            raise OSError(errno.EINVAL, cause, command[0])
        if not word or (number and re.fullmatch(r"[\w./:-]+", word)):
            words.append(word or '""')
        else:
            environment[f"OUTL_FS_WORD_{number}"] = re.sub(r"(\\+)$", r"\1\1", word)
            words.append(f'"%OUTL_FS_WORD_{number}%"')
    line = f'"{windows_program("cmd.exe")}" /d /v:off /s /c "{" ".join(words)}"'
    return subprocess.Popen(line, env=environment, **options)
