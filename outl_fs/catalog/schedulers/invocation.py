"""The command and environment with which a scheduler reaches this installation and this store."""

import os
import re
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

import outl_fs
from outl_fs.device import locations
from outl_fs.errors import OutlError
from outl_fs.system.files import read_file

_PATH_VARIABLES = (
    "HOME",
    "OUTL_DEVICE_DIR",
    "OUTL_BACKUP_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
)
_IGNORED_IF_RELATIVE = ("XDG_STATE_HOME", "XDG_CACHE_HOME")
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


class Invocation(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]


def watcher_invocation() -> Invocation:
    return current_invocation(("watch", "--service"))


def current_invocation(command: tuple[str, ...] = ("maintenance", "run")) -> Invocation:
    environment = _carried_environment()
    if launcher := _our_launcher():
        program = [launcher]
    else:
        program = [os.path.abspath(sys.executable), "-P", "-m", "outl_fs"]
        environment["PYTHONPATH"] = str(Path(outl_fs.__file__).absolute().parents[1])
    for text in (*program, *environment.values()):
        if _UNWRITABLE.search(text):
            message = f"{text!r} holds a control character or is not UTF-8, so no job can name it"
            raise OutlError("INVALID_ARG", message, "Rename that folder, or use a link to it.")
    return Invocation([*program, *command], environment)


def _carried_environment() -> dict[str, str]:
    """The variables that the job needs in order to use the same folders as this process."""
    carried = {}
    for name in _PATH_VARIABLES:
        value = os.environ.get(name)
        if value and (os.path.isabs(value) or name not in _IGNORED_IF_RELATIVE):
            carried[name] = os.path.abspath(value)
    if os.environ.get("OUTL_LOCAL_COPIES"):
        carried["OUTL_LOCAL_COPIES"] = "1" if locations.allows_local_copies() else "0"
    return carried


def _our_launcher() -> str | None:
    """This installation's `outl` script. The one on PATH may be Rust's, or another copy's."""
    scripts = sysconfig.get_path("scripts")
    candidates = [sys.argv[0], f"{scripts}/outl", f"{scripts}/outl-fs"]
    for path in map(os.path.abspath, candidates):
        if _is_our_script(path):
            return path
    return None


def _is_our_script(path: str) -> bool:
    try:
        script = read_file(path, 1 << 16, follow=True) or b""
    except OSError:
        return False
    return script.startswith(b"#!") and b"outl_fs.cli.main" in script and os.access(path, os.X_OK)
