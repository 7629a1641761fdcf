"""What putting lost ops back would do to an outline."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from outl_fs.oplog.ops import CREATE, EDIT, ROOT, SET_PROPERTY, TRASH, Op, stamp_time
from outl_fs.outline.model import Outline
from outl_fs.outline.pages import SLUG
from outl_fs.outline.text import Document, deletion_of, read_text
from outl_fs.outline.tree import PLACING
from outl_fs.outline.updates import Span

OpsOf = Callable[[str], list[Op]]


def ops_by_page(outline: Outline, ops_of: OpsOf, lost: Sequence[Op]) -> dict[str | None, list[Op]]:
    """Group lost ops by the slug of each page that they touch, or under None if none is known."""
    placed: dict[str, list[Op]] = defaultdict(list)
    slugs = {}
    for op in lost:
        if op.kind in PLACING:
            placed[op.node].append(op)
        elif op.kind == SET_PROPERTY and op.target == SLUG and op.value:
            slugs[op.node] = json.loads(op.value).get("Text")

    @cache
    def parents(node: str) -> list[str]:
        """Every parent that it has had, the latest first."""
        ops = [op for op in ops_of(node) if op.kind in PLACING] + placed.get(node, [])
        return list(dict.fromkeys(op.target for op in sorted(ops, reverse=True)))

    @cache
    def page_of(node: str) -> str | None:
        visited = set()
        while node not in visited:
            visited.add(node)
            if slug := slugs.get(node):
                return str(slug)
            known = outline.node(node)
            if known and (slug := known.text_property(SLUG)):
                return slug
            node = next((each for each in parents(node) if each not in (ROOT, TRASH)), node)
        return None

    pages: dict[str | None, list[Op]] = defaultdict(list)
    for op in lost:
        touched = {page_of(op.node)}
        if op.kind in PLACING and op.kind != CREATE:
            touched |= set(map(page_of, parents(op.node)))
        if len(touched) > 1:
            touched.discard(None)
        for slug in touched:
            pages[slug].append(op)
    return pages


def _edits_by_node(ops: Sequence[Op]) -> dict[str, list[Op]]:
    edits = defaultdict(list)
    for op in ops:
        if op.kind == EDIT:
            edits[op.node].append(op)
    return edits


def _all_edits(ops_of: OpsOf, node: str, lost: Sequence[Op]) -> list[Op]:
    """A node's edits in order: those still in the logs, and the lost ones."""
    surviving = [op for op in ops_of(node) if op.kind == EDIT]
    return sorted([*surviving, *lost], key=lambda op: op.stamp)


def returning_texts(ops_of: OpsOf, lost: Sequence[Op]) -> Iterator[str]:
    """The text that each block had after its last lost update."""
    for node, edits in _edits_by_node(lost).items():
        last = max(op.stamp for op in edits)
        updates = [op.value for op in _all_edits(ops_of, node, edits) if op.stamp <= last]
        if text := read_text(updates)[0]:
            yield text


class Superseded(NamedTuple):
    """Lost text that was typed over since. Left alone, it would be joined to the newer text."""

    text: str
    remedy: Op  # Deletes only that text. It has the lost op's actor and the newer op's time.


def superseded(ops_of: OpsOf, lost: Sequence[Op]) -> Iterator[Superseded]:
    """Find the lost texts that were typed over since, each with the op that removes it again."""
    for node, lost_edits in _edits_by_node(lost).items():
        edits = _all_edits(ops_of, node, lost_edits)
        earlier = [op for op in edits[:-1] if op in lost_edits]
        if not earlier:
            continue
        spans, texts = _replay_edits(edits)
        if not _deletion_changes_text(edits, _spans_of(earlier, spans)):
            continue
        # A block that was lost whole comes back as it was, even with two devices' texts joined.
        is_whole = len(edits) == len(lost_edits)
        overtaken = [op for op in earlier if _was_typed_over(op, edits, by_its_actor=is_whole)]
        to_delete = _spans_of(overtaken, spans)
        if _deletion_changes_text(edits, to_delete):
            stamp = stamp_time(edits[-1].stamp) + overtaken[-1].actor
            remedy = Op(stamp, EDIT, node, "", deletion_of(to_delete))
            yield Superseded(texts[overtaken[-1]], remedy)


def _replay_edits(edits: Sequence[Op]) -> tuple[dict[Op, list[Span]], dict[Op, str]]:
    """What each edit typed, and the block's whole text after it."""
    document = Document()
    spans: dict[Op, list[Span]] = {}
    texts = {}
    for op in edits:
        before = document.clocks
        document.apply(op.value)
        texts[op] = document.text
        spans[op] = []
        for client, end in document.clocks.items():
            start = before.get(client, 0)
            if start < end:
                spans[op].append(Span(client, start, end))
    return spans, texts


def _spans_of(ops: Sequence[Op], spans: dict[Op, list[Span]]) -> list[Span]:
    found = []
    for op in ops:
        found += spans[op]
    return found


def _deletion_changes_text(edits: Sequence[Op], spans: Sequence[Span]) -> bool:
    document = Document([op.value for op in edits])
    joined = document.text
    document.apply(deletion_of(spans))
    return document.text != joined


def _was_typed_over(lost: Op, edits: Sequence[Op], *, by_its_actor: bool) -> bool:
    """Whether a later edit was made without knowing of the lost one."""
    without = Document([op.value for op in edits if op is not lost])
    for op in edits:
        if op.stamp <= lost.stamp or (by_its_actor and op.actor != lost.actor):
            continue
        # An edit that builds on the lost one has already kept or deleted its text.
        if not without.awaits(op.value):
            return True
    return False
