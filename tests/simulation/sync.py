"""A sync tool that carries one file at a time, and lets the later of two changes win."""

import os
import time
from collections import Counter
from typing import NamedTuple

SYNCED = ("ops", "pages", "journals")
# No sync tool is quicker than this.
_DELAY_SECONDS = 0.06


class Version(NamedTuple):
    content: bytes | None  # None if it was deleted.
    mtime_ns: int
    changes: Counter  # How many changes by each device it includes.


def files_in(root):
    """The content and mtime of each file that is synced. Locks are not."""
    found = {}
    for folder in SYNCED:
        for entry in os.scandir(root / folder):
            if not entry.name.startswith("."):
                with open(entry.path, "rb") as file:
                    found[f"{folder}/{entry.name}"] = file.read(), entry.stat().st_mtime_ns
    return found


def put(path, content, mtime_ns):
    if content is None:
        path.unlink(missing_ok=True)
        return
    time.sleep(max(0, mtime_ns / 1e9 + _DELAY_SECONDS - time.time()))
    temporary = path.with_name(".arriving")
    temporary.write_bytes(content)
    os.utime(temporary, ns=(mtime_ns, mtime_ns))
    temporary.replace(path)


class Sync:
    def __init__(self, roots, *, keeps_copies):
        self._keeps_copies = keeps_copies
        self._known = {root: {} for root in roots}
        self._conflicts = 0

    def _scan(self, root):
        known, files = self._known[root], files_in(root)
        for name in known.keys() | files.keys():
            content, mtime_ns = files.get(name, (None, 0))
            before = known.get(name, Version(None, 0, Counter()))
            if content != before.content:
                known[name] = Version(content, mtime_ns, before.changes + Counter([root]))

    def waiting(self, source, target):
        """The files of which `source` has a change that `target` lacks."""
        self._scan(source)
        self._scan(target)
        theirs = self._known[target]
        return [
            name
            for name, version in sorted(self._known[source].items())
            if name not in theirs or not version.changes <= theirs[name].changes
        ]

    def carry(self, source, target, name):
        new = self._known[source][name]
        old = self._known[target].get(name, Version(None, 0, Counter()))
        winner = new
        if not old.changes <= new.changes and old.content not in (None, new.content):
            loser, winner = sorted((old, new), key=lambda each: (each.mtime_ns, each.content))
            if self._keeps_copies and loser.content is not None:
                self._keep_copy(target, name, loser)
        if winner.content != old.content:
            put(target / name, winner.content, winner.mtime_ns)
        self._known[target][name] = winner._replace(changes=old.changes | new.changes)

    def _keep_copy(self, root, name, version):
        self._conflicts += 1
        stem, ending = os.path.splitext(name)
        copy = f"{stem}.sync-conflict-20260101-{self._conflicts:06}-ABCDEFG{ending}"
        put(root / copy, version.content, version.mtime_ns)

    def finish(self):
        """Carry files until every device has the same."""
        pairs = [(one, other) for one in self._known for other in self._known if one != other]
        is_busy = True
        while is_busy:
            is_busy = False
            for source, target in pairs:
                for name in self.waiting(source, target):
                    self.carry(source, target, name)
                    is_busy = True
