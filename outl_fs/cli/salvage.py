"""`outl salvage`."""

import glob
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from outl_fs.api import salvage as api
from outl_fs.api.here import is_unnamed, named_or_here
from outl_fs.cli.app import App, Command, complete_finding, complete_folder_or_note
from outl_fs.cli.outcome import undo_advice
from outl_fs.cli.output import answer, notify
from outl_fs.cli.progress import progress_bar
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.oplog.listing import log_name
from outl_fs.salvage.model import FilePlan, Recovery, Remedy
from outl_fs.system.text import counted, shell_word
from outl_fs.system.times import utc_text
from outl_fs.workspace.salvage.ops import Discarded, PageSalvage, Salvage, Unrecovered

_LISTED = 20
_BACKUPS_STAY = "Backups were not touched; `outl undo --list` shows them."


@click.command(cls=Command)
@click.argument("path", required=False, shell_complete=complete_folder_or_note)
@click.option(
    "--dry-run", is_flag=True, help="Show the text that would return, and change nothing."
)
@click.option(
    "--only",
    multiple=True,
    metavar="ID",
    shell_complete=complete_finding,
    help="Undo only findings with this id.",
)
@click.option(
    "--path",
    "globs",
    multiple=True,
    metavar="GLOB",
    help="Only these files, even if they were deleted on purpose.",
)
@click.option(
    "--from",
    "sources",
    multiple=True,
    metavar="PATH",
    help="Also look in a backup, .stversions or one file.",
)
@click.option("--into", metavar="DIR", help="Rebuild there an outl workspace whose folder is gone.")
@click.option(
    "--discard",
    is_flag=True,
    help="In an outl workspace: give up lost changes, and erase this device's copy.",
)
@click.option("--confirm", is_flag=True, help="Needed by --discard, which cannot be undone.")
@click.pass_obj
def salvage(
    app: App,
    path: str | None,
    dry_run: bool,
    only: tuple[str, ...],
    globs: tuple[str, ...],
    sources: tuple[str, ...],
    into: str | None,
    discard: bool,
    confirm: bool,
) -> int:
    """Bring back what sync lost, in a folder, a subfolder or one note.

    Files come from history, .stversions, .trash, logseq/bak and git. What was written since is
    merged in, or both versions are kept. Exits 1 if something could not be brought back.

    In an outl workspace it also brings back changes that have gone from the logs, and puts blocks
    that share a position in order. It only adds logs, and never edits or removes one.
    """
    if (only or globs) and (discard or into):
        raise click.UsageError("--only and --path go with neither --discard nor --into.")
    if discard and (sources or into):
        raise click.UsageError("--discard goes with neither --from nor --into.")
    if discard and not (confirm or dry_run):
        hint = "See what it is with --dry-run, then add --confirm."
        raise OutlError("CONFIRM_REQUIRED", "--discard erases what may be the last copy", hint)
    store = DeviceStore()
    named = app.workspace if path is None else path
    if into is not None:
        gone = None if is_unnamed(named) else app.find_folder(path)
        rebuilt = api.rebuild_into(store, gone, Path(into), sources, dry_run=dry_run)
        notify(rebuilt.notices)
        answer(app, _ops_data(rebuilt, dry_run), _ops_lines(rebuilt, dry_run))
        return 0
    root = named_or_here(store, named, notify)
    if root is None:
        message = "the current directory is in no folder of notes that this device knows"
        raise OutlError("NO_WORKSPACE", message, "Name the folder: `outl salvage PATH`.")
    if discard:
        _report_discard(app, api.discard(store, root, dry_run=dry_run), dry_run)
        return 0
    with progress_bar("Reading the folder") as show:
        result = api.salvage(store, root, api.Request(sources, only, globs, dry_run), show)
    _report(app, result, dry_run)
    return 0 if result.is_complete else 1


def _page_lines(pages: Sequence[PageSalvage], *, with_text: bool) -> Iterator[str]:
    for page in pages:
        yield f"{page.slug or '(no page)'}: {counted(page.ops, 'change')}"
        yield from (f"  + {text}" for text in page.texts if with_text)


def _report(app: App, result: api.Salvaged, dry_run: bool) -> None:
    ops = result.ops or Salvage(0, [], [], [], [])
    ops = ops._replace(notices=ops.notices + result.notices)
    notify(ops.notices)
    answer(app, _report_data(result, ops, dry_run), _report_lines(result, dry_run))


