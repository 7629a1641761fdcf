"""Comparing every page's files with the logs, skipping those unchanged since they last matched."""

import time
from collections.abc import Iterator, Sequence, Set
from enum import Enum
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from outl_fs.outline.model import Node, ancestry
from outl_fs.outline.pages import FOLDERS, file_stem
from outl_fs.outline.sidecar import PIPELINE_VERSION, file_hash
from outl_fs.outline.unlogged import is_older_rendering, shows_page, unlogged_entries
from outl_fs.system.files import entries_of, lstat, signature
from outl_fs.system.text import folded
from outl_fs.system.workers import share_out
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.page_files import OnDisk, PageFiles, Rendering, rendering_of, why_unwritable
from outl_fs.workspace.replica import Replica

_MEMORY = "pages-that-matched"
_WORTH_SHARING = 400
_PAGES_PER_MESSAGE = 50


class PageState(Enum):
    MATCHING = "matching"
    BLOCKED = "blocked"
    MISSING = "missing"
    STALE = "stale"
    SIDECAR = "sidecar"  # The page is current, and its sidecar is not.
    SIDECAR_AHEAD = "sidecar ahead"  # The sidecar holds text that is in no op.
    EDITED = "edited"
    UNLOGGED = "unlogged"
    MARKED = "marked"  # git left markers in the page or its sidecar; the logs hold every side.
    MARKED_UNLOGGED = "marked, unlogged"  # The page has markers, and a side that the logs lack.


def judge_page(index: Index, rendering: Rendering, disk: OnDisk) -> PageState:
    sidecar = disk.sidecar
    is_current = rendering.matches(disk.markdown)
    if is_current and sidecar and disk.is_in_step and sidecar.page_id == rendering.page.id:
        listed = [(each.id, each.text) for each in sidecar.entries]
        if listed == [(node.id, node.text) for _, node in rendering.rows]:
            return PageState.MATCHING
    if why_unwritable(index, rendering, disk):
        return PageState.BLOCKED
    if sidecar and unlogged_entries(sidecar, rendering.rows, index.history):
        return PageState.SIDECAR_AHEAD
    if disk.markdown is None:
        return PageState.MISSING
    if not disk.is_in_step and (marked := _judge_markers(index, rendering, disk)):
        return marked
    if is_current:
        ids = [node.id for _, node in rendering.rows]
        has_our_ids = sidecar is not None and [each.id for each in sidecar.entries] == ids
        return PageState.MATCHING if has_our_ids and disk.is_in_step else PageState.SIDECAR
    page, rows = rendering.page, rendering.rows
    if sidecar and shows_page(disk.markdown, sidecar, page, rows, index.history):
        return PageState.MATCHING
    if sidecar and is_older_rendering(disk.markdown, sidecar, index.history):
        return PageState.STALE
    return PageState.EDITED if sidecar and not disk.is_in_step else PageState.UNLOGGED


def _judge_markers(index: Index, rendering: Rendering, disk: OnDisk) -> PageState | None:
    """None if git's markers are not what is wrong with the page."""
    if not any(b"<<<<<<<" in (each or b"") for each in (disk.markdown, disk.sidecar_bytes)):
        return None
    # Imported late: few folders have markers.
    from outl_fs.workspace.page_markers import logs_hold_each_version, markers_in

    in_page, in_sidecar = markers_in(disk.markdown), markers_in(disk.sidecar_bytes)
    if not (in_page or in_sidecar):
        return None
    if rendering.matches(disk.markdown) or logs_hold_each_version(index, rendering, disk):
        return PageState.MARKED
    # Beside a sound sidecar, markers in a code fence are someone's example.
    if (in_page and in_sidecar) or markers_in(disk.markdown, "page.md"):
        return PageState.MARKED_UNLOGGED
    return None


class Mismatch(NamedTuple):
    state: PageState
    rendering: Rendering
    disk: OnDisk


class PageComparison(NamedTuple):
    matching: int
    mismatches: list[Mismatch]
    strays: list[str]  # Page files and sidecars that belong to no page.
    hashes: dict[str, str]  # Of each page file that was read and found in step with its sidecar.
    edited_since: dict[str, float]  # For each edited page, since when the edit has waited here.
    memory: dict[str, object] | None  # What lets the next comparison skip pages, if it is new.


