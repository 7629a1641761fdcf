"""Making sure of room before a write that cannot be taken back."""

import errno
import os
import sys
from contextlib import suppress
from pathlib import Path

_KEEP_SIZE = 1  # FALLOC_FL_KEEP_SIZE: other programs see no new bytes.
_SMALLEST_PAGE = 4096


def reserve(descriptor: int, path: Path, size: int, more: int) -> None:
    """Raise OSError unless `more` bytes can be appended to an open file of `size` bytes."""
    _require_below_size_limit(size + more)
    if size // _SMALLEST_PAGE == (size + more - 1) // _SMALLEST_PAGE:
        return  # A write within one page is not cut short.
    if not _allocate(descriptor, size, more):
        _require_free(path.parent, more)


def _failure(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def _require_below_size_limit(size: int) -> None:
    if sys.platform != "win32":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
        if limit != resource.RLIM_INFINITY and size > limit:
            raise _failure(errno.EFBIG)


def _allocate(descriptor: int, start: int, length: int) -> bool:
    """Have the blocks set aside. False where the system or the filesystem cannot do that."""
    if sys.platform == "linux":
        # os.posix_fallocate would lengthen the file, and sync would pass the zeros on.
        with suppress(ImportError, AttributeError):
            import ctypes

            library = ctypes.CDLL(None, use_errno=True)
            allocate = getattr(library, "fallocate64", None) or library.fallocate
            allocate.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64]
            if allocate(descriptor, _KEEP_SIZE, start, length) == 0:
                return True
            if ctypes.get_errno() in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise _failure(ctypes.get_errno())
    return False


def _require_free(folder: Path, length: int) -> None:
    import shutil

    try:
        usage = shutil.disk_usage(folder)
    except OSError:
        return
    # Some FUSE filesystems give zero for every figure.
    if usage.total and usage.free < length:
        raise _failure(errno.ENOSPC)