def _report_lines(result: api.Salvaged, dry_run: bool) -> Iterator[str]:
    plan, ops = result.files, result.ops
    missing = list(_missing_lines(result.root, ops.left)) if ops and ops.left else []
    has_other_news = any(
        (plan.recoveries, plan.unrecovered, plan.returned, missing, result.overwritten)
    )
    if ops and (ops.ops or ops.moved or not has_other_news):
        yield from _ops_lines(ops, dry_run)
    elif not has_other_news:
        yield "Nothing to salvage: no loss is known here."
    yield from missing
    yield from _recovery_lines(result, dry_run)
    yield from _overwritten_lines(result, dry_run)
    yield from _left_lines(result.root, plan)


def _report_data(result: api.Salvaged, ops: Salvage, dry_run: bool) -> dict[str, object]:
    plan = result.files
    return _ops_data(ops, dry_run) | {
        "root": result.root,
        "backup_id": result.outcome.backup.id if result.outcome.backup else None,
        "files": [_recovery_data(each, with_text=dry_run) for each in plan.recoveries],
        "unrecovered": [
            {"path": path, "id": f"file.{kind}", "reason": reason, "hint": hint}
            for path, kind, reason, hint in plan.unrecovered
        ],
        "available": [each._asdict() | {"at": utc_text(each.at)} for each in plan.available],
        "returned": plan.returned,
        "overwritten": [each._asdict() for each in result.overwritten],
    }


def _ops_lines(result: Salvage, dry_run: bool) -> list[str]:
    lines = list(_page_lines(result.pages, with_text=dry_run))
    lines += [
        f"Block {block} was edited meanwhile. This is merged into it, or put after it: {text}"
        for block, text in result.superseded
    ]
    lines += [
        f"Damage had altered a change to {node}, in a line that still reads as valid."
        for node in result.mended
    ]
    lines.append(_ops_summary(result, dry_run))
    return lines


def _ops_summary(result: Salvage, dry_run: bool) -> str:
    changes, blocks = counted(result.ops, "change"), counted(result.moved, "block")
    if result.ops and result.moved:
        planned = f"Would bring back {changes} and reposition {blocks}"
        done = f"Brought back {changes} and repositioned {blocks}"
    elif result.ops:
        planned, done = f"Would bring back {changes}", f"Brought back {changes}"
    elif result.moved:
        planned, done = f"Would reposition {blocks}", f"Repositioned {blocks}"
    elif result.left is None:
        return "Nothing to salvage: no blocks share a position."
    elif result.left.given_up:
        lost = counted(result.left.given_up, "change")
        return f"Nothing to salvage, apart from {lost} whose loss you accepted."
    else:
        return "Nothing to salvage: the logs hold every change that this device knows of."
    if dry_run:
        return f"{planned}. Nothing was changed."
    return f"{done}, in {', '.join(result.logs)}."


def _missing_lines(root: Path, left: Unrecovered) -> Iterator[str]:
    folder, ids = shell_word(root), []
    if left.replaced_another:
        yield (
            "Not recovered: the workspace that was here before this one. "
            f"`outl salvage {folder} --into DIR` rebuilds it."
        )
    for uncopied in left.without_copy:
        log = f"ops/{log_name(uncopied.actor)}"
        if uncopied.snapshot:
            yield f"Not recovered: changes that {uncopied.snapshot} includes, and {log} lacks."
        else:
            yield f"Not recovered: {counted(len(uncopied.times), 'change')} that {log} once held."
    if left.without_copy:
        ids.append("log.lost-ops")
    if left.bad_lines:
        ids.append("log.bad-line")
        yield f"Not recovered: {counted(left.bad_lines, 'damaged line')} in the logs."
    if not ids:
        return
    if left.snapshot_texts:
        yield "This text is now only in a snapshot, so copy what you need:"
        yield from (f"  + {text}" for text in left.snapshot_texts)
    yield (
        "This device has no copy. Let sync finish, run `outl salvage` on another device that had "
        f"them, or name a backup: `outl salvage {folder} --from PATH`."
    )
    accept = " and ".join(f"`outl doctor {folder} --accept {each}`" for each in ids)
    yield f"If they are nowhere, run {accept}. The doctor then names pages that still hold text."


def _ops_data(result: Salvage, dry_run: bool) -> dict[str, object]:
    left = result.left or Unrecovered([], [], 0)
    return result._asdict() | {
        "mended": list(result.mended),
        "left": {
            "logs": sorted({f"ops/{log_name(uncopied.actor)}" for uncopied in left.without_copy}),
            "snapshot_texts": left.snapshot_texts,
            "bad_lines": left.bad_lines,
        },
        "dry_run": dry_run,
        "pages": [page._asdict() for page in result.pages],
        "superseded": [{"block": block, "text": text} for block, text in result.superseded],
    }


