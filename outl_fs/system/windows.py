"""The calls on files that Windows answers differently, made to answer as other systems do.

Only Windows imports this. Elsewhere `system/files.py` gives the plain calls under the same names.
"""

import ctypes
import errno
import msvcrt
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes

from outl_fs.errors import ACCESS_DENIED, IN_USE, LOCK_VIOLATION, SHARING_VIOLATION

assert sys.platform == "win32"

_AnyPath = str | os.PathLike[str]

_DEVICES = "\\\\.\\"
_EXTENDED = "\\\\?\\"
# The limit is 260, less 12 for a folder, and listing one adds to its path.
_LONGEST_PLAIN_PATH = 240
_OPENING_PAUSES = (0, 0.01, 0.04, 0.2)
_TICKS_BEFORE_1970 = 116_444_736_000_000_000
# Those that a status has besides its items. Python refuses the others by name.
_NAMED_FIELDS = [
    name
    for name in dir(os.stat_result)
    if name.startswith("st_") and name not in os.stat_result.__match_args__
]

_ADD_FILE, _ADD_SUBDIRECTORY, _READ_ATTRIBUTES, _DELETE = 0x2, 0x4, 0x80, 0x10000
_GENERIC_READ, _GENERIC_WRITE = 0x80000000, 0x40000000
_SHARE_READ_WRITE, _SHARE_ALL, _OPEN_EXISTING = 3, 7, 3
_FOLDERS_TOO_AND_NOT_FOLLOWING = 0x02000000 | 0x00200000
_LOCK_AT_ONCE, _LOCK_EXCLUSIVELY = 1, 2
_DRIVE_REMOTE = 4
_FAIL_WITHOUT_DIALOG = 1
_INVALID_NAME = 123
# No medium in the drive, no such server, no such share. Python takes them for denied or absent.
_OUT_OF_REACH = (21, 53, 67)

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE
_NO_HANDLE = wintypes.HANDLE(-1).value


class _BasicInfo(ctypes.Structure):
    _fields_ = (
        ("created", ctypes.c_int64),
        ("accessed", ctypes.c_int64),
        ("written", ctypes.c_int64),
        ("changed", ctypes.c_int64),
        ("attributes", wintypes.DWORD),
    )


class _Overlapped(ctypes.Structure):
    _fields_ = (
        ("internal", ctypes.c_size_t * 2),
        ("offset", ctypes.c_uint64),
        ("event", wintypes.HANDLE),
    )


def plain_path(path: str) -> str:
    """Without the prefix that Rust puts before a root, after which a forward slash is invalid."""
    if path[:8].upper() == f"{_EXTENDED}UNC\\":
        return "\\\\" + path[8:]
    if path.startswith(_EXTENDED) and path[5:6] == ":":
        return path[4:]
    return path


def native_path(path: _AnyPath) -> str:
    """With that prefix if the path is long. Without it, Windows says that nothing is there."""
    plain = plain_path(os.fspath(path))
    absolute = os.path.abspath(plain)
    if len(absolute.encode("utf-16-le", "surrogatepass")) <= 2 * _LONGEST_PLAIN_PATH:
        return plain
    if absolute.startswith(_EXTENDED):
        return absolute
    if absolute.startswith("\\\\"):
        return f"{_EXTENDED}UNC{absolute[1:]}"
    return _EXTENDED + absolute


def real_path(path: _AnyPath, *, strict: bool = False) -> str:
    return plain_path(os.path.realpath(native_path(path), strict=strict))


@contextmanager
def _opened(path: _AnyPath, access: int, sharing: int = _SHARE_ALL) -> Iterator[wintypes.HANDLE]:
    flags = _FOLDERS_TOO_AND_NOT_FOLLOWING
    handle = _kernel.CreateFileW(
        native_path(path), wintypes.DWORD(access), sharing, None, _OPEN_EXISTING, flags, None
    )
    if handle == _NO_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    try:
        yield wintypes.HANDLE(handle)
    finally:
        _kernel.CloseHandle(wintypes.HANDLE(handle))


def _refusal(path: _AnyPath, access: int, sharing: int = _SHARE_ALL) -> int | None:
    """The Windows error that opening a path gives."""
    try:
        with _opened(path, access, sharing):
            return None
    except OSError as error:
        return error.winerror


