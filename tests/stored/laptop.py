"""A neutral device, on which paths, machine id and names are the same wherever the tests run.

Stored files are keyed by hashes of the first two, so a fixture cannot be rewritten to fit a test's
folder. Instead each command gets a mount namespace, with that folder at /srv. It is a ramfs,
which has no volume id or lasting inodes that would tell an unpacked copy from the original.
"""

import shutil
from pathlib import Path

import pytest

from tests.support.machine import OUTL, Machine
from tests.support.needs import need_programs
from tests.support.schedulers import StandIns

HOME = Path("/srv/home")
DRIVE = Path("/srv/drive")
MACHINE_ID = "0123456789abcdef0123456789abcdef"
_ENTER = """set -e
"$0" --rbind "$2" /srv
"$0" --bind /srv/id /etc/machine-id
"$1" laptop
shift 2
exec "$@"
"""


class Laptop(Machine):
    def __init__(self, folder, mounts):
        need_programs("unshare", "hostname")
        self._top = mounts.mount(folder / "srv", "-t", "ramfs", "ramfs")
        self._enter = [shutil.which("unshare"), "--mount", "--uts", "/bin/sh", "-c", _ENTER]
        self._enter += [shutil.which("mount"), shutil.which("hostname"), self._top]
        super().__init__(self.outside(HOME))
        self.become(MACHINE_ID)
        (self._top / "outl").symlink_to(OUTL)
        with pytest.MonkeyPatch.context() as patch:
            schedulers = StandIns(Machine(folder / "tools"), patch)
        self.environment = {
            "HOME": str(HOME),
            "OUTL_DEVICE_DIR": str(HOME / "store"),
            "LOGNAME": "ada",
            "TZ": "UTC",
            "PATH": f"{schedulers.folder}:/usr/bin:/bin",
        }

    def become(self, machine_id):
        (self._top / "id").write_text(f"{machine_id}\n")

    def outside(self, path):
        """Where the test's own process finds one of the laptop's paths."""
        return self._top / path.relative_to("/srv")

    def command(self, *arguments):
        return [*map(str, (*self._enter, *self.prefix, "/srv/outl", *arguments))]