def _recovery_data(recovery: Recovery, *, with_text: bool) -> dict[str, object]:
    return {
        "path": recovery.path,
        "ids": [f"file.{kind}" for kind in recovery.kinds],
        "remedy": recovery.remedy,
        "sources": recovery.sources,
        "beside": recovery.beside,
        "merged_from": recovery.merged_from,
        "texts": recovery.returning_lines() if with_text else [],
    }


def _recovery_lines(result: api.Salvaged, dry_run: bool) -> Iterator[str]:
    recoveries = result.files.recoveries
    # Among hundreds of files that simply return, those that want a look must stand out.
    plain = [each for each in recoveries if each.remedy in (Remedy.PUT_BACK, Remedy.REPLACED)]
    unlisted = [] if dry_run else plain[_LISTED:]
    hidden = {each.path for each in unlisted}
    for recovery in recoveries:
        if recovery.path not in hidden:
            yield f"{recovery.path} ({', '.join(recovery.kinds)}): {api.remedy_text(recovery)}"
        if dry_run:
            yield from (f"  + {line}" for line in recovery.returning_lines())
    places = Counter(_place_of(each.sources[0], each.path) for each in unlisted)
    yield from (f"and {count:,} more from {place}" for place, count in places.items())
    files = counted(len(recoveries), "file")
    if recoveries and dry_run:
        yield f"Would bring back {files}. Nothing was changed."
    elif recoveries:
        yield f"Brought back {files}. {undo_advice(result.outcome)}".rstrip()


def _overwritten_lines(result: api.Salvaged, dry_run: bool) -> Iterator[str]:
    for path, texts, problem in result.overwritten:
        what = f"{counted(len(texts), 'overwritten line')} of {path}"
        if problem:
            yield f"Not recovered: {what}, because {problem}. Put that right, and run this again."
        elif dry_run:
            yield f"Would bring back {what}. Nothing was changed."
        else:
            yield f"Brought back {what}."
        yield from (f"  + {text}" for text in texts)


def _place_of(source: str, path: str) -> str:
    """The archive that a copy is in, without the folders that it shares with the file's path."""
    folder = posixpath.dirname(source).removesuffix(posixpath.dirname(path))
    return folder.rstrip("/") or source


def _left_lines(root: Path, plan: FilePlan) -> Iterator[str]:
    if plan.unrecovered:
        yield f"Not recovered: {counted(len({each.path for each in plan.unrecovered}), 'file')}."
        yield from _some([f"{each.path} ({each.kind}) {each.reason}" for each in plan.unrecovered])
        yield from dict.fromkeys(each.hint for each in plan.unrecovered)
    if plan.returned:
        yield f"Left in place: {counted(len(plan.returned), 'deleted file')} that came back."
        yield from _some(plan.returned)
        accept = f"`outl doctor {shell_word(root)} --accept file.returned`"
        yield f"Delete them again, or keep them with {accept}."
    if plan.available:
        count = counted(len(plan.available), "file")
        yield f"Also available, but perhaps deleted on purpose: {count}."
        newest = sorted(plan.available, key=lambda each: -each.at)
        yield from _some([f"{each.path}, in {each.source}" for each in newest])
        take = f"outl salvage {shell_word(root)} --path"
        one = shell_word("/" + glob.escape(newest[0].path))
        yield f"Take one with `{take} {one}`, or all with `{take} '*'`."


def _some(lines: Sequence[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_LISTED])
    if len(lines) > _LISTED:
        yield f"  and {len(lines) - _LISTED:,} more, which --json lists"


def _report_discard(app: App, result: Discarded, dry_run: bool) -> None:
    what = (
        f"the loss of {counted(result.ops, 'change')}, and {counted(result.lines, 'flawed line')}"
    )
    closing_line = (
        f"Would accept {what}. Nothing was changed."
        if dry_run
        else f"Accepted {what}. {_BACKUPS_STAY}"
    )
    # What is being scrubbed is shown only beforehand, not echoed into a log afterwards.
    pages = [page if dry_run else page._replace(texts=[]) for page in result.pages]
    data = {
        "dry_run": dry_run,
        "ops": result.ops,
        "lines": result.lines,
        "pages": [page._asdict() for page in pages],
    }
    answer(app, data, [*_page_lines(pages, with_text=True), closing_line])
