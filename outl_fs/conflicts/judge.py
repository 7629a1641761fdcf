"""How a conflict copy relates to its original or, in a workspace, to the logs."""

import re
from pathlib import Path

from outl_fs.conflicts.evidence import evidence_in
from outl_fs.oplog.listing import actor_of
from outl_fs.outline.pages import FOLDERS
from outl_fs.sync.named import Named
from outl_fs.sync.outl_files import is_working_file
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.sync.relation import Relation, relate
from outl_fs.workspace.inspection import Inspection

REDUNDANT = (Relation.IDENTICAL, Relation.CONTAINED)
# Files that an app rewrites all the time on every device. They hold no notes.
_APP_STATE = (
    r"(.*/)?(\.obsidian/(workspace(-mobile)?(\.json)?|cache|graph\.json)|\.DS_Store|Thumbs\.db"
    r"|logseq/graphs-txid\.edn)"
)


def is_app_state(path: str) -> bool:
    """Whether a file holds only an app's state. `path` is the original's, written with `/`."""
    return re.fullmatch(_APP_STATE, path) is not None or is_working_file(path)


def original_path(root: Path, copy: Named) -> Path:
    """Where the original is, or would be."""
    return root.joinpath(copy.path.rpartition("/")[0], _original_name(copy))


def _original_name(copy: Named) -> str:
    return copy.recognised.sibling or copy.recognised.original or ""


def page_stem(copy: Named) -> str | None:
    """`pages/<slug>` or `journals/<slug>`, if this is named as a copy of a page or a sidecar."""
    folder = copy.path.rpartition("/")[0]
    slug, _, ending = _original_name(copy).rpartition(".")
    is_page_file = folder in FOLDERS and ending in ("md", "outl") and not copy.is_directory
    return f"{folder}/{slug}" if is_page_file else None


def is_log_copy(copy: Named) -> bool:
    return copy.path.startswith("ops/") and ".jsonl" in copy.path and not copy.is_directory


def judge_copy(folder: Inspection, copy: Named) -> Relation:
    path, original = folder.path / copy.path, original_path(folder.path, copy)
    try:
        if is_not_downloaded(path) or is_not_downloaded(original):
            return Relation.UNKNOWN
        relation = relate(path, original if copy.recognised.sibling else None)
        is_workspace_file = is_log_copy(copy) or page_stem(copy)
        if is_workspace_file and relation is not Relation.UNKNOWN and folder.has_logs:
            return _against_the_logs(folder, copy, relation)
    except OSError:
        return Relation.UNKNOWN
    return relation


def _against_the_logs(folder: Inspection, copy: Named, relation: Relation) -> Relation:
    # A copy of a shard is read as a log, so the logs would vouch for it with its own ops.
    if relation is Relation.IDENTICAL or actor_of(copy.path.removeprefix("ops/")):
        return relation
    evidence, path, stem = evidence_in(folder), folder.path / copy.path, page_stem(copy)
    if stem is None:
        is_held = evidence.holds_log(path)
    elif evidence.is_page_file(copy.path):
        return relation
    elif original_path(folder.path, copy).name.endswith(".outl"):
        is_held = evidence.holds_sidecar_at(path)
    elif evidence.shows_text_lost_to_trash(stem, path):
        return relation
    else:
        return Relation.CONTAINED if evidence.holds_page_at(stem, path) else relation
    if is_held:
        return Relation.CONTAINED
    # Lines that two JSON files share prove nothing about ops or blocks.
    return Relation.DIVERGED if relation is Relation.CONTAINED else relation
