"""Watching where events fail, and folders that go, return and move."""

import shutil
import subprocess
import sys

import pytest

from outl_fs.watch import polling
from tests.support.logs import Peer
from tests.support.machine import Machine
from tests.support.needs import need_programs, need_root
from tests.support.watching import COPY, Watcher, plant_conflict


@pytest.mark.usefixtures("either_way")
def test_a_fuse_mount_is_polled_for_changes_made_behind_it(machine, mounts, tmp_path):
    mounts.bindfs(tmp_path / "server", tmp_path / "share")
    machine.init(tmp_path / "share/notes")
    peer = Peer()
    peer.page("ferns")
    log = peer.deliver(tmp_path / "server/notes")
    with Watcher(machine) as watcher:
        assert watcher.wait_for("watching")["mode"] == "polling"
        log.write_bytes(b"")
        plant_conflict(tmp_path / "server/notes")
        watcher.wait_for("finding", 2)
    assert sorted(watcher.found()) == [("log.lost-ops", f"ops/{log.name}"), ("sync.conflict", COPY)]


def test_polling_takes_over_when_the_watch_limit_is_reached(tmp_path):
    need_root()
    need_programs("unshare")
    # The limit is that of a user namespace of the watcher's own.
    limited = 'echo 3 > /proc/sys/user/max_inotify_watches && exec "$@"'
    machine = Machine(tmp_path / "home", ["unshare", "-Ur", "sh", "-c", limited, "sh"])
    (tmp_path / "vault/a").mkdir(parents=True)
    with Watcher(machine, tmp_path / "vault") as watcher:
        assert watcher.wait_for("watching")["mode"] == "events"
        (tmp_path / "vault/b/c/d").mkdir(parents=True)
        assert watcher.wait_for("watching", 2)["mode"] == "polling"
        assert len(watcher.events("fallback")) == 1
        plant_conflict(tmp_path / "vault/b/c/d")
        watcher.wait_for("finding")
    assert watcher.found() == [("sync.conflict", f"b/c/d/{COPY}")]


def test_a_listener_that_keeps_dying_gives_way_to_polling_and_says_so(machine, tmp_path):
    broken = tmp_path / "broken/watchdog/__init__.py"
    broken.parent.mkdir(parents=True)
    broken.write_text("import os\nos.kill(os.getpid(), 9)\n")
    machine.environment["PYTHONPATH"] = str(tmp_path / "broken")
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault/b.md").write_text("a note")
    with Watcher(machine, tmp_path / "vault") as watcher:
        assert "kept dying" in watcher.wait_for("fallback")["reason"]
        plant_conflict(tmp_path / "vault")
        watcher.wait_for("finding")
        status = machine.data("watch", "--status", tmp_path / "vault")
    assert (status["mode"], "kept dying" in status["fallback"]) == ("polling", True)
    assert len(watcher.events("fallback")) == 1


def test_on_macos_no_child_is_forked_and_only_the_listener_loads_the_framework():
    script = """if True:
        import os, sys
        from outl_fs.api import watch
        from outl_fs.system.children import Child
        from outl_fs.watch import loop
        import subprocess
        assert "watchdog" not in sys.modules
        sys.platform, os.fork = "darwin", None
        child = Child(os.uname)
        while not child.has_ended:
            child.receive()
        assert child.error is None
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_folder_that_was_evicted_is_not_listed(tmp_path, monkeypatch):
    poller = polling.Poller(tmp_path, lambda path: False)
    poller.changes(thorough=True)
    with monkeypatch.context() as evicted:
        evicted.setattr(polling, "has_dataless_flag", lambda status: True)
        evicted.setattr("os.scandir", None)
        assert poller.changes(thorough=True) == {polling.EVERYTHING}
        assert poller.changes(thorough=True) == set()


def test_a_volume_that_goes_is_no_finding_but_a_deleted_folder_is(machine, mounts, tmp_path):
    image, point = mounts.drive(), tmp_path / "drive"
    notes = machine.init(mounts.plug(image, point) / "notes")
    with Watcher(machine, cwd=notes) as watcher:
        watcher.wait_for("watching")
        mounts.unplug(point)
        watcher.wait_for("away")
        mounts.plug(image, point)
        assert watcher.wait_for("watching", 2)["mode"] == "events"
        assert watcher.found() == []
        shutil.rmtree(notes)
        watcher.wait_for("finding")
    assert watcher.found()[0] == ("workspace.offline", str(notes))


def test_the_watcher_follows_a_move_and_keeps_nobody_out(machine, notes, tmp_path):
    moved = tmp_path / "moved"
    with Watcher(machine, notes) as watcher:
        watcher.wait_for("watching")
        machine.run("workspace", "move", notes, moved)
        assert watcher.wait_for("moved")["root"] == str(moved)
        assert machine.data("watch", "--status", moved)["pid"] == watcher.process.pid
        machine.run("daily", "append", "--text", "water the ferns", "-w", moved)
        plant_conflict(moved)
        watcher.wait_for("finding")
    assert watcher.found() == [("sync.conflict", COPY)]
    assert len(list(moved.glob("ops/*.jsonl"))) == 1
    assert not notes.exists()
