"""Looking through a folder's history, restoring from it, and erasing from it."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from difflib import unified_diff
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.api.here import folder_here
from outl_fs.api.locate import Notify
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.refresh import refreshed_entries
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import DeviceContext, Options
from outl_fs.doctor.targets import Targets
from outl_fs.errors import OutlError
from outl_fs.folders import redirects
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.local_copies import LocalCopies
from outl_fs.folders.presence import Presence, find_renamed, look_at
from outl_fs.folders.record import KnownFolder
from outl_fs.history.forgetting import Forgetting
from outl_fs.history.lookup import Choice, Lookup, Match, Timeline, is_within, text_lines
from outl_fs.history.model import LARGEST_TEXT, Event, Form, LossKind, Version, content_hash
from outl_fs.history.opening import has_history, open_history
from outl_fs.history.restoring import Restorer
from outl_fs.outline.pages import FOLDERS
from outl_fs.repair.engine import Outcome, Status, carry_out
from outl_fs.repair.model import Repair
from outl_fs.sync.placeholders import is_not_downloaded, not_downloaded
from outl_fs.system.files import is_link, read_file, real_path
from outl_fs.system.text import counted, shell_word

Progress = Callable[[int, int], None]

_FILES_WORTH_A_BAR = 50
_WRITABLE = (Presence.PRESENT, Presence.EMPTIED)
_RELATED_SHOWN = 5


class Listing(NamedTuple):
    files: list[Timeline]  # The one that changed last comes first.
    kept: set[int]  # The versions whose content is kept.
    is_one_file: bool


class Difference(NamedTuple):
    path: str  # Where the file is now, or last was.
    version: Version
    size_now: int | None  # None if it is not there.
    is_same: bool
    lines: list[str] | None  # A unified diff, or None unless it is text.


def whole_path(typed: str | None, folder: Path | None) -> Path:
    """A relative path starts from the folder that -w named, unless the user is inside that."""
    if typed == "":
        raise OutlError("INVALID_ARG", "the path is empty", "Name a file or a folder.")
    path = Path(typed or ".")
    if folder and not path.is_absolute():
        root = Path(real_path(folder))
        is_inside = Path.cwd().is_relative_to(root) or Path(real_path(path)).is_relative_to(root)
        if typed is None or not is_inside:
            path = root / path
    # A link that has taken a note's place is not that note, but a link to a folder is the folder.
    if is_link(path) and not path.is_dir():
        return Path(real_path(path.parent), path.name)
    return Path(real_path(path))


def record_history(store: DeviceStore, root: Path) -> None:
    """Bring up to date each history in or around a folder. One that fails stops nothing."""
    with suppress(OSError, OutlError):
        targets = Targets(DeviceContext(store, Options()), everywhere=False)
        for known in KnownFolders(store).all():
            path = Path(known.root)
            is_near = path.is_relative_to(root) or root.is_relative_to(path)
            if is_near and has_history(known.state_directory):
                with targets.folder(path, named=True) as folder:
                    if folder.is_present:
                        # Reading this records the scan. `record` does so only in a protected
                        # folder, but any other has fingerprints that must follow too.
                        _ = folder.history
                        folder.record()


def default_path(store: DeviceStore, notify: Notify) -> Path:
    """The folder that we are in. Outside any, the protected folder if there is just one."""
    here, folder, catalog = Path.cwd(), folder_here(store), Catalog(store)
    for path in (folder, here):
        if path and next(_folders_around(KnownFolders(store), path), None):
            return path
    if folder or not catalog.exists:
        return folder or here
    config, entries = catalog.read(names_and_settings), refreshed_entries(catalog)
    roots = [entry.root for entry in entries if config.settings(entry.number).get("history")]
    roots = list(filter(LocalCopies(store).are_allowed, roots))
    if len(roots) > 1:
        hint = f"Name one: {', '.join(map(shell_word, roots))}."
        raise OutlError("NO_HISTORY", f"{here} is in no protected folder", hint)
    notify([f"looking in {root}, the one protected folder." for root in roots])
    return Path(roots[0]) if roots else here


def _folders_around(folders: KnownFolders, path: Path) -> Iterator[KnownFolder]:
    """Those with a history, nearest first. They need not be there."""
    known = folders.all()
    for above in (path, *path.parents):
        here = folders.find(above) if os.path.isdir(above) else None
        found = [here._replace(root=str(above))] if here else []
        for earlier in reversed(folders.at(str(above), known)):
            if here is None or earlier.id != here.id:
                found.append(earlier)
        yield from (each for each in found if has_history(each.state_directory))


class FolderHistory:
    """The history that covers a path. What has changed is recorded first, so that it is current."""

    def __init__(
        self,
        store: DeviceStore,
        path: Path,
        notify: Notify,
        progress: Progress | None = None,
    ) -> None:
        self._store, self._notify, self._progress = store, notify, progress
        self._folders = KnownFolders(store)
        path = self._after_moves(path)
        self._around = list(_folders_around(self._folders, path))
        if not self._around:
            folder = path if path.is_dir() else path.parent
            hint = "Check the path. `outl workspace list` shows the folders that are looked after."
            if folder.is_dir():
                protect = f"`outl protect {shell_word(folder)}`"
                hint = f"Name another path, or keep versions of this one from now on: {protect}."
            raise OutlError("NO_HISTORY", f"this device keeps no history of {path}", hint)
        self.folder = next(filter(_has_contents, self._around), self._around[0])
        self.root = Path(self.folder.root)
        self._ignored: tuple[str, ...] = ()
        self._was_mount_point: Callable[[str], bool] = lambda _: False
        self._record()
        with self._lookup() as lookup:
            below = "" if path == self.root else path.relative_to(self.root).as_posix()
            self.path = below if os.path.lexists(path) else lookup.spelling_of(below)

    def _after_moves(self, path: Path) -> Path:
        """Follow a folder that was moved or renamed, if it is named by its old path."""
        known = self._folders.all()
        for above in (path, *path.parents):
            if os.path.lexists(above):
                break
            renamed = map(find_renamed, self._folders.at(str(above), known))
            moved = Path(next(filter(None, renamed), None) or redirects.follow(self._store, above))
            if moved != above:
                self._notify([f"{above} has moved to {moved}."])
                return moved / path.relative_to(above)
        return path

    def _record(self) -> None:
        device = DeviceContext(self._store, Options(progress=self._progress))
        with Targets(device, everywhere=False).folder(self.root, named=True) as folder:
            self._ignored = folder.options.ignore
            if not folder.is_scanned:
                return
            self._was_mount_point = folder.scan.was_mount_point
            if problem := folder.history.problem:
                self._notify([f"the latest changes could not be recorded: {problem}"])
            folder.record()
            # A folder that has taken the place of an earlier one carries on its history.
            if folder.known and has_history(folder.known.state_directory):
                self.folder = folder.known._replace(root=str(self.root))

    @contextmanager
    def _lookup(self) -> Iterator[Lookup]:
        with open_history(self.folder.state_directory) as history:
            yield Lookup(history, self.root)

    def listing(self, *, since: float | None, until: float | None, deleted: bool) -> Listing:
        with self._lookup() as lookup:
            named = [] if (self.root / self.path).is_dir() else lookup.files_named(self.path)
            timelines = named[:1] or list(lookup.files_within(self.path))
            if not timelines and self.path:
                raise lookup.unknown(self.path)
            files = []
            for timeline in timelines:
                versions = [v for v in timeline.versions if until is None or v.at <= until]
                versions = [v for v in versions if since is None or v.at >= since]
                if versions and (not deleted or versions[-1].event is Event.DELETED):
                    files.append(Timeline(versions))
            kept = {v.id for file in files for v in file.versions if lookup.is_kept(v)}
            if not lookup.history.has_contents():
                self._notify([str(lookup.only_fingerprints(str(self.root)))])
        files.sort(key=lambda file: (-file.versions[-1].at, file.path))
        return Listing(files, kept, bool(named))

    def read(self, choice: Choice) -> tuple[Version, bytes]:
        with self._lookup() as lookup:
            _, version = lookup.choose(self.path, choice)
            return version, lookup.content(version)

    def compare(self, choice: Choice) -> Difference:
        """A version against the file as it is now. By default, the last one that differs."""
        with self._lookup() as lookup:
            timeline, version = lookup.choose(self.path, choice)
            file = self.root / timeline.path
            if is_not_downloaded(file):
                raise not_downloaded(file, "INVALID_ARG")
            now = None if timeline.is_deleted else read_file(file, LARGEST_TEXT)
            if choice.is_latest and now is not None:
                same = (None, content_hash(now))
                differing = (each for each in reversed(timeline.versions) if each.hash not in same)
                version = next(differing, version)
            then = lookup.content(version)
        lines = None
        if version.form is not Form.OTHER:
            old, new = f"{version.path} (version {version.number})", f"{timeline.path} (now)"
            sides = text_lines(then), text_lines(now or b"")
            lines = list(unified_diff(*sides, old, new, lineterm=""))
        return Difference(
            timeline.path, version, None if now is None else len(now), then == now, lines
        )

    def search(self, text: str, moment: float | None) -> list[Match]:
        if not text.strip():
            raise OutlError("INVALID_ARG", "there is no text to search for", "Give a word or two.")
        with self._lookup() as lookup:
            if not lookup.history.has_contents():
                raise lookup.only_fingerprints(str(self.root))
            if self.path and not next(lookup.files_within(self.path), None):
                raise lookup.unknown(self.path)
            return sorted(lookup.search(self.path, text, moment), key=lambda m: m.timeline.path)

    def plan_restore(self, choice: Choice, into: Path | None) -> Restorer:
        if into:
            into = Path(real_path(into))
            if into.exists() and not into.is_dir():
                raise OutlError("INVALID_ARG", f"{into} is a file", "Give --into a folder.")
        elif (look := look_at(self._store, self.root)).presence not in _WRITABLE:
            # Making the folder could put files on the mount point of an unplugged drive.
            command = f"outl history restore {shell_word(self.root / self.path)} --into DIR"
            hint = f"If it is on a drive, mount that. Otherwise say where: `{command}`."
            raise OutlError("NO_WORKSPACE", f"{self.root} {look.problem}", hint)
        with self._lookup() as lookup:
            restorer = Restorer(lookup, self.folder.state_directory, into, self._was_mount_point)
            restorer.plan(self.path, choice)
        if into and self.folder.workspace_id and not self.path:
            rebuild = f"`outl salvage -w {shell_word(self.root)} --into DIR`"
            restorer.notices.append(
                f"these are files without logs. {rebuild} rebuilds a workspace."
            )
        return restorer

    def restore(self, plan: Restorer, progress: Progress | None = None) -> Outcome:
        repairs = plan.repairs
        if progress and len(repairs) >= _FILES_WORTH_A_BAR:
            repairs = _showing_progress(repairs, progress)
        outcome = carry_out(self._store, repairs, "history restore", workspace=plan.root)
        if outcome.backup:
            self._end_losses(plan, outcome, outcome.backup.id)
        if outcome.actions and plan.root.is_relative_to(self.root):
            self._record()
        pages = {self.root / name for name in FOLDERS} if self.folder.workspace_id else set()
        if any(Path(action.path).parent in pages for action in outcome.actions):
            reconcile = f"outl reconcile -w {shell_word(self.root)}"
            self._notify([f"the logs do not have the restored pages until you run `{reconcile}`."])
        return outcome

    def _end_losses(self, plan: Restorer, outcome: Outcome, backup_id: str) -> None:
        """As a salvage does, so that they stand again if the restore is undone."""
        done = {action.path for action in outcome.actions if action.status is Status.DONE}
        restored = {
            (each.destination, each.version.hash)
            for each in plan.placements
            if str(each.destination) in done
        }
        with open_history(self.folder.state_directory) as history:
            for loss in history.losses("kind NOT IN (?, ?)", LossKind.RETURNED, LossKind.STRANDED):
                if (self.root / loss.path, loss.good.hash) in restored:
                    history.mark_salvaged(loss, backup_id)

    def plan_forgetting(self, choice: Choice) -> Forgetting:
        path = self.root / self.path
        only = None if choice.is_latest else self._replaced_version(choice)
        inside = [each for each in self._folders.all() if path in Path(each.root).parents]
        folders = {each.id: each for each in (*inside, *self._around, self.folder)}
        with_history = [each for each in folders.values() if has_history(each.state_directory)]
        return Forgetting(self._store, path, with_history, only)

    def _replaced_version(self, choice: Choice) -> Version:
        with self._lookup() as lookup:
            timeline, version = lookup.choose(self.path, choice)
        what = f"version {version.number} of {self.root / timeline.path}"
        if version.hash is None:
            message = f"{what} was never read, so nothing of it is kept"
            raise OutlError("NOT_KEPT", message, "Choose another version.")
        if version.hash == timeline.versions[-1].hash:
            hint = "Change the file first, or the next check would record that again."
            raise OutlError("INVALID_ARG", f"{what} is what the file holds now", hint)
        return version

    def forget(self, plan: Forgetting, *, dry_run: bool) -> None:
        # Even with nothing left to find, this finishes a run that was interrupted.
        if not dry_run:
            plan.carry_out()
        if not (plan.versions or plan.backups or plan.damaged):
            with self._lookup() as lookup:
                raise lookup.unknown(self.path)

    def beyond_reach(self, plan: Forgetting) -> list[str]:
        """What may still hold the text once the plan is carried out."""
        remains = []
        live = [file for file in plan.files if os.path.lexists(file) and self.root in file.parents]
        if live and not plan.only:
            names = [file.relative_to(self.root).as_posix() for file in live]
            globs = {_glob_for(self.path if is_within(n, self.path) else n) for n in names}
            setting = shell_word(",".join(dict.fromkeys([*self._ignored, *sorted(globs)])))
            what = str(live[0]) if len(live) == 1 else counted(len(live), "file")
            remains.append(
                f"{what}, still in the folder. The next check records it again, unless you first "
                f"run `outl workspace set ignore {setting} -w {shell_word(self.root)}`."
            )
        for file in sorted(plan.related)[:_RELATED_SHOWN]:
            remains.append(
                f"the history of {file}, which once had that path or the same text: "
                f"`outl history forget {shell_word(file)} --confirm`."
            )
        if len(plan.related) > _RELATED_SHOWN:
            remains.append(f"{counted(len(plan.related) - _RELATED_SHOWN, 'more file')} like that.")
        search = f"`outl history search TEXT {shell_word(self.root)}`"
        remains.append(f"other notes and versions, which {search} finds.")
        remains += [f"{each}, a backup that cannot be read." for each in plan.unreadable]
        if self.folder.workspace_id:
            remains.append(
                f"the logs in {self.root / 'ops'}, and this device's own copies of them, "
                "which hold all that a page ever said; and .outl/orphans.log."
            )
        remains.append(
            "other devices, git, and the versions or trash that your sync tool or editor keeps."
        )
        return remains


def is_restored(plan: Restorer, outcome: Outcome) -> bool:
    """Whether every file that was wanted is written, or in a dry run could be."""
    is_whole = outcome.tally(Status.DONE) == len(outcome.actions)
    return is_whole and not any(each.problem for each in plan.placements)


def _showing_progress(repairs: list[Repair], progress: Progress) -> list[Repair]:
    def apply(number: int, repair: Repair) -> None:
        progress(number, len(repairs))
        repair.apply()

    return [each._replace(apply=partial(apply, n, each)) for n, each in enumerate(repairs, 1)]


def _has_contents(folder: KnownFolder) -> bool:
    with open_history(folder.state_directory) as history:
        return history.has_contents()


def _glob_for(path: str) -> str:
    """A setting is split at commas and trimmed, so those characters cannot stand for themselves."""
    return "/" + re.sub(r"[*\[\]\\,\ud800-\udfff]|\s\Z", "?", path) if path else "*"
