"""Where device-local things live. Nothing here touches the disk."""

import os
import sys
from pathlib import Path


def _from_environment(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(os.path.abspath(value)) if value else None


def global_config_directory() -> Path:
    """outl's own settings, which OUTL_DEVICE_DIR does not move."""
    base = _from_environment("XDG_CONFIG_HOME")
    if base is None and sys.platform == "win32":
        base = _from_environment("APPDATA")
    if base is None:
        # outl uses ~/.config on macOS too, and the current directory when there is no home.
        home = os.path.expanduser("~")
        base = Path(os.getcwd() if home == "~" else home, ".config")
    return base / "outl"


def store_directory() -> Path:
    return _from_environment("OUTL_DEVICE_DIR") or global_config_directory()


def state_directory() -> Path:
    if isolated := _from_environment("OUTL_DEVICE_DIR"):
        return isolated / "fs" / "state"
    import platformdirs  # Imported late: with OUTL_DEVICE_DIR set, no command needs it.

    return platformdirs.user_state_path("outl-fs", appauthor=False)


def cache_directory() -> Path:
    if isolated := _from_environment("OUTL_DEVICE_DIR"):
        return isolated / "fs" / "cache"
    import platformdirs

    return platformdirs.user_cache_path("outl-fs", appauthor=False)


def backup_directory() -> Path | None:
    return _from_environment("OUTL_BACKUP_DIR")


def allows_local_copies() -> bool:
    setting = os.environ.get("OUTL_LOCAL_COPIES", "").strip().lower()
    return setting not in ("0", "false", "no", "off")