def compare_pages(replica: Replica, index: Index) -> PageComparison:
    pages = {file_stem(page): page for page in index.pages()}
    signatures = _under_their_pages_names(_signatures(replica), pages.keys())
    # Taken before the files are read, so that a change meanwhile shows next time.
    marks = {
        stem: [page.id, signatures.get(f"{stem}.md"), signatures.get(f"{stem}.outl")]
        for stem, page in pages.items()
    }
    remembered = index.recall(_MEMORY) or {}
    touched = _pages_touched(index, remembered.get("state"))
    if remembered.get("pipeline") != PIPELINE_VERSION:
        touched = None  # Pages were rendered in another way then.
    matched = {
        stem: mark
        for stem, mark in remembered.get("pages", {}).items()
        if touched is not None and mark == marks.get(stem) and mark[0] not in touched
    }
    unknown = [page for stem, page in pages.items() if stem not in matched]
    parts = [unknown[::2], unknown[1::2]] if len(unknown) > _WORTH_SHARING else [unknown]
    mismatches, hashes = [], {}
    results = share_out(partial(_compare, index, replica.files), parts)
    for stem, result in chain.from_iterable(results):
        if isinstance(result, Mismatch):
            mismatches.append(result)
            if result.disk.sidecar and result.disk.is_in_step:
                hashes[stem] = result.disk.sidecar.markdown_hash
        else:
            hashes[stem] = result
            if all(marks[stem]):
                matched[stem] = marks[stem]
    mismatches = list(_with_earlier_versions_as_stale(replica, index, mismatches))
    waiting = _waiting_edits(replica.files, mismatches, remembered.get("waiting", {}))
    memory: dict[str, object] = {"state": index.bookmark(), "pages": matched, "waiting": waiting}
    memory["pipeline"] = PIPELINE_VERSION
    strays = [name for name in signatures if name.rpartition(".")[0] not in pages]
    return PageComparison(
        matching=len(pages) - len(mismatches),
        mismatches=sorted(mismatches, key=lambda each: each.disk.stem),
        strays=strays,
        hashes=hashes,
        edited_since={stem: min(times.values()) for stem, times in waiting.items()},
        memory=None if memory == remembered else memory,
    )


def _with_earlier_versions_as_stale(
    replica: Replica, index: Index, mismatches: Sequence[Mismatch]
) -> Iterator[Mismatch]:
    """An earlier version beside a later sidecar is no edit, and reconcile would skip it."""
    planner = None
    for each in mismatches:
        if each.state is PageState.EDITED:
            # Imported late: it would add a tenth to a repeated `doctor`.
            from outl_fs.workspace.reconcile.edits import ImportPlanner, is_earlier_version
            from outl_fs.workspace.reconcile.inspector import FileInspector

            planner = planner or ImportPlanner(index, FileInspector(replica))
            if is_earlier_version(planner, each.disk, each.rendering):
                each = each._replace(state=PageState.STALE)
        yield each


def _waiting_edits(
    files: PageFiles, mismatches: Sequence[Mismatch], before: dict[str, dict[str, float]]
) -> dict[str, dict[str, float]]:
    """When each edited page was first changed here, by its stem and its sidecar's hash.

    Saving it again does not restart the wait. An import does, since it changes that hash.
    """
    waiting = {}
    for state, _, disk in mismatches:
        if state is PageState.EDITED and disk.sidecar:
            base = disk.sidecar.markdown_hash
            since = _changed_here_at(files.paths(disk.stem)[0])
            waiting[disk.stem] = {base: min(since, before.get(disk.stem, {}).get(base, since))}
    return waiting


def _changed_here_at(path: Path) -> float:
    """Sync brings another device's mtime along, but the ctime is when the file arrived."""
    now = time.time()
    try:
        status = lstat(path)
    except OSError:
        return now
    return max((at for at in (status.st_mtime, status.st_ctime) if at <= now), default=now)


def record_comparison(replica: Replica, index: Index, comparison: PageComparison) -> None:
    """Save the hashes first: a page that the memory lets be skipped is not hashed again."""
    replica.files.hashes.note_pages(comparison.hashes)
    if comparison.memory is not None:
        index.remember(_MEMORY, comparison.memory)


def _compare(
    index: Index, files: PageFiles, pages: Sequence[Node]
) -> Iterator[list[tuple[str, Mismatch | str]]]:
    """Some pages at a time, since each message from a child wakes its parent."""
    index = index.reopened()
    for start in range(0, len(pages), _PAGES_PER_MESSAGE):
        some = pages[start : start + _PAGES_PER_MESSAGE]
        yield [_compare_page(index, files, page) for page in some]


def _compare_page(index: Index, files: PageFiles, page: Node) -> tuple[str, Mismatch | str]:
    """The page's stem, with its mismatch or else the hash of its file."""
    rendering = rendering_of(index, page)
    disk = files.read(rendering.stem)
    state = judge_page(index, rendering, disk)
    if state is PageState.MATCHING:
        return disk.stem, file_hash(disk.markdown or b"")
    return disk.stem, Mismatch(state, rendering, disk)


def _signatures(replica: Replica) -> dict[str, str]:
    found = {}
    for folder in FOLDERS:
        if replica.layout.leads_out(folder):
            continue
        for entry in entries_of(replica.layout.root / folder):
            if entry.name.endswith((".md", ".outl")):
                try:
                    found[f"{folder}/{entry.name}"] = signature(lstat(entry.path))
                except OSError:
                    found[f"{folder}/{entry.name}"] = ""
    return found


def _under_their_pages_names(signatures: dict[str, str], stems: Set[str]) -> dict[str, str]:
    """A file's name may differ from its page's slug by case or Unicode form, as on macOS."""
    strays = [name for name in signatures if name.rpartition(".")[0] not in stems]
    by_folded = {folded(stem): stem for stem in stems} if strays else {}
    for name in strays:
        stem, _, ending = name.rpartition(".")
        owner = by_folded.get(folded(stem))
        if owner and f"{owner}.{ending}" not in signatures:
            signatures[f"{owner}.{ending}"] = signatures.pop(name)
    return signatures


def _pages_touched(index: Index, bookmark: list[object] | None) -> set[str] | None:
    """Ids that include every page that newer ops may have changed; None if any may have."""
    nodes = index.nodes_since(bookmark)
    if nodes is None:
        return None
    return {above for node in nodes for above in ancestry(index, node)}
