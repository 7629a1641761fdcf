"""A home folder as plain files, with a list of what git drops: modes, times and empty folders."""

import os
import shutil
import stat
from pathlib import Path

STORED = Path(__file__).parent


def versions():
    """Oldest first."""
    names = [listing.parent.name for listing in STORED.glob("*/listing.txt")]
    return sorted(names, key=lambda name: [*map(int, name.split("."))])


def pack(home, version):
    folder, lines = STORED / version, []
    folder.mkdir()
    for path in sorted(home.rglob("*")):
        name, status = path.relative_to(home), path.lstat()
        lines.append(f"{status.st_mode:06o} {status.st_mtime_ns} {name}\n")
        if not path.is_dir():
            (folder / "home" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / "home" / name)
    (folder / "listing.txt").write_text("".join(lines), encoding="utf-8")


def listing(version):
    for line in (STORED / version / "listing.txt").read_text(encoding="utf-8").splitlines():
        mode, modified, name = line.split(" ", 2)
        yield int(mode, 8), int(modified), name


def unpack(version, home):
    for mode, modified, name in listing(version):
        if stat.S_ISDIR(mode):
            (home / name).mkdir()
        else:
            shutil.copyfile(STORED / version / "home" / name, home / name)
            os.utime(home / name, ns=(modified, modified))
        (home / name).chmod(stat.S_IMODE(mode))
