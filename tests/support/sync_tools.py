"""Real sync tools, and a device for each end of one."""

import os
import subprocess
from contextlib import contextmanager

from tests.support.machine import Machine
from tests.support.needs import need_programs
from tests.support.syncthing import SyncthingPair


def run_tool(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def syncthing(scratch, left, right):
    with SyncthingPair(scratch, left, right) as pair:
        yield pair.sync


@contextmanager
def unison(scratch, left, right):
    need_programs("unison")
    options = ["-batch", "-times", "-prefer", "newer", "-copyonconflict"]

    def sync():
        for _ in range(2):  # A conflict copy travels on the pass after the one that made it.
            run_tool("unison", left, right, *options, env=os.environ | {"UNISON": str(scratch)})

    yield sync


@contextmanager
def rclone_bisync(scratch, left, right):
    need_programs("rclone")

    def sync():
        first = [] if scratch.exists() else ["--resync"]
        run_tool(
            "rclone", "--config", os.devnull, "bisync", left, right, "--workdir", scratch, *first
        )

    yield sync


class Device:
    def __init__(self, directory):
        self.machine, self.root = Machine(directory / "home"), directory / "notes"
        self.root.mkdir()

    def data(self, *arguments, **options):
        return self.machine.data(*arguments, "-w", self.root, **options)

    def write(self, text):
        self.data("block", "append", "--page", "ideas", "--text", text)

    def notes(self):
        return sorted(block["text"] for block in self.data("page", "get", "ideas")["outline"])

    def doctor(self, *arguments, status=0):
        return self.data("doctor", "--only", "log", "--only", "page", *arguments, status=status)

    def page_file(self):
        return sorted((self.root / "pages/ideas.md").read_text().splitlines())

    def take_actor(self, actor):
        (binding,) = self.machine.binding_files()
        binding.write_text(binding.read_text().replace(self.machine.actor(self.root), actor))
        assert self.machine.actor(self.root) == actor
