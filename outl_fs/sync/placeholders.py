"""Files that have not arrived. Reading one that is not downloaded can hang, or fetch it."""

import os

from outl_fs.errors import OutlError, download_advice, means_not_downloaded
from outl_fs.system import files
from outl_fs.system.files import status_of

HAS_DATALESS_FILES = files.HAS_DATALESS_FILES
is_dataless = files.has_dataless_flag

# The provider, and what it puts before and after the name of the file that it stands for.
STAND_INS = (
    ("icloud", ".", ".icloud"),
    ("nextcloud", "", ".nextcloud"),
    ("nextcloud", "", ".owncloud"),
    ("resilio", "", ".rsls"),
)
_TEMPORARY_ENDINGS = (".tmp", ".partial", ".part", ".!sync", ".tacitpart", ".uploading.cfg")


def is_temporary(name: str) -> bool:
    """Whether a name ends as unfinished writes and transfers do, whichever tool made it."""
    return name.lower().endswith(_TEMPORARY_ENDINGS)


def stands_for(name: str) -> str | None:
    """The file that this name is a placeholder of."""
    for _, before, after in STAND_INS:
        if name.startswith(before) and name.endswith(after):
            return name[len(before) : -len(after)] or None
    return None


def not_downloaded(path: files.AnyPath, code: str = "NOT_DOWNLOADED") -> OutlError:
    return OutlError(code, f"{path} is not downloaded", download_advice())


def would_download(path: str | os.PathLike[str]) -> bool:
    """Whether reading a file would fetch it. Quicker to ask than `is_not_downloaded`."""
    return HAS_DATALESS_FILES and is_not_downloaded(path)


def is_not_downloaded(path: str | os.PathLike[str]) -> bool:
    try:
        if status := status_of(path):
            return is_dataless(status)
    except OSError as error:
        if means_not_downloaded(error):
            return True
        raise
    folder, name = os.path.split(path)
    return any(os.path.lexists(f"{folder}/{before}{name}{after}") for _, before, after in STAND_INS)
