"""`outl history`: `list`, `show`, `diff`, `search`, `restore` and `forget`."""

import base64
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from outl_fs.api.here import is_unnamed
from outl_fs.api.history import FolderHistory, Listing, default_path, is_restored, whole_path
from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.outcome import outcome_data, print_outcome, undo_advice
from outl_fs.cli.output import answer, notify, print_diff, print_json, print_table, say
from outl_fs.cli.progress import progress_bar
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.history.lookup import Choice, Match, text_lines
from outl_fs.history.model import Event, Form, Version
from outl_fs.history.restoring import Placement, Restorer
from outl_fs.history.text import readable
from outl_fs.repair.engine import Outcome
from outl_fs.system.text import counted, shell_word, size_text
from outl_fs.system.times import local_text, utc_text
from outl_fs.workspace.dates import parse_period

_ROWS_ON_A_TERMINAL = 50
_LONGEST_LINE = 200

_path = click.Path(readable=False)
_at = click.option(
    "--at", metavar="WHEN", help="As of then: yesterday, 2h, 2026-04-22 or '2026-04-22 14:30'."
)
_version = click.option(
    "--version", "number", type=click.IntRange(1), metavar="N", help="As `history list` numbers it."
)


@click.group(cls=Group, params=shared_options())
def history() -> None:
    """Look at, restore and erase earlier versions of files.

    A path need not exist any more, and renames are followed. With -w it may be relative to that
    folder. Each command first records what has changed.
    """


@contextmanager
def _opened(app: App, typed: str | None) -> Iterator[FolderHistory]:
    store = DeviceStore()
    if not is_unnamed(app.workspace):
        path = whole_path(typed, app.find_folder())
    elif typed is None:
        path = default_path(store, notify)
    else:
        path = whole_path(typed, None)
    with progress_bar("Recording") as show:
        yield FolderHistory(store, path, notify, show)


def _end_of(when: str | None) -> float | None:
    return None if when is None else parse_period(when, time.time()).end


def _choice(at: str | None, number: int | None) -> Choice:
    if at is not None and number is not None:
        raise click.UsageError("Give --at or --version, not both.", click.get_current_context())
    return Choice(_end_of(at), number)


def _version_data(version: Version) -> dict[str, object]:
    return {
        "version": version.number,
        "at": utc_text(version.at),
        "event": version.event,
        "path": version.path,
        "size": version.size,
    }


@history.command("list")
@click.argument("path", required=False, type=_path)
@click.option("--since", metavar="WHEN", help="Only what has changed since then.")
@click.option("--deleted", is_flag=True, help="Only files that were deleted.")
@_at
@click.pass_obj
def list_versions(
    app: App, path: str | None, since: str | None, deleted: bool, at: str | None
) -> None:
    """List the versions of a file, or the last change to each file in a folder."""
    start = None if since is None else parse_period(since, time.time()).start
    end = _end_of(at)
    with _opened(app, path) as found:
        listing = found.listing(since=start, until=end, deleted=deleted)
    if app.as_json:
        files = [
            {
                "path": file.path,
                "deleted": file.is_deleted,
                "versions": [
                    _version_data(each) | {"kept": each.id in listing.kept}
                    for each in reversed(file.versions)
                ],
            }
            for file in listing.files
        ]
        print_json({"root": found.root, "files": files})
    elif listing.files:
        _print_listing(found.root, listing)
    else:
        say(f"Nothing like that is recorded for {found.root / found.path}.", err=True)


def _print_listing(root: Path, listing: Listing) -> None:
    if listing.is_one_file:
        versions = listing.files[0].versions[::-1]
    else:
        versions = [file.versions[-1] for file in listing.files]
    is_cut = sys.stdout.isatty() and not listing.is_one_file
    shown = versions[:_ROWS_ON_A_TERMINAL] if is_cut else versions
    rows = []
    for version in shown:
        size = "-" if version.event is Event.DELETED else size_text(version.size)
        if version.event is not Event.DELETED and version.id not in listing.kept:
            size += ", not kept"
        name = _as_typed(root, version.path)
        rows.append([str(version.number), local_text(version.at), version.event, size, name])
    print_table(["Version", "Seen", "Change", "Size", "Path"], rows)
    if len(shown) < len(versions):
        say(f"and {counted(len(versions) - len(shown), 'more file')}; a pipe gets them all.")


