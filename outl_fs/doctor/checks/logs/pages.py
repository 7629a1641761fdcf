"""Checks of page files against the logs. Only a provably older rendering is ever rewritten."""

import time
from collections.abc import Iterator
from functools import partial

from outl_fs.conflicts.block_search import accepted_keys, trash_conflicts
from outl_fs.doctor.accepting import Acceptances, accept_command, state_of
from outl_fs.doctor.checks.files.contents import MERGE_MARKERS
from outl_fs.doctor.checks.logs.not_imported import NOT_IMPORTED, not_imported
from outl_fs.doctor.checks.logs.page_evidence import difference, unlogged_in_sidecar
from outl_fs.doctor.checks.logs.page_hints import (
    blocked_hint,
    import_hint,
    new_page_hint,
    only_the_sidecar_is_ahead,
    unlogged_hint,
    way_past_the_hold,
)
from outl_fs.doctor.checks.logs.wording import IF_SYNC_IS_DONE, reconcile_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Recording, Severity, Summary
from outl_fs.outline.encoding import UnsupportedEncoding, decode_markdown
from outl_fs.outline.pages import slug_of
from outl_fs.system.text import counted, shell_word
from outl_fs.system.times import DAY, local_text
from outl_fs.workspace.page_files import NOT_DOWNLOADED, OnDisk, why_unwritable
from outl_fs.workspace.page_repairs import MOST_LINES, MOST_PAGES, lines_removed, page_repair
from outl_fs.workspace.page_states import Mismatch, PageState, record_comparison
from outl_fs.workspace.past import Past

_REPAIRABLE = (PageState.MISSING, PageState.STALE, PageState.SIDECAR, PageState.MARKED)
_DAYS_TO_WAIT = 2


UNLOGGED = Kind(
    "page.unlogged",
    severities=(Severity.WARN,),
    many="pages hold text that is in no log",
    cause="A page or its `.outl` file holds text that is in no log. It is never overwritten.",
    cure="Let sync finish, or import it with `outl reconcile --ahead-of-log SLUG`.",
)
STALE = Kind(
    "page.stale",
    severities=(Severity.WARN,),
    many="pages are older versions",
    cause="A page file is provably an older version of what the logs hold.",
    cure="`outl doctor --repair`.",
)
MISSING = Kind(
    "page.missing",
    severities=(Severity.WARN,),
    many="pages have no file",
    cause="A page in the logs has no file.",
    cure="`outl doctor --repair`.",
)
BAD_SIDECAR = Kind(
    "page.sidecar",
    severities=(Severity.WARN, Severity.ERROR),
    many=".outl files are missing, old or invalid",
    cause="The `.outl` file beside a page, which lists its blocks, is missing, out of date or "
    "(an error) invalid.",
    cure="`outl doctor --repair`, or `outl reconcile` if the page was edited too.",
)
EDITED = Kind(
    "page.edited",
    severities=(Severity.INFO, Severity.WARN),
    many="pages have changes that are in no log",
    cause="A page differs from what its `.outl` file recorded. It is never overwritten. "
    f"A warning once it has waited on this device for {_DAYS_TO_WAIT} days.",
    cure="`outl reconcile SLUG`.",
)
BLOCKED = Kind(
    "page.blocked",
    severities=(Severity.WARN, Severity.ERROR),
    many="pages are left alone",
    cause="A page's files cannot be read or may not be written.",
    cure="Remove the cause that the finding names.",
)
REPAIRS_HELD = Kind(
    "page.repairs-held",
    severities=(Severity.WARN,),
    many="repairs are held",
    cause="Pages are not repaired while a log is damaged, lost, forked or not downloaded.",
    cure="Clear the `log.*` errors first.",
    instead_of_accepting="Cure or accept the `log.*` finding that holds them.",
)
REPAIR_SIZE = Kind(
    "page.repair-size",
    severities=(Severity.WARN, Severity.ERROR),
    many="repairs remove lines",
    cause=f"Repairs would remove lines: an error above {MOST_LINES} lines or {MOST_PAGES} pages.",
    cure="`outl doctor --repair --force`.",
    instead_of_accepting="Run `outl doctor --repair --force`, or accept the pages' own findings.",
)
ORPHAN_SIDECAR = Kind(
    "page.orphan-sidecar",
    severities=(Severity.WARN,),
    many=".outl files have no page",
    cause="An `.outl` file has neither a page file nor a page in the logs.",
    cure="Let sync finish. If no page comes, copy what you need from it and delete it.",
)


