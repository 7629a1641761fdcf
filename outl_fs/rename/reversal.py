"""Undoing a rename so that every link which works now still works afterwards.

A note that is as the rename left it gets its old bytes back. Any other is relinked, as a rename in
the other direction would do it. Links to a name that cannot go back stay as they are.

Each note gets a new time, since other devices would take its old one for a rollback.
"""

from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path

from outl_fs.backup.archive import ArchiveReader
from outl_fs.backup.model import ARCHIVE_NAME, SavedFile, digest
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.rename.moves import require_folder_for
from outl_fs.rename.ownership import refusal_to_touch
from outl_fs.rename.plan import UPDATE_LINKS, rewrite_repair, unfinished_runs
from outl_fs.rename.relinking import LeftLink, Relinker
from outl_fs.rename.vault import Vault
from outl_fs.repair.engine import Action, Outcome, Status
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.repair.moving import path_after
from outl_fs.repair.undo import (
    ALREADY_IN_PLACE,
    RESTORE_NAME,
    Undo,
    carry_out_undo,
    preview_undo,
    require_renamed,
)
from outl_fs.system.files import lstat


class Reversal:
    """Making one changes nothing. Paths are relative to `root`, as they are before the undo."""

    def __init__(self, store: DeviceStore, undo: Undo, root: Path) -> None:
        self._store, self._undo, self.root = store, undo, root
        self._vault = Vault(root)
        self._moves: dict[str, str] = {}
        self._names_left: dict[str, Action] = {}
        self._notes_left: list[Action] = []
        self._rewrites: list[Repair] = []
        self._has_unmade_moves = False
        self._saved = {self._relative(file.path): file for file in undo.files if file.member}
        for file in undo.files:
            if file.moved_to:
                self._plan_name(Path(file.moved_to), Path(file.path))
        with closing(ArchiveReader(undo.backup.directory / ARCHIVE_NAME)) as archive:
            while (broken := self._plan_notes(archive)) and self._moves:
                self._keep_names_for(broken)
        self._report_what_cannot_follow()

    def _relative(self, path: str | Path) -> str:
        return Path(path).relative_to(self.root).as_posix()

    def _plan_name(self, present: Path, old: Path) -> None:
        try:
            require_renamed(present, old)
            require_folder_for(present, old)
        except (Skipped, OSError, OutlError) as error:
            if str(error) == ALREADY_IN_PLACE:
                self._has_unmade_moves = True
                return
            reason = error if isinstance(error, Skipped) else explain(error)
            self._names_left[self._relative(present)] = _left(RESTORE_NAME, old, str(reason))
        else:
            self._moves[self._relative(present)] = self._relative(old)

    def _keep_names_for(self, broken: list[LeftLink]) -> None:
        """Give up the moves that break each link: its file's, or else its note's, or else all."""
        causes = {}
        for link in broken:
            moves = self._moves_of(link.leads_to or "") or self._moves_of(link.note) or self._moves
            causes.update(dict.fromkeys(moves, link))
        for present, link in causes.items():
            reason = (
                f"{self.root / present} keeps its name, since the link on line {link.line} of "
                f"{link.note} {link.reason}. Change that link, and undo again."
            )
            old = self.root / self._moves.pop(present)
            self._names_left[present] = _left(RESTORE_NAME, old, reason)

    def _moves_of(self, path: str) -> list[str]:
        return [present for present in self._moves if f"{path}/".startswith(f"{present}/")]

    def _plan_notes(self, archive: ArchiveReader) -> list[LeftLink]:
        """Returns the links that the moves would break."""
        self._rewrites, self._notes_left, broken = [], [], []
        relinker = Relinker(self._vault, self._moves)
        command = f"undo {self._undo.backup.id}"
        runs = unfinished_runs(self._store, self.root, self._moves, command) if self._moves else []
        done = {each for run in runs for each in run.rewritten.items()}
        for note, content in self._vault.contents():
            saved, present = self._saved.get(note), digest(content)
            is_back = saved is not None and present == saved.before
            if is_back or (path_after(self._moves, note), present) in done:
                continue
            original = b"".join(archive.pieces(saved)) if saved else None
            is_as_left = saved is not None and present == saved.after and not self._names_left
            if original and is_as_left and relinker.keeps_links(note, content, original):
                self._rewrites.append(rewrite_repair(self._vault, note, content, original))
                continue
            relinked = relinker.relink(note, content)
            is_affected = bool(relinked.changed or relinked.left)
            # A link that was ambiguous before the rename may be so again.
            is_older = is_affected and not saved and self._is_older(note)
            if is_older and relinker.keeps_links(note, content, content):
                continue
            broken += [link for link in relinked.left if link.leads_to]
            if relinked.changed and refusal_to_touch(self.root / note):
                broken += [link.in_a_workspace_page() for link in relinked.changed]
            elif relinked.changed:
                self._rewrites.append(rewrite_repair(self._vault, note, content, relinked.content))
            if original and self._has_unmade_moves:
                self._report_dead_links(relinker, note, relinked.content, original)
        return broken

    def _report_what_cannot_follow(self) -> None:
        for path, why in self._vault.unread.items():
            if self._moves or path in self._saved:
                detail = f"{self.root / path} {why}, so links in it do not follow"
                self._notes_left.append(_left(UPDATE_LINKS, self.root / path, detail))
        for path, target in self._vault.symlinks_broken_by(self._moves):
            symlink = self.root / path_after(self._moves, path)
            detail = f"the symbolic link {symlink} still says {target}, and so is broken"
            self._notes_left.append(_left(UPDATE_LINKS, symlink, detail))

    def _is_older(self, note: str) -> bool:
        return lstat(self.root / note).st_mtime < self._undo.backup.created

    def _report_dead_links(
        self, relinker: Relinker, note: str, content: bytes, original: bytes
    ) -> None:
        """An interrupted rename leaves links to names that it never gave."""
        if relinker.count_dead_links(note, content) > relinker.count_dead_links(note, original):
            file = self.root / note
            detail = f"{file} has more links that lead nowhere than before the rename"
            self._notes_left.append(_left(UPDATE_LINKS, file, detail))

    def _names_and_folders(self) -> Undo:
        def is_wanted(file: SavedFile) -> bool:
            if file.moved_to:
                return self._relative(file.moved_to) not in self._names_left
            return file.is_directory

        files = list(filter(is_wanted, self._undo.files))
        return self._undo._replace(files=files, folders=[self.root])

    def preview(self) -> list[Action]:
        rewrites = [
            Action(each.kind, each.path, Status.DONE, each.description) for each in self._rewrites
        ]
        names = preview_undo(self._store, self._names_and_folders())
        return [*rewrites, *names, *self._names_left.values(), *self._notes_left]

    def carry_out(self, record_history: Callable[[], None]) -> Outcome:
        """History follows a file that moved or changed, so it is told between the two steps."""
        unwritten = {repair.path for repair in self._rewrites}

        def tracked(repair: Repair) -> Repair:
            def apply() -> None:
                repair.apply()
                unwritten.remove(repair.path)

            return repair._replace(apply=apply)

        @cache
        def before_renames() -> None:
            if unwritten:
                raise Skipped("not renamed, since a note could not be updated; undo it again")
            record_history()

        record_history()
        rewrites = [tracked(repair) for repair in self._rewrites]
        outcome = carry_out_undo(self._store, self._names_and_folders(), rewrites, before_renames)
        record_history()
        left = [*self._names_left.values(), *self._notes_left]
        return outcome._replace(actions=outcome.actions + left)


def _left(kind: RepairKind, path: Path, detail: str) -> Action:
    return Action(kind, str(path), Status.SKIPPED, detail)
