"""Add a fixture of what today's code stores. Needs root. A released one is never made again.

Usage: .venv/bin/python -m tests.stored.make VERSION
"""

import re
import socket
import sys
import tempfile
import zipfile
from pathlib import Path

import zstandard

from outl_fs.system import host
from tests.stored.history import live_through
from tests.stored.laptop import Laptop
from tests.stored.packing import pack
from tests.support.machine import REPOSITORY
from tests.support.mounts import Mounts


def _unpacked(file):
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            return b"\n".join(map(archive.read, archive.namelist()))
    if file.suffix == ".zst":
        with zstandard.open(file) as stream:
            return stream.read()
    return file.read_bytes()


def _refuse_traces_of_this_machine(home, scratch):
    ours = [scratch, REPOSITORY, sys.prefix, socket.gethostname(), host.raw_from_files().strip()]
    words = [re.escape(str(each)) for each in (*ours, host.this_host().fingerprint) if each]
    trace = re.compile(rf"(?<!\w)(?:{'|'.join(words)})\b".encode())
    for file in filter(Path.is_file, home.rglob("*")):
        if found := trace.search(bytes(file.relative_to(home)) + b"\n" + _unpacked(file)):
            sys.exit(f"{file.relative_to(home)} holds {found[0].decode()}")


def main():
    if len(sys.argv) != 2 or not re.fullmatch(r"\d+(\.\d+)+", sys.argv[1]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, Mounts(Path(scratch)) as mounts:
        laptop = Laptop(Path(scratch), mounts)
        live_through(laptop, mounts)
        _refuse_traces_of_this_machine(laptop.home, scratch)
        pack(laptop.home, sys.argv[1])


if __name__ == "__main__":
    main()
