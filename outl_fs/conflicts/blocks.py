"""The conflicts inside a workspace's logs, in the terms in which they are reported and settled."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.accepted import accepted_in
from outl_fs.outline.concurrent import ConcurrentEdit
from outl_fs.outline.deletions import Unseen
from outl_fs.outline.encoding import decode_markdown
from outl_fs.outline.model import Node
from outl_fs.outline.pages import FOLDERS, file_stem, slug_of
from outl_fs.sync.names import classify_directory
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system.files import read_file
from outl_fs.system.globs import path_matcher
from outl_fs.system.markers import enclosing_workspace
from outl_fs.system.text import short_hash
from outl_fs.workspace.block_conflicts import (
    EditedInTrash,
    Trash,
    bring_back,
    concurrent_edits,
    settle_concurrent_edit,
)
from outl_fs.workspace.inspection import Inspection
from outl_fs.workspace.limits import MAX_PAGE_FILE_BYTES

if TYPE_CHECKING:
    from outl_fs.workspace.editor import Editor
    from outl_fs.workspace.replica import Replica

_PREVIEW_LENGTH = 200
_TEXTS_SHOWN = 5


class Cure(StrEnum):
    MERGE = "merge"
    SPLIT = "split"
    RESTORE = "restore"


class BlockConflict(NamedTuple):
    cure: Cure
    node: str  # The block that was edited twice, or the block or page that was deleted.
    slug: str
    path: str  # Of the page's file, from the workspace.
    is_page: bool
    texts: list[str]  # Each side's, or those that the deleter had not seen.
    nodes: list[str]  # The blocks that hold them.
    keys: list[str]  # What accepting it records.
    merged: str | None = None

    @property
    def is_in_trash(self) -> bool:
        return self.cure is Cure.RESTORE

    @property
    def _subject(self) -> str:
        return f"page {self.slug}" if self.is_page else f"block {self.node} on {self.slug}"

    @property
    def problem(self) -> str:
        texts = _quoted(self.texts)
        if self.is_in_trash:
            return f"{self._subject} was deleted while another device wrote there: {texts}"
        return f"{self._subject} was changed on several devices at once: {texts}"

    @property
    def remedy(self) -> str:
        if self.cure is Cure.RESTORE:
            return f"bring back to {self.slug}: {_quoted(self.texts)}"
        if self.cure is Cure.MERGE:
            return f"merge the edits of {self._subject}: {_quoted([self.merged or ''])}"
        return f"keep the texts of {self._subject} as separate blocks: {_quoted(self.texts)}"


def _quoted(texts: Sequence[str]) -> str:
    shown = []
    for text in texts[:_TEXTS_SHOWN]:
        line = " ".join(text.split())
        if len(line) > _PREVIEW_LENGTH:
            line = f"{line[:_PREVIEW_LENGTH]}…"
        shown.append(f'"{line}"')
    if len(texts) > _TEXTS_SHOWN:
        shown.append(f"{len(texts) - _TEXTS_SHOWN:,} more")
    return " and ".join(shown)


def edit_conflicts(folder: Inspection) -> Iterator[BlockConflict]:
    for page, conflict in concurrent_edits(folder.index):
        yield _describe_edits(page, conflict)


def _describe_edits(page: Node, conflict: ConcurrentEdit) -> BlockConflict:
    node, texts = conflict.node.id, [side.text for side in conflict.sides]
    return BlockConflict(
        cure=Cure.MERGE if conflict.is_merge else Cure.SPLIT,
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
        cure=Cure.RESTORE,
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


class BlockOutcome(NamedTuple):
    settled: list[BlockConflict]
    left: list[tuple[BlockConflict, str]]  # Each with the reason.
    notices: list[str]


def settle_at(store: DeviceStore, path: Path, ignore: Sequence[str]) -> BlockOutcome:
    """Settle them by adding to this device's log, and update the pages."""
    # Imported late: the doctor only reads.
    from outl_fs.workspace.workspace import open_workspace

    settled, left = [], []
    with open_workspace(enclosing_workspace(path) or path) as workspace:
        # Deletions go first, since a block that comes back may have been edited twice as well.
        for is_in_trash in (True, False):
            found = conflicts_at(store, path, ignore)
            with workspace._editing() as (editor, pending):
                for conflict in (each for each in found if each.is_in_trash == is_in_trash):
                    try:
                        if page := editor.index.page(conflict.slug):
                            pending.import_first(page)
                        _settle(editor, conflict)
                        settled.append(conflict)
                    except OutlError as error:
                        left.append((conflict, f"{error.message}. {error.hint}"))
    return BlockOutcome(settled, left, workspace.notices)


def _settle(editor: "Editor", conflict: BlockConflict) -> None:
    with editor.all_or_nothing():
        if conflict.is_in_trash:
            bring_back(editor, conflict.nodes)
        else:
            settle_concurrent_edit(editor, conflict.node)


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
            lines = _bare_lines(decode_markdown(read_file(path, MAX_PAGE_FILE_BYTES) or b""))
    for edited in candidates:
        shown = [
            change
            for change in edited.changes
            if any(_bare_lines(text) <= lines for text in change.lines)
        ]
        if shown:
            yield edited._replace(changes=shown)


def _bare_lines(text: str) -> set[str]:
    return {line.lstrip("- \t").rstrip() for line in text.split("\n")} - {""}
