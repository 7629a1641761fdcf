"""The Syncthing folder that a path lies in, by the user's own settings."""

import os
from pathlib import Path
from typing import NamedTuple

from outl_fs.sync import stignore
from outl_fs.sync.client_configs import in_home, syncthing_configs
from outl_fs.sync.detect import resolved_locally, roots_over
from outl_fs.sync.exclusion import is_excluded
from outl_fs.sync.providers import PROVIDERS
from outl_fs.sync.syncthing_config import Config, Folder
from outl_fs.system.mounts import MountTable


class Share(NamedTuple):
    config: Config
    folder: Folder
    root: Path
    prefix: str  # Of the path that was asked about, from `root`. Empty, or it ends in a slash.


def share_over(path: Path) -> Share | None:
    """The nearest folder at or above a resolved path, unless Syncthing leaves that path out."""
    mounts = MountTable()
    for config in syncthing_configs():
        shares = []
        for folder in config.folders:
            if not folder.path or "\0" in folder.path:
                continue
            root = Path(resolved_locally(in_home(os.path.expanduser(folder.path)), mounts))
            if path.is_relative_to(root):
                prefix = "".join(f"{part}/" for part in path.relative_to(root).parts)
                if not prefix or not stignore.is_ignored(str(root), prefix.rstrip("/")):
                    shares.append(Share(config, folder, root, prefix))
        if shares and not _is_synced(config.file):
            return min(shares, key=lambda share: len(share.prefix))
    return None


def _is_synced(file: str) -> bool:
    """Whether another device could have written it, and so chosen where we connect."""
    real = os.path.realpath(file)
    tools = [each for each in roots_over(real) if PROVIDERS[each.provider].role == "client"]
    return not all(is_excluded(tool, Path(real)) for tool in tools)
