"""Undoing damage that left a log's line valid, such as a flipped digit.

The altered op cannot be taken out of its log, and adding the true one is not enough: of two
Creates or two text updates the first applied wins, and of two Moves the last. So further ops
restate the truth, in a way that holds in any order.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.oplog.ops import (
    CREATE,
    EDIT,
    MOVE,
    SET_COLLAPSED,
    TRASH,
    Op,
    is_far_ahead,
    stamp_after,
    stamp_time,
)
from outl_fs.outline.causality import Causality
from outl_fs.outline.history import History
from outl_fs.outline.text import CLIENT_MASK, Document, client_for
from outl_fs.outline.tree import PLACING
from outl_fs.outline.updates import Span, encode_deletions, parts_of
from outl_fs.outline.varints import varint
from outl_fs.workspace.flaws import differs_slightly, look_alikes
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.loss import op_key, ops_in_file

_COLLECTED_ITEM = 0


class Alteration(NamedTuple):
    true: Op
    damaged: Op


class Mending(NamedTuple):
    alterations: list[Alteration]
    # In the order to write them. Once the true ops are in a log, a second run would see no damage.
    corrections: list[Op]
    damaged: list[Op]  # Copied too, so that none counts as lost if its log is ever put right.
    retyped_edits: list[Op]  # The lost edits whose text the corrections type anew.


def plan_mending(
    index: Index, logs: dict[str, Path], lost: Sequence[Op], trusted: Collection[Op]
) -> Mending:
    """A `trusted` op is believed over its look-alike in a log; any other is the damaged one."""
    mending = Mending([], [], [], [])
    lost_by_node: dict[str, list[Op]] = defaultdict(list)
    for op in lost:
        lost_by_node[op.node].append(op)
    places = _Places(logs)
    by_node: dict[str, list[Alteration]] = defaultdict(list)
    for op in lost:
        logged = _stand_in(index, op, lost_by_node[op.node], places)
        if logged is None:
            continue
        logged = logged._replace(old=op.old)
        alteration = Alteration(op, logged) if op in trusted else Alteration(logged, op)
        mending.alterations.append(alteration)
        by_node[alteration.damaged.node].append(alteration)
    for node, alterations in by_node.items():
        ops = sorted([*index.ops_of(node), *lost_by_node[node]], key=lambda op: op.stamp)
        corrections = list(_corrections(index, ops, alterations))
        mending.corrections.extend(corrections)
        for true, damaged in alterations:
            # A copy of an op that was only postdated would be one more op in the future.
            if true in trusted and (corrections or not is_far_ahead(damaged.stamp)):
                mending.damaged.append(damaged)
        if _needs_retyping(ops, alterations):
            mending.retyped_edits.extend(op for op in lost_by_node[node] if op.kind == EDIT)
    return mending


def _needs_retyping(ops: Sequence[Op], alterations: Sequence[Alteration]) -> bool:
    """Whether one node's text is put right here, and not as after an ordinary loss."""
    rivals = [
        damaged.value
        for true, damaged in alterations
        if true.kind == EDIT and true.node == damaged.node
    ]
    if any(Document().apply(update) for update in rivals):
        return True
    # An update that cannot be decoded was as good as lost, so someone may have typed over it.
    causality = Causality(update for update in _updates(ops) if update not in rivals)
    return bool(rivals) and len(causality.latest(causality.updates)) == 1


class _Places:
    """The stamps on either side of each op in its log. A log is read when first asked about."""

    def __init__(self, logs: dict[str, Path]) -> None:
        self._unread = dict(logs)
        self._sides: dict[str, tuple[str, str]] = {}

    def is_in_place_of(self, logged: Op, lost: Op) -> bool:
        if path := self._unread.pop(logged.actor, None):
            stamps = ["", *(op.stamp for op in ops_in_file(path)), "~"]
            for before, stamp, after in zip(stamps, stamps[1:], stamps[2:], strict=False):
                self._sides[stamp] = before, after
        before, after = self._sides.get(logged.stamp, ("", ""))
        return before < lost.stamp < after


def _stand_in(index: Index, lost: Op, also_lost: Sequence[Op], places: _Places) -> Op | None:
    """The op in a log that differs from the lost one by no more than damage would."""
    if same_time := look_alikes(index, lost):
        return same_time[0]
    for logged in index.ops("node = ? AND kind = ?", lost.node, lost.kind):
        if logged.body == lost.body and logged.actor == lost.actor:
            # A value that was set, changed and set again looks like one op with two dates.
            early, late = sorted((logged.stamp, lost.stamp))
            is_repeat = any(early < op.stamp < late for op in also_lost)
            if is_repeat or not differs_slightly(lost, logged):
                continue
            if places.is_in_place_of(logged, lost):
                return logged
    return None


