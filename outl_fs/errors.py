"""Expected failures, each with a cause and a next step."""

import errno
import os
import sys

IN_USE = "Another program has it open"
# Values of `winerror`. Python files them all under "permission denied".
ACCESS_DENIED, SHARING_VIOLATION, LOCK_VIOLATION = 5, 32, 33

_NEXT_STEPS = {
    errno.ENOSPC: "Free some space on that disk, then run the command again.",
    errno.EDQUOT: "Free some of your disk quota, then run the command again.",
    errno.EACCES: "Check the owner and permissions of that path and of the folders above it.",
    errno.EPERM: "Check that path's permissions; on macOS, also grant access in Privacy settings.",
    errno.EROFS: "Mount that filesystem read-write, then run the command again.",
    errno.ENOTDIR: "A file stands where a folder belongs on that path. Move it away.",
    errno.EISDIR: "A folder stands where a file belongs. Move it away.",
    errno.ELOOP: "A symbolic link stands where a real file belongs. Move it away.",
    errno.ENOENT: "Check the path, and that its drive is mounted.",
    errno.EFBIG: "Raise the limit on the size of files (`ulimit -f`), or use a filesystem that "
    "allows larger ones. Then run the command again.",
    errno.ENAMETOOLONG: "Use a shorter name.",
}
_CLOSE_IT = (
    "Close the editor, terminal or other program that is using it or a file in it, "
    "then run the command again."
)
_DOWNLOAD_ADVICE = {
    "darwin": 'In Finder, Control-click the folder and choose "Keep Downloaded".',
    "win32": 'In File Explorer, right-click the folder and choose "Always keep on this device".',
}
_TOO_LARGE_TO_READ = "No file of that kind is so large. See what it holds, and move it away."
_GENERAL_STEP = "Check that the disk or share is connected and healthy, then try again."


class OutlError(Exception):
    """An expected failure: a stable `code`, what went wrong, and what to do next."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}. {self.hint}" if self.hint else self.message


class Skipped(Exception):
    """An action looked again, and found a reason to leave things as they are."""


def newer_format(what: object) -> OutlError:
    return OutlError("NEWER_FORMAT", f"{what} is from a newer outl-fs", "Upgrade outl-fs.")


def download_advice() -> str:
    """A sentence on how to have a folder's files kept on this device, in its system's words."""
    return _DOWNLOAD_ADVICE.get(sys.platform, "Have your sync tool keep the folder downloaded.")


def means_not_downloaded(error: OSError) -> bool:
    """Whether it is what macOS tells a background process of a file that is only in the cloud."""
    return error.errno == errno.EDEADLK


def cause_of(error: OSError) -> str:
    if means_not_downloaded(error):
        return "Not downloaded"
    if getattr(error, "winerror", None) in (SHARING_VIOLATION, LOCK_VIOLATION):
        return IN_USE
    return error.strerror or str(error)


def explain(error: OSError | OutlError) -> OutlError:
    """Restate an operating system error with its path, cause and next step."""
    if isinstance(error, OutlError):
        return error
    path = error.filename2 or error.filename
    where = f"{os.fsdecode(path)}: " if isinstance(path, str | bytes | os.PathLike) else ""
    if means_not_downloaded(error):
        return OutlError("NOT_DOWNLOADED", where + cause_of(error), download_advice())
    if cause_of(error) == IN_USE:
        return OutlError("BUSY", where + IN_USE, _CLOSE_IT)
    step = _NEXT_STEPS.get(error.errno or 0, _GENERAL_STEP)
    # The system refuses to let a file grow. A refusal to read one is ours, in our own words.
    if error.errno == errno.EFBIG and error.strerror != os.strerror(errno.EFBIG):
        step = _TOO_LARGE_TO_READ
    return OutlError("IO_ERROR", where + cause_of(error), step)
