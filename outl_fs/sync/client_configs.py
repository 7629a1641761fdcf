"""The folders that sync clients name in their own settings. These are only ever read."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from outl_fs.system.files import read_file

if TYPE_CHECKING:
    from outl_fs.sync.syncthing_config import Config

_MOST_BYTES = 4 << 20
Root = tuple[str, str, str]  # The provider, the folder, and where it is named.


def text_of(path: str) -> str:
    """A settings file, or nothing if it cannot be read."""
    try:
        return os.fsdecode(read_file(path, _MOST_BYTES, follow=True) or b"").removeprefix("\ufeff")
    except (OSError, ValueError):
        return ""


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def in_home(relative: str) -> str:
    return os.path.normpath(os.path.join(os.path.expanduser("~"), relative))


def base_directory(variable: str, default: str) -> str:
    return os.environ.get(variable) or in_home(default)


def configured_roots() -> Iterator[Root]:
    for reader in (_syncthing, _dropbox, _onedrive, _nextcloud, _seafile, _unison):
        for provider, folder, source in reader():
            if folder and "\0" not in folder:
                yield provider, in_home(os.path.expanduser(folder)), source


def rclone_pairs() -> dict[str, str]:
    """Each side of a bisync pair, as `rclone_key` spells it, with the listing that names it."""
    pairs = {}
    caches = (base_directory("XDG_CACHE_HOME", ".cache"), *_application_folders("Library/Caches"))
    for folder in (os.path.join(cache, "rclone", "bisync") for cache in caches):
        for name in names_in(folder):
            if name.endswith(".path1.lst"):
                for side in name.removesuffix(".path1.lst").split(".."):
                    pairs[side.removeprefix("local__")] = os.path.join(folder, name)
    return pairs


def rclone_key(folder: str) -> str:
    return re.sub(r"[\s\\/:?*]", "_", folder.strip("\\/"))


def _application_folders(on_macos: str) -> list[str]:
    on_windows = (os.environ.get(variable) for variable in ("LOCALAPPDATA", "APPDATA"))
    return [in_home(on_macos), *filter(None, on_windows)]


def _values(key: str, path: str) -> list[str]:
    """The values of each `key = value` line in a file. `key` is a regex."""
    text = text_of(path)
    if not text:
        return []
    return re.findall(rf'(?m)^[ \t]*{key}[ \t]*=[ \t]*"?(.*?)"?\s*$', text)


def syncthing_configs() -> "Iterator[Config]":
    """In the order in which Syncthing looks, so a leftover comes after the one in use."""
    folders = (
        *(os.environ.get(variable) for variable in ("STHOMEDIR", "STCONFDIR")),
        *(f"{each}/Syncthing" for each in _application_folders("Library/Application Support")),
        f"{base_directory('XDG_CONFIG_HOME', '.config')}/syncthing",
        in_home(".config/syncthing"),
        f"{base_directory('XDG_STATE_HOME', '.local/state')}/syncthing",
        in_home(".local/state/syncthing"),
    )
    for folder in dict.fromkeys(map(os.path.normpath, filter(None, folders))):
        path = os.path.join(folder, "config.xml")
        if os.path.isabs(path) and (text := text_of(path)):
            from outl_fs.sync.syncthing_config import parse_config

            yield parse_config(path, text)


def syncthing_archives() -> Iterator[tuple[str, str]]:
    """Each Syncthing folder that keeps its versions at a path of its own, and that path."""
    for config in syncthing_configs():
        for folder in config.folders:
            if folder.path and folder.archive and "\0" not in folder.path + folder.archive:
                root = in_home(os.path.expanduser(folder.path))
                yield root, os.path.join(root, os.path.expanduser(folder.archive))


def syncthing_device_names() -> dict[str, str]:
    """The name of each device that Syncthing knows here, by the short form of its id."""
    names: dict[str, str] = {}
    for config in syncthing_configs():
        for short_id, device in config.devices.items():
            if device.name:
                names.setdefault(short_id, device.name)
    return names


def _syncthing() -> Iterator[Root]:
    for config in syncthing_configs():
        yield from (("syncthing", folder.path, config.file) for folder in config.folders)


def _dropbox() -> Iterator[Root]:
    elsewhere = _application_folders("Library/Application Support")
    for folder in (in_home(".dropbox"), *(f"{each}/Dropbox" for each in elsewhere)):
        if text := text_of(path := f"{folder}/info.json"):
            with suppress(ValueError, AttributeError, RecursionError):
                for account in json.loads(text).values():
                    if isinstance(root := account.get("path"), str):
                        os.fsencode(root)
                        yield "dropbox", root, path


def _onedrive() -> Iterator[Root]:
    for variable in ("OneDrive", "OneDriveConsumer", "OneDriveCommercial"):
        yield "onedrive", os.environ.get(variable, ""), f"%{variable}%"
    path = f"{base_directory('XDG_CONFIG_HOME', '.config')}/onedrive/config"
    yield from (("onedrive", folder, path) for folder in _values("sync_dir", path))


def _nextcloud() -> Iterator[Root]:
    config = base_directory("XDG_CONFIG_HOME", ".config")
    for base in (config, *_application_folders("Library/Preferences")):
        for path in (f"{base}/Nextcloud/nextcloud.cfg", f"{base}/ownCloud/owncloud.cfg"):
            yield from (("nextcloud", each, path) for each in _values(r"\S*localPath", path))


def _seafile() -> Iterator[Root]:
    # This names the client's data folder, beside which the libraries are put by default.
    path = in_home(".ccnet/seafile.ini")
    folder = os.path.dirname(text_of(path).strip().rstrip("/"))
    if folder != in_home("."):
        yield "seafile", folder, path


def _unison() -> Iterator[Root]:
    folders = (base_directory("UNISON", ".unison"), in_home("Library/Application Support/Unison"))
    for path in (f"{folder}/{name}" for folder in folders for name in names_in(folder)):
        if path.endswith(".prf"):
            for root in _values("root", path):
                if "://" not in root:
                    parts = _values("path", path) or [""]
                    yield from (("unison", os.path.join(root, part), path) for part in parts)
