"""Advisory locks that outl (Rust) also sees: BSD flock, or LockFileEx's region on Windows."""

import errno
import os
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from outl_fs.errors import OutlError
from outl_fs.system import patient
from outl_fs.system.attributes import PRIVATE, Attributes, apply_attributes
from outl_fs.system.durable import make_directories
from outl_fs.system.files import NO_FOLLOW, OPEN_FLAGS, naming, open_descriptor
from outl_fs.system.host import this_host
from outl_fs.system.text import short_hash

PATIENCE_SECONDS = 60.0
NO_LOCKS_HERE = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EINVAL)
# Windows lets nobody else read a locked byte. outl locks them all, so any one shuts it out.
_FAR_BYTE = 1 << 40


def open_lock_file(path: Path, attributes: Attributes = PRIVATE) -> int:
    """Open a lock file, which is never truncated or deleted."""
    flags = os.O_RDWR | NO_FOLLOW | OPEN_FLAGS
    try:
        return open_descriptor(path, flags)
    except FileNotFoundError:
        descriptor = open_descriptor(path, flags | os.O_CREAT, attributes.mode or 0o666)
    apply_attributes(descriptor, attributes)
    return descriptor


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Take the lock without waiting. Closing the descriptor releases it."""
    try:
        if sys.platform == "win32":
            import msvcrt

            from outl_fs.system.windows import try_lock_byte

            if shared:
                return try_lock_byte(descriptor, _FAR_BYTE, shared=True)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EWOULDBLOCK, errno.EACCES):
            return False
        raise
    return True


def try_lock_readably(descriptor: int) -> bool:
    """An exclusive `try_lock` that also shuts out shared ones, on a file that is to be copied."""
    if not try_lock(descriptor):
        return False
    if sys.platform == "win32":
        import msvcrt

        from outl_fs.system.windows import try_lock_byte

        is_ours = try_lock_byte(descriptor, _FAR_BYTE, shared=False)
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
        return is_ours
    return True


def _attempts(path: Path, patience: float) -> Iterator[None]:
    """Yield once for each try, with a growing random pause between, until BUSY is raised."""
    deadline = time.monotonic() + patience
    pause = 0.002
    while True:
        yield
        if time.monotonic() >= deadline:
            raise OutlError(
                "BUSY",
                f"{path} has been locked by another outl process for {patience:g} seconds",
                "Let it finish, then run the command again. If that is a folder of claims and "
                "the other host has crashed, delete its claim.",
            )
        time.sleep(pause * (0.5 + os.urandom(1)[0] / 256))
        pause = min(pause * 2, 0.05)


@contextmanager
def exclusive(
    path: Path, patience: float = PATIENCE_SECONDS, *, needs_writing: bool = True
) -> Iterator[None]:
    """Hold one of our own locks, waiting for it if need be.

    Without `needs_writing`, it can also be held where its directory is read-only.
    """
    try:
        make_directories(path.parent)
        descriptor = open_lock_file(path)
    except OSError as error:
        if needs_writing or error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        nearest_existing = next(filter(os.path.exists, (path, *path.parents)), path)
        descriptor = os.open(nearest_existing, os.O_RDONLY)
    with ExitStack() as held:
        held.callback(os.close, descriptor)
        try:
            with naming(path):
                for _ in _attempts(path, patience):
                    if try_lock(descriptor):
                        break
        except OSError as error:
            if error.errno not in NO_LOCKS_HERE:
                raise
            held.enter_context(_claim(path, patience))
        yield


@contextmanager
def _claim(path: Path, patience: float) -> Iterator[None]:
    """Lock without flock: create a claim file, and go on only if nobody else has one."""
    claims = path.with_name(f"{path.name}.claims")
    make_directories(claims)
    host = short_hash(f"{this_host().fingerprint} {platform.node()}")
    ours = claims / f"{host}.{os.getpid()}.{os.urandom(4).hex()}"
    try:
        for _ in _attempts(claims, patience):
            ours.touch(0o600)
            if not any(_is_held(other, host) for other in claims.iterdir() if other != ours):
                break
            patient.unlink(ours)
        yield
    finally:
        patient.unlink(ours, missing_ok=True)


def _is_held(claim: Path, host: str) -> bool:
    """Whether the claim's owner may be alive. Another host's is always taken to be."""
    import psutil  # Imported late: it would add a sixth to `page get`.

    parts = claim.name.split(".")
    if len(parts) != 3 or not parts[1].isdecimal():
        return False
    if parts[0] != host or psutil.pid_exists(int(parts[1])):
        return True
    patient.unlink(claim, missing_ok=True)
    return False