def check_pages(folder: FolderContext) -> Iterator[Finding | Summary | Recording]:
    comparison, acceptances = folder.pages, Acceptances(folder)
    verb = "matches" if comparison.matching == 1 else "match"
    yield Summary(f"{comparison.matching:,} {verb} the logs")
    yield Recording(partial(record_comparison, folder.replica, folder.index, comparison))
    if folder.loss.newer:
        return  # Any page may differ for that reason, and no hint would work.
    # Other checks report what is not downloaded, or is from a newer outl.
    findings = [
        (each, acceptances.mark(_describe(folder, each)))
        for each in comparison.mismatches
        if each.disk.obstacle != NOT_DOWNLOADED and not each.disk.is_newer
    ]
    planned = [each for each, finding in findings if _is_to_repair(folder, each, finding)]
    may_repair = True
    if planned:
        objection, may_repair = _weigh(folder, planned, findings)
        if objection:
            yield objection
    stems = {each.disk.stem for each in planned}
    for each, finding in findings:
        if may_repair and each.disk.stem in stems:
            finding = finding._replace(repair=page_repair(folder.replica, each))
        elif each.state in _REPAIRABLE and not may_repair:
            finding = finding._replace(hint="")
        yield finding


def _is_to_repair(folder: FolderContext, mismatch: Mismatch, finding: Finding) -> bool:
    options = folder.options
    if finding.is_accepted or finding.id in options.skipped:
        return False
    if options.ids is not None and finding.id not in options.ids:
        return False
    return mismatch.state in _REPAIRABLE or (options.force and only_the_sidecar_is_ahead(mismatch))


def _weigh(
    folder: FolderContext, planned: list[Mismatch], findings: list[tuple[Mismatch, Finding]]
) -> tuple[Finding | None, bool]:
    """What must be said about the planned repairs, and whether they may go ahead."""
    hold = folder.loss.hold
    if hold:
        repair = folder.command("doctor --repair")
        hint = f"{way_past_the_hold(folder)} Then run {repair}. --force does not override this."
    elif folder.replica.listing.has_shards:
        hold = "there are per-page logs, which outl's apps do not all replay"
        stems = {each.disk.stem for each in planned}
        kinds = dict.fromkeys(found.kind for each, found in findings if each.disk.stem in stems)
        accept = " and ".join(accept_command(folder, kind) for kind in kinds)
        hint = f"Leave such pages to outl's apps. To hear no more of these, run {accept}."
    if hold:
        message = f"the repair of {counted(len(planned), 'page')} is held, because {hold}"
        return REPAIRS_HELD.finding(message, hint=hint, details={"count": len(planned)}), False
    removed = [count for each in planned if (count := lines_removed(each))]
    if not removed:
        return None, True
    is_large = sum(removed) > MOST_LINES or len(removed) > MOST_PAGES
    hint = (
        "The logs have changed or deleted those lines. "
        f"{folder.command('doctor --repair')} keeps them in a backup."
    )
    if is_large:
        forced = folder.command("doctor --repair --force")
        hint = f"If that much was really changed on another device, run {forced}."
    finding = REPAIR_SIZE.finding(
        f"a repair would remove {counted(sum(removed), 'line')} from "
        f"{counted(len(removed), 'page')}",
        hint=hint,
        details={"lines": sum(removed), "pages": len(removed)},
        severity=Severity.ERROR if is_large else Severity.WARN,
    )
    return finding, folder.options.force or not is_large


