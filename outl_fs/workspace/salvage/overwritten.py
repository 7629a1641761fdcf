"""Bringing back the lines of hand edits that were overwritten before they were imported."""

from collections.abc import Callable, Collection
from contextlib import closing
from typing import NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.outline.encoding import decode_markdown
from outl_fs.outline.pages import JOURNAL, JOURNALS_FOLDER
from outl_fs.outline.parse import ParsedBlock, ParsedPage
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.new_pages import add_page
from outl_fs.workspace.opening import identify
from outl_fs.workspace.page_files import rendering_of
from outl_fs.workspace.past import Past
from outl_fs.workspace.reconcile.applying import apply_plan
from outl_fs.workspace.reconcile.combining import plan_additions
from outl_fs.workspace.reconcile.edits import parse_file
from outl_fs.workspace.reconcile.kept_edits import KeptEdits, Version, property_texts
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.views import find_node
from outl_fs.workspace.workspace import Workspace


class Overwritten(NamedTuple):
    path: str
    texts: list[str]
    problem: str | None = None  # Why they were not brought back.


def salvage_edits(
    layout: Layout,
    store: DeviceStore,
    covers: Callable[[str], bool],
    notices: list[str],
    *,
    returning: Collection[str] | None,
) -> list[Overwritten]:
    """Call it once the logs are salvaged. A dry run gives the texts that are `returning` so."""
    with closing(Replica(layout, store)) as replica:
        if not replica.has_kept_edits:
            return []
        with replica.reading() as index:
            lost = _lost(KeptEdits(replica, index), covers)
            if not lost:
                return []
            if returning is not None:
                planned = [_describe(each, without=returning) for each in lost]
                return [each for each in planned if each.texts]
            if hold := replica.loss(index).hold:
                return [_describe(each)._replace(problem=hold) for each in lost]
    replica, results, restored = Replica(layout, store), [], []
    with Workspace(replica, identify(layout, store)) as workspace:
        with workspace._editing() as (editor, _):
            for version in _lost(KeptEdits(replica, editor.index), covers):
                try:
                    with editor.all_or_nothing():
                        _add_lines(editor, version)
                except OutlError as error:
                    results.append(_describe(version)._replace(problem=error.message))
                else:
                    results.append(_describe(version))
                    restored.append(version)
                editor.end_change()
        with replica.reading() as index:
            edits = KeptEdits(replica, index)
            edits.look_at_kept()
            for version in restored:
                edits.forget(version)
            edits.save()
        notices += workspace.notices
    return results


def _lost(edits: KeptEdits, covers: Callable[[str], bool]) -> list[Version]:
    edits.look_at_kept()
    return [each for each in edits.lost() if covers(f"{each.stem}.md")]


def _describe(version: Version, without: Collection[str] = ()) -> Overwritten:
    return Overwritten(
        f"{version.stem}.md", [text for text in version.texts if text not in without]
    )


def _add_lines(editor: Editor, version: Version) -> None:
    index = editor.index
    page = index.page(version.slug)
    if page is None:
        kind = JOURNAL if version.stem.startswith(f"{JOURNALS_FOLDER}/") else "page"
        page = find_node(index, add_page(editor, version.slug, kind))
    current, history = rendering_of(index, page), Past(index).history(page.id)
    file = parse_file(decode_markdown(version.content), None, current, history)
    on_page = {each.text for _, node in current.rows for each in history.wordings(node.id)}
    file = _only(file, version.texts, on_page)
    plan = plan_additions(index, page, file, history, version.saved_ns / 1e9)
    # The page keeps its present order.
    plan.placements = [
        each
        for each in plan.placements
        if each.text is not None or index.parent_of(each.id) != each.parent
    ]
    apply_plan(editor, plan)


def _only(file: ParsedPage, lost: Collection[str], on_page: Collection[str]) -> ParsedPage:
    """The lost lines, among those that show their place. What was deleted since stays out."""

    def is_lost(pair: tuple[str, str]) -> bool:
        return any(text in lost for text in property_texts([pair]))

    def lost_of(properties: dict[str, str]) -> dict[str, str]:
        return dict(pair for pair in properties.items() if is_lost(pair))

    blocks = []
    above: list[int] = []  # The depths that the block's remaining ancestors have in the file.
    for depth, text, properties in file.blocks:
        above = [each for each in above if each < depth]
        if text in lost or text in on_page or lost_of(properties):
            kept = properties if text in lost else lost_of(properties)
            blocks.append(ParsedBlock(len(above), text, kept))
            above.append(depth)
    return ParsedPage(lost_of(file.properties), blocks)
