"""Rules of Windows that Wine does not enforce. On real Windows they change nothing."""

import builtins
import errno
import os
import stat
import threading
from contextlib import nullcontext, suppress
from pathlib import Path

_PATH_CALLS = ("open", "stat", "lstat", "scandir", "mkdir", "rmdir", "rename", "replace", "unlink")


def limit_paths(monkeypatch):
    """Without the registry's LongPathsEnabled, a path of 260 characters needs the prefix."""

    def limited(call):
        def checked(*arguments, **options):
            for path in (os.fspath(e) for e in arguments[:2] if isinstance(e, str | os.PathLike)):
                if path.startswith("\\\\?\\"):
                    if "/" in path:
                        raise OSError(errno.EINVAL, "Invalid name", path, 123)
                elif len(path) >= 260:
                    raise OSError(errno.ENOENT, "No such path", path, 3)
            return call(*arguments, **options)

        return checked

    def final_path(path):
        try:
            return real_final_path(path)
        except OSError as error:
            if error.winerror != 234:  # Wine cannot give a long answer.
                raise
            return path

    real_final_path = os.path._getfinalpathname
    monkeypatch.setattr(os.path, "_getfinalpathname", limited(final_path))
    for name in _PATH_CALLS:
        monkeypatch.setattr(os, name, limited(getattr(os, name)))
    monkeypatch.setattr(builtins, "open", limited(open))


def guard_open_files(monkeypatch):
    """A folder that holds an open file cannot be renamed, and a locked byte cannot be read."""
    import msvcrt

    opened, (real_open, real_close, real_rename) = {}, (os.open, os.close, os.rename)

    def tracked_open(path, flags, *mode):
        descriptor = real_open(path, flags, *mode)
        if flags & os.O_RDWR:
            opened[descriptor] = Path(path)
        elif Path(path).name.startswith(".lock"):
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1 << 20)
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1 << 20)
        return descriptor

    def tracked_close(descriptor):
        opened.pop(descriptor, None)
        real_close(descriptor)

    def rename(source, target):
        if any(Path(source) in path.parents for path in opened.values()):
            raise OSError(errno.EACCES, "Access is denied", source, 5)
        real_rename(source, target)

    monkeypatch.setattr(os, "open", tracked_open)
    monkeypatch.setattr(os, "close", tracked_close)
    monkeypatch.setattr(os, "rename", rename)


class _Changed:
    def __init__(self, original, **changes):
        self.__dict__.update(changes, _original=original)

    def __getattr__(self, name):
        return getattr(self._original, name)

    def __getitem__(self, index):
        return self._original[index]


def make_junction(monkeypatch, junction, target):
    """Under Wine, the target takes the junction's place, and gains the tag that marks one."""
    import _winapi

    with suppress(OSError):
        _winapi.CreateJunction(str(target), str(junction))
    if os.path.lexists(junction) and os.lstat(junction).st_reparse_tag:
        return
    with suppress(FileNotFoundError):
        junction.rmdir()
    target.rename(junction)
    real_lstat, real_scandir = os.lstat, os.scandir

    def lstat(path):
        if Path(path) != junction:
            return real_lstat(path)
        return _Changed(real_lstat(path), st_reparse_tag=stat.IO_REPARSE_TAG_MOUNT_POINT)

    def marked(entry):
        if Path(entry.path) != junction:
            return entry
        return _Changed(entry, stat=lambda follow_symlinks=True: lstat(junction))

    def scandir(path):
        assert not Path(path).is_relative_to(junction), "the junction was walked"
        with real_scandir(path) as entries:
            return nullcontext(iter([marked(entry) for entry in entries]))

    monkeypatch.setattr(os, "lstat", lstat)
    monkeypatch.setattr(os, "scandir", scandir)


def look_unless_on_a_share(path):
    """For `probe`: no share ever answers. The path is not touched."""
    if path.startswith("\\\\"):
        threading.Event().wait()
    return "answered"