def _change_time_ns(handle: wintypes.HANDLE) -> int | None:
    """None where none is kept, as on FAT."""
    info = _BasicInfo()
    _kernel.GetFileInformationByHandleEx(handle, 0, ctypes.byref(info), ctypes.sizeof(info))
    if not info.changed:
        return None
    return int(info.changed - _TICKS_BEFORE_1970) * 100


def _restated(status: os.stat_result, changed_ns: int | None) -> os.stat_result:
    if changed_ns is None:
        changed_ns = max(status.st_ctime_ns, status.st_mtime_ns)
    mode = status.st_mode
    if status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        mode = stat.S_IFLNK | stat.S_IMODE(mode)
    named = {name: getattr(status, name) for name in _NAMED_FIELDS}
    named |= {"st_ctime": changed_ns / 1e9, "st_ctime_ns": changed_ns}
    return os.stat_result((mode, *status[1:9], changed_ns // 10**9), named)


def lstat(path: _AnyPath) -> os.stat_result:
    """A junction is a link, and the ctime is the time of the last change and not of creation."""
    try:
        status = os.lstat(native_path(path))
    except OSError as error:
        if error.winerror in _OUT_OF_REACH:
            raise OSError(errno.ENODEV, error.strerror, os.fspath(path)) from error
        # A name such as `con.md` stands for a device.
        if error.winerror == _INVALID_NAME or os.path.abspath(path).startswith(_DEVICES):
            raise OSError(errno.ENOENT, error.strerror, os.fspath(path)) from error
        raise
    changed_ns = None
    with suppress(OSError), _opened(path, _READ_ATTRIBUTES) as handle:
        changed_ns = _change_time_ns(handle)
    return _restated(status, changed_ns)


def fstat(descriptor: int) -> os.stat_result:
    handle = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
    return _restated(os.fstat(descriptor), _change_time_ns(handle))


def open_descriptor(path: _AnyPath, flags: int, mode: int = 0o777) -> int:
    """Waits a moment for a program that has the file to itself, which `os.open` calls denied."""
    access = _GENERIC_READ
    if flags & (os.O_WRONLY | os.O_RDWR):
        access |= _GENERIC_WRITE
    for pause in _OPENING_PAUSES:
        if pause:
            time.sleep(pause)
        try:
            return os.open(native_path(path), flags, mode)
        except PermissionError as error:
            denial, refusal = error, _refusal(path, access, _SHARE_READ_WRITE)
            if refusal not in (None, SHARING_VIOLATION):
                raise
    if refusal is None:
        raise denial
    raise OSError(errno.EBUSY, IN_USE, os.fspath(path)) from denial


def is_denied(path: _AnyPath, new_path: _AnyPath | None) -> bool:
    """Whether permissions forbid deleting or renaming. An open file gives the same error."""
    needs = [(path, _DELETE)]
    if new_path is not None:
        adding = _ADD_SUBDIRECTORY if os.path.isdir(native_path(path)) else _ADD_FILE
        needs += [(new_path, _DELETE), (os.path.dirname(os.path.abspath(new_path)), adding)]
    return any(_refusal(each, access) == ACCESS_DENIED for each, access in needs)


def try_lock_byte(descriptor: int, offset: int, *, shared: bool) -> bool:
    handle = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
    flags = _LOCK_AT_ONCE if shared else _LOCK_AT_ONCE | _LOCK_EXCLUSIVELY
    if _kernel.LockFileEx(handle, flags, 0, 1, 0, ctypes.byref(_Overlapped(offset=offset))):
        return True
    if ctypes.get_last_error() == LOCK_VIOLATION:
        return False
    raise ctypes.WinError(ctypes.get_last_error())


def drives() -> Iterator[tuple[str, bool]]:
    """Each drive's root, and whether it is a share. No drive is asked, as one may have hung."""
    letters = _kernel.GetLogicalDrives()
    for number in range(26):
        if letters >> number & 1:
            root = f"{chr(ord('A') + number)}:\\"
            yield root, _kernel.GetDriveTypeW(root) == _DRIVE_REMOTE


def filesystem_of(root: str) -> str:
    name, before = ctypes.create_unicode_buffer(64), wintypes.DWORD()
    # An empty card reader would otherwise put up a request for a disk.
    _kernel.SetThreadErrorMode(_FAIL_WITHOUT_DIALOG, ctypes.byref(before))
    _kernel.GetVolumeInformationW(root, None, 0, None, None, None, name, len(name))
    _kernel.SetThreadErrorMode(before, None)
    return name.value.lower()
