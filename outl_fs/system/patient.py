"""Replacing, renaming and deleting. Nothing here syncs.

Windows refuses each while any program has the file open, as sync tools and virus scanners do for
a moment, so it is tried again. It also refuses to delete or replace a read-only file.
"""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from outl_fs.errors import ACCESS_DENIED, IN_USE, LOCK_VIOLATION, SHARING_VIOLATION
from outl_fs.system.files import AnyPath, lstat, native_path, status_of

_PAUSES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)


def replace(source: AnyPath, target: AnyPath, last_look: Callable[[], None] | None = None) -> None:
    """`last_look` runs before each try, and may refuse by raising."""

    def attempt() -> None:
        if last_look:
            last_look()
        os.replace(native_path(source), native_path(target))

    _persist(attempt, source, target, doomed=target)


def rename(source: AnyPath, target: AnyPath) -> None:
    _persist(lambda: os.rename(native_path(source), native_path(target)), source, target)


def unlink(path: AnyPath, *, missing_ok: bool = False) -> None:
    try:
        _persist(lambda: os.unlink(native_path(path)), path, doomed=path)
    except FileNotFoundError:
        if not missing_ok:
            raise


def rmdir(path: AnyPath) -> None:
    _persist(lambda: os.rmdir(native_path(path)), path, doomed=path)


def rmtree(path: AnyPath, *, ignore_errors: bool = False) -> None:
    """Only for trees whose shape outl-fs decides. It goes through no link or junction."""
    import shutil

    def try_again(call: object, failed: str, raised: tuple[object, BaseException, object]) -> None:
        try:
            if call is os.unlink and _is_worth_retrying(raised[1]):
                unlink(failed)
            elif call is os.rmdir and _is_worth_retrying(raised[1]):
                rmdir(failed)
            else:
                raise raised[1]
        except OSError:
            if not ignore_errors:
                raise

    shutil.rmtree(native_path(path), onerror=try_again)


def _is_worth_retrying(error: BaseException) -> bool:
    return getattr(error, "winerror", None) in (ACCESS_DENIED, SHARING_VIOLATION, LOCK_VIOLATION)


def _refusal_of(attempt: Callable[[], None]) -> OSError | None:
    """None if it succeeds. An error that waiting cannot cure is raised."""
    try:
        attempt()
    except OSError as error:
        if not _is_worth_retrying(error):
            raise
        return error
    return None


def _persist(
    attempt: Callable[[], None],
    path: AnyPath,
    new_path: AnyPath | None = None,
    *,
    doomed: AnyPath | None = None,
) -> None:
    """`doomed` is what a success destroys."""
    refusal = _refusal_of(attempt)
    if refusal is None:
        return
    before = None if doomed is None else status_of(doomed)
    if doomed is None or before is None:
        _retry(attempt, refusal, path, new_path, lambda: False)
        return
    if new_path is not None and stat.S_ISDIR(before.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(doomed))
    is_read_only = not before.st_mode & stat.S_IWRITE and not stat.S_ISLNK(before.st_mode)
    if is_read_only:
        os.chmod(native_path(doomed), before.st_mode | stat.S_IWRITE)
    try:
        _retry(attempt, refusal, path, new_path, lambda: _was_written(doomed, before))
    except BaseException:
        if is_read_only:
            with suppress(OSError):
                os.chmod(native_path(doomed), before.st_mode)
        raise


def _was_written(path: AnyPath, before: os.stat_result) -> bool:
    try:
        now = lstat(path)
    except OSError:
        return False
    is_same = now.st_ino == before.st_ino and now.st_size == before.st_size
    return not is_same or now.st_mtime_ns != before.st_mtime_ns


def _retry(
    attempt: Callable[[], None],
    refusal: OSError,
    path: AnyPath,
    new_path: AnyPath | None,
    was_written: Callable[[], bool],
) -> None:
    for pause in _PAUSES:
        time.sleep(pause)
        # What the other program has saved meanwhile is in no backup.
        if was_written():
            break
        latest = _refusal_of(attempt)
        if latest is None:
            return
        refusal = latest
    if sys.platform == "win32" and refusal.winerror == ACCESS_DENIED:
        from outl_fs.system.windows import is_denied

        if is_denied(path, new_path):
            raise refusal
    in_use = new_path if new_path is not None and status_of(new_path) else path
    raise OSError(errno.EBUSY, IN_USE, os.fspath(in_use)) from refusal
