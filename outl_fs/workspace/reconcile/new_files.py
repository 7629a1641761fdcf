"""Why a file that has no page yet is not made one."""

from datetime import date
from itertools import groupby

from outl_fs.errors import OutlError, Skipped
from outl_fs.outline.dialect import match_property
from outl_fs.outline.model import Node, Value
from outl_fs.outline.pages import JOURNALS_FOLDER, file_stem
from outl_fs.outline.parse import parse_page
from outl_fs.outline.render import render
from outl_fs.system.text import trim
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.page_files import OnDisk
from outl_fs.workspace.reconcile.edits import Clutter, read_text


def require_usable_name(index: Index, stem: str, clutter: Clutter) -> None:
    folder, _, slug = stem.partition("/")
    if slug in clutter.slugs and slug not in clutter.doubtful:
        raise Skipped("it is named like a conflict copy or a temporary. Rename it if it is not.")
    if folder == JOURNALS_FOLDER and not _is_date(slug):
        message = "a journal's name is a date, as in 2026-04-22.md"
        raise OutlError("INVALID_DATE", message, "Rename it, or move it to pages/.")
    if rivals := index.pages_like(slug):
        message = f"its name is taken by {file_stem(rivals[0])}.md"
        raise OutlError("SLUG_CONFLICT", message, "Rename this file.")


def _is_date(slug: str) -> bool:
    try:
        return date.fromisoformat(slug).isoformat() == slug
    except ValueError:
        return False


def require_kept_structure(app: str, disk: OnDisk) -> None:
    """For a file with no sidecar in the folder of another `app`, which probably wrote it."""
    text = read_text(disk, None)
    file = parse_page(text)
    rows = [(block.depth, _node(block.text, block.properties)) for block in file.blocks]
    if _structure(render(_node("", file.properties), rows)) != _structure(text):
        raise Skipped(
            f"it may be {app}'s, and importing it would change its structure. "
            "--force does that anyway, and with --dry-run shows how."
        )


def _node(text: str, properties: dict[str, str]) -> Node:
    values: dict[str, Value] = {key: {"Text": value} for key, value in properties.items()}
    return Node("", "", "", text, values, False, True, False)


def _structure(text: str) -> list[str]:
    """The lines, apart from their spacing and the order of neighbouring properties."""
    lines = filter(None, map(trim, text.split("\n")))
    runs = groupby(lines, lambda line: match_property(line) is not None)
    return [line for is_property, run in runs for line in (sorted(run) if is_property else run)]