def _corrections(index: Index, ops: list[Op], alterations: list[Alteration]) -> Iterator[Op]:
    """`ops` are all of one node's, in order, with the true and the damaged ones."""
    damaged_keys = {op_key(each.damaged) for each in alterations}
    sound = [op for op in ops if op_key(op) not in damaged_keys]
    node, last = ops[-1].node, ops[-1]
    if not sound and not index.children(node):
        # A damaged id named a node that never was.
        kind = MOVE if any(op.kind == CREATE for op in ops) else CREATE
        yield Op(stamp_after(last.stamp), kind, node, TRASH, "a", (TRASH, "a"))
        return
    if _needs_retyping(ops, alterations):
        yield from _text_correction(ops, sound, index.ops_of(node))
    for true, damaged in alterations:
        if damaged.kind in PLACING:
            yield from _place_correction(sound, true, damaged)
        elif damaged.kind != EDIT:
            yield from _value_correction(sound, damaged)


def _place_correction(sound: list[Op], true: Op, damaged: Op) -> Iterator[Op]:
    history = History(sound)
    if not history.exists or (damaged.kind == CREATE and damaged.body == true.body):
        return
    placing = history.placings[-1]
    if stamp_time(placing.stamp) <= stamp_time(damaged.stamp):
        stamp = stamp_after(max(placing.stamp, damaged.stamp))
        was = (damaged.target, damaged.value)
        yield Op(stamp, MOVE, damaged.node, placing.target, placing.value, was)


def _value_correction(sound: list[Op], damaged: Op) -> Iterator[Op]:
    """For a property, folding or a snooze, where the last op wins."""
    setters = [op for op in sound if (op.kind, op.target) == (damaged.kind, damaged.target)]
    if setters and stamp_time(setters[-1].stamp) > stamp_time(damaged.stamp):
        return
    unset = False if damaged.kind == SET_COLLAPSED else None
    value = setters[-1].value if setters else unset
    if value != damaged.value:
        stamp = stamp_after(max(op.stamp for op in (damaged, *setters)))
        yield damaged._replace(stamp=stamp, value=value, old=damaged.value)


def _updates(ops: Sequence[Op]) -> list[bytes]:
    return [op.value for op in ops if op.kind == EDIT]


def _text_correction(ops: list[Op], sound: list[Op], logged: list[Op]) -> Iterator[Op]:
    """An update that deletes all that was typed, and types the right text anew."""
    true = _updates(sound)
    damaged = [update for update in _updates(ops) if update not in true]
    if not damaged:
        return
    right, shown = Document(true), Document(_updates(logged))
    text = right.text
    if true and right.awaits(true[-1]) and not shown.awaits(true[-1]):
        text = shown.text  # Someone has since edited what the damage left.
    stamp, node = stamp_after(max(op.stamp for op in ops if op.kind == EDIT)), ops[0].node
    readable = [update for update in damaged if Document().apply(update)]
    if filler := _filler(readable, Document([*true, *damaged]).clocks):
        damaged.append(filler)
        yield Op(stamp, EDIT, node, "", filler)
    outcomes = Document([*true, *damaged]), Document([*damaged, *true])
    ends: dict[int, int] = {}
    for each in outcomes:
        for client, end in each.clocks.items():
            ends[client] = max(end, ends.get(client, 0))
    # Yjs drops the high bits of a client. It is named as written too, to show that it is known.
    for written in filter(None, map(parts_of, readable)):
        for client, _ in written.starts:
            ends[client] = ends.get(client & CLIENT_MASK, 0)
    typed = [Span(client, 0, end) for client, end in sorted(ends.items()) if end]
    # Two devices that mend one block write the same update, which applies once.
    client = client_for(b"\xfe" + json.dumps([typed, text]).encode())
    parts = parts_of(Document(client=client).change(text))
    assert parts is not None
    update = parts.items + encode_deletions([*parts.deleted, *typed])
    yield Op(stamp_after(stamp), EDIT, node, "", update)


def _filler(damaged: Sequence[bytes], clocks: dict[int, int]) -> bytes | None:
    """An update that stands in, as long deleted, for typing that only damaged updates refer to.

    Without it they would wait for ever, and the block would count as incomplete.
    """
    needed = dict(clocks)
    for parts in filter(None, map(parts_of, damaged)):
        ends = [(each.client, each.clock) for each in parts.starts]
        ends += [(each.client, each.clock + 1) for each in parts.neighbours]
        ends += [(each.client, each.end) for each in parts.deleted]
        for client, end in ends:
            needed[client] = max(end, needed.get(client, 0))
    gaps = [Span(client, clocks.get(client, 0), end) for client, end in needed.items()]
    gaps = sorted((gap for gap in gaps if gap.start < gap.end), reverse=True)
    if not gaps:
        return None
    numbers = [len(gaps)]
    for client, start, end in gaps:
        numbers += [1, client, start, _COLLECTED_ITEM, end - start]
    return b"".join(map(varint, numbers)) + encode_deletions([])
