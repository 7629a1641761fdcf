"""`outl history` for programs."""

from datetime import UTC, datetime
from pathlib import Path

from outl_fs.api.history import FolderHistory, is_restored, whole_path
from outl_fs.api.public.arguments import Place, expanded, explaining_os_errors, path_meant
from outl_fs.api.public.outcomes import actions_of, backup_id_of, done
from outl_fs.api.public.results import Action, History, Outcome, Version
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.history.lookup import Choice
from outl_fs.repair import engine
from outl_fs.workspace.arguments import require_flags, require_type


@explaining_os_errors()
def list_versions(path: Place) -> History:
    """Every version of a file, or of all the files in a folder. It need not exist any more."""
    notices: list[str] = []
    history = _opened(path, notices)
    listing = history.listing(since=None, until=None, deleted=False)
    versions = [
        Version(
            path=history.root / file.path,
            number=each.number,
            at=datetime.fromtimestamp(each.at, UTC),
            event=each.event.value,
            size=each.size,
            is_kept=each.id in listing.kept,
        )
        for file in listing.files
        for each in reversed(file.versions)
    ]
    versions.sort(key=lambda each: each.at, reverse=True)
    return History(root=history.root, versions=versions, notices=notices)


@explaining_os_errors()
def read_version(path: Place, *, number: int | None = None, at: datetime | None = None) -> bytes:
    """What a file held in one version, or at one time. By default, its last content."""
    choice = _choice(number, at)
    _, content = _opened(path, []).read(choice)
    return content


@explaining_os_errors()
def restore_version(
    path: Place,
    *,
    number: int | None = None,
    at: datetime | None = None,
    into: Place | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Put a file or a folder back as it was. With no `number` or `at`, what was deleted."""
    require_flags(dry_run=dry_run)
    if into == "":
        raise OutlError("INVALID_ARG", "into is empty", "Name a folder.")
    choice, target = _choice(number, at), None if into is None else Path(expanded(into, "into"))
    notices: list[str] = []
    history = _opened(path, notices)
    plan = history.plan_restore(choice, target)
    outcome = engine.Outcome(None, []) if dry_run else history.restore(plan)
    actions = actions_of(outcome.actions, plan.root)
    for each in plan.placements:
        if each.problem:
            actions.append(Action(path=each.destination, status="skipped", detail=each.problem))
        elif dry_run:
            detail = f"restore version {each.version.number}"
            actions.append(done(each.destination, detail, dry_run=True))
    return Outcome(
        ok=is_restored(plan, outcome),
        actions=actions,
        backup_id=backup_id_of(outcome),
        notices=notices + plan.notices,
    )


def _opened(path: Place, notices: list[str]) -> FolderHistory:
    whole = whole_path(str(path_meant(path, notices)), None)
    return FolderHistory(DeviceStore(), whole, notices.extend)


def _choice(number: int | None, at: datetime | None) -> Choice:
    require_type("number", number, int | None, "a whole number")
    require_type("at", at, datetime | None, "a datetime.datetime")
    if number is not None and at is not None:
        raise OutlError("INVALID_ARG", "both number and at were given", "Pass one of them.")
    if number is not None and number < 1:
        raise OutlError("INVALID_ARG", f"number is {number}", "Versions count from 1.")
    # A version's `at` is rounded to a microsecond, and must still find that version.
    return Choice(None if at is None else at.timestamp() + 1e-6, number)
