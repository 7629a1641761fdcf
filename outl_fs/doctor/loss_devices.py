"""The device that caused each loss. Syncthing forgets at the next change, so we remember."""

import os
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from outl_fs.history.model import Event, Loss, LossKind, Version
from outl_fs.history.opening import open_history
from outl_fs.system.disposable import DisposableDatabase
from outl_fs.system.text import first_few

if TYPE_CHECKING:
    from outl_fs.oplog.listing import Log
    from outl_fs.oplog.ops import Op
    from outl_fs.sync.syncthing_authors import Change
    from outl_fs.sync.syncthing_share import Share

_FILE_NAME = "loss-devices-1.sqlite"
_SCHEMA = "CREATE TABLE IF NOT EXISTS devices (loss TEXT PRIMARY KEY, name TEXT NOT NULL)"


class LossDevices:
    def __init__(self, directory: Path | None, share: "Share | None") -> None:
        """With no `share`, only what earlier checks learned is known."""
        self._directory, self._share = directory, share
        self._database = DisposableDatabase(directory / _FILE_NAME if directory else None, _SCHEMA)
        self._names: dict[str, str] = dict(self._database.read("SELECT loss, name FROM devices"))
        self._learned: dict[str, str] = {}
        self._asked: set[str] = set()

    def name(self, key: str) -> str | None:
        return self._names.get(key) or None

    def would_ask(self, key: str) -> bool:
        return self._share is not None and key not in self._names and key not in self._asked

    def ask(self, changes: "Mapping[str, Change]") -> None:
        if changes and self._share:
            from outl_fs.sync.syncthing_authors import authors_of

            self._asked.update(changes)
            self._learned.update(authors_of(self._share, changes))
            self._names |= self._learned

    def ask_about(self, losses: Sequence[Loss]) -> None:
        """The newest first, since there may not be time for all."""
        wanted = [loss for loss in reversed(losses) if self.would_ask(loss.key)]
        gone_at = self._times_of_deletion([x for x in wanted if x.kind is LossKind.RETURNED])
        self._asked.update(loss.key for loss in wanted)
        changes = {loss.key: _change_behind(loss, gone_at.get(loss.id)) for loss in wanted}
        self.ask({key: change for key, change in changes.items() if change})

    def ask_about_log(self, key: str, path: str, log: "Log | None", lost: "Sequence[Op]") -> None:
        """`lost` are the ops, oldest first, that the log at `path` lacks. It may be gone."""
        from outl_fs.oplog.marks import last_kept_stamp
        from outl_fs.oplog.ops import stamp_parts
        from outl_fs.sync.syncthing_authors import NOTICING_SECONDS, Change, Stamp

        after = None
        if log:
            try:
                status = os.stat(log.path)
                if last_kept_stamp(log) > lost[0].stamp:
                    return  # Its owner has written since, and Syncthing knows only of that.
            except OSError:
                return
            after = Stamp(status.st_size, status.st_mtime_ns)
        written_at = stamp_parts(lost[-1].stamp)[0] / 1000
        whole_at = written_at + NOTICING_SECONDS
        self.ask({key: Change(path, None, after, written_at, whole_at, time.time())})

    def save(self) -> None:
        self._database.write("REPLACE INTO devices VALUES (?, ?)", list(self._learned.items()))

    def _times_of_deletion(self, returns: Sequence[Loss]) -> dict[int, float]:
        times = {}
        if returns and self._directory:
            condition = "file = ? AND id < ? AND event = ? ORDER BY id DESC LIMIT 1"
            with open_history(self._directory) as history:
                for loss in returns:
                    values = (loss.bad.file, loss.bad.id, Event.DELETED)
                    for deletion in history.versions(condition, *values):
                        times[loss.id] = deletion.at
        return times


def _change_behind(loss: Loss, gone_at: float | None) -> "Change | None":
    """None if no one change to the file caused it, as when its conflict copy was deleted."""
    from outl_fs.sync.syncthing_authors import Change, Stamp

    def stamp(version: Version) -> Stamp:
        return Stamp(version.size, version.mtime_ns)

    good, bad = loss.good, loss.bad
    written_at = min(good.mtime_ns / 1e9, good.at)
    if loss.kind is LossKind.DELETED:
        return Change(bad.path, None, None, good.at, good.at, loss.at)
    if loss.kind is LossKind.RETURNED:
        return Change(bad.path, None, stamp(bad), gone_at, gone_at, loss.at) if gone_at else None
    if loss.kind is LossKind.STRANDED:
        moved_at = loss.base.at if loss.base else written_at
        return Change(bad.path, None, stamp(bad), moved_at, loss.at, loss.at)
    if bad.at != loss.at or bad.number != good.number + 1:
        return None
    return Change(bad.path, stamp(good), stamp(bad), written_at, good.at, loss.at)


def attribution(names: Sequence[str | None]) -> tuple[str, dict[str, object]]:
    """Words that follow what happened, and details, from the device of each loss in a finding."""
    counts = Counter(filter(None, names))
    if not counts:
        return "", {}
    [(name, count)] = counts.most_common(1)
    if count == len(names):
        return f", by the device {name}", {"device": name}
    shares = [f"{count:,} by {name}" for name, count in counts.most_common()]
    return f", {first_few(shares)}", {"devices": dict(counts)}
