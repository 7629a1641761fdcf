"""Searching a whole workspace for lines that were imported twice."""

from outl_fs.oplog.ops import EDIT
from outl_fs.outline.changes import Source
from outl_fs.outline.double_imports import find_double_imports
from outl_fs.outline.model import page_id_of
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.past import Past


def double_imports_in(index: Index) -> list[list[str]]:
    """For each line that is there twice: its page, the extra block and the one to keep."""
    past = Past(index)

    def pages_with_some(changed: set[str] | None) -> list[str]:
        nodes = _parents_of_imports(index) if changed is None else changed
        pages = sorted(filter(None, {page_id_of(index, node) for node in nodes}))
        return [page for page in pages if any(find_double_imports(index, past.history(page)))]

    return [
        [page, double.extra, double.kept]
        for page in index.search_changed("double-imports", pages_with_some)
        for double in find_double_imports(index, past.history(page))
    ]


def _parents_of_imports(index: Index) -> set[str]:
    # The counter is the eight digits of a stamp that follow its milliseconds.
    query = """SELECT DISTINCT parent FROM nodes WHERE id IN (
        SELECT node FROM ops WHERE kind = ? AND substr(stamp, 17, 8) >= printf('%08x', ?))"""
    return {parent for (parent,) in index.database.execute(query, (EDIT, Source.FILE))}
