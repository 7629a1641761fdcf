"""Checks of the outline that the logs add up to."""

from collections.abc import Iterator
from functools import cached_property
from itertools import starmap

from outl_fs.doctor.accepting import Acceptances, accept_command
from outl_fs.doctor.checks.logs.wording import IF_SYNC_IS_DONE, evidence, reconcile_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.doctor.tree_problems import LISTED, Sample, TreeProblems, find_tree_problems
from outl_fs.outline.model import Node, page_id_of
from outl_fs.outline.pages import JOURNALS_FOLDER, SLUG, file_stem, slug_of
from outl_fs.outline.tree import content_of
from outl_fs.system.text import counted

_PREVIEW_LENGTH = 60
_RECOVER = "Let sync finish, or run `outl salvage`."


TRASHED = Kind(
    "log.trash",
    severities=(Severity.INFO,),
    many="workspaces have something in the trash",
    cause="Deleted blocks and pages stay in the logs.",
    cure="None is needed. `outl trash restore ID` brings one back.",
    is_routine=True,
)
UNKNOWN_NODE = Kind(
    "log.unknown-node",
    severities=(Severity.WARN, Severity.INFO),
    many="workspaces have changes to blocks that do not exist",
    cause="A change is to a block that no log here creates.",
    cure=f"{_RECOVER} `outl doctor PATH --accept log.unknown-node` accepts it.",
)
UNKNOWN_PARENT = Kind(
    "log.unknown-parent",
    severities=(Severity.WARN,),
    many="blocks are on no page",
    cause="A block's parent is created in no log here, so no page shows the block.",
    cure=f"{_RECOVER} Otherwise use `outl block move` or `outl block delete`.",
)
BAD_POSITION = Kind(
    "log.bad-position",
    severities=(Severity.WARN, Severity.INFO),
    many="blocks have invalid positions",
    cause="A block's position is not made of the letters a to z, which can crash outl's apps.",
    cure="`outl block move ID` gives it a valid one.",
)
BAD_EDIT = Kind(
    "log.bad-edit",
    severities=(Severity.WARN, Severity.INFO),
    many="blocks have an edit that cannot be decoded",
    cause="The latest edit of a block cannot be decoded, so every client skips it.",
    cure="Give the block a new text with `outl block update`, or delete it.",
)
INCOMPLETE = Kind(
    "log.incomplete-block",
    severities=(Severity.WARN, Severity.INFO),
    many="blocks have incomplete text",
    cause="An edit of a block builds on one that no log here holds.",
    cure=f"{_RECOVER} Otherwise put its text in a new block, and delete this one.",
)
DUPLICATE_SLUG = Kind(
    "page.duplicate-slug",
    severities=(Severity.WARN, Severity.INFO),
    many="pages are hidden by another with the same slug",
    cause="Two pages have one slug, so only one of them is shown.",
    cure="Move the hidden page's blocks with `outl block move`. outl's apps merge such pages.",
)
BROKEN_REFERENCE = Kind(
    "page.broken-ref",
    severities=(Severity.WARN, Severity.INFO),
    many="blocks refer to a block that is on no page",
    cause="A `((blk-…))` reference matches no block on any page.",
    cure="Wait for sync, or correct the reference with `outl block update`.",
)
DUPLICATE_TEXT = Kind(
    "page.duplicate-text",
    severities=(Severity.WARN, Severity.INFO),
    many="blocks were both reconciled here and written by another device",
    cause="`outl reconcile` imported a line that another device also added.",
    cure="`outl reconcile` keeps it once. For an import by release 0.1, `outl block delete`.",
)


def check_tree(folder: FolderContext) -> Iterator[Finding]:
    if folder.loss.newer_in_logs:
        return  # What looks missing or misplaced may be the work of ops that we cannot read.
    index, seen = folder.index, folder.replica.files.hashes
    problems: TreeProblems = index.memo(
        "tree-2", index.version, lambda: find_tree_problems(index, seen.reconciled())
    )
    describe, acceptances = _Describer(folder), Acceptances(folder)
    if problems["trash"]["count"]:
        yield describe.trash(problems["trash"])
    unknown_nodes = [problems["unknown_nodes"]] if problems["unknown_nodes"]["count"] else []
    for described in (
        map(describe.unknown_nodes, unknown_nodes),
        map(describe.unknown_parent, problems["unknown_parents"]),
        map(describe.bad_position, problems["bad_positions"]),
        map(describe.bad_edit, problems["garbled"]),
        map(describe.incomplete, problems["incomplete"]),
        starmap(describe.hidden_page, problems["hidden_pages"]),
        starmap(describe.broken_reference, problems["broken_references"]),
        starmap(describe.duplicate, problems["duplicates"]),
        starmap(describe.doubles, problems["doubles"]),
    ):
        findings = map(acceptances.mark, described)
        if folder.options.force and len(folder.options.ids or ()) == 1:
            yield from _accepted_by_force(list(findings), describe.incurable, acceptances)
        elif folder.options.in_full:
            yield from findings
        else:
            yield from _shortened(findings)


