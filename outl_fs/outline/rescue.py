"""What putting lost ops back would do to an outline."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from outl_fs.oplog.ops import CREATE, EDIT, ROOT, SET_PROPERTY, TRASH, Op, stamp_time
from outl_fs.outline.concurrent import find_concurrent_edit, settling_ops
from outl_fs.outline.history import OpsOf
from outl_fs.outline.model import Outline, ancestry
from outl_fs.outline.pages import SLUG
from outl_fs.outline.text import read_text
from outl_fs.outline.tree import PLACING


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
    """Lost text whose block was edited without it. Left alone, the two would run together."""

    node: str
    text: str
    remedies: list[Op]  # They have the lost op's actor, and the time of the block's latest op.


def superseded(outline: Outline, ops_of: OpsOf, lost: Sequence[Op]) -> Iterator[Superseded]:
    """Find the conflicts that the lost edits would bring, each with the ops that settle it."""
    for node_id, lost_edits in _edits_by_node(lost).items():
        node = outline.node(node_id)
        # A block that was lost whole comes back as it was, and the doctor reports any conflict.
        # So it does for one in the trash, once that has been brought back.
        if node is None or not node.edited or ancestry(outline, node_id)[-1] == TRASH:
            continue
        edits = _all_edits(ops_of, node_id, lost_edits)
        conflict = find_concurrent_edit(outline, node, [op.value for op in edits])
        if conflict is None:
            continue
        updates = {op.value for op in lost_edits}
        texts = [side.text for side in conflict.sides if updates.intersection(side.heads)]
        if texts:
            latest = max(op.stamp for op in (*ops_of(node_id), *lost_edits))
            stamp = stamp_time(latest) + lost_edits[-1].actor
            remedies = settling_ops(outline, ops_of, conflict, lost)
            yield Superseded(node_id, texts[-1], [op._replace(stamp=stamp) for op in remedies])
