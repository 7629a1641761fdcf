"""The watcher as a service: always on, in step with the catalog, and raising each alarm once."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import outl_fs
from outl_fs.device.store import DeviceStore
from outl_fs.watch import control
from tests.support.mounts import wait_until
from tests.support.schedulers import StandIns, command_in_unit
from tests.support.syncthing import SyncthingPair
from tests.support.vault import Vault, prose
from tests.support.watching import COPY, Watcher, plant_conflict


def states():
    service = control.ask_service(DeviceStore(), control.STATUS)
    return service and {each["root"]: each["state"] for each in service["folders"]}


def wait_until_watched(*roots):
    wait_until(lambda: states() == dict.fromkeys(map(str, roots), "watching"), "the watcher")


@pytest.fixture(autouse=True)
def no_watcher_is_left():
    yield
    if pid := control.service_pid(DeviceStore()):
        psutil.Process(pid).kill()


def test_a_note_that_syncthing_overwrites_ten_seconds_later_raises_the_alarm_and_comes_back(
    machine, webhook, tmp_path, monkeypatch
):
    vault = Vault(tmp_path / "desk", is_protected=False)
    note, theirs = vault.notes[0], tmp_path / "phone/topic-0/note-0.md"
    with SyncthingPair(tmp_path / "syncthing", vault.root, tmp_path / "phone") as pair:
        pair[0].belong_to(machine.home)
        pair.sync()
        StandIns(machine, monkeypatch)
        machine.run("protect", vault.root, "--notify", webhook.url)
        [unit] = machine.home.glob(".config/systemd/user/*-watch.service")
        arguments, environment = command_in_unit(unit)
        service = subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL)
        wait_until_watched(vault.root)

        left_open, written_at = theirs.read_text(), time.monotonic()
        note.write_text(left_open + prose("typed", 3))
        pair.sync()
        wait_until(lambda: len(vault.kept(note)) == 2, "the new version to be kept")
        time.sleep(max(0, written_at + 10 - time.monotonic()))
        theirs.write_text(left_open + prose("on the phone", 1))
        pair.sync()
        alert = webhook.wait_for()

    assert alert.title.startswith(f"topic-0/note-0.md was overwritten in {vault.root} ")
    assert alert.title.endswith("by the device phone")
    assert not any(line[2:] in alert.text for line in prose("typed", 3).splitlines())
    assert machine.data("maintenance", "run")["news"] == []
    vault.follow({"hint": alert.text}, "salvage")
    assert prose("typed", 3) in note.read_text()
    assert prose("on the phone", 1) in note.read_text()
    wait_until(lambda: not vault.data("maintenance", "status")["standing"], "the loss to clear")
    machine.run("maintenance", "stop")
    assert (service.wait(30), unit.exists(), len(webhook.posts)) == (0, False, 1)


def test_it_starts_with_nothing_and_follows_the_catalog(machine, tmp_path):
    with Watcher(machine, "--service") as watcher:
        wait_until_watched()
        assert machine.error("watch", "--service")["code"] == "BUSY"
        vault, notes = Vault(tmp_path / "vault"), machine.init(tmp_path / "notes")
        wait_until_watched(vault.root, notes)

        machine.run("workspace", "move", notes, tmp_path / "moved")
        vault.root.rename(tmp_path / "renamed")
        machine.doctor(tmp_path / "renamed")
        wait_until_watched(tmp_path / "moved", tmp_path / "renamed")

        machine.run("workspace", "forget", tmp_path / "renamed")
        machine.run("watch", "--stop", tmp_path / "moved")
        wait_until(lambda: states() == {str(tmp_path / "moved"): "not watched"}, "both to go")
        control.ask_service(DeviceStore(), control.RESUME)
        wait_until_watched(tmp_path / "moved")

        shutil.rmtree(machine.store / "fs/state/watchers")
        assert watcher.process.wait(30) == 0


def test_an_alert_is_retried_and_a_restart_repeats_nothing(machine, stand_ins, webhook, tmp_path):
    vault = Vault(tmp_path / "vault")
    hook = f"/bin/cat >> {tmp_path}/reports"
    vault.run("maintenance", "start", "--notify", webhook.url, "--after", hook)
    plant_conflict(vault.root)
    webhook.status = 503
    with Watcher(machine, "--service") as watcher:
        assert watcher.wait_for("alert")["problem"] == "webhook: it answered with status 503"
        webhook.status = 200
        assert COPY in webhook.wait_for().text
        wait_until(lambda: vault.data("maintenance", "status", status=1)["standing"][0]["told"], "")
    with Watcher(machine, "--service") as watcher:
        watcher.wait_for("finding")
        vault.notes[0].write_text("")
        assert COPY not in webhook.wait_for(2).text
        machine.run("maintenance", "run", status=1)
        machine.run("maintenance", "run", status=1)
    assert len(webhook.posts) == 2
    reports = (tmp_path / "reports").read_text().splitlines()
    assert [len(json.loads(line)["data"]["news"]) for line in reports] == [2, 0]


def test_a_mass_deletion_is_told_while_another_file_keeps_changing(
    machine, stand_ins, webhook, tmp_path
):
    vault = Vault(tmp_path / "vault")
    vault.run("maintenance", "start", "--notify", webhook.url)

    def type_and_listen():
        with open(vault.root / "typing.md", "a") as note:
            note.write("word ")
        return webhook.posts

    with Watcher(machine, "--service") as watcher:
        watcher.wait_for("watching")
        for note in vault.notes[:6]:
            note.unlink()
        wait_until(type_and_listen, "the alert")
    assert webhook.posts[0].title.startswith("6 notes were deleted")


def test_under_cron_the_job_restarts_it_and_stop_ends_it(machine, stand_ins, notes):
    machine.run("maintenance", "start", "--scheduler", "cron", "--watch")
    first = machine.data("maintenance", "status", "--strict")["watcher"]["pid"]
    psutil.Process(first).kill()
    wait_until(lambda: not control.service_pid(DeviceStore()), "it to die")

    assert machine.run("maintenance", "run").stderr == ""
    second = psutil.Process(control.service_pid(DeviceStore()))
    assert (second.pid != first, second.nice()) == (True, psutil.Process().nice())
    machine.run("maintenance", "stop")
    assert (states(), stand_ins.table.read_text()) == (None, "")


def test_after_an_upgrade_it_runs_the_new_code(machine, tmp_path):
    package = shutil.copytree(Path(outl_fs.__file__).parent, tmp_path / "site/outl_fs")
    machine.environment["PYTHONPATH"] = os.fspath(package.parent)
    with Watcher(machine, "--service") as watcher:
        wait_until_watched()
        with open(package / "__init__.py", "a") as code:
            code.write(f"open({str(tmp_path / 'upgraded')!r}, 'w').close()\n")
        wait_until((tmp_path / "upgraded").exists, "the restart")
        wait_until_watched()
        assert control.service_pid(DeviceStore()) == watcher.process.pid