def _describe(folder: FolderContext, mismatch: Mismatch) -> Finding:
    state, rendering, disk = mismatch
    path, slug = f"{disk.stem}.md", slug_of(rendering.page) or ""
    reconcile, repair = reconcile_command(folder, slug), folder.command("doctor --repair")
    render = f"{repair} writes it from the logs, after a backup."

    def finding(
        kind: Kind, what: str, hint: str, severity: Severity | None = None, path: str = path
    ) -> Finding:
        return kind.finding(
            f"{path} {what}", path=path, hint=hint, details={"slug": slug}, severity=severity
        )

    if state is PageState.BLOCKED:
        reason = why_unwritable(folder.index, rendering, disk)
        severity = Severity.ERROR if disk.sidecar_problem else Severity.WARN
        hint = blocked_hint(folder, disk, slug)
        return finding(BLOCKED, f"is left alone: {reason}", hint, severity)
    if state is PageState.UNLOGGED and (left := not_imported(folder, disk, None)):
        return left
    if state is PageState.MISSING:
        # Rendering it writes the sidecar too, so a page that goes again is reported again.
        subject = f"{path} {state_of(folder.layout.root / f'{disk.stem}.outl')}"
        return finding(MISSING, "is missing", render)._replace(subject=subject)
    if state is PageState.STALE:
        hint = render
        if not disk.is_in_step:
            forced = reconcile_command(folder, slug, "--force")
            hint += f" If you undid the later changes yourself, {forced} imports that."
        return finding(STALE, "is an older version", hint)
    if state in (PageState.MARKED, PageState.MARKED_UNLOGGED):
        return _describe_markers(folder, mismatch, slug)
    if disk.sidecar_problem or state is PageState.SIDECAR:
        problem = (disk.sidecar_problem or "").removeprefix("its .outl file ")
        what = "is missing" if disk.sidecar is None else "is out of date"
        hint = f"{repair} rebuilds it."
        if state is not PageState.SIDECAR:
            hint = import_hint(folder, mismatch, f"{reconcile} imports its page and rebuilds it.")
        severity = Severity.ERROR if problem else Severity.WARN
        return finding(BAD_SIDECAR, problem or what, hint, severity, f"{disk.stem}.outl")
    if state is PageState.EDITED:
        hint = f"If that was you, {reconcile} imports it. Otherwise let sync finish first."
        since, severity = folder.pages.edited_since[disk.stem], Severity.INFO
        if time.time() - since >= _DAYS_TO_WAIT * DAY:
            severity = Severity.WARN
            hint = (
                f"They have waited since {local_text(since)}, and the page gets no other "
                f"changes meanwhile. {reconcile} imports them."
            )
        what = f"has changes that are in no log{difference(folder, disk, rendering)}"
        return finding(EDITED, what, import_hint(folder, mismatch, hint), severity)
    what = f"holds text that is in no log{difference(folder, disk, rendering)}"
    if state is PageState.SIDECAR_AHEAD and not disk.is_in_step:
        shown = unlogged_in_sidecar(folder, disk, rendering)
        what = f"has an .outl file with text that is in no log{shown}"
    return finding(UNLOGGED, what, unlogged_hint(folder, mismatch, slug))


def _describe_markers(folder: FolderContext, mismatch: Mismatch, slug: str) -> Finding:
    """One finding for a page and its sidecar."""
    from outl_fs.workspace.page_markers import markers_in

    disk = mismatch.disk
    path, lines = f"{disk.stem}.md", markers_in(disk.markdown)
    if not lines:
        path, lines = f"{disk.stem}.outl", markers_in(disk.sidecar_bytes)
    message = f"{path} has an unresolved merge at lines {lines[0]} to {lines[2]}"
    if mismatch.state is PageState.MARKED:
        message += ", and the logs hold both sides"
        hint = (
            f"{folder.command('doctor --repair')} writes the page from the logs, after a backup. "
            "Then add it in git, and finish the merge or rebase."
        )
    else:
        message += ", and the logs lack some of it"
        file = shell_word(folder.path / path)
        hint = (
            f"`outl conflicts resolve --auto {file}` merges it if it can, and "
            f"`outl conflicts resolve {file}` asks you. "
            f"Then {reconcile_command(folder, slug)} imports the result."
        )
    details = {"lines": lines, "slug": slug}
    return MERGE_MARKERS.finding(message, path=path, hint=hint, details=details)


