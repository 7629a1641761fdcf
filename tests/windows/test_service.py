"""The watcher on Windows, started from the command in its task."""

import socket
import subprocess
from xml.etree import ElementTree

import psutil

from outl_fs.device.store import DeviceStore
from outl_fs.watch import control, sockets
from tests.support.mounts import wait_until
from tests.support.vault import Vault, prose
from tests.support.watching import Webhook


def action_of(task):
    action = ElementTree.parse(task).find("{*}Actions/{*}Exec")
    return action.find("{*}Command").text, action.find("{*}Arguments").text


def test_an_overwritten_note_is_noticed_and_brought_back(machine, tmp_path):
    vault = Vault(tmp_path / "my vault é", is_protected=False)
    note, older = vault.notes[0], vault.notes[0].read_text()

    with Webhook() as webhook:
        schedule = vault.data("protect", "--notify", webhook.url)["schedule"]
        try:
            assert (schedule["scheduler"], schedule["watcher"]) == ("schtasks", True), schedule
            [task] = machine.store.rglob("*-watch.xml")
            program, arguments = action_of(task)
            assert program.endswith('pythonw.exe"')
            # Wine registers a task but never runs it. Where Windows has, this one ends at once.
            launcher = subprocess.Popen(f"{program} {arguments}")
            wait_until(lambda: control.watcher_pids(DeviceStore()), "the watcher to start")
            wait_until(lambda: vault.data("watch", "--status", "1")["mode"], "its first check")
            [watched] = control.ask_service(DeviceStore(), control.STATUS)["folders"]
            assert watched["mode"] == "events"

            note.write_text(older + prose("typed", 3))
            wait_until(lambda: len(vault.kept(note)) == 2, "the new version to be kept")
            note.write_text(older + prose("elsewhere", 1))
            assert webhook.wait_for().title.startswith("topic-0/note-0.md was overwritten in ")
            vault.run("salvage")
            assert prose("typed", 3) in note.read_text()

            address = sockets.read_address(next(machine.store.rglob("1.sock")))
            with socket.create_connection(("127.0.0.1", address.port), 30) as stranger:
                stranger.sendall(b"x" * len(address.password))
                assert stranger.recv(1) == b""
            family = psutil.Process(address.pid).children()
            assert vault.data("watch", "--stop", "1")["state"] == "stopped"
        finally:
            removed = vault.data("maintenance", "stop")["removed"]
    launcher.wait(30)
    assert (removed, task.exists(), control.service_pid(DeviceStore())) == (
        ["schtasks"],
        False,
        None,
    )
    assert psutil.wait_procs(family, 30)[1] == []


def test_a_run_deletes_an_unused_cache_with_its_lock(machine):
    cache = DeviceStore().cache_directory / ("a" * 32)
    cache.mkdir(parents=True)
    (cache / "index.sqlite").write_text("of a folder that is gone")
    machine.run("maintenance", "run")
    assert not cache.exists()
