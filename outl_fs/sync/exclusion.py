"""Whether a provider has been told to leave a path alone."""

import os
import re
import sys
from pathlib import Path

from outl_fs.sync import git, stignore
from outl_fs.sync.client_configs import text_of
from outl_fs.sync.detect import Detected
from outl_fs.sync.providers import PROVIDERS
from outl_fs.system.attributes import read_xattrs
from outl_fs.system.globs import matches_shell

_DROPBOX_IGNORED = "com.dropbox.ignored"
_FILE_PROVIDER_IGNORED = "com.apple.fileprovider.ignore#P"
_PLAIN_LISTS = {
    "nextcloud": ".sync-exclude.lst",
    "resilio": ".sync/IgnoreList",
}


def is_excluded(detected: Detected, path: Path) -> bool | None:
    """Judge a resolved path under the provider's root. None when git cannot be asked."""
    provider, root = detected.provider, Path(detected.root)
    if not path.is_relative_to(root):
        return False
    relative = path.relative_to(root)
    levels = [root / level for level in (relative, *relative.parents) if level.parts]
    if provider == "git":
        return git.is_ignored(detected.root, relative.as_posix())
    if provider == "syncthing":
        return stignore.is_ignored(detected.root, relative.as_posix())
    if provider == "icloud":
        return any(part.endswith(".nosync") for part in relative.parts)
    if provider == "dropbox":
        return any(map(_has_dropbox_attribute, levels))
    if provider == "onedrive":
        return any(os.path.isfile(level / ".nosync") for level in levels)
    if provider == "seafile":
        return _seafile_ignores(root, relative)
    if provider in _PLAIN_LISTS:
        return _is_listed(text_of(str(root / _PLAIN_LISTS[provider])), relative)
    if provider == "mega" and _is_listed(_mega_exclusions(root), relative):
        return True
    if not PROVIDERS[provider].carries_dotfiles:
        return any(part.startswith(".") for part in relative.parts)
    return False


def _has_dropbox_attribute(path: Path) -> bool:
    if sys.platform == "win32":
        return text_of(f"{path}:{_DROPBOX_IGNORED}").strip() == "1"
    names = (_DROPBOX_IGNORED, f"user.{_DROPBOX_IGNORED}", _FILE_PROVIDER_IGNORED)
    return b"1" in map(read_xattrs(path).get, names)


def _seafile_ignores(root: Path, relative: Path) -> bool:
    """Each line is matched against the whole path, and a folder's path ends in a slash."""
    path = relative.as_posix() + ("/" if os.path.isdir(root / relative) else "")
    paths = [path, *(f"{above.as_posix()}/" for above in relative.parents if above.parts)]
    for line in text_of(str(root / "seafile-ignore.txt")).split("\n"):
        glob = line.strip().replace("[", "[[]")  # It knows only `*` and `?`.
        if glob and not glob.startswith("#") and any(matches_shell(each, glob) for each in paths):
            return True
    return False


def _mega_exclusions(root: Path) -> str:
    """The plain exclusions in .megaignore, by name or by path, as a list of globs."""
    text = text_of(str(root / ".megaignore"))
    rules = re.findall(r"(?m)^-a?(p?):(.+)", text)
    return "\n".join(f"/{glob}" if by_path else glob for by_path, glob in rules)


def _is_listed(text: str, relative: Path) -> bool:
    """A list of globs, each for a name or for a path from the root."""
    paths = [level.as_posix() for level in (relative, *relative.parents) if level.parts]
    for line in text.split("\n"):
        glob = re.sub(r"\\([*?\[\]{}])", r"[\1]", line.strip())
        if not glob or glob.startswith("#"):
            continue
        candidates = paths if glob.startswith("/") else [*paths, *relative.parts]
        if any(matches_shell(each, glob.strip("/")) for each in candidates):
            return True
    return False
