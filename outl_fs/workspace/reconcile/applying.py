"""Turning the plan of an import into ops."""

from outl_fs.outline.merge import ImportPlan
from outl_fs.outline.twins import Twins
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


def settle_twins(editor: Editor, twins: Twins) -> None:
    """Trash the extra block, after giving the other all that only it has."""
    index = editor.index
    extra, kept = find_node(index, twins.extra), find_node(index, twins.kept)
    editor.set_text(kept, twins.text)
    for key in sorted(extra.properties.keys() - kept.properties.keys()):
        editor.set_property(kept.id, key, extra.properties[key])
    for child in index.children(extra.id):
        editor.move(child, kept.id)
    editor.trash(extra)
