"""Finding and settling the properties that several devices set at once."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from outl_fs.oplog.listing import Log
from outl_fs.oplog.ops import SET_PROPERTY, Op
from outl_fs.oplog.reading import lines_of
from outl_fs.outline.concurrent_properties import LostValue, is_kept, keeping_ops, lost_values
from outl_fs.outline.model import Node
from outl_fs.system.files import open_regular
from outl_fs.workspace.concurrent_edits import page_of
from outl_fs.workspace.index.tables import Index

if TYPE_CHECKING:
    from outl_fs.workspace.editor import Editor

_MEMO = "old-values"


class _OldValues:
    """What each op replaced. The index drops that, so it is read from a log and remembered."""

    def __init__(self, index: Index, logs: Sequence[Log]) -> None:
        self._index, self._logs = index, logs
        self._by_actor: dict[str, dict[str, str | None]] = {}
        self._remembered: dict[str, str | None] = index.recall(_MEMO) or {}

    def of(self, op: Op) -> str | None:
        if op.stamp not in self._remembered:
            if op.actor not in self._by_actor:
                self._by_actor[op.actor] = {each.stamp: each.old for each in self._read(op.actor)}
            if op.stamp in self._by_actor[op.actor]:
                self._remembered[op.stamp] = self._by_actor[op.actor][op.stamp]
        # An op that cannot be read now counts as having replaced a value that is unknown.
        return self._remembered.get(op.stamp, "")

    def save(self) -> None:
        if self._by_actor:
            self._index.remember(_MEMO, self._remembered)

    def _read(self, actor: str) -> Iterator[Op]:
        # Imported late: a run that reads no log needs no decoder.
        from outl_fs.oplog.decode import decode_line

        marker = SET_PROPERTY.encode()
        for path in (log.path for log in self._logs if log.actor == actor):
            # The checks of the logs report one that cannot be read.
            with suppress(OSError), open_regular(path) as file:
                for line, _ in lines_of(file):
                    if marker in line:
                        yield from decode_line(line).ops


def concurrent_properties(
    index: Index, logs: Sequence[Log]
) -> Iterator[tuple[Node, str, LostValue]]:
    """Each value that was overwritten unseen, after its page and the id of its node."""

    def find(among: set[str] | None) -> list[str]:
        old_values = _OldValues(index, logs)
        found = [
            node
            for node in _set_by_several(index, among)
            if any(lost_values(index, index.ops_of(node), old_values.of))
        ]
        old_values.save()
        return found

    if nodes := index.search_changed("concurrent-properties", find):
        old_value = _OldValues(index, logs).of
        for node in nodes:
            if page := page_of(index, node):
                for lost in lost_values(index, index.ops_of(node), old_value):
                    yield page, node, lost


def _set_by_several(index: Index, among: set[str] | None) -> list[str]:
    source, values = "ops NOT INDEXED WHERE", [SET_PROPERTY]
    if among is not None:
        source = "ops WHERE node IN (SELECT value FROM json_each(?)) AND"
        values.insert(0, json.dumps([*among]))
    query = f"""SELECT DISTINCT node FROM {source} kind = ? GROUP BY node, target
        HAVING min(substr(stamp, 25)) != max(substr(stamp, 25))
        AND min(coalesce(value, '')) != max(value)"""
    return [node for (node,) in index.database.execute(query, values)]


def keep_lost_value(editor: "Editor", node_id: str, block_id: str, line: str) -> None:
    index = editor.index
    if page_of(index, node_id) and not is_kept(index, node_id, block_id, line):
        for op in keeping_ops(index, node_id, block_id, line):
            editor.add(op)
