"""Where device-local things live. Nothing here changes the disk."""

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
    if sys.platform == "win32":
        return _local_app_data()
    return _own_directory("XDG_STATE_HOME", ".local/state", "Library/Application Support")


def cache_directory() -> Path:
    if isolated := _from_environment("OUTL_DEVICE_DIR"):
        return isolated / "fs" / "cache"
    if sys.platform == "win32":
        return _local_app_data() / "Cache"
    return _own_directory("XDG_CACHE_HOME", ".cache", "Library/Caches")


def _local_app_data() -> Path:
    base = _from_environment("LOCALAPPDATA") or Path(os.path.expanduser("~"), "AppData", "Local")
    return base / "outl-fs"


def _own_directory(variable: str, usual: str, on_macos: str) -> Path:
    base, home = os.environ.get(variable, ""), os.path.expanduser("~")
    named = Path(base, "outl-fs") if os.path.isabs(base) else None
    if sys.platform != "darwin":
        return named or Path(home, usual, "outl-fs")
    # Release 0.1 used either, by its version of platformdirs. A new one goes in the library,
    # since programs that no shell started do not see the variable.
    if named and os.path.isdir(named):
        return named
    return Path(home, on_macos, "outl-fs")


def backup_directory() -> Path | None:
    return _from_environment("OUTL_BACKUP_DIR")


def allows_local_copies() -> bool:
    setting = os.environ.get("OUTL_LOCAL_COPIES", "").strip().lower()
    return setting not in ("0", "false", "no", "off")
