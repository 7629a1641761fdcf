"""Recognising from outside whose folder it is: outl's, Logseq's or Obsidian's."""

import os
from contextlib import suppress
from pathlib import Path

from outl_fs.system.files import AnyPath, is_in_dataless_folder, read_file, real_path
from outl_fs.system.text import decode_saved_text, trim

_ID_SIZE_LIMIT = 1 << 16


def is_workspace(folder: Path) -> bool:
    meta = f"{folder}/.outl"
    if is_in_dataless_folder(f"{meta}/config.toml"):
        return not is_in_dataless_folder(meta)
    if os.path.lexists(f"{meta}/config.toml") or os.path.lexists(f"{meta}/workspace-id"):
        return True
    # outl keeps its sync key in `~/.outl`, which does not make the home a workspace.
    return os.path.isdir(meta) and not _is_a_home(folder)


def _is_a_home(folder: Path) -> bool:
    own_home = real_path(folder) == real_path(os.path.expanduser("~"))
    return own_home or os.path.lexists(f"{folder}/.outl/identity.key")


def enclosing_workspace(path: Path) -> Path | None:
    """The nearest workspace at or above an absolute path."""
    for folder in (path, *path.parents):
        if is_workspace(folder):
            return folder
    return None


def is_logseq_graph(folder: Path) -> bool:
    """A folder of notes about Logseq is not enough."""
    has_pages = os.path.isdir(folder / "pages") or os.path.isdir(folder / "journals")
    return os.path.isdir(folder / "logseq") and (
        has_pages or os.path.lexists(folder / "logseq/config.edn")
    )


def other_app_at(folder: Path) -> str | None:
    """The name of another app that keeps its notes in an absolute folder, if one does."""
    if is_logseq_graph(folder):
        return "Logseq"
    is_in_vault = any(os.path.isdir(each / ".obsidian") for each in (folder, *folder.parents))
    return "Obsidian" if is_in_vault else None


def read_workspace_id(root: AnyPath) -> str | None:
    """None if the file is missing or empty. Raises OSError and UnicodeDecodeError."""
    return read_id_file(f"{root}/.outl/workspace-id", follow=True)


def read_id_file(file: AnyPath, *, follow: bool = False) -> str | None:
    """The id in a `workspace-id` file, or in a copy of one."""
    content = read_file(file, _ID_SIZE_LIMIT, follow=follow)
    return trim(decode_saved_text(content or b"")) or None


def id_at(root: AnyPath) -> str | None:
    """The workspace id at a root, or None if there is none or it cannot be read."""
    with suppress(OSError, ValueError):
        return read_workspace_id(root)
    return None
