"""What the watcher reports, and what it keeps quiet about."""

import os
from pathlib import Path

import psutil
import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.watch.listening import Listener
from outl_fs.watch.polling import Poller, noise_filter
from tests.support.logs import Peer, append_bytes
from tests.support.mounts import wait_until
from tests.support.syncthing import SyncthingPair
from tests.support.watching import COPY, Watcher, plant_conflict


@pytest.mark.usefixtures("either_way")
def test_ops_are_witnessed_as_they_land_so_a_rollback_is_reported_once(machine, notes):
    peer = Peer()
    peer.page("ferns")
    with Watcher(machine) as watcher:
        assert watcher.wait_for("watching")["mode"] == "events"
        log = peer.deliver(notes)
        assert watcher.wait_for("ops")["added"] == 3
        whole = log.read_bytes()
        log.write_bytes(whole.splitlines(keepends=True)[0])
        assert watcher.wait_for("finding")["finding"]["details"]["count"] == 2
        plant_conflict(notes / "assets")
        watcher.wait_for("finding", 2)
        log.write_bytes(whole)
        watcher.wait_for("cleared")
    lost = ("log.lost-ops", f"ops/{log.name}")
    assert watcher.found() == [lost, ("sync.conflict", f"assets/{COPY}")]
    assert watcher.found("cleared") == [lost]
    assert [each["old_size"] for each in watcher.events("shrunk")] == [len(whole)]
    assert (watcher.process.returncode, watcher.stderr) == (0, "")
    assert watcher.events()[-1]["reason"] == "signal"


def test_a_transfer_under_way_and_an_ignored_path_are_not_reported(machine, notes):
    machine.run("workspace", "set", "ignore", "assets", "-w", notes)
    peer = Peer()
    peer.page("ferns")
    append_bytes(peer.deliver(notes), b'{"ts":{"physi')
    (notes / "pages/.syncthing.ferns.md.tmp").write_text("- hal")
    plant_conflict(notes / "assets")
    plant_conflict(notes)
    with Watcher(machine, notes) as watcher:
        watcher.wait_for("finding")
        standing = machine.data("watch", "--status", notes)["findings"]
    assert [each["path"] for each in standing] == [COPY]
    assert watcher.found() == [("sync.conflict", COPY)]


def test_a_check_wakes_nothing_even_with_the_store_inside_the_folder(machine, notes):
    machine.environment["OUTL_DEVICE_DIR"] = str(notes / "store")
    is_noise = noise_filter(DeviceStore(notes / "store"), notes, ())
    poller, listener, heard = Poller(notes, is_noise), Listener(notes, is_noise), set()
    try:
        poller.changes(thorough=True)
        machine.doctor("-w", notes)
        (notes / "last").touch()
        wait_until(lambda: heard.update(listener.take()) or "last" in heard, "the last event")
    finally:
        listener.close()
    assert heard == poller.changes(thorough=True) == {"last"}


def test_a_burst_that_overflows_the_event_queue_loses_nothing(machine, notes):
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with Watcher(machine, notes) as watcher:
        watcher.wait_for("watching")
        children = psutil.Process(watcher.process.pid).children
        wait_until(lambda: len(children()) == 1, "the check to end")
        [sentry] = children()
        sentry.suspend()
        try:
            for number in range(10_000):
                (notes / "assets" / f"{number}.bin").write_bytes(b"x")
            for number in range(room):
                os.utime(notes / "assets" / f"{number % 2}.bin")
            (notes / "late").mkdir()
            copy = plant_conflict(notes / "late")
        finally:
            sentry.resume()
        watcher.wait_for("finding")
        copy.unlink()
        watcher.wait_for("cleared")
    assert watcher.found() == watcher.found("cleared") == [("sync.conflict", f"late/{COPY}")]


def test_a_live_syncthing_conflict_is_reported(machine, tmp_path):
    left, right = tmp_path / "left", tmp_path / "right"
    left.mkdir()
    (left / "a.md").write_text("first\n")
    with Watcher(machine, left) as watcher, SyncthingPair(tmp_path / "st", left, right) as pair:
        pair.sync()
        watcher.wait_for("watching")
        (left / "a.md").write_text("from the left\n")
        (right / "a.md").write_text("from the right, later\n")
        pair.sync()
        assert watcher.wait_for("finding")["finding"]["details"]["provider"] == "syncthing"
    [copy] = left.glob("a.sync-conflict-*")
    assert watcher.found() == [("sync.conflict", copy.name)]