def _as_typed(root: Path, path: str) -> str:
    """From the current directory if that is inside the folder, and otherwise from its top."""
    with suppress(OSError):
        if Path.cwd().is_relative_to(root):
            return os.path.relpath(root / path)
    return path


@history.command()
@click.argument("file", type=_path)
@_at
@_version
@click.pass_obj
def show(app: App, file: str, at: str | None, number: int | None) -> None:
    """Print a version of FILE, by default its last. A pipe gets the exact bytes."""
    choice = _choice(at, number)
    with _opened(app, file) as found:
        version, content = found.read(choice)
    is_text = version.form is not Form.OTHER
    if app.as_json:
        text = readable(content) if is_text else None
        exact = base64.b64encode(content).decode()
        print_json({"root": found.root, **_version_data(version), "text": text, "base64": exact})
    elif not sys.stdout.isatty():
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
    elif is_text:
        for line in text_lines(content):
            say(line.expandtabs(4))
    else:
        hint = "Send it to a file, by adding `> NAME`."
        raise OutlError("INVALID_ARG", f"{found.root / version.path} is not text", hint)


@history.command()
@click.argument("file", type=_path)
@_at
@_version
@click.pass_obj
def diff(app: App, file: str, at: str | None, number: int | None) -> None:
    """Show how FILE has changed since a version, by default the last that differs."""
    choice = _choice(at, number)
    with _opened(app, file) as found:
        path, version, size_now, is_same, lines = found.compare(choice)
    since = f"version {version.number}, seen {local_text(version.at)}"
    if app.as_json:
        now = {"path": path, "size": size_now}
        data = {"from": _version_data(version), "to": now, "same": is_same, "diff": lines}
        print_json({"root": found.root, **data})
    elif is_same:
        say(f"{path} is the same as {since}.")
    elif lines:
        print_diff(lines)
    elif size_now is None:
        say(f"{path} is gone. It had {size_text(version.size)} in {since}.")
    elif lines is None:
        sizes = f"{size_text(version.size)} then, {size_text(size_now)} now"
        say(f"{path} differs from {since}: {sizes}.")
    else:
        say(f"{path} differs from {since}, only in its line endings or its encoding.")


@history.command()
@click.argument("text")
@click.argument("path", required=False, type=_path)
@_at
@click.pass_obj
def search(app: App, text: str, path: str | None, at: str | None) -> None:
    """Find TEXT, in any case, in present, earlier and deleted notes under PATH."""
    moment = _end_of(at)
    with _opened(app, path) as found:
        matches = found.search(text, moment)
    if app.as_json:
        print_json({"root": found.root, "matches": [_match_data(each) for each in matches]})
        return
    if not matches:
        say(f"No version that is kept of {found.root / found.path} has that text.", err=True)
    for match in matches:
        name, version = _as_typed(found.root, match.timeline.path), match.versions[-1]
        say(f"{name}  (version {version.number}, {_state(match)}, seen {local_text(version.at)})")
        for number, line in match.lines:
            say(f"  {number}: {_excerpt(line.expandtabs(4), text)}")


def _state(match: Match) -> str:
    if match.timeline.is_deleted:
        return "deleted"
    return "current" if match.versions[-1].hash == match.timeline.last.hash else "earlier"


def _match_data(match: Match) -> dict[str, object]:
    return {
        "path": match.timeline.path,
        "state": _state(match),
        "version": match.versions[-1].number,
        "at": utc_text(match.versions[-1].at),
        "versions": [each.number for each in match.versions],
        "lines": [{"line": number, "text": line} for number, line in match.lines],
    }


