"""Every block that a page has ever had, with each text and each place that it was given."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from outl_fs.oplog.ops import CREATE, EDIT, MOVE, Op
from outl_fs.outline.changes import written_ms
from outl_fs.outline.history import History
from outl_fs.outline.text import Document, read_text
from outl_fs.outline.tree import in_order

# outl stamps a new block and its first text apart, but shows them together.
_AT_ONCE_MS = 5


class Wording(NamedTuple):
    """A text that a block had."""

    node: str
    text: str
    ops: list[Op]  # Those that gave it, oldest first. Several devices can import one edit.


class PageHistory:
    def __init__(self, page_id: str, ops: Iterable[Op]) -> None:
        """`ops` are those of the page and of every node that has ever been under it."""
        self.page_id = page_id
        self.ops = in_order(ops)
        by_node: dict[str, list[Op]] = defaultdict(list)
        for op in self.ops:
            by_node[op.node].append(op)
        self._histories = {node: History(own) for node, own in by_node.items()}
        self._wordings: dict[str, list[Wording]] = {}

    def of(self, node: str) -> History:
        return self._histories.get(node) or History([])

    @property
    def blocks(self) -> list[str]:
        return [node for node in self._histories if node != self.page_id]

    def wordings(self, node: str) -> list[Wording]:
        """A block's texts, oldest first. The moment before its first text does not count."""
        if node not in self._wordings:
            self._wordings[node] = _wordings(node, self.of(node))
        return self._wordings[node]

    def with_text(self, text: str) -> list[Wording]:
        """For each block that has had this text, the first time that it did. Oldest first."""
        return self._by_text.get(text, [])

    @cached_property
    def _by_text(self) -> dict[str, list[Wording]]:
        first: dict[tuple[str, str], Wording] = {}
        for node in self.blocks:
            for wording in self.wordings(node):
                first.setdefault((node, wording.text), wording)
        by_text = defaultdict(list)
        for wording in sorted(first.values(), key=lambda each: each.ops[0].stamp):
            by_text[wording.text].append(wording)
        return by_text

    def placings(self, node: str) -> list[Op]:
        """The op that made a node, then each of its moves."""
        ops = self.of(node).ops
        made = [op for op in ops if op.kind == CREATE][:1]
        return made + [op for op in ops if op.kind == MOVE and made and op.stamp > made[0].stamp]


def _wordings(node: str, history: History) -> list[Wording]:
    creates = [op for op in history.ops if op.kind == CREATE]
    edits = [op for op in history.ops if op.kind == EDIT]
    found = []
    if creates and (not edits or written_ms(edits[0]) > written_ms(creates[0]) + _AT_ONCE_MS):
        found.append(Wording(node, "", creates))
    given_by: dict[bytes, list[Op]] = defaultdict(list)
    for op in edits:
        given_by[op.value].append(op)
    if len(given_by) == 1:  # This spares most pages the import of pycrdt.
        found.append(Wording(node, read_text([edits[0].value])[0], edits))
    elif given_by:
        document = Document()
        for update, ops in given_by.items():
            if document.apply(update):
                found.append(Wording(node, document.text, ops))
    return found
