"""Importing a page's hand edit before a command changes one of its blocks.

Otherwise the file would keep the block as it was, and outl (Rust) would import that as an edit.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from outl_fs.errors import OutlError, explain
from outl_fs.oplog.ops import ROOT
from outl_fs.outline.model import Node, ancestry
from outl_fs.outline.pages import file_stem, slug_of
from outl_fs.system.text import shell_word
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.replica import Replica

if TYPE_CHECKING:
    from outl_fs.workspace.reconcile.importing import PageReport, Reconciliation


class PendingEdits:
    """Those of one batch. Call `render` at its end, while its changes are in the index."""

    def __init__(self, replica: Replica, editor: Editor, notify: Callable[[str], None]) -> None:
        self._replica, self._editor, self._notify = replica, editor, notify
        self._examined: set[str] = set()
        self._run: Reconciliation | None = None

    def import_first(self, *nodes: Node) -> None:
        index = self._editor.index
        for line in [ancestry(index, node.id) for node in nodes]:
            if line[-1] != ROOT or line[-2] in self._examined:
                continue
            self._examined.add(line[-2])
            page = index.node(line[-2])
            if page and index.page(slug_of(page) or "") == page:
                self._import(page, [node.id for node in nodes])

    def _import(self, page: Node, nodes: list[str]) -> None:
        disk = self._replica.files.read(file_stem(page))
        if disk.markdown is None or disk.is_in_step:
            return
        # Imported late: few changes meet an edit, and it would add a tenth to each.
        from outl_fs.workspace.reconcile.importing import Reconciliation

        self._run = self._run or Reconciliation(self._replica, self._editor)
        self._run.draft_before_change(disk.stem, nodes)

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
        from outl_fs.workspace.reconcile.importing import details_of, summary_of

        if report.reason:
            self._notify(
                f"{report.path} has an edit, and was left as it is: {report.reason} The change is "
                "saved in the log, but outl's apps will undo it if they import that file first. "
                f"`outl reconcile {shell_word(report.slug)}` keeps both."
            )
            return
        if summary := summary_of(report):
            self._notify(f"{report.path} had an edit, which was imported first: {summary}.")
        for line in details_of(report):
            self._notify(f"{report.path}: {line}")
