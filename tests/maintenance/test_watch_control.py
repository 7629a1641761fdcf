"""One watcher for each workspace, and reaching it."""

import os
import select
import socket
import stat

import psutil
import pytest

from outl_fs.catalog.entries import Entry
from outl_fs.device.store import DeviceStore
from outl_fs.watch.control import STOP, Claim
from tests.support.machine import Machine
from tests.support.mounts import wait_until
from tests.support.needs import need_root
from tests.support.watching import Watcher


def watchers(machine):
    return [each["watcher"] for each in machine.data("workspace", "list")["workspaces"]]


def test_requests_reach_the_holder_however_long_the_path_of_the_store(tmp_path):
    machine = Machine(tmp_path / ("long" * 40))
    machine.init(tmp_path / "one"), machine.init(tmp_path / "two")
    with Watcher(machine) as watcher:
        watcher.wait_for("watching", 2)
        pid = watcher.process.pid
        assert watchers(machine) == [pid, pid]
        assert machine.error("watch", "1")["code"] == "BUSY"
        assert machine.data("watch", "--stop", "1")["state"] == "stopped"
        rows = machine.run("workspace", "list").stdout.splitlines()
        assert [row.split("\t")[-1] for row in rows] == ["-", str(pid)]
        assert machine.error("watch", "--status", "1")["code"] == "NOT_WATCHED"
        machine.run("watch", "--stop", "2")
        assert watcher.process.wait(30) == 0


@pytest.mark.usefixtures("either_way")
def test_a_killed_holder_blocks_nothing_and_leaves_no_process(machine, notes):
    with Watcher(machine) as watcher:
        watcher.wait_for("watching")
        children = psutil.Process(watcher.process.pid).children()
        watcher.process.kill()
    assert watchers(machine) == [None]
    wait_until(lambda: all(map(has_ended, children)), "its children to end")
    with Watcher(machine) as successor:
        successor.wait_for("watching")
        assert watchers(machine) == [successor.process.pid]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_another_user_is_not_heard_even_if_permissions_let_them_in(machine, monkeypatch):
    need_root()
    hold, requests = Claim(DeviceStore(), Entry(1, None, "/notes", None, None, None, None)), []
    [address] = machine.store.rglob("1.sock")
    assert stat.S_IMODE(address.parent.stat().st_mode) == 0o700
    address.parent.chmod(0o755), address.chmod(0o777)
    monkeypatch.chdir(address.parent)
    for user, expected in ((65534, []), (0, [STOP])):
        with socket.socket(socket.AF_UNIX) as peer:
            os.seteuid(user)
            try:
                peer.connect(address.name)
            finally:
                os.seteuid(0)
            peer.sendall(STOP)
            select.select([hold], [], [], 30)
            hold.serve(lambda request: requests.append(request) or {})
        assert requests == expected
    hold.release()


def test_there_must_be_something_to_watch(machine, tmp_path):
    assert machine.error("watch")["code"] == "NO_WORKSPACE"
    assert machine.error("watch", tmp_path / "absent")["code"] == "NO_WORKSPACE"
    machine.run("watch", "--stop", "1", "--status", "1", status=2)
