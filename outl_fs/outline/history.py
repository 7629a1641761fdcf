"""Everything that the logs ever gave one node, for telling an old rendering from an edit."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from outl_fs.oplog.ops import CREATE, EDIT, MOVE, SET_PROPERTY, Op
from outl_fs.outline.model import printed
from outl_fs.outline.sidecar import content_hash
from outl_fs.outline.text import Document, read_text

if TYPE_CHECKING:
    from outl_fs.outline.sidecar_schema import SidecarBlock

_MOST_LATE_EDITS = 4


class History:
    def __init__(self, ops: Sequence[Op]) -> None:
        """`ops` are all of one node's, in order."""
        self.ops = ops
        self._edits = [op for op in ops if op.kind == EDIT]

    @property
    def exists(self) -> bool:
        return any(op.kind == CREATE for op in self.ops)

    @property
    def placings(self) -> list[Op]:
        """The ops that put the node somewhere. Of several Creates, only the first does."""
        creates = [op for op in self.ops if op.kind == CREATE]
        return creates[:1] + [op for op in self.ops if op.kind == MOVE]

    @property
    def last_edit_stamp(self) -> str:
        """Empty if the node never had a text."""
        return self._edits[-1].stamp if self._edits else ""

    @cached_property
    def properties(self) -> set[tuple[str, str]]:
        """Each key with each value that it has had, as a page shows it."""
        pairs = set()
        for op in self.ops:
            if op.kind == SET_PROPERTY and op.value is not None:
                value = printed(json.loads(op.value))
                if value is not None:
                    pairs.add((op.target, value))
        return pairs

    def had_text(self, text: str) -> bool:
        return text in self.texts()

    def text_with_hash(self, wanted: str) -> str | None:
        for text in self.texts():
            if content_hash(text) == wanted:
                return text
        return None

    def logged_text(self, entry: "SidecarBlock") -> str | None:
        """A sidecar entry's text as the logs once had it, or None if they never did."""
        if not self.exists:
            return None
        if entry.text is None:  # Old sidecars hold no text.
            return self.text_with_hash(entry.content_hash)
        return entry.text if self.had_text(entry.text) else None

    def texts(self) -> Iterator[str]:
        """Each text that some device may have shown, the cheapest to work out first."""
        yield ""
        if self._edits:
            first_text, _ = read_text([self._edits[0].value])
            yield first_text
        if len(self._edits) < 2:
            return
        # A device that gets one actor's edits late shows texts that the true order never gives.
        for late_actor in (None, *sorted({op.actor for op in self._edits})):
            document = Document()
            for op in sorted(self._edits, key=lambda op: op.actor == late_actor):
                document.apply(op.value)
                yield document.text
        yield from self._texts_without_latest_edits()

    def _texts_without_latest_edits(self) -> Iterator[str]:
        """What a device showed that had an actor's earlier edits, but not yet its last few."""
        actors = sorted({op.actor for op in self._edits})
        if len(actors) < 2:
            return
        for actor in actors:
            later = [op for op in self._edits if op.actor == actor][1:]
            for first_late in later[-_MOST_LATE_EDITS:]:
                document = Document()
                for op in self._edits:
                    if op.actor != actor or op.stamp < first_late.stamp:
                        document.apply(op.value)
                        yield document.text


OpsOf = Callable[[str], list[Op]]
HistoryOf = Callable[[str], History]
