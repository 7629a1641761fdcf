"""What the words after `outl reconcile` name: pages by slug, page files, or a workspace."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from outl_fs.errors import OutlError
from outl_fs.outline.pages import FOLDERS
from outl_fs.system.files import absolute_path, real_path
from outl_fs.system.markers import enclosing_workspace, is_workspace


def targets_of(
    words: Sequence[str], find_current: Callable[[], Path], *, is_named: bool
) -> tuple[Path, list[str]]:
    """The workspace and the slugs. Paths choose the workspace, or else `find_current` does.

    If the current one `is_named`, a bare word is always a slug.
    """
    current = cache(find_current)
    roots, slugs = set(), []
    for word in words:
        if not (_is_path(word) or (not is_named and _is_here_and_no_page(word, current))):
            slugs.append(word)
            continue
        root, slug = _locate(Path(absolute_path(word)))
        roots.add(Path(real_path(root)))
        slugs += [slug] if slug else []
    if len(roots) > 1:
        message = f"{' and '.join(sorted(map(str, roots)))} are different workspaces"
        raise OutlError("INVALID_ARG", message, "Reconcile one at a time.")
    return roots.pop() if roots else current(), slugs


def _is_path(word: str) -> bool:
    return word in (".", "..") or os.path.basename(word) != word


def _is_here_and_no_page(word: str, current: Callable[[], Path]) -> bool:
    if not word or not (is_workspace(Path(word)) or os.path.isfile(word)):
        return False
    try:
        names = (f"{name}/{word}.{ending}" for name in FOLDERS for ending in ("md", "outl"))
        return not any(os.path.lexists(current() / name) for name in names)
    except OutlError:
        return True


def _locate(path: Path) -> tuple[Path, str | None]:
    root = enclosing_workspace(path)
    if root is None or root == path:
        return path, None  # If it is no workspace, opening it says so.
    if path.parent.parent == root and path.parent.name in FOLDERS and path.suffix == ".md":
        return root, path.stem
    raise OutlError(
        "INVALID_ARG",
        f"{path} is no page: only .md files directly in pages/ and journals/ are imported",
        f"Name such a file, or the workspace, {root}.",
    )
