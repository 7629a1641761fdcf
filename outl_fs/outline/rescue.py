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

OpsOf = Callable[[str], list[Op]]


def ops_by_page(outline: Outline, ops_of: OpsOf, lost: Sequence[Op]) -> dict[str | None, list[Op]]:
    """Lost ops by the slug of the page that they touch; None is no page that can be named."""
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
            known = outline.node(node)
            if slug := slugs.get(node) or (known and known.text_property(SLUG)):
                return slug
            node = next((each for each in parents(node) if each not in (ROOT, TRASH)), node)
        return None

    pages: dict[str | None, list[Op]] = defaultdict(list)
    for op in lost:
        touched = {page_of(op.node)}
        if op.kind in PLACING and op.kind != CREATE:
            touched |= set(map(page_of, parents(op.node)))
        for slug in (touched - {None}) or touched:
            pages[slug].append(op)
    return pages


def _edits_by_node(ops: Sequence[Op]) -> dict[str, list[Op]]:
    edits = defaultdict(list)
    for op in ops:
        if op.kind == EDIT:
            edits[op.node].append(op)
    return edits


def _with_survivors(ops_of: OpsOf, node: str, lost: Sequence[Op]) -> list[Op]:
    return sorted([*(op for op in ops_of(node) if op.kind == EDIT), *lost], key=lambda op: op.stamp)


def returning_texts(ops_of: OpsOf, lost: Sequence[Op]) -> Iterator[str]:
    """The text that each block had after its last lost update."""
    for node, edits in _edits_by_node(lost).items():
        last = max(op.stamp for op in edits)
        updates = [op.value for op in _with_survivors(ops_of, node, edits) if op.stamp <= last]
        if text := read_text(updates)[0]:
            yield text


class Superseded(NamedTuple):
    """Lost text that was typed over since. Left alone, it would be joined to the newer text."""

    text: str
    remedy: Op  # Deletes only that text. It has the lost op's actor and the newer op's time.


def superseded(ops_of: OpsOf, lost: Sequence[Op]) -> Iterator[Superseded]:
    for node, lost_edits in _edits_by_node(lost).items():
        edits = _with_survivors(ops_of, node, lost_edits)
        earlier = [op for op in edits[:-1] if op in lost_edits]
        if not earlier:
            continue
        document, spans, texts = Document(), {}, {}
        for op in edits:
            before = document.clocks
            document.apply(op.value)
            typed = (
                (client, before.get(client, 0), end) for client, end in document.clocks.items()
            )
            spans[op], texts[op] = [span for span in typed if span[1] < span[2]], document.text
        if not _deleting_changes(edits, [span for op in earlier for span in spans[op]]):
            continue
        # A block that was lost whole comes back as it was, even with two devices' texts joined.
        is_whole = len(edits) == len(lost_edits)
        overtaken = [op for op in earlier if _was_typed_over(op, edits, by_its_actor=is_whole)]
        doomed = [span for op in overtaken for span in spans[op]]
        if _deleting_changes(edits, doomed):
            stamp = stamp_time(edits[-1].stamp) + overtaken[-1].actor
            yield Superseded(texts[overtaken[-1]], Op(stamp, EDIT, node, "", deletion_of(doomed)))


def _deleting_changes(edits: Sequence[Op], spans: Sequence[tuple[int, int, int]]) -> bool:
    document = Document([op.value for op in edits])
    joined = document.text
    document.apply(deletion_of(spans))
    return document.text != joined


def _was_typed_over(lost: Op, edits: Sequence[Op], *, by_its_actor: bool) -> bool:
    """Whether a later update was made without it. One that builds on it has dealt with its text."""
    without = Document([op.value for op in edits if op is not lost])
    later = (op for op in edits if op.stamp > lost.stamp)
    return any(
        not without.awaits(op.value) for op in later if not by_its_actor or op.actor == lost.actor
    )
