"""Damage that the owner has accepted with `salvage --discard`. Only hashes are kept."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from outl_fs.system import durable
from outl_fs.system.files import read_file

_NAME = "accepted-1"


def accepted_in(directory: Path) -> set[str]:
    with suppress(OSError):
        return set((read_file(directory / _NAME, 1 << 30) or b"").decode(errors="replace").split())
    return set()


def accept(directory: Path, keys: Iterable[str]) -> None:
    everything = sorted(accepted_in(directory) | set(keys))
    durable.make_directories(directory)
    durable.replace_file(directory / _NAME, "".join(f"{key}\n" for key in everything).encode())
