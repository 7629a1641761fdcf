"""macOS's dataless files and folders, on a system that has none."""

import errno
import os
import sys
from pathlib import Path

from outl_fs.sync import placeholders
from outl_fs.system import files

_SF_DATALESS = 0x40000000


class Cloud:
    """Opening or listing what is evicted fetches it, and so does looking for a name inside it.

    A background process is refused with EDEADLK instead. Forked children obey too.
    """

    def __init__(self, monkeypatch, record, *, in_background):
        self._record = record
        self._in_background = in_background
        self._evicted, self._inodes = set(), set()
        record.write_text("")
        flags = property(lambda status: _SF_DATALESS if status.st_ino in self._inodes else 0)
        monkeypatch.setattr(os.stat_result, "st_flags", flags, raising=False)
        monkeypatch.setattr(placeholders, "HAS_DATALESS_FILES", True)
        monkeypatch.setattr(files, "HAS_DATALESS_FILES", True)
        monkeypatch.setattr(files, "HAS_DATALESS_FOLDERS", True)
        ours = [each for name, each in sys.modules.items() if name.startswith("outl_fs.")]
        for name in ("open", "scandir", "listdir", "stat", "lstat", "access"):
            call = getattr(os, name)
            guarded = self._guarded(call, opens=name in ("open", "scandir", "listdir"))
            for module in (os, *ours):
                for alias in [alias for alias, value in vars(module).items() if value is call]:
                    monkeypatch.setattr(module, alias, guarded)

    def evict(self, path):
        self._inodes.add(path.stat().st_ino)
        self._evicted.add(path)

    def download_all(self):
        self._inodes.clear()
        self._evicted.clear()

    @property
    def fetches(self):
        return self._record.read_text().splitlines()

    def _guarded(self, call, *, opens):
        def guarded(path=".", *arguments, **options):
            if isinstance(path, str | Path):
                place = Path(os.path.abspath(path))
                if self._evicted.intersection(place.parents) or (opens and place in self._evicted):
                    self._fetch(call, place)
            return call(path, *arguments, **options)

        return guarded

    def _fetch(self, call, path):
        if self._in_background:
            raise OSError(errno.EDEADLK, os.strerror(errno.EDEADLK), str(path))
        frame = sys._getframe()
        while frame.f_back and "/outl_fs/" not in frame.f_code.co_filename:
            frame = frame.f_back
        with self._record.open("a") as record:
            record.write(f"{call.__name__} {path} at {frame.f_code.co_filename}:{frame.f_lineno}\n")
