"""What a page may once have shown, worked out from the index."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, takewhile

from outl_fs.oplog.ops import MOVE, Op
from outl_fs.outline.changes import Source, change_of, source_of, written_ms
from outl_fs.outline.earlier_renderings import is_earlier_rendering
from outl_fs.outline.model import walk
from outl_fs.outline.page_history import PageHistory
from outl_fs.outline.render import render
from outl_fs.outline.tree import PLACING, Tree, in_order
from outl_fs.workspace.index.tables import Index

_AMONG = "IN (SELECT value FROM json_each(?))"


class Past:
    def __init__(self, index: Index) -> None:
        self._index = index

    def could_show(self, text: str, page: str) -> bool:
        return is_earlier_rendering(text, page, self._ops_ever_under(page))

    def history(self, page: str) -> PageHistory:
        return PageHistory(page, self._ops_ever_under(page))

    def renderings(self, page: str, most: int) -> list[tuple[float, str]]:
        """How the page looked after its changes, oldest first, with the times.

        It stops where files may have gone separate ways: at a second writer, or at the import of a
        file that lacked something. The order of later ops is not what every device saw.
        """
        ops, tree, found = in_order(self._ops_ever_under(page)), Tree(), []
        linear = takewhile(
            lambda op: op.actor == ops[0].actor and source_of(op) is not Source.OLDER_FILE, ops
        )
        changes = [list(change) for _, change in groupby(linear, change_of)]
        for number, change in enumerate(changes):
            for op in change:
                tree.apply(op)
            if number >= len(changes) - most and (node := tree.node(page)):
                found.append((written_ms(change[0]) / 1000, render(node, walk(tree, page))))
        return found

    @cached_property
    def _former_children(self) -> dict[str, set[str]]:
        moved = json.dumps(self._index.search_changed("moved-nodes", self._with_other_parents))
        children = defaultdict(set)
        for op in self._index.ops(f"kind IN {PLACING} AND node {_AMONG}", moved):
            children[op.target].add(op.node)
        return children

    def _with_other_parents(self, among: set[str] | None) -> list[str]:
        """The moved nodes that were once elsewhere. outl (Rust) moves each new block in place."""
        narrowed = "" if among is None else f"AND node {_AMONG}"
        query = f"""
            SELECT node FROM ops WHERE kind IN {PLACING} {narrowed}
            GROUP BY node HAVING sum(kind = '{MOVE}') AND (
                min(target) != max(target)
                OR min(target) IS NOT (SELECT parent FROM nodes WHERE id = node))"""
        values = () if among is None else (json.dumps([*among]),)
        return [node for (node,) in self._index.database.execute(query, values)]

    def _ops_ever_under(self, page: str) -> Iterator[Op]:
        found, pending = {page}, [page]
        while pending:
            node = pending.pop()
            yield from self._index.ops_of(node)
            below = {child.id for child in self._index.children(node)}
            below = (below | self._former_children.get(node, set())) - found
            found |= below
            pending += below
