"""The files that outl and git keep, which no rename may touch."""

import os
from pathlib import Path

from outl_fs.errors import OutlError
from outl_fs.outline.pages import FOLDERS, PAGES_FOLDER
from outl_fs.system.markers import enclosing_workspace
from outl_fs.system.text import shell_arguments, shell_word, trim

_PAGE_ENDINGS = (".md", ".outl")


def refusal_to_touch(path: Path, new_name: str = "NEW") -> OutlError | None:
    """`new_name` is the file name that was wanted, for the hint."""
    if ".git" in path.parts:
        return OutlError("INVALID_ARG", f"{path} belongs to git", "Use git to change it.")
    workspace = enclosing_workspace(path)
    if workspace == path:
        return OutlError(
            "INVALID_ARG", f"{path} is an outl workspace", "Use `outl workspace move`."
        )
    if workspace and path.relative_to(workspace).parts[0].lower() in (*FOLDERS, "ops", ".outl"):
        return OutlError(
            "OWNED_BY_LOGS",
            f"{path} belongs to the logs of an outl workspace, which would write it back",
            _way_to_rename(workspace, path, new_name),
        )
    return None


def _way_to_rename(workspace: Path, path: Path, new_name: str) -> str:
    if path.parent != workspace / PAGES_FOLDER or path.suffix not in _PAGE_ENDINGS:
        return "Only pages can be renamed there, with `outl page rename`. Move other files by hand."
    if not os.path.lexists(path.with_suffix(".outl")):
        return "If it is not yet a page, rename it by hand. Otherwise use `outl page rename`."
    stem, ending = os.path.splitext(new_name)
    slugs = shell_arguments(path.stem, trim(stem if ending in _PAGE_ENDINGS else new_name))
    command = f"outl -w {shell_word(workspace)} page rename {slugs}"
    return f"`{command}` renames the page, and updates the links to it."