def _accepted_by_force(
    findings: list[Finding], incurable: set[str], acceptances: Acceptances
) -> Iterator[Finding]:
    """`--repair --force --only ID` accepts the findings of that one id that have no cure."""
    waiting = []
    for finding in findings:
        if finding.message in incurable:
            waiting.append(finding)
        else:
            yield finding
    for finding, repair in zip(waiting, acceptances.repairs(waiting), strict=True):
        yield finding._replace(repair=repair)


def _shortened(findings: Iterator[Finding]) -> Iterator[Finding]:
    """A missing log can orphan thousands of blocks. Accepted findings do not use up the list."""
    warnings = 0
    for finding in findings:
        if finding.severity is Severity.WARN:
            warnings += 1
        if warnings == LISTED and next(findings, None):
            yield finding._replace(message=f"{finding.message}; more like it are not listed")
            return
        yield finding


def _preview(node: Node) -> str:
    text = node.text_property(SLUG) or node.text.partition("\n")[0]
    return text if len(text) <= _PREVIEW_LENGTH else f"{text[:_PREVIEW_LENGTH]}…"


class _Describer:
    """Turns the problems of the outline into findings."""

    def __init__(self, folder: FolderContext) -> None:
        self._index = folder.index
        self._folder = folder
        self.incurable: set[str] = set()  # The messages of findings that no edit can clear.

    def _without_cure(self, finding: Finding, subject: str) -> Finding:
        self.incurable.add(finding.message)
        accept = accept_command(self._folder, finding.kind, finding.path)
        return finding._replace(hint=f"{finding.hint} {accept} accepts it.", subject=subject)

    @cached_property
    def _recover(self) -> str:
        """What may bring a missing change. A way to do without it follows."""
        if self._folder.loss.recoverable:
            return f"{self._folder.command('salvage')} may bring back what is missing. Otherwise"
        return IF_SYNC_IS_DONE

    @cached_property
    def _newest_page(self) -> Node | None:
        """The latest journal, or else any page."""
        pages = {file_stem(page): page for page in self._index.pages()}
        journals = [stem for stem in pages if stem.startswith(JOURNALS_FOLDER)]
        return pages.get(max(journals or pages, default=""))

    def _block_command(self, words: str) -> str:
        return self._folder.command(f"block {words}")

    def _node(self, node_id: str) -> Node:
        node = self._index.node(node_id)
        assert node is not None
        return node

    def _about(self, kind: Kind, node_id: str, problem: str, hint: str, **more: object) -> Finding:
        top = self._node(page_id_of(self._index, node_id) or node_id)
        slug = slug_of(top)
        path = f"{file_stem(top)}.md" if slug else None
        details = {"node": node_id, "page": slug, **more}
        if slug and top.id == node_id:
            # The block commands refuse a page's own node.
            hint = self._recover if kind is INCOMPLETE else "Its blocks are not affected, and"
            finding = kind.finding(f"page {slug} {problem}", path=path, hint=hint, details=details)
            return self._without_cure(finding, node_id)
        block = f"block {node_id} on {slug}" if slug else f"block {node_id}"
        subject = f"{block} {problem}"
        message = subject + evidence(self._folder, self._node(node_id).text)
        return kind.finding(message, path=path, hint=hint, details=details, subject=subject)

    def trash(self, trash: Sample) -> Finding:
        items = [{"id": each, "text": _preview(self._node(each))} for each in trash["first"]]
        message = f"the trash holds {counted(trash['count'], 'deleted item')}"
        details = {"count": trash["count"], "items": items}
        hint = f"That is no fault. {self._folder.command('trash restore ID')} brings one back."
        return TRASHED.finding(message, hint=hint, details=details)

    def unknown_nodes(self, nodes: Sample) -> Finding:
        message = f"the logs change {counted(nodes['count'], 'block')} that no log here creates"
        message += evidence(self._folder, content_of(self._index.ops_of(nodes["first"][0])).text)
        details = {"count": nodes["count"], "nodes": nodes["first"]}
        finding = UNKNOWN_NODE.finding(message, hint=self._recover, details=details)
        return self._without_cure(finding, nodes["digest"])

    def unknown_parent(self, node: str) -> Finding:
        parent = self._node(node).parent
        page = self._newest_page
        move = self._block_command(f"move {node} --parent {page.id if page else 'ID'}")
        hint = (
            f"{self._recover} {move} puts it on {slug_of(page) if page else 'a page'}, "
            f"or {self._block_command(f'delete {node} --confirm')} deletes it."
        )
        problem = f"is on no page: no log here creates its parent, {parent}"
        return self._about(UNKNOWN_PARENT, node, problem, hint, parent=parent)

    def bad_position(self, node: str) -> Finding:
        hint = f"{self._block_command(f'move {node}')} puts it last, at a valid one."
        return self._about(BAD_POSITION, node, "has an invalid position", hint)

    def bad_edit(self, node: str) -> Finding:
        hint = (
            f"Give it a different text with {self._block_command(f'update {node} --text TEXT')}, "
            f"or run {self._block_command(f'delete {node} --confirm')}."
        )
        finding = self._about(BAD_EDIT, node, "has an edit that cannot be decoded", hint)
        if finding.message in self.incurable:
            return finding
        accept = accept_command(self._folder, BAD_EDIT, finding.path)
        return finding._replace(hint=f"{hint} If its text is right, {accept} accepts it.")

    def incomplete(self, node: str) -> Finding:
        insert = self._block_command(f"insert --after {node} --text TEXT")
        hint = f"{self._recover} put its text in a new block with {insert}, "
        if self._index.children(node):
            hint += "move its children there, "
        hint += f"then run {self._block_command(f'delete {node} --confirm')}."
        return self._about(INCOMPLETE, node, "has an edit that builds on a missing one", hint)

    def hidden_page(self, hidden: str, owner: str) -> Finding:
        page, blocks = self._node(owner), [each.id for each in self._index.children(hidden)]
        slug = slug_of(page)
        message = f"a second page has the slug {slug}, and hides {counted(len(blocks), 'block')}"
        path, severity = f"{file_stem(page)}.md", Severity.INFO
        accept = accept_command(self._folder, DUPLICATE_SLUG, path)
        hint = f"It does no harm. outl's apps merge it when they start, or {accept} accepts it."
        if blocks:
            severity = Severity.WARN
            message += evidence(self._folder, self._node(blocks[0]).text)
            move = self._block_command(f"move {blocks[0]} --parent {owner}")
            hint = f"{move} puts it on the page that is shown."
            if len(blocks) > 1:
                hint = f"{move} shows the first, and the doctor then names the next."
        details = {"page": slug, "node": hidden, "shown": owner, "blocks": blocks[:LISTED]}
        return DUPLICATE_SLUG.finding(
            message,
            path=path,
            hint=hint,
            details=details,
            severity=severity,
            subject=f"{hidden} {blocks}",
        )

    def broken_reference(self, node: str, *endings: str) -> Finding:
        handles = [f"blk-{each}" for each in endings]
        problem = f"refers to {', '.join(handles)}, which no page has"
        update = self._block_command(f"update {node} --text TEXT")
        hint = f"{IF_SYNC_IS_DONE} correct the reference with {update}."
        return self._about(BROKEN_REFERENCE, node, problem, hint, handles=handles)

    def duplicate(self, later: str, earlier: str) -> Finding:
        problem = f"repeats block {earlier}: one came from reconcile, one from another device"
        hint = f"{self._block_command(f'delete {later} --confirm')} removes the repeat, or"
        if self._index.children(later):
            hint = f"First move any children that only it has under {earlier}. {hint}"
        finding = self._about(DUPLICATE_TEXT, later, problem, hint, original=earlier)
        return self._without_cure(finding, later)

    def doubles(self, page: str, extra: str, kept: str) -> Finding:
        problem = f"repeats block {kept}: it was imported before that block's log arrived"
        hint = f"{reconcile_command(self._folder, slug_of(self._node(page)) or '')} keeps it once."
        return self._about(DUPLICATE_TEXT, extra, problem, hint, original=kept)


CHECKS = (
    Check(
        "Logs",
        check_tree,
        (
            TRASHED,
            UNKNOWN_NODE,
            UNKNOWN_PARENT,
            BAD_POSITION,
            BAD_EDIT,
            INCOMPLETE,
            DUPLICATE_SLUG,
            BROKEN_REFERENCE,
            DUPLICATE_TEXT,
        ),
    ),
)
