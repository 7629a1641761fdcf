"""Two devices and a real sync tool between them."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.logs import log_of
from tests.support.machine import Machine, problems, with_id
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


@pytest.mark.parametrize("tool", [syncthing, unison, rclone_bisync])
def test_own_actors_converge_and_what_a_shared_actor_loses_is_salvaged(tmp_path, tool):
    left, right = devices = Device(tmp_path / "left"), Device(tmp_path / "right")
    left.machine.init(left.root)
    left.data("page", "create", "ideas")
    with tool(tmp_path / "tool", left.root, right.root) as sync:
        sync()
        left.write("left 1")
        right.write("right 1")
        sync()
        assert left.notes() == right.notes() == ["left 1", "right 1"]
        for device in devices:
            assert [each for each in problems(device.doctor()) if each.startswith("log.")] == []

        shared = left.machine.actor(left.root)
        right.take_actor(shared)
        left.write("left 2")
        right.write("right 2, which is longer")
        sync()
        everything = ["left 1", "left 2", "right 1", "right 2, which is longer"]
        for device in devices:
            shown = device.machine.run("page", "render", "ideas", "-w", device.root, status=None)
            assert not all(text in shown.stdout for text in everything)
            report = device.doctor(status=1)
            assert any(shared in each["path"] for each in with_id(report, "log.forked"))

        log = log_of(left.root, shared)
        before = log.exists() and log.read_bytes()
        assert left.data("salvage")["ops"] > 0
        assert (log.exists() and log.read_bytes()) == before
        sync()
        for device in devices:
            assert device.notes() == everything
            assert device.data("salvage")["ops"] == 0
            assert problems(device.doctor("--repair")) == []
            assert device.page_file() == [f"- {text}" for text in everything]
