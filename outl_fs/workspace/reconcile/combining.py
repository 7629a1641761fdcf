"""Combining the versions of a page that sync left in conflict, with the logs as the guide."""

from collections.abc import Sequence

from outl_fs.oplog.ops import ROOT
from outl_fs.outline.double_imports import ImportedIds
from outl_fs.outline.encoding import decode_markdown
from outl_fs.outline.merge import ImportPlan, plan_merge
from outl_fs.outline.model import Node
from outl_fs.outline.page_history import PageHistory
from outl_fs.outline.parse import ParsedPage
from outl_fs.outline.seen import FileEvidence, SeenByEditor
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.page_files import Rendering, rendering_of
from outl_fs.workspace.past import Past
from outl_fs.workspace.reconcile.applying import apply_plan
from outl_fs.workspace.reconcile.edits import parse_file
from outl_fs.workspace.views import find_node


def combine_versions(
    index: Index, page_id: str, versions: Sequence[tuple[bytes, float]]
) -> Rendering:
    """The page as it would be if each version, given with its mtime, were imported in turn.

    No line is removed, and nothing is written. Raises ValueError for an unknown encoding.
    """
    with index.trial():
        editor = Editor(index, ROOT)  # Its ops are never logged, so any actor will do.
        for content, saved in sorted(versions):
            current = rendering_of(index, find_node(index, page_id))
            history = Past(index).history(page_id)
            file = parse_file(decode_markdown(content), None, current, history)
            apply_plan(editor, plan_additions(index, current.page, file, history, saved))
            editor.end_change()
        return rendering_of(index, find_node(index, page_id))


def plan_additions(
    index: Index, page: Node, file: ParsedPage, history: PageHistory, saved: float
) -> ImportPlan:
    """Plan the import of a version with this mtime, without removing what it lacks."""
    evidence = FileEvidence(saved_ms=int(saved * 1000), has_conflict_copy=True)
    seen = SeenByEditor(history, [block.text for block in file.blocks], evidence)
    return plan_merge(index, page, file, None, seen, ImportedIds(index, history).next_for)
