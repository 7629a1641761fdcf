"""outl's own records, the scheduled job, and a workspace's custom checks."""

import shutil
import sqlite3
import time
from pathlib import Path

import pytest

from outl_fs.backup.model import SUMMARY_NAME, FileChange, Origin
from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.device import moves
from outl_fs.device.store import DeviceStore
from outl_fs.system import host
from tests.hints import harness
from tests.hints.harness import scenario
from tests.support.checks import Checks, printing
from tests.support.machine import age
from tests.support.moving import killed_move
from tests.support.schedulers import StandIns
from tests.support.vault import Vault, prose

FROM_ANOTHER_MACHINE = f"id=01ARZ3NDEKTSV4RRFFQ69G5FAV\nhost={'0' * 32}\n"


@pytest.fixture
def outl(outl):
    outl.run("daily", "append", "--text", "water the ferns")
    return outl


def backup_aged(days, *changes):
    backup, _ = DeviceStore().backups.save(changes, "test", Origin.AUTOMATIC)
    older = backup._replace(created=time.time() - days * 86400)
    (backup.directory / SUMMARY_NAME).write_bytes(older.to_bytes())
    return backup.directory


@scenario("catalog.rebuilt")
def test_a_damaged_list_of_folders(case, vault, machine):
    (machine.store / "fs/state/catalog.sqlite").write_bytes(b"not a database" * 500)
    case.see(vault.root)
    assert "My notes" in case.follow("list")
    case.follow("rm ")
    assert vault.report()["history"]["protected"]


@scenario("catalog.unavailable")
def test_a_list_of_folders_that_cannot_be_read(case, vault, permissions_apply, machine):
    (machine.store / "fs/state/catalog.sqlite").chmod(0)
    finding = case.see(vault.root)
    case.told("permissions")
    Path(finding["path"]).chmod(0o600)


@scenario("catalog.unavailable")
def test_a_locked_list_of_folders(case, vault, machine):
    holder = sqlite3.connect(machine.store / "fs/state/catalog.sqlite")
    holder.execute("BEGIN EXCLUSIVE")
    case.see()
    case.told("close it")
    holder.close()


@scenario("device.backup-old", "clutter", "only copy")
def test_an_expired_backup(case, vault):
    changes = [FileChange(vault.notes[0], None, only_copy=True)] if case.way == "only copy" else []
    backup_aged(100, *changes)
    recent = [backup_aged(1) for _ in range(10)]
    case.see()
    case.follow()
    assert all(each.exists() for each in recent)


@scenario("device.backup-unreadable")
def test_a_damaged_backup(case, vault):
    (backup_aged(1) / SUMMARY_NAME).write_text("{")
    finding = case.see(vault.root)
    case.told("delete the folder")
    shutil.rmtree(finding["path"])


@scenario("device.binding-stale")
def test_the_record_of_a_deleted_workspace(case, vault, machine, tmp_path):
    machine.plant_binding(tmp_path / "gone")
    case.see(vault.root)
    case.follow()


@scenario("device.binding-kept")
def test_the_record_of_a_workspace_that_is_out_of_reach(case, machine, tmp_path):
    binding = machine.plant_binding(tmp_path / "on a drive")
    binding.write_text(binding.read_text().partition("dev=")[0] + "dev=1\n")
    case.see()
    case.follow()


@scenario("device.scratch-stale")
def test_what_a_killed_command_left(case, vault, machine):
    (machine.store / ".machine-id.41.0.tmp").touch()
    age(machine.store / ".machine-id.41.0.tmp", 2)
    case.see(vault.root)
    case.follow()


@scenario("device.cloned")
def test_records_from_another_machine(case, outl, machine):
    (machine.store / "machine-id").write_text(FROM_ANOTHER_MACHINE)
    case.see(outl.root)
    case.follow("info")


@scenario("device.cloned")
def test_records_from_another_machine_with_no_workspace_to_open(case, vault, machine):
    (machine.store / "machine-id").write_text(FROM_ANOTHER_MACHINE)
    case.see(vault.root)
    case.follow("--accept")


@scenario("device.no-fingerprint")
def test_a_machine_with_no_id(case, monkeypatch):
    monkeypatch.setattr(host, "this_host", lambda: host.host_from(""))
    case.see()
    case.told("systemd-machine-id-setup")
    monkeypatch.setattr(host, "this_host", lambda: host.host_from("a" * 32))


@scenario("device.record-damaged", "of the machine", "of a workspace", "of the apps")
def test_an_emptied_record(case, outl, machine, days_pass):
    files = {
        "of the machine": machine.store / "machine-id",
        "of a workspace": machine.binding_files()[0],
        "of the apps": machine.store / "actor",
    }
    files[case.way].write_bytes(b"")
    case.see(outl.root)
    case.follow()
    assert harness.outl("doctor", outl.root, "--strict")[0] == 0
    days_pass(8)  # That it was set aside is mentioned for a week.