def check_strays(folder: FolderContext) -> Iterator[Finding]:
    if not (strays := set(folder.pages.strays)) or folder.loss.newer:
        return
    from outl_fs.workspace.reconcile.edits import find_clutter, markdown_stems

    clutter = {name: find_clutter(slugs) for name, slugs in markdown_stems(folder.layout).items()}
    copies = {each.path for each in folder.copies if each.recognised.kind == "conflict"}
    copies.update(each.path for each in folder.scan.of_kind("temp"))
    waiting = {each.recognised.original for each in folder.scan.of_kind("placeholder")}
    past, to_bring_back = Past(folder.index), _pages_edited_in_trash(folder)
    for path in sorted(strays - copies):
        stem, _, ending = path.rpartition(".")
        name, _, slug = stem.partition("/")
        if slug.startswith(".") or f"{slug}.md" in waiting:
            continue
        disk = folder.replica.files.read(stem)
        if disk.is_newer:
            continue  # The check for a newer outl reports it.
        if ending == "md":
            files = "it" if disk.sidecar_bytes is None else "it and its .outl file"
            if not _is_earlier_version(folder, past, disk, slug):
                if left := not_imported(folder, disk, clutter[name]):
                    yield left
                    continue
                hint = new_page_hint(folder, disk, slug)
            elif new_slug := _slug_now(folder, disk):
                hint = f"Its page is now `{new_slug}`, and has all its text, so delete {files}."
            elif path in to_bring_back:
                hint = (
                    "Keep it for now: its page was deleted while another device wrote there. "
                    f"{folder.command('conflicts resolve --auto')} brings the page back."
                )
            else:
                hint = (
                    f"Its page was deleted, and the logs hold all its text, so delete {files}. "
                    f"Or bring the page back with {reconcile_command(folder, slug, '--force')}."
                )
            message = f"{path} is of no page in the logs{difference(folder, disk, None)}"
            yield UNLOGGED.finding(message, path=path, hint=hint)
        elif f"{stem}.md" not in strays:
            hint = f"{IF_SYNC_IS_DONE} copy what you need from it, and delete it."
            message = f"{path} has no page{unlogged_in_sidecar(folder, disk, None)}"
            yield ORPHAN_SIDECAR.finding(message, path=path, hint=hint)


def _pages_edited_in_trash(folder: FolderContext) -> set[str]:
    """The files of the pages that `page.edited-in-trash` offers to bring text back to."""
    conflicts = trash_conflicts(folder)
    accepted = accepted_keys(folder.replica) if conflicts else set()
    return {each.path for each in conflicts if not accepted.issuperset(each.keys)}


def _slug_now(folder: FolderContext, disk: OnDisk) -> str | None:
    former = folder.index.node(disk.former_page_id)
    return slug_of(former) if former else None


def _is_earlier_version(folder: FolderContext, past: Past, disk: OnDisk, slug: str) -> bool:
    """Whether a file with no page shows only what a page in the logs once did."""
    former = disk.former_page_id
    if disk.markdown is None or folder.index.node(former) is None or folder.index.pages_like(slug):
        return False
    try:
        text = decode_markdown(disk.markdown)
    except UnsupportedEncoding:
        return False
    return past.could_show(text, former)


CHECKS = (
    Check(
        "Pages",
        check_pages,
        (
            STALE,
            MISSING,
            BAD_SIDECAR,
            EDITED,
            UNLOGGED,
            BLOCKED,
            REPAIRS_HELD,
            REPAIR_SIZE,
            MERGE_MARKERS,
            NOT_IMPORTED,
        ),
    ),
    Check("Pages", check_strays, (UNLOGGED, ORPHAN_SIDECAR, NOT_IMPORTED)),
)
