"""The page as its sidecar describes it. `seen.py` says how much of that a file came from."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from outl_fs.oplog.ops import SET_PROPERTY, Op
from outl_fs.outline.history import History, HistoryOf
from outl_fs.outline.model import Node, Value
from outl_fs.outline.render import every_rendering, shown_properties
from outl_fs.outline.sidecar import Sidecar, content_hash, file_hash

if TYPE_CHECKING:
    from outl_fs.outline.sidecar_schema import SidecarBlock

_MOST_ROLLED_BACK = 200


class BaseBlock(NamedTuple):
    id: str
    depth: int
    text: str


class Base(NamedTuple):
    blocks: list[BaseBlock]
    properties: dict[str, dict[str, str]] | None  # By node, the page included; None if unknown.


def _base_text(entry: "SidecarBlock", history: History) -> str | None:
    """The text that an entry had when the sidecar was written. None if the logs never had it."""
    logged = history.logged_text(entry)
    if logged is not None or entry.text is None or not history.exists:
        return logged
    # outl keeps the log's text when an edit changes only whitespace, which the hash ignores.
    if history.text_with_hash(content_hash(entry.text)) is None:
        return None
    return entry.text


def recover_base(sidecar: Sidecar, history_of: HistoryOf) -> Base:
    """Rebuild the page as its sidecar describes it.

    Entries that are in no log are left out, so that their lines in the file count as new.
    """
    blocks: dict[str, BaseBlock] = {}
    for entry in sidecar.entries:
        text = _base_text(entry, history_of(entry.id))
        if text is not None and entry.id != sidecar.page_id:
            blocks.setdefault(entry.id, BaseBlock(entry.id, entry.depth, text))
    listed = list(blocks.values())
    return Base(listed, _recover_properties(sidecar, listed, history_of))


def _recover_properties(
    sidecar: Sidecar, blocks: Sequence[BaseBlock], history_of: HistoryOf
) -> dict[str, dict[str, str]] | None:
    """Find the properties that the page had when its sidecar was written.

    A sidecar lists none. So try earlier and earlier states until one renders to its hash.
    """
    ops = []
    for node_id in [sidecar.page_id, *(block.id for block in blocks)]:
        ops += [op for op in history_of(node_id).ops if op.kind == SET_PROPERTY]
    for kept in _rollbacks(sorted(ops, key=lambda op: op.stamp)):
        values: dict[str, dict[str, Value]] = defaultdict(dict)
        for op in kept:
            if op.value is None:
                values[op.node].pop(op.target, None)
            else:
                values[op.node][op.target] = json.loads(op.value)
        page = _node(sidecar.page_id, "", values[sidecar.page_id])
        rows = [(each.depth, _node(each.id, each.text, values[each.id])) for each in blocks]
        hashes = (file_hash(each.encode()) for each in every_rendering(page, rows))
        if sidecar.markdown_hash in hashes:
            shown = {node.id: shown_properties(node) for _, node in rows}
            return shown | {page.id: shown_properties(page, is_page=True)}
    return None


def _node(node_id: str, text: str, properties: dict[str, Value]) -> Node:
    return Node(node_id, "", "", text, properties, False, True, False)


def _rollbacks(ops: list[Op]) -> Iterator[list[Op]]:
    """All the ops, then ever fewer: without the latest, or without one actor's latest."""
    yield ops
    actors = sorted({op.actor for op in ops})
    groups = [ops]
    if len(actors) > 1:
        for actor in actors:
            groups.append([op for op in ops if op.actor == actor])
    for count in range(1, _MOST_ROLLED_BACK + 1):
        for group in groups:
            if count <= len(group):
                dropped = {op.stamp for op in group[-count:]}
                yield [op for op in ops if op.stamp not in dropped]