def _excerpt(line: str, text: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    start = max(0, line.lower().find(text.lower()) - _LONGEST_LINE // 4)
    return f"... {line[start : start + _LONGEST_LINE]} ..."


@history.command()
@click.argument("path", type=_path)
@_at
@_version
@click.option("--into", type=_path, metavar="DIR", help="Write there, and replace nothing.")
@click.option("--dry-run", is_flag=True, help="Say what would be written, and write nothing.")
@click.pass_obj
def restore(
    app: App, path: str, at: str | None, number: int | None, into: str | None, dry_run: bool
) -> int:
    """Put a file or a folder back as it was. With no --at or --version, what was deleted.

    No file is deleted, what is replaced is backed up, and `outl undo` reverses it.
    Exits 1 if a file could not be restored.
    """
    if into == "":
        raise OutlError("INVALID_ARG", "--into is empty", "Name a folder.")
    choice = _choice(at, number)
    with _opened(app, path) as found:
        plan = found.plan_restore(choice, Path(into) if into else None)
        with progress_bar("Restoring") as show:
            outcome = Outcome(None, []) if dry_run else found.restore(plan, show)
    notify(plan.notices)
    if app.as_json:
        files = [_placement_data(each) for each in plan.placements]
        data = {"root": found.root, "files": files, "unchanged": plan.unchanged}
        print_json({**outcome_data(outcome), **data, "dry_run": dry_run})
    else:
        _print_restore(plan, outcome, dry_run=dry_run)
    return 0 if is_restored(plan, outcome) else 1


def _placement_data(placement: Placement) -> dict[str, object]:
    version, destination, replaces, problem = placement
    where = {"destination": destination, "replaces": replaces, "problem": problem}
    return _version_data(version) | where


def _print_restore(plan: Restorer, outcome: Outcome, *, dry_run: bool) -> None:
    for version, destination, replaces, problem in plan.placements:
        source = f"version {version.number}, seen {local_text(version.at)}"
        if problem:
            say(problem, mark="  skipped  ", colour="yellow")
        elif dry_run:
            verb = "replace" if replaces else "create"
            say(f"{verb} {destination} from {source}", mark="  would    ")
        elif len(plan.placements) == 1:
            say(f"Restoring {destination} from {source}")
    print_outcome(outcome)
    if plan.unchanged:
        say(f"Already as wanted: {counted(plan.unchanged, 'file')}.")
    elif not plan.placements:
        say("No file there was deleted. To go back to an earlier time, add --at WHEN.")
    say(undo_advice(outcome) or "Nothing was changed.")


@history.command()
@click.argument("path", type=_path)
@_at
@_version
@click.option("--confirm", is_flag=True, help="Needed, since this cannot be undone.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and erase nothing.")
@click.pass_obj
def forget(
    app: App, path: str, at: str | None, number: int | None, confirm: bool, dry_run: bool
) -> None:
    """Erase every version of a file or a folder from this device's history and backups.

    Its conflict copies count as versions. With --at or --version, only that version of a file goes.
    Nothing in the folder itself is touched.
    """
    choice = _choice(at, number)
    with _opened(app, path) as found:
        plan = found.plan_forgetting(choice)
        found.forget(plan, dry_run=dry_run or not confirm)
    amount = f"{counted(plan.versions, 'version')} of {counted(len(plan.files), 'file')}"
    if plan.unsalvaged:
        count = counted(len(plan.unsalvaged), "file")
        notify([f"this gives up the lost text of {count}, which was not yet salvaged."])
    if not (confirm or dry_run):
        message = f"this erases {amount} for good, from {shell_word(found.root / found.path)}"
        raise OutlError("CONFIRM_REQUIRED", message, "See it with --dry-run, then add --confirm.")
    trimmed, remains = [backup.directory for backup, _ in plan.backups], found.beyond_reach(plan)
    erase = "Would erase" if dry_run else "Erased"
    lines = [f"{erase} {amount}:", *(f"  {file}" for file in plan.files)]
    lines += [f"{erase} its files from {each}" for each in trimmed]
    lines += [f"{erase} all of {each}, a damaged history" for each in plan.damaged]
    lines += ["The text may still be in:", *(f"  {each}" for each in remains)]
    data = {"root": found.root, "files": plan.files, "versions": plan.versions, "trimmed": trimmed}
    answer(app, {**data, "damaged": plan.damaged, "remains": remains, "dry_run": dry_run}, lines)
