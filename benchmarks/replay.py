"""Measure false alarms and missed losses on the git histories of real vaults.

Each commit is written into a plain folder and checked, with the clock set to the commit's time.
Whatever is then reported counts as a false alarm, and is accepted. After some of the edits, the
note is also harmed in each way that sync harms notes, to see whether that would be reported.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from outl_fs.device.store import DeviceStore
from outl_fs.folders.accepted import accept
from outl_fs.history.model import Policy
from outl_fs.history.recording import Source
from outl_fs.history.tracking import update_history
from outl_fs.sync.scan import Scanner
from outl_fs.sync.scan_cache import ScanCache

LEAST_WORDS_LOST = 8
# Two Chinese or Japanese characters count as a word. Numbers do not count.
WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{2}|[^\W\d_\u3040-\u30ff\u4e00-\u9fff]+")
NOTE = re.compile(r"(?!(.*/)?(\.|logseq/)).*\.(md|org)")
TYPED_ELSEWHERE = b"ask the plumber whether Thursday morning still suits"


class Saved(NamedTuple):
    content: bytes
    mtime: float


def commits(repository):
    """Yield each commit's time and its changed notes. A deleted note's content is None."""
    git = ["git", "-C", repository]
    listing = subprocess.check_output([*git, "log", "--first-parent", "--format=%H %ct"], text=True)
    empty_tree = [*git, "hash-object", "-t", "tree", os.devnull]
    parent = subprocess.check_output(empty_tree, text=True).strip()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*git, "cat-file", "--batch"], **pipes) as objects:
        for commit, seconds in map(str.split, reversed(listing.splitlines())):
            difference = subprocess.check_output([*git, "diff-tree", "-r", "-z", parent, commit])
            notes = {}
            for blob, status, name in re.findall(rb" (\w+) ([AMDT])\0([^\0]+)\0", difference):
                path = os.fsdecode(name)
                if NOTE.fullmatch(path):
                    notes[path] = None if status == b"D" else read_blob(objects, blob)
            parent = commit
            if notes:
                yield int(seconds), notes


def read_blob(objects, blob):
    objects.stdin.write(blob + b"\n")
    objects.stdin.flush()
    size = objects.stdout.readline().split()[-1]
    if size == b"missing":
        raise SystemExit(f"The repository lacks the object {blob.decode()}. Use a full clone.")
    return objects.stdout.read(int(size) + 1)[:-1]


def words_lost(good, bad):
    had, has = (Counter(WORD.findall(each.decode(errors="ignore").lower())) for each in (good, bad))
    return (had - has).total()


def edited_elsewhere(content, chance):
    """Add a line at the end or in the middle, lengthen or replace one, and stamp the time."""
    lines = re.sub(rb"(?m)^(updated: ).*", rb"\g<1>2031-11-30T23:58", content).split(b"\n")
    place = chance.randrange(len(lines))
    match chance.randrange(4):
        case 0:
            lines.append(TYPED_ELSEWHERE)
        case 1:
            lines.insert(place, TYPED_ELSEWHERE)
        case 2:
            lines[place] += b" " + TYPED_ELSEWHERE
        case 3:
            lines[place] = TYPED_ELSEWHERE
    return b"\n".join(lines)


def harms(earlier, latest, now, chance):
    """What sync might leave in place of a note's latest version."""
    content = latest.content
    first_fifth = content[: len(content) // 5]
    return {
        "rolled back, old time": earlier,
        "rolled back, fresh time": Saved(earlier.content, now),
        "overwritten": Saved(edited_elsewhere(earlier.content, chance), now),
        "cut to its first lines": Saved(first_fifth[: first_fifth.rfind(b"\n") + 1], now),
        "cut at any byte": Saved(content[: chance.randint(0, len(content))], now),
    }


class Replay:
    """One vault, in a scratch folder."""

    def __init__(self, scratch, keeps_contents):
        self.root, self.state = scratch / "vault", scratch / "state"
        self.root.mkdir()
        self.state.mkdir()
        self.store, self.policy = DeviceStore(scratch / "device"), Policy(keeps_contents)
        self.notes = {}
        self.now = 0
        self.edits = 0
        self.alarms, self.injected, self.caught = Counter(), Counter(), Counter()

    def write(self, path, saved):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(saved.content)
        os.utime(file, (saved.mtime, saved.mtime))

    def check(self, state, now):
        cache = ScanCache(state)
        scan = Scanner(cache, ()).run(self.root, lambda path: False)
        source = Source(self.root, scan, lambda path: False)
        with patch("time.time", lambda: now):
            status = update_history(self.store, state, source, self.policy)
        if status.problem:
            raise status.problem
        cache.save()
        return status.losses

    def commit(self, seconds, notes):
        """Make and check one commit's changes. Returns the earlier version of each edited note."""
        self.now = max(seconds, self.now + 1)
        earlier = {}
        for path, content in notes.items():
            if content is None:
                (self.root / path).unlink()
                del self.notes[path]
                continue
            if path in self.notes:
                earlier[path] = self.notes[path]
            self.notes[path] = Saved(content, self.now)
            self.write(path, self.notes[path])
        self.edits += len(earlier)
        losses = self.check(self.state, self.now)
        if losses:
            # The doctor reports the files that suffered alike as one finding.
            self.alarms.update({str(loss.kind) for loss in losses})
            accept(self.state, [loss.key for loss in losses])
        return earlier

    def inject(self, path, earlier, chance):
        latest, later = self.notes[path], self.now + 600
        for kind, harmed in harms(earlier, latest, later, chance).items():
            # What the other device meant to replace is no loss.
            left = earlier if kind == "overwritten" else harmed
            if words_lost(latest.content, left.content) >= LEAST_WORDS_LOST:
                self.injected[kind] += 1
                self.caught[kind] += self.is_reported(path, harmed, later)
        self.write(path, latest)

    def is_reported(self, path, harmed, now):
        """Checks with a copy of the records, so that the replay goes on as if nothing happened."""
        copy = shutil.copytree(self.state, self.state.with_name("copy"))
        self.write(path, harmed)
        losses = self.check(copy, now)
        shutil.rmtree(copy)
        return any(loss.path == path for loss in losses)

    def run(self, repository, injections, seed):
        history, chance = list(commits(repository)), random.Random(seed)
        known, edits = set(), []
        for number, (_, notes) in enumerate(history):
            present = {path for path, content in notes.items() if content is not None}
            edits += [(number, path) for path in sorted(present & known)]
            known = (known - notes.keys()) | present
        chosen = set(chance.sample(edits, min(injections, len(edits))))
        for number, (seconds, notes) in enumerate(history):
            for path, earlier in self.commit(seconds, notes).items():
                if (number, path) in chosen:
                    self.inject(path, earlier, chance)


def report(title, replays):
    edits = sum(each.edits for each in replays)
    alarms = sum((each.alarms for each in replays), Counter())
    injected = sum((each.injected for each in replays), Counter())
    caught = sum((each.caught for each in replays), Counter())
    rate = 1000 * alarms.total() / max(edits, 1)
    print(f"{title}\n  {rate:.1f} alarms per 1,000 of {edits:,} edits: {dict(alarms)}")
    rows = [(kind, caught[kind], count) for kind, count in sorted(injected.items())]
    for kind, found, count in [*rows, ("all losses", caught.total(), injected.total())]:
        print(f"  {kind:<24}{found / max(count, 1):7.1%} caught ({found} of {count})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, metavar="REPOSITORY")
    parser.add_argument("--fingerprints", action="store_true", help="keep no contents")
    parser.add_argument("--injections", type=int, default=100, help="edits to harm in each vault")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    replays = []
    for repository in arguments.repositories:
        with tempfile.TemporaryDirectory() as scratch:
            replay = Replay(Path(scratch), keeps_contents=not arguments.fingerprints)
            replay.run(repository, arguments.injections, arguments.seed)
        report(repository, [replay])
        replays.append(replay)
    if len(replays) > 1:
        report("Together", replays)


if __name__ == "__main__":
    main()
