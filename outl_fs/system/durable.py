"""Writes that a kill or a power cut leaves either undone or complete."""

import errno
import itertools
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from outl_fs.system import patient
from outl_fs.system.attributes import (
    PRIVATE,
    Attributes,
    apply_attributes,
    apply_attributes_by_name,
    attributes_for,
)
from outl_fs.system.files import OPEN_FLAGS, naming, native_path, open_descriptor, status_of

Content = bytes | Iterable[bytes]

_scratch_counter = itertools.count()
_ATTEMPTS = 3
_LONGEST_STEM = 200


def sync_file(descriptor: int, *, full: bool = True) -> None:
    """Only macOS has a sync that is not `full`. The next full one on that drive completes it."""
    if sys.platform == "darwin" and full:
        import fcntl

        # On macOS, fsync stops at the drive's cache. Network shares lack the stronger call.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_directory(directory: Path, *, full: bool = True) -> None:
    if sys.platform == "win32":
        return
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with naming(directory):
            sync_file(descriptor, full=full)
    except OSError as error:
        # Some network and FUSE filesystems cannot sync a directory at all.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise
    finally:
        os.close(descriptor)


def make_directories(directory: Path, *, private: bool = True) -> None:
    """Create a directory and its parents durably: ours are 0700, a user's follow the umask."""
    missing = []
    while not _is_directory(directory) and directory != directory.parent:
        missing.append(directory)
        directory = directory.parent
    for each in reversed(missing):
        _make_directory(each, private=private)


def _is_directory(path: Path) -> bool:
    return Path(native_path(path)).is_dir()


def _make_directory(directory: Path, *, private: bool) -> None:
    owner = None if private else attributes_for(directory).owner
    try:
        os.mkdir(native_path(directory), 0o700 if private else 0o777)
    except FileExistsError:
        if not _is_directory(directory):
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(directory)) from None
    else:
        if owner is not None and sys.platform != "win32":
            with suppress(OSError):
                os.chown(directory, *owner, follow_symlinks=False)
    sync_directory(directory.parent)


def write_all(descriptor: int, content: Content) -> None:
    if isinstance(content, bytes):
        content = [content]
    for piece in content:
        remaining = memoryview(piece)
        while remaining:
            remaining = remaining[os.write(descriptor, remaining) :]


def write_new(path: Path, content: Content, attributes: Attributes = PRIVATE) -> None:
    """Write and sync a file that must not exist yet. A failure leaves no part of it."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | OPEN_FLAGS
    descriptor = open_descriptor(path, flags, 0o666 if attributes.mode is None else 0o600)
    try:
        try:
            write_all(descriptor, content)
            apply_attributes(descriptor, attributes)
            sync_file(descriptor)
        finally:
            os.close(descriptor)
        if sys.platform == "win32":
            apply_attributes_by_name(path, attributes)
    except BaseException:
        _discard(path)
        raise


def _discard(path: Path) -> None:
    with suppress(OSError):
        patient.unlink(path)


def _write_scratch(target: Path, suffix: str, content: Content, attributes: Attributes) -> Path:
    stem = os.fsencode(target.name)[:_LONGEST_STEM].decode(errors="ignore")
    while True:
        scratch = target.with_name(f".{stem}.{os.getpid()}.{next(_scratch_counter)}.{suffix}")
        # A name is taken when a killed writer, or one on another host, had our process id.
        with suppress(FileExistsError):
            write_new(scratch, content, attributes)
            return scratch


def replace_file(
    path: Path,
    content: Content,
    attributes: Attributes = PRIVATE,
    last_look: Callable[[], None] | None = None,
    *,
    syncs_directory: bool = True,
) -> None:
    """Put `content` at `path` in one step, unless `last_look` raises just before that step."""
    attempts = _ATTEMPTS if isinstance(content, bytes) else 1
    with naming(path):
        for attempts_left in reversed(range(attempts)):
            scratch = _write_scratch(path, "tmp", content, attributes)
            try:
                patient.replace(scratch, path, last_look)
                break
            except BaseException as error:
                _discard(scratch)
                # If we were suspended for a day, a cleanup may have deleted our scratch file.
                if not isinstance(error, FileNotFoundError) or not attempts_left:
                    raise
    if syncs_directory:
        sync_directory(path.parent)


def create_file(path: Path, content: bytes, attributes: Attributes = PRIVATE) -> bool:
    """Publish a complete file only if there is none. False means that another writer won."""
    with naming(path):
        scratch = _write_scratch(path, "new", content, attributes)
        try:
            created = _link(scratch, path)
            if created is None:
                created = _create_in_place(path, content, attributes)
        finally:
            _discard(scratch)
    sync_directory(path.parent)
    return created


def _link(scratch: Path, path: Path) -> bool | None:
    """Hard-link `scratch` as `path`. False if `path` exists.

    None if linking is impossible: there are no hard links here, or `scratch` has been deleted.
    """
    try:
        if sys.platform == "win32":
            patient.rename(scratch, path)  # There a rename never replaces.
        else:
            os.link(scratch, path)
    except OSError as error:
        # NFS can make the link and still report a failure.
        status = status_of(scratch)
        if status is not None and status.st_nlink == 2:
            return True
        if error.errno == errno.EEXIST:
            return False
        return None
    return True


def _create_in_place(path: Path, content: bytes, attributes: Attributes) -> bool:
    try:
        write_new(path, content, attributes)
    except FileExistsError:
        return False
    return True
