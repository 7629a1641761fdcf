"""Turning the plan of an import into ops."""

from outl_fs.outline.double_imports import IMPORTED_PREFIX, DoubleImport, as_one_line
from outl_fs.outline.merge import ImportPlan
from outl_fs.outline.model import Node
from outl_fs.outline.page_history import PageHistory
from outl_fs.workspace.editor import FIRST, Editor
from outl_fs.workspace.views import find_node


def apply_plan(editor: Editor, plan: ImportPlan) -> None:
    index = editor.index
    for node_id, parent, after, text in plan.placements:
        if text is None:
            editor.move(find_node(index, node_id), parent, after or FIRST)
        else:
            editor.create(parent, text, after or FIRST, node_id)
    for node_id, text in plan.edits.items():
        editor.set_text(find_node(index, node_id), text)
    for node_id, key, value in plan.properties:
        editor.set_property(node_id, key, value)
    trashed = {node.id for node in plan.trashed}
    for node in plan.trashed:
        if node.parent not in trashed:
            editor.trash(find_node(index, node.id))


def keep_once(editor: Editor, history: PageHistory, double: DoubleImport) -> None:
    """Trash the extra block, after giving the other all that only it has."""
    index = editor.index
    extra, kept = find_node(index, double.extra), find_node(index, double.kept)
    editor.set_text(kept, double.text)
    for key in sorted(extra.properties.keys() - kept.properties.keys()):
        editor.set_property(kept.id, key, extra.properties[key])
    unpaired = {child.id: child for child in index.children(kept.id) if child.id != extra.id}
    for child in index.children(extra.id):
        if below := _equal_among(history, child, unpaired):
            del unpaired[below.kept]
            keep_once(editor, history, below)
        else:
            editor.move(child, kept.id)
    editor.trash(extra)


def _equal_among(history: PageHistory, child: Node, others: dict[str, Node]) -> DoubleImport | None:
    if not child.id.startswith(IMPORTED_PREFIX):
        return None
    for wording in history.wordings(child.id):
        for alike in history.with_text(wording.text):
            if alike.node in others and (double := as_one_line(history, child, others[alike.node])):
                return double
    return None
