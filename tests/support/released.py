"""Release 0.1, taken from git, to run beside today's code on one device."""

import compileall
import io
import subprocess
import sys
import zipfile

import pytest

from tests.support.machine import REPOSITORY, Machine
from tests.support.needs import need_programs

COMMIT = "3d1a6ee"
_MAIN = "import sys; sys.path[0] = sys.argv.pop(1); from outl_fs.cli.main import main; main()"


def unpack_release(folder):
    need_programs("git")
    archive = subprocess.run(
        ["git", "-C", REPOSITORY, "archive", "--format=zip", COMMIT, "outl_fs"], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"needs commit {COMMIT} in the repository's history")
    with zipfile.ZipFile(io.BytesIO(archive.stdout)) as files:
        files.extractall(folder)
    compileall.compile_dir(folder, quiet=1)
    return folder


class Released(Machine):
    """The same device as `machine`, running the source in `folder`."""

    def __init__(self, machine, folder):
        super().__init__(machine.home)
        self._folder = folder

    def command(self, *arguments):
        return [sys.executable, "-c", _MAIN, *map(str, (self._folder, *arguments))]
