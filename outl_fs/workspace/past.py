"""What a page may once have shown, worked out from the index."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, takewhile

from outl_fs.oplog.ops import CREATE, MOVE, ROOT, Op
from outl_fs.outline.changes import Source, change_of, source_of, written_ms
from outl_fs.outline.earlier_renderings import is_earlier_rendering
from outl_fs.outline.model import ancestry, walk
from outl_fs.outline.page_history import PageHistory
from outl_fs.outline.render import render
from outl_fs.outline.tree import Tree, in_order
from outl_fs.outline.twins import IMPORTED_PREFIX, find_twins
from outl_fs.workspace.index.tables import Index

_TWINS = "twins"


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
            lambda op: op.actor == ops[0].actor and source_of(op) is not Source.PARTIAL_FILE, ops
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
        moved = "kind IN (?, ?) AND node IN (SELECT node FROM ops WHERE kind = ?)"
        children = defaultdict(set)
        for op in self._index.ops(moved, CREATE, MOVE, MOVE):
            children[op.target].add(op.node)
        return children

    def _ops_ever_under(self, page: str) -> Iterator[Op]:
        found, pending = {page}, [page]
        while pending:
            node = pending.pop()
            yield from self._index.ops_of(node)
            below = {child.id for child in self._index.children(node)}
            below = (below | self._former_children.get(node, set())) - found
            found |= below
            pending += below


def twins_in_workspace(index: Index) -> list[list[str]]:
    """Each page with a line twice by an early import, with the extra block and the one to keep.

    Only the pages that had some, or that have changed since, are searched again.
    """
    bookmark, earlier = index.recall(_TWINS) or (None, [])
    changed = index.nodes_since(bookmark)
    if changed is None:
        query = "SELECT DISTINCT parent FROM nodes WHERE id > ?1 AND id < ?1 || '~'"
        changed = {parent for (parent,) in index.database.execute(query, (IMPORTED_PREFIX,))}
    lines = (ancestry(index, node) for node in changed.union(*earlier))
    pages = {line[-2] for line in lines if line[-1] == ROOT and len(line) > 1}
    past, found = Past(index), []
    for page in sorted(pages):
        found += [[page, *twins[:2]] for twins in find_twins(index, past.history(page))]
    index.remember(_TWINS, [index.bookmark(), found])
    return found
