"""Searching a whole workspace for lines that were imported twice."""

from outl_fs.oplog.ops import ROOT
from outl_fs.outline.double_imports import IMPORTED_PREFIX, find_double_imports
from outl_fs.outline.model import ancestry
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.past import Past

_MEMORY = "double-imports"


def double_imports_in(index: Index) -> list[list[str]]:
    """Each page with a line twice by an early import, with the extra block and the one to keep.

    Only the pages that had some, or that have changed since, are searched again.
    """
    bookmark, earlier = index.recall(_MEMORY) or (None, [])
    changed = index.nodes_since(bookmark)
    if changed is None:
        query = "SELECT DISTINCT parent FROM nodes WHERE id > ?1 AND id < ?1 || '~'"
        changed = {parent for (parent,) in index.database.execute(query, (IMPORTED_PREFIX,))}
    lines = (ancestry(index, node) for node in changed.union(*earlier))
    pages = {line[-2] for line in lines if line[-1] == ROOT and len(line) > 1}
    past, found = Past(index), []
    for page in sorted(pages):
        found += [[page, *double[:2]] for double in find_double_imports(index, past.history(page))]
    index.remember(_MEMORY, [index.bookmark(), found])
    return found
