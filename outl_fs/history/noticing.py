"""Deciding, for the changes of one scan, which are losses, and which earlier losses are over."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from outl_fs.history import rules, scope
from outl_fs.history.explaining import Explainer, Suspect
from outl_fs.history.model import Event, Loss, LossKind, Version
from outl_fs.history.moved_text import MovedTextFinder
from outl_fs.history.rules import Edit, Suspicion
from outl_fs.history.store import HistoryStore, stored_path
from outl_fs.history.text import Text, Unit, count_words
from outl_fs.sync.changes import FileState
from outl_fs.sync.scan import Scan
from outl_fs.system.times import DAY
from outl_fs.system.volumes import birth_time_ns

ADDING_UP_SECONDS = 3 * DAY
STRANDED_SECONDS = 30 * DAY
_REWRITE_SECONDS = 3600
_MOST_BASES = 400
# What these leave in a file may have text that no other version has.
_WITH_TYPED_TEXT = (LossKind.OVERWRITTEN, LossKind.TRUNCATED, LossKind.ZEROED)


class Noticer:
    """Is told of each version as it is recorded. `finish` then updates the losses."""

    def __init__(
        self,
        history: HistoryStore,
        root: Path,
        scan: Scan,
        explainer: Explainer,
        accepted: Collection[str],
        now: float,
    ) -> None:
        self.now = now
        self._history, self._root, self._scan = history, root, scan
        self._explainer, self._accepted = explainer, accepted
        self._is_first = next(history.files(), None) is None
        self._suspects: list[Suspect] = []
        self._deleted_copies: list[Suspect] = []
        self._moved_text = MovedTextFinder(history, now)
        self._has_changes = False

    def changed(self, before: Version, after: Text, old: FileState, new: FileState) -> None:
        self._has_changes = True
        self._moved_text.add_version(after.version)
        ended = self._end_undone_losses(after)
        replaces_pure_damage = any(
            loss.bad.hash == before.hash and loss.kind not in _WITH_TYPED_TEXT for loss in ended
        )
        if not scope.can_raise_alarm(after.version.path) or replaces_pure_damage:
            return
        if after.version.size == 0 and self._is_a_new_untitled_note(before, old, new):
            return
        # Where times are coarse, two saves in one tick also leave the size and time alike.
        was_settled = old.mtime_ns % 10**7 != 0 or before.at - old.mtime_ns / 1e9 > 2.5
        is_alike = (old.size, old.mtime_ns) == (new.size, new.mtime_ns)
        self._judge(before, after, kept_size_and_time=is_alike and was_settled)

    def added(self, new: Text, *, was_deleted: bool) -> None:
        if self._is_first:
            return
        version = new.version
        self._has_changes = True
        self._moved_text.add_version(version)
        if not scope.can_raise_alarm(version.path):
            return
        if was_deleted and self._judge_return(new):
            return
        query = "SELECT version FROM vacated WHERE path = ? AND at > ?"
        values = (stored_path(version.path), self.now - STRANDED_SECONDS)
        if version.size and (row := self._history.database.execute(query, values).fetchone()):
            self._judge_old_path(self._history.version(row[0]), new)

    def deleted(self, last: Version, deletion: Version) -> None:
        self._has_changes = True
        was_unwanted = False
        for loss in self._history.losses("file = ?", last.file):
            if loss.kind in (LossKind.RETURNED, LossKind.STRANDED):
                self._history.drop_loss(loss)
                was_unwanted = was_unwanted or loss.kind is LossKind.RETURNED
        if last.size and not was_unwanted and not scope.is_settings_or_scratch(last.path):
            loss = Loss(
                LossKind.DELETED,
                self.now,
                last.path,
                last,
                deletion,
                is_certain=True,
                is_raised=False,
            )
            is_copy = scope.original_of(last.path) is not None
            (self._deleted_copies if is_copy else self._suspects).append(
                Suspect(loss, set(), 0, None)
            )

    def finish(self) -> None:
        if not self._has_changes:
            return
        for each in self._explainer.unexplained(self._deleted_copies):
            self._judge_deleted_copy(each.loss.good)
        unexplained = self._explainer.unexplained(self._suspects)
        suspects = self._moved_text.without_moved_text(unexplained)
        rollbacks = [each for each in suspects if each.loss.kind is LossKind.ROLLED_BACK]
        words = sum(count_words(each.lost) for each in rollbacks)
        are_several = (
            len(rollbacks) >= rules.SEVERAL_ROLLBACKS and words >= rules.WORDS_WORTH_AN_ALARM
        )
        for suspect in suspects:
            loss = suspect.loss
            if are_several and loss.kind is LossKind.ROLLED_BACK:
                self._history.add_loss(loss._replace(is_certain=True))
            elif not suspect.needs_words or count_words(suspect.lost) >= suspect.needs_words:
                self._history.add_loss(loss)
        for loss in self._moved_text.losses_now_found(self._accepted):
            self._history.drop_loss(loss)
        suspected = Counter(each.loss.kind for each in unexplained)
        remaining = Counter(each.loss.kind for each in suspects)
        for kind in (LossKind.DELETED, LossKind.RETURNED):
            if remaining[kind]:
                self._raise_if_many(kind, moved_files=suspected[kind] - remaining[kind])
        # Last, or a file that the undo put back would look like the lost text returning.
        self._reopen_undone_salvages()

    def _suspect(self, loss: Loss, after: Text, lost: set[Unit], needs_words: float = 0) -> None:
        digest = None if after.content is None else hashlib.sha256(after.content).hexdigest()
        self._suspects.append(Suspect(loss, lost, needs_words, digest))

    def _judge(self, before: Version, after: Text, *, kept_size_and_time: bool = False) -> None:
        path = after.version.path
        edit = Edit(
            self._history.text(before),
            after,
            scope.is_note(path),
            partial(self._earlier_with, after.version),
            self._bases(before, after.version),
            kept_size_and_time and bool(before.hash and after.version.hash),
        )
        suspicion = rules.suspect(edit)
        if suspicion is None:
            return
        if suspicion.kind is LossKind.DAMAGED and path in self._scan.zeroed:
            suspicion = Suspicion(LossKind.ZEROED, set())
        kind, lost, needs_words, base, is_certain = suspicion
        loss = Loss(kind, self.now, path, before, after.version, base, is_certain)
        if lost or not needs_words:
            self._suspect(loss, after, lost, needs_words)

    def _judge_deleted_copy(self, copy: Version) -> None:
        """A conflict copy that was once the note itself may have been the last of that text."""
        history = self._history
        note = history.file_at(scope.original_of(copy.path) or "")
        if note is None or note.is_gone or copy.hash is None or not scope.is_note(note.path):
            return
        current = history.text(history.version(note.latest))
        if good := self._earlier_with(current.version, copy.hash):
            loss = Loss(LossKind.OVERWRITTEN, self.now, note.path, good, current.version)
            lost = rules.gone_from(history.text(good), current)
            self._suspect(loss, current, lost, rules.WORDS_WORTH_AN_ALARM)

    def _earlier_with(self, latest: Version, digest: bytes) -> Version | None:
        # With the plus, SQLite searches by hash, however many versions the file has.
        condition = "hash = ? AND +file = ? AND id < ? ORDER BY id DESC LIMIT 1"
        return next(self._history.versions(condition, digest, latest.file, latest.id), None)

    def _bases(self, before: Version, after: Version) -> Iterator[Text]:
        """The last few versions, then ever fewer: a watcher records one for each save."""
        condition = "file = ? AND id < ? ORDER BY id DESC LIMIT ?"
        earlier = list(self._history.versions(condition, before.file, before.id, _MOST_BASES))
        newest_ns = min(max(before.mtime_ns, after.mtime_ns), int(self.now * 1e9))
        wanted, successor = 0, before
        for number, version in enumerate(earlier):
            if (newest_ns - successor.mtime_ns) / 1e9 > rules.OVERWRITE_SECONDS:
                return
            if version.is_text and version.hash not in (None, successor.hash) and number >= wanted:
                wanted = number + 1 + number // 4
                yield self._history.text(version)
            successor = version

    def _is_a_new_untitled_note(self, before: Version, old: FileState, new: FileState) -> bool:
        if not scope.is_untitled(before.path):
            return False
        # A new file is often given the inode of one that was just deleted.
        born_ns = birth_time_ns(str(self._root / before.path))
        return old.inode != new.inode or (born_ns is not None and born_ns > old.ctime_ns)

    def _end_undone_losses(self, current: Text) -> list[Loss]:
        """Drop, and return, the losses of a file whose text this version has back."""
        history, ended = self._history, []
        for loss in history.losses("file = ?", current.version.file):
            if loss.kind in (LossKind.RETURNED, LossKind.STRANDED):
                continue
            if rules.is_undone(loss.kind, history.text(loss.good), history.text(loss.bad), current):
                history.drop_loss(loss)
                ended.append(loss)
        return ended

    def _judge_return(self, new: Text) -> bool:
        """A file is where one was deleted. False if it has nothing to do with that one."""
        history, version = self._history, new.version
        condition = "file = ? AND id < ? AND event != ? ORDER BY id DESC LIMIT 1"
        last = next(history.versions(condition, version.file, version.id, Event.DELETED), None)
        deletions = history.losses("file = ? AND kind = ?", version.file, LossKind.DELETED)
        was_missed = any(each.is_raised and each.key not in self._accepted for each in deletions)
        self._end_undone_losses(new)
        if last is None or was_missed:
            return was_missed
        if (last.hash, last.size) == (version.hash, version.size) and version.size:
            # One that was away for a moment was only being replaced.
            if not any(not each.is_raised and self.now - each.at < 60 for each in deletions):
                self._suspect(self._returned(version), new, set())
            return True
        is_rewritten = any(self.now - each.at < _REWRITE_SECONDS for each in deletions)
        if is_rewritten and not scope.is_untitled(version.path):
            for loss in history.losses("file = ? AND kind = ?", version.file, LossKind.DELETED):
                history.drop_loss(loss)
            self._judge(last, new)
        return is_rewritten

    def _returned(self, version: Version) -> Loss:
        return Loss(LossKind.RETURNED, self.now, version.path, version, version, is_raised=False)

    def _judge_old_path(self, when_moved: Version, new: Text) -> None:
        """A file is at the path that another one moved away from."""
        history, version = self._history, new.version
        moved = history.file(when_moved.file)
        if moved.is_gone or moved.id == version.file or not version.is_text:
            return
        if version.hash == when_moved.hash:
            self._suspect(self._returned(version), new, set())
            return
        old, current = history.text(when_moved), history.text(history.version(moved.latest))
        if scope.is_untitled(version.path) or not rules.resembles(old, new):
            return
        if rules.gone_from(new, current) & rules.gone_from(new, old):
            loss = Loss(LossKind.STRANDED, self.now, version.path, version, version, when_moved)
            self._suspect(loss, new, set())

    def _raise_if_many(self, kind: LossKind, moved_files: int) -> None:
        """Those of the last few days add up, and join any of their kind that stand already."""
        history = self._history
        recent = history.losses("kind = ? AND at > ?", kind, self.now - ADDING_UP_SECONDS)
        recent = [loss for loss in recent if loss.key not in self._accepted]
        count = len(recent)
        if count < rules.MANY_FILES and not any(loss.is_raised for loss in recent):
            among = self._count_older_files(min((loss.at for loss in recent), default=self.now))
            among += moved_files  # They went, but their text is still in the folder.
            if kind is LossKind.RETURNED:
                is_many = count >= rules.A_FEW_FILES and rules.is_many(count, among + count)
            else:
                # One note that makes way for another is no wipe, unless nothing at all is left.
                is_swap = count == 1 and self._count_older_files(self.now + 1) > 0
                is_many = count > 0 and not is_swap and rules.is_many(count, among + count)
            if not is_many:
                return
        rows = [(loss.id,) for loss in recent if not loss.is_raised]
        history.database.executemany("UPDATE losses SET is_raised = 1 WHERE id = ?", rows)

    def _count_older_files(self, moment: float) -> int:
        """The files from before a moment that are still there, as far as the rule needs to know."""
        is_newer = "(SELECT event = 'added' AND at >= ? FROM versions WHERE id = latest)"
        count = 0
        for file in self._history.files(f"NOT is_gone AND NOT {is_newer}", moment):
            count += scope.can_raise_alarm(file.path)
            if count > 4 * rules.MANY_FILES:
                break
        return count

    def _reopen_undone_salvages(self) -> None:
        database = self._history.database
        query = "SELECT DISTINCT salvaged_by FROM losses WHERE salvaged_by IS NOT NULL"
        for (backup_id,) in database.execute(query).fetchall():
            if self._explainer.was_undone(backup_id):
                statement = (
                    "UPDATE losses SET salvaged_by = NULL WHERE salvaged_by = ? RETURNING id"
                )
                for (loss_id,) in database.execute(statement, (backup_id,)).fetchall():
                    [loss] = self._history.losses("id = ?", loss_id)
                    file = self._history.file(loss.good.file)
                    # The undo leaves alone a file that was edited after the salvage.
                    if not file.is_gone and loss.kind is not LossKind.STRANDED:
                        self._end_undone_losses(
                            self._history.text(self._history.version(file.latest))
                        )
