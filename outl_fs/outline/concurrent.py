"""Edits of one block that were made without knowing each other, and the ops that settle them.

Everything here follows from the edits that people typed. Earlier settlements are looked through,
so devices that settled with different knowledge come to one answer once they know the same.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from outl_fs.oplog.ops import CREATE, EDIT, MOVE, ROOT, TRASH, Op
from outl_fs.outline import positions
from outl_fs.outline.causality import Causality, spans_outside
from outl_fs.outline.deletions import trash_position
from outl_fs.outline.double_imports import imported_id
from outl_fs.outline.history import OpsOf
from outl_fs.outline.model import Node, Outline
from outl_fs.outline.text import Document, deletion_of, read_text, write_settlement, write_text


class Version(NamedTuple):
    """The text of one branch of edits, or of several that merge."""

    text: str
    heads: tuple[bytes, ...]  # The latest edit of each branch.


class SplitOffBlock(NamedTuple):
    """A block of its own for a text that does not merge."""

    id: str
    text: str
    heads: frozenset[bytes]


class ConcurrentEdit(NamedTuple):
    node: Node
    sides: list[Version]  # What each writer saw, the branch that began first in front.
    text: str  # What the block should say.
    is_merge: bool  # All the sides are in that text.
    split_off: list[SplitOffBlock]  # Those that are still to be made.
    outdated: list[Node]  # Split off by a settlement that knew too little.
    causality: Causality


def _sides(causality: Causality, among: Collection[bytes]) -> list[Version]:
    heads = causality.latest(causality.typed(among))
    known = {head: causality.known_to([head]) for head in heads}
    if len(heads) < 2:
        return [Version(causality.text_of(known[head]), (head,)) for head in heads]
    # By the start of the branch, so that a further edit on one does not change the order.
    common = set.intersection(*known.values())
    ages = {update: age for age, update in enumerate(causality.updates)}
    heads.sort(key=lambda head: sorted(ages[update] for update in known[head] - common))
    return [Version(causality.text_of(known[head]), (head,)) for head in heads]


def _merged(causality: Causality, sides: Sequence[Version]) -> list[Version]:
    """Each side joins the first version that it merges with."""
    versions: list[Version] = []
    for side in sides:
        for number, version in enumerate(versions):
            text = _merge_two(causality, version, side)
            if text is not None:
                versions[number] = Version(text, version.heads + side.heads)
                break
        else:
            versions.append(side)
    return versions


def _merge_two(causality: Causality, one: Version, other: Version) -> str | None:
    # Imported late: rapidfuzz would slow every run of the doctor.
    from outl_fs.merge.words import includes_edits, merge_words

    if one.text == other.text or not other.text.strip():
        return one.text
    if not one.text.strip():
        return other.text
    common = causality.known_to(one.heads) & causality.known_to(other.heads)
    base = causality.text_of(common)
    merged = merge_words(base, one.text, other.text)
    if merged is not None:
        return merged
    # Two devices may each have imported one of an author's successive versions.
    if includes_edits(base, one.text, other.text):
        return other.text
    if includes_edits(base, other.text, one.text):
        return one.text
    return None


def _split_off(node_id: str, versions: Sequence[Version]) -> list[SplitOffBlock]:
    split_off = []
    for text, heads in versions[1:]:
        # With the edits in it, the same text in a later conflict gets a new block.
        # It is named as an import, since a device may have imported the same line from a file.
        block_id = imported_id(0, "split", node_id, text, *(head.hex() for head in sorted(heads)))
        split_off.append(SplitOffBlock(block_id, text, frozenset(heads)))
    return split_off


def find_concurrent_edit(
    outline: Outline, node: Node, updates: Sequence[bytes]
) -> ConcurrentEdit | None:
    """None if one edit builds on all the others, or the outline already shows their merge."""
    causality = Causality(updates)
    everything = set(causality.updates)
    latest = causality.latest(causality.updates)
    if len(latest) < 2:
        return None
    present, is_incomplete = read_text(updates)
    sides = _sides(causality, everything)
    if is_incomplete or not sides:
        return None
    versions = _merged(causality, sides)
    split_off = _split_off(node.id, versions)
    settled = [
        _split_off(node.id, _merged(causality, _sides(causality, causality.known_to([update]))))
        for update in latest
        if causality.is_settlement(update)
    ]
    missing = [split for split in split_off if _is_missing(outline, split, settled)]
    unneeded = {each for made in settled for each in made} - {*split_off}
    carried = _carried_by(causality, sides) if unneeded else set()
    outdated = list(_untouched(outline, [each for each in unneeded if each.heads <= carried]))
    if present == versions[0].text and not missing and not outdated:
        return None
    node = node._replace(text=present)
    return ConcurrentEdit(
        node, sides, versions[0].text, not split_off, missing, outdated, causality
    )


def _is_missing(
    outline: Outline, split: SplitOffBlock, settled: Sequence[Sequence[SplitOffBlock]]
) -> bool:
    block = outline.node(split.id)
    if block is None:
        return True
    # A person deleted it, unless the latest settlement did so because it had no need of it.
    return block.parent == TRASH and any(split not in made for made in settled)


def _carried_by(causality: Causality, sides: Sequence[Version]) -> set[bytes]:
    """The edits that these sides go on from. A settlement in between may have set one aside."""
    carried = set()
    for side in sides:
        known = causality.known_to(side.heads)
        carried |= known - causality.known_to(filter(causality.is_settlement, known))
    return carried


def _untouched(outline: Outline, split_off: Collection[SplitOffBlock]) -> Iterator[Node]:
    for split in sorted(split_off):
        block = outline.node(split.id)
        if block is None or block.parent == TRASH or block.text != split.text:
            continue
        if not block.properties and not outline.children(block.id):
            yield block


def settling_ops(
    outline: Outline, ops_of: OpsOf, conflict: ConcurrentEdit, returning: Sequence[Op] = ()
) -> list[Op]:
    """The ops that settle a conflict, in order and without stamps.

    The block's own text changes last, so that a write that is cut short has lost neither side.
    `returning` are ops that will be written with these, and may bring siblings.
    """
    node, ops = conflict.node, []
    parent = node.id if node.parent == ROOT else node.parent
    taken = [sibling.position for sibling in outline.children(parent)]
    taken += [op.value for op in returning if op.kind in (CREATE, MOVE) and op.target == parent]
    position = node.position
    for split in conflict.split_off:
        position = _position_after(position, taken, split.id)
        taken.append(position)
        if deleted := outline.node(split.id):
            ops.append(Op("", MOVE, split.id, parent, position, (TRASH, deleted.position)))
        else:
            ops.append(Op("", CREATE, split.id, parent, position))
            ops.append(Op("", EDIT, split.id, "", write_text([], split.text)))
    ops += [Op("", EDIT, node.id, "", update) for update in _settling_updates(conflict)]
    for block in conflict.outdated:
        place = trash_position(outline, ops_of, block)
        ops.append(Op("", MOVE, block.id, TRASH, place, (block.parent, block.position)))
    return ops


def _position_after(left: str, taken: Sequence[str], block_id: str) -> str:
    """Right after `left` if there is room, and otherwise last. No sibling is moved."""
    right = min((position for position in taken if position > left), default=None)
    for gap in ((left, right), (max(taken, default=None), None)):
        if position := positions.choose(block_id, *gap):
            return position
    return positions.choose(block_id, None, None) or "a"


def _settling_updates(conflict: ConcurrentEdit) -> list[bytes]:
    """One update that writes the text, and one that deletes all else.

    The first builds only on the edits that are in that text, so a device that knows of a further
    branch writes the very same one. What a device that lacks one edit would write is included and
    deleted too. Otherwise the text would show twice until it was settled again.
    """
    causality = conflict.causality
    known = causality.updates
    typed = causality.typed(set(known))
    kept = _rewriting(causality, conflict.sides)
    new = [kept]
    for side in conflict.sides:
        fewer = _sides(causality, set(typed) - set(side.heads))
        if len(fewer) > 1:
            new.append(_rewriting(causality, fewer))
    new = [update for update in dict.fromkeys(new) if update not in known]
    clocks = Document([*known, *new]).clocks
    others = deletion_of(list(spans_outside(clocks, kept)))
    new.append(write_settlement([*known, *new, others], None))
    if read_text([*known, *new])[0] == conflict.text:
        return new
    # An earlier settlement has written that first update, and a later one has deleted it.
    return [write_settlement(known, conflict.text)]


def _rewriting(causality: Causality, sides: Sequence[Version]) -> bytes:
    text, heads = _merged(causality, sides)[0]
    return write_settlement(causality.in_order(causality.known_to(heads)), text)
