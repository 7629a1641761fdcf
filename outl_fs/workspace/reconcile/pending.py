"""Importing a page's hand edit before a command changes one of its blocks.

Otherwise the file would keep the block as it was, and outl (Rust) would import that as an edit.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from outl_fs.errors import OutlError, explain
from outl_fs.oplog.ops import EDIT, MOVE, TRASH
from outl_fs.outline.model import Node, ancestry, page_id_of
from outl_fs.outline.pages import file_stem, slug_of
from outl_fs.system.text import shell_word
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.views import find_node

if TYPE_CHECKING:
    from outl_fs.workspace.reconcile.importing import Reconciliation
    from outl_fs.workspace.reconcile.report import PageReport


class PendingEdits:
    """The hand edits that one batch imports before it changes their pages.

    Call `render` at the batch's end, while its changes are in the index, and then `commit`.
    """

    def __init__(self, replica: Replica, editor: Editor, notify: Callable[[str], None]) -> None:
        self._replica, self._editor, self._notify = replica, editor, notify
        self._examined: set[str] = set()
        self._run: Reconciliation | None = None
        self._typed: set[str] = set()  # The blocks that the imports gave a text.
        self._trashed_from: dict[str, str] = {}  # The parent of each block that they trashed.

    def import_first(self, *nodes: Node) -> None:
        """Call it outside `all_or_nothing`: the file is rewritten even if the change then fails."""
        index = self._editor.index
        for node in nodes:
            self._bring_back(node.id)
        for page_id in [page_id_of(index, node.id) for node in nodes]:
            if page_id is None or page_id in self._examined:
                continue
            self._examined.add(page_id)
            page = index.node(page_id)
            if page and index.page(slug_of(page) or "") == page:
                self._import(page, [node.id for node in nodes])

    def _import(self, page: Node, nodes: list[str]) -> None:
        disk = self._replica.files.read(file_stem(page))
        if disk.markdown is None or disk.is_in_step:
            return
        # Imported late: few changes meet an edit, and it would add a tenth to each.
        from outl_fs.workspace.reconcile.importing import Reconciliation

        self._run = self._run or Reconciliation(self._replica, self._editor)
        start = len(self._editor.ops)
        self._run.draft_before_change(disk.stem, nodes)
        for op in self._editor.ops[start:]:
            if op.kind == EDIT:
                self._typed.add(op.node)
            elif op.kind == MOVE and op.target == TRASH:
                self._trashed_from[op.node] = op.old[0]

    def _bring_back(self, node_id: str) -> None:
        """A block that an import trashed, before the batch got as far as changing it."""
        index = self._editor.index
        while parent := self._trashed_from.pop(ancestry(index, node_id)[-2], None):
            self._editor.move(find_node(index, ancestry(index, node_id)[-2]), parent)

    def keep_typed_text(self, block: Node, new_text: str) -> None:
        """Before an update replaces a text that was just imported, which its caller never saw."""
        if block.id in self._typed and not set(block.text.split()) <= set(new_text.split()):
            self._typed.remove(block.id)
            # Another device may keep the same edit.
            kept_id = self._editor.unused_id("kept", block.id, block.text)
            self._editor.create(block.parent, block.text, block.id, kept_id)
            self._notify(f"the block was edited by hand too, and that is kept below: {block.text}")

    def tell_of_deletion(self, block: Node) -> None:
        for node in (block, *self._editor.index.descendants(block.id)) if self._typed else ():
            if node.id in self._typed:
                self._notify(f"block {node.id} was just typed, and goes to the trash: {node.text}")

    def render(self) -> None:
        if self._run is None:
            return
        self._run.render()
        for report in self._run.report.pages:
            if report.reason and (page := self._editor.index.page(report.slug)):
                self._editor.touched.pop(page.id, None)  # Its notice is given here.

    def commit(self, append_ops: Callable[[], None]) -> None:
        if self._run is None:
            append_ops()
            return
        has_appended = False

        def append() -> None:
            nonlocal has_appended
            has_appended = True
            append_ops()

        try:
            self._run.commit("reconcile", append)
        except (OSError, OutlError) as error:
            if has_appended:
                raise
            # The backup failed, which is a reason to leave the files and not to refuse the change.
            append_ops()
            self._run.leave_unwritten(str(explain(error)))
        for report in self._run.report.pages:
            self._tell(report)

    def _tell(self, report: "PageReport") -> None:
        from outl_fs.workspace.reconcile.report import details_of, summary_of

        if report.reason:
            reconcile = self._replica.command(f"reconcile {shell_word(report.slug)}")
            self._notify(
                f"{report.path} has an edit, and was left as it is: {report.reason} The change is "
                "saved in the log, but outl's apps will undo it if they import that file first. "
                f"{reconcile} keeps both."
            )
            return
        if summary := summary_of(report):
            self._notify(f"{report.path} had an edit, which was imported first: {summary}.")
        for line in details_of(report):
            self._notify(f"{report.path}: {line}")
