"""A fingerprint of this machine, derived exactly as outl (Rust) derives it."""

import functools
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from outl_fs.system.mounts import MountTable
from outl_fs.system.programs import windows_program
from outl_fs.system.text import short_hash, split_lines, trim

_MACHINE_ID_FILES = ("/etc/machine-id", "/var/lib/dbus/machine-id")
_TEMPORARY_TYPES = ("overlay", "aufs", "fuse.fuse-overlayfs", "tmpfs", "ramfs")
_IOREG = ("/usr/sbin/ioreg", "-rd1", "-c", "IOPlatformExpertDevice")
_REG_QUERY = ("query", r"HKLM\SOFTWARE\Microsoft\Cryptography", "/v", "MachineGuid")


class Host(NamedTuple):
    """The raw machine id is confidential, so only its hash leaves this module."""

    fingerprint: str | None
    distinctive: bool  # False for a missing id, and for the fillers that system images ship.


def host_from(raw: str) -> Host:
    raw = trim(raw)
    if not raw:
        return Host(None, distinctive=False)
    digits = raw.replace("-", "")
    is_hex = re.fullmatch("[0-9a-fA-F]{32}", digits) is not None
    return Host(short_hash(raw), distinctive=is_hex and digits != "0" * 32)


def raw_from_ioreg(output: str) -> str:
    fields = _first_line_with("IOPlatformUUID", output).split('"')
    return fields[3] if len(fields) > 3 else ""


def raw_from_registry(output: str) -> str:
    words = _first_line_with("MachineGuid", output).split()
    return words[-1] if words else ""


def raw_from_files() -> str:
    for name in _MACHINE_ID_FILES:
        try:
            return Path(name).read_bytes().decode()
        except (OSError, UnicodeDecodeError):
            continue
    return ""


def _first_line_with(word: str, output: str) -> str:
    for line in split_lines(output):
        if word in line:
            return line
    return ""


def _output_of(command: tuple[str, ...]) -> str:
    import subprocess  # Only macOS and Windows need it.

    # Or a scheduled run, which has no console, would flash one up.
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, creationflags=flags
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")


@functools.cache
def this_host() -> Host:
    if sys.platform == "darwin":
        return host_from(raw_from_ioreg(_output_of(_IOREG)))
    if sys.platform == "win32":
        return host_from(raw_from_registry(_output_of((windows_program("reg.exe"), *_REG_QUERY))))
    return host_from(raw_from_files())


def in_container() -> bool:
    if os.environ.get("KUBERNETES_SERVICE_HOST") or os.environ.get("container"):  # noqa: SIM112
        return True
    return any(map(os.path.lexists, ("/.dockerenv", "/run/.containerenv")))


def is_lost_with_container(path: str) -> bool:
    """Whether a resolved path is in a container's own layer or memory, not on a volume."""
    if not in_container():
        return False
    mount = MountTable().holding(path)
    return mount.type in _TEMPORARY_TYPES or (mount.point == "/" and mount.type in ("btrfs", "zfs"))
