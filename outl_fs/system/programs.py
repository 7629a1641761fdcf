"""Finding other programs, but never in the current folder, where sync may have put any file.

On Windows both `shutil.which` and a bare name given to `subprocess` look there first.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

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
