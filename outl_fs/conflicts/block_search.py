"""Finding the conflicts inside a workspace's logs."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from outl_fs.conflicts.blocks import BlockConflict, Method
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.accepted import accepted_in
from outl_fs.outline.concurrent import ConcurrentEdit
from outl_fs.outline.concurrent_properties import LostValue
from outl_fs.outline.deletions import Unseen
from outl_fs.outline.dialect import bare_lines
from outl_fs.outline.encoding import decode_markdown
from outl_fs.outline.model import Node
from outl_fs.outline.pages import FOLDERS, file_stem, slug_of
from outl_fs.sync.names import classify_directory
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system.files import read_file
from outl_fs.system.globs import path_matcher
from outl_fs.system.markers import enclosing_workspace
from outl_fs.system.text import short_hash
from outl_fs.workspace.concurrent_edits import concurrent_edits
from outl_fs.workspace.concurrent_properties import concurrent_properties
from outl_fs.workspace.edits_in_trash import EditedInTrash, Trash
from outl_fs.workspace.inspection import Inspection
from outl_fs.workspace.limits import MAX_PAGE_FILE_BYTES

if TYPE_CHECKING:
    from outl_fs.workspace.replica import Replica


def edit_conflicts(folder: Inspection) -> Iterator[BlockConflict]:
    for page, conflict in concurrent_edits(folder.index):
        yield _describe_edits(page, conflict)
    for page, node, lost in concurrent_properties(folder.index, folder.replica.listing.logs):
        yield _describe_lost_value(page, node, lost)


def _describe_lost_value(page: Node, node: str, lost: LostValue) -> BlockConflict:
    return BlockConflict(
        method=Method.KEEP_VALUE,
        node=node,
        slug=slug_of(page) or "",
        path=f"{file_stem(page)}.md",
        is_page=node == page.id,
        texts=[lost.line, lost.winner],
        nodes=[lost.block_id],
        keys=[short_hash(f"concurrent-property {lost.block_id}")],
    )


def _describe_edits(page: Node, conflict: ConcurrentEdit) -> BlockConflict:
    node, texts = conflict.node.id, [side.text for side in conflict.sides]
    return BlockConflict(
        method=Method.MERGE if conflict.is_merge else Method.SPLIT,
        node=node,
        slug=slug_of(page) or "",
        path=f"{file_stem(page)}.md",
        is_page=node == page.id,
        texts=texts,
        nodes=[node],
        keys=[short_hash(f"concurrent-edit {node} {sorted(texts)!a}")],
        merged=conflict.text if conflict.is_merge else None,
    )


def trash_conflicts(folder: Inspection, *, may_have_copies: bool = True) -> list[BlockConflict]:
    """Where a deletion left no record, a conflict copy that shows the text is the evidence."""
    trash = Trash(folder.index)
    found = {each.top.id: each for each in trash.edited()}
    for stem, path in _page_copies(folder.path) if may_have_copies else ():
        for edited in shown_in_copy(trash, stem, path):
            known = found.get(edited.top.id, edited).changes
            changes = {change.node.id: change for change in (*edited.changes, *known)}
            found[edited.top.id] = edited._replace(changes=list(changes.values()))
    accepted = accepted_keys(folder.replica) if found else set()
    return [_describe_deletion(each, accepted) for each in found.values()]


def _describe_deletion(edited: EditedInTrash, accepted: Collection[str]) -> BlockConflict:
    top, page, changes = edited
    changes = [change for change in changes if key_of(change) not in accepted] or changes
    return BlockConflict(
        method=Method.RESTORE,
        node=top.id,
        slug=slug_of(page) or "",
        path=f"{file_stem(page)}.md",
        is_page=top.id == page.id,
        texts=[line for change in changes for line in change.lines],
        nodes=[change.node.id for change in changes],
        keys=[key_of(change) for change in changes],
    )


def key_of(change: Unseen) -> str:
    return short_hash(f"edited-in-trash {change.node.id} {change.lines!a}")


def accepted_keys(replica: "Replica") -> set[str]:
    directory = replica.state_directory
    return accepted_in(directory) if directory else set()


def conflicts_at(store: DeviceStore, path: Path, ignore: Sequence[str]) -> list[BlockConflict]:
    """Those in a workspace, or in the part of one at this resolved path, that are not accepted."""
    root = enclosing_workspace(path)
    if root is None:
        return []
    with Inspection(store, root) as folder:
        conflicts = [*trash_conflicts(folder), *edit_conflicts(folder)]
        accepted = accepted_keys(folder.replica) if conflicts else set()
    is_ignored = path_matcher(ignore)
    wanted = []
    for conflict in conflicts:
        file = root / conflict.path
        if not file.is_relative_to(path) or accepted.issuperset(conflict.keys):
            continue
        parts = file.relative_to(path).parts
        if not any(is_ignored("/".join(parts[: count + 1])) for count in range(len(parts))):
            wanted.append(conflict)
    return wanted


def _page_copies(root: Path) -> Iterator[tuple[str, Path]]:
    """Each conflict copy of a page, after the stem of that page's files."""
    for folder in FOLDERS:
        names = {}
        with suppress(OSError):
            names = classify_directory(os.listdir(root / folder))
        for name, recognised in sorted(names.items()):
            original = recognised.sibling or recognised.original or ""
            if recognised.kind == "conflict" and original.endswith(".md"):
                yield f"{folder}/{original.removesuffix('.md')}", root / folder / name


def shown_in_copy(trash: Trash, stem: str, path: Path) -> Iterator[EditedInTrash]:
    """The changes in the trash that a deleter may have missed, and that this copy shows."""
    candidates = trash.perhaps_edited(stem)
    lines: set[str] = set()
    with suppress(OSError, OutlError, ValueError):
        if candidates and not is_not_downloaded(path):
            lines = bare_lines(decode_markdown(read_file(path, MAX_PAGE_FILE_BYTES) or b""))
    for edited in candidates:
        shown = [
            change
            for change in edited.changes
            if any(bare_lines(text) <= lines for text in change.lines)
        ]
        if shown:
            yield edited._replace(changes=shown)
