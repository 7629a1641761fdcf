"""A vault of notes that read like prose, and what sync does to one."""

import os
import random
import re
import shlex
from unittest.mock import ANY

from outl_fs.device.store import DeviceStore
from outl_fs.folders.known import KnownFolders
from outl_fs.history.opening import open_history
from tests.support.folders import PlainFolder

_SYLLABLES = [c + v for c in "bdfghklmnprstvz" for v in "aeiou"]


def prose(seed, lines=6):
    """Text that shares next to nothing with that of another seed."""
    chance = random.Random(str(seed))

    def word():
        return "".join(chance.choices(_SYLLABLES, k=chance.randint(2, 3)))

    return "".join(f"- {' '.join(word() for _ in range(9))}\n" for _ in range(lines))


class Vault(PlainFolder):
    """Checked once while it was healthy."""

    def __init__(self, root, count=10, *, is_protected=True):
        notes = {f"topic-{n % 5}/note-{n}.md": prose(n) for n in range(count)}
        super().__init__(root, {**notes, ".stfolder/": "", ".obsidian/app.json": "{}"})
        self.notes = [root / name for name in notes]
        if is_protected:
            self.run("workspace", "set", "history", "on")
        assert self.problems() == []

    def findings(self, *arguments):
        return [each for each in self.report(*arguments)["findings"] if each["severity"] != "info"]

    def problems(self, *arguments):
        return sorted((each["id"], each["severity"]) for each in self.findings(*arguments))

    def append(self, note, text):
        """Edit a note. Returns a function that puts the earlier one back, as sync would."""
        before, status = note.read_bytes(), note.stat()
        note.write_bytes(before + text.encode())
        os.utime(note, ns=(status.st_mtime_ns + 10**9,) * 2)

        def roll_back(*, old_time=True):
            now = note.stat().st_mtime_ns
            note.write_bytes(before)
            os.utime(note, ns=(status.st_mtime_ns if old_time else now + 10**9,) * 2)

        return roll_back

    @property
    def state(self):
        """The directory that holds its history."""
        return KnownFolders(DeviceStore()).find(self.root).state_directory

    def kept(self, note=None):
        """The contents that history has of one file, or of all, oldest first."""
        with open_history(self.state) as history:
            path = note and note.relative_to(self.root).as_posix()
            versions = list(history.versions("coalesce(path = ?, 1) ORDER BY id", path))
            contents = [history.content(version.hash) for version in versions]
        return [content for content in contents if content is not None]

    def follow(self, finding, word):
        """Run, as printed, the command in a finding's hint that has this word."""
        commands = re.findall(r"`outl ([^`]+)`", finding["hint"])
        [command] = [each for each in commands if word in shlex.split(each)]
        return self.run(*shlex.split(command), status=ANY)
