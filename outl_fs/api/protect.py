"""Protecting a folder: list it, keep versions of its files, and have it watched and checked."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.alerts import webhook
from outl_fs.api import maintenance
from outl_fs.catalog import changes
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry
from outl_fs.catalog.refresh import add_folder, refreshed_entries
from outl_fs.catalog.schedule import Job, ScheduleRecords
from outl_fs.catalog.schedulers import is_installed
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device import locations
from outl_fs.device.moves import refuse_if_moving
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import FolderContext, Options
from outl_fs.doctor.diagnose import FolderReport, Report, diagnose, examine
from outl_fs.errors import OutlError, explain
from outl_fs.folders.local_copies import LocalCopies
from outl_fs.folders.presence import Presence, look_at
from outl_fs.history.opening import FILE_NAME, open_history
from outl_fs.history.tracking import HistoryStatus
from outl_fs.system.globs import path_matcher
from outl_fs.system.text import shell_word
from outl_fs.watch import control


class Schedule(NamedTuple):
    job: Job | None = None
    is_new: bool = False
    problem: OutlError | None = None  # Why there is no job, though one was wanted.
    has_watcher: bool = False
    is_loaded: bool = True  # If not, the job is installed and does not run yet.


class Protected(NamedTuple):
    entry: Entry
    was_protected: bool
    report: Report  # Of the check that recorded it.
    status: HistoryStatus
    files: int  # Those whose present content is kept.
    location: Path
    ignored: list[str]
    schedule: Schedule
    notices: list[str]


def protect(
    store: DeviceStore,
    path: Path,
    *,
    wants_schedule: bool,
    notify: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Protected:
    """Running it again records what has changed, and alters nothing else."""
    if notify:
        notify = webhook.clean_url(notify)
    root, catalog = _require_folder(store, path), Catalog(store)
    _require_copies_allowed(store, root)
    _require_not_covered(catalog, root)
    entry = add_folder(catalog, root)
    settings = catalog.read(names_and_settings).settings(entry.number)
    changes.set_setting(catalog, entry, "history", "on")
    report, status, directory = _record(store, root, progress)
    with open_history(directory) as history:
        files = sum(1 for _ in history.files("NOT is_gone AND gap IS NULL"))
    notices: list[str] = []
    return Protected(
        entry,
        bool(settings.get("history")),
        report,
        status,
        files,
        directory / FILE_NAME,
        settings.get("ignore", []),
        _schedule(store, notices, notify, is_wanted=wants_schedule),
        notices,
    )


def _require_folder(store: DeviceStore, path: Path) -> Path:
    look = look_at(store, path)
    if look.is_present:
        root = Path(os.path.realpath(path))
        refuse_if_moving(store, root)
        return root
    if look.presence is Presence.DELETED and os.path.isfile(path):
        parent = shell_word(Path(os.path.realpath(path)).parent)
        hint = f"Protect the folder that holds it: `outl protect {parent}`."
        raise OutlError("INVALID_ARG", f"{look.root} is a file", hint)
    hint = "Check the path, and that its drive is mounted."
    if look.presence is Presence.EMPTIED:
        hint = f"`outl doctor {shell_word(look.root)}` says what it lost."
    elif look.presence is Presence.DENIED:
        hint = "Check its permissions; on macOS, also grant access in Privacy settings."
    elif look.presence is Presence.VOLUME_AWAY and os.path.isdir(path):
        hint = "If it is on a drive, mount that. If it is new, put a note in it first."
    raise OutlError("NO_WORKSPACE", f"{look.root} {look.problem}", hint)


def _require_copies_allowed(store: DeviceStore, root: Path) -> None:
    consequence = "so no versions may be kept"
    if not locations.allows_local_copies():
        message = f"OUTL_LOCAL_COPIES is off, {consequence} of {root}"
        raise OutlError("LOCAL_COPIES_OFF", message, "Unset that variable, and run this again.")
    if private := LocalCopies(store).private_folder_over(root):
        allow = f"outl workspace set local-copies on -w {shell_word(private)}"
        message = f"local copies are off for {private}, {consequence}"
        raise OutlError("LOCAL_COPIES_OFF", message, f"To allow them: `{allow}`.")
    # A home is protected like any folder, yet it is where the state directory has to be.
    is_home = str(root) == os.path.realpath(os.path.expanduser("~"))
    if not is_home and Path(os.path.realpath(store.state_directory)).is_relative_to(root):
        raise OutlError(
            "STORE_IN_WORKSPACE",
            f"versions in {store.state_directory} would be inside {root} and be lost with it",
            "Point OUTL_DEVICE_DIR at a folder that is not synced.",
        )


def _require_not_covered(catalog: Catalog, root: Path) -> None:
    """A second history of the same files would double their space and their alarms."""
    entries = refreshed_entries(catalog)
    config = catalog.read(names_and_settings)
    protected = {
        Path(entry.root): config.settings(entry.number)
        for entry in entries
        if config.settings(entry.number).get("history")
    }
    if root in protected:
        return
    for outer, settings in protected.items():
        if outer not in root.parents:
            continue
        if not path_matcher(settings.get("ignore", ()))(root.relative_to(outer).as_posix()):
            raise OutlError(
                "ALREADY_PROTECTED",
                f"{root} is inside {outer}, which is protected already",
                f"`outl history list {shell_word(root)}` shows its versions.",
            )


def _record(
    store: DeviceStore, root: Path, progress: Callable[[int, int], None] | None
) -> tuple[Report, HistoryStatus, Path]:
    """Check the folder, which records it. Also returns its state directory."""
    examined: list[FolderContext] = []

    def each(folder: FolderContext) -> FolderReport:
        examined.append(folder)
        return examine(folder)

    report = diagnose(store, Options(progress=progress), root, each=each)
    with examined[0] as folder:
        status, directory = folder.history, folder.state_directory
    if status.problem:
        message = f"{root} could not be recorded: {status.problem.message}"
        raise OutlError(status.problem.code, message, status.problem.hint)
    if not status.policy.keeps_contents:
        message = f"{root} could not be recorded, since its settings could not be read"
        raise OutlError("BUSY", message, "Run this again.")
    return report, status, directory


def _schedule(
    store: DeviceStore, notices: list[str], notify: str | None, *, is_wanted: bool
) -> Schedule:
    """One job and one watcher serve the whole catalog, so those that are there stay as they are."""
    records = ScheduleRecords(store)
    try:
        job, wants_watcher = records.job(), records.wants_watcher()
        if job and (is_installed(store, job) is False or not os.access(job.executable, os.X_OK)):
            job = None  # It comes back as its owner set it up.
        if not is_wanted:
            return Schedule(job, has_watcher=bool(job and wants_watcher))
        if job is None or wants_watcher is None:
            started = maintenance.start(store, [], notify=notify, watch=wants_watcher is not False)
            notices += started.notices
            is_loaded = is_installed(store, started.job) is not False
            return Schedule(started.job, job is None, None, started.has_watcher, is_loaded)
        if notify is not None:
            records.set_webhook(notify)
        with suppress(OutlError):
            control.ask_service(store, control.RESUME)
        notices += maintenance.revive_watcher(store) + maintenance.reach_warnings(store, job)
    except (OSError, OutlError) as error:
        return Schedule(problem=explain(error))
    return Schedule(job, has_watcher=wants_watcher)