@scenario("device.on-sync-surface", "exclude", "move")
def test_outls_own_folders_in_a_synced_home(case, machine, tmp_path, monkeypatch):
    monkeypatch.delenv("OUTL_DEVICE_DIR")
    store, vault = DeviceStore(), Vault(tmp_path / "vault")
    store.directory.mkdir(parents=True, exist_ok=True)
    (machine.home / ".stfolder").mkdir()
    case.see(vault.root)
    if case.way == "exclude":
        lines = [each.partition("`")[0] for each in case.hint.split("the line `")[1:]]
        (machine.home / ".stignore").write_text("\n".join(lines))
    else:
        case.told("move ~/.local/state/outl-fs to fs/state inside it")
        moved = store.directory.rename(tmp_path / "private")
        (moved / "fs").mkdir(exist_ok=True)
        store.state_directory.rename(moved / "fs/state")
        monkeypatch.setenv("OUTL_DEVICE_DIR", str(moved))
    assert vault.kept(vault.notes[0]) == [prose(0).encode()]


@scenario("move.unfinished", "finish", "--abort")
def test_a_move_that_was_killed(case, outl, tmp_path):
    case.folders += [outl.root, tmp_path / "moved"]
    assert killed_move(outl.root, tmp_path / "moved", lambda *_: moves.unfinished(DeviceStore()))
    case.see()
    finish, abort = harness.commands_in(case.hint)
    case.follow(finish if case.way == "finish" else abort)
    case.told("to finish it", instead_of="workspace move")
    assert (tmp_path / "moved/ops").exists() == (case.way == "finish")


@pytest.fixture
def cron(vault, machine, monkeypatch):
    stand_ins = StandIns(machine, monkeypatch)
    assert harness.outl("maintenance", "start", "--scheduler", "cron")[0] == 0
    return stand_ins


@scenario("maintenance.stopped", "start", "stop")
def test_a_job_that_left_the_crontab(case, vault, cron):
    cron.table.write_text("")
    case.see(vault.root)
    case.follow(case.way)


@scenario("maintenance.stopped")
def test_a_job_that_has_not_run(case, vault, cron, days_pass):
    days_pass(3)
    case.see(vault.root)
    case.follow()


@scenario("maintenance.executable-gone")
def test_a_job_whose_program_is_gone(case, vault, cron, tmp_path):
    records = ScheduleRecords(DeviceStore())
    records.set_job(records.job()._replace(executable=str(tmp_path / "gone")))
    case.see(vault.root)
    case.follow()


@scenario("maintenance.denied")
def test_a_folder_that_the_job_may_not_read(case, vault, cron, permissions_apply):
    vault.root.chmod(0)
    harness.outl("maintenance", "run")
    case.see()
    case.told("permissions")
    vault.root.chmod(0o700)
    case.follow()


@scenario("maintenance.failed")
def test_a_repair_that_the_job_cannot_make(case, machine, tmp_path, permissions_apply):
    scratch = machine.store / "actors" / ".01ARZ3NDEKTSV4RRFFQ69G5FAV.41.0.tmp"
    scratch.parent.mkdir(parents=True)
    scratch.touch()
    age(scratch, 2)
    scratch.parent.chmod(0o500)
    case.command = ["maintenance", "run"]
    case.see()
    case.told("Remove that cause")
    scratch.parent.chmod(0o700)
    case.follow()
    assert not scratch.exists()


@pytest.fixture
def checks(tmp_path):
    return Checks(tmp_path / "notes")


@scenario("check.unapproved")
def test_a_check_that_waits_for_approval(case, checks):
    checks.write("links", "exit 0")
    case.see(checks.root)
    assert "--confirm" in case.follow(status=None)  # With no terminal to ask on.
    checks.run("check", "approve", "links", "--confirm")


@scenario("check.unapproved")
def test_an_approved_check_that_is_gone(case, checks):
    shutil.rmtree(checks.approved("links", "exit 0").parent)
    case.see(checks.root)
    case.follow()


@scenario("check.failed", "mend", "reject")
def test_a_check_that_crashes(case, checks):
    checks.approved("links", "exit 3")
    case.see(checks.root)
    if case.way == "mend":
        case.told("Mend it and approve it again")
        checks.approved("links", "exit 0")
    else:
        case.follow("reject")


@scenario("check.unreadable")
def test_a_check_that_cannot_be_read(case, checks, permissions_apply):
    folder = checks.approved("links", "exit 0").parent.parent
    folder.chmod(0)
    case.see(checks.root)
    case.told("Make it readable")
    folder.chmod(0o700)


@scenario("custom.*")
def test_the_hint_of_a_custom_check(case, checks, tmp_path):
    licence = tmp_path / "LICENCE"
    checks.approved("licence", f"[ -e {licence} ] || " + printing(hint=f"Run `touch {licence}`."))
    case.see(checks.root)
    case.follow()
