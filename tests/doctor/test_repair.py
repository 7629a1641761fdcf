"""`outl doctor --repair`, alone and in races."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import diagnose
from outl_fs.repair.engine import Status, carry_out
from tests.support.machine import age, snapshot, with_id


def contents(machine):
    return {path: path.read_bytes() for path in machine.binding_files()}


def listed():
    return diagnose(DeviceStore(), Options(frozenset({"device.binding-stale"}))).repairs


def apply(repairs):
    return carry_out(DeviceStore(), repairs, "doctor --repair")


def wait_until_it_wants_the_lock(process, machine):
    """A repair opens the store's lock once it has listed its items. Linux only."""
    lock, deadline = os.path.realpath(machine.store / "fs/lock"), time.monotonic() + 30
    while lock not in map(link_target, Path(f"/proc/{process.pid}/fd").iterdir()):
        assert process.poll() is None and time.monotonic() < deadline, "it never waited"
        time.sleep(0.01)


def link_target(link):
    try:
        return os.readlink(link)
    except FileNotFoundError:
        return None


def data_of(process):
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, output + errors
    return json.loads(output)["data"]


def test_a_repair_drops_only_the_stale_and_reports_the_state_after(machine, notes, tmp_path):
    machine.plant_binding(tmp_path / "recent", days=29)
    kept, before = contents(machine), snapshot(notes)
    stale = machine.plant_binding(tmp_path / "gone", days=31)
    report = machine.doctor(notes, "--repair", status=0)
    actions = report["repair"]["actions"]
    assert [(each["path"], each["status"]) for each in actions] == [(str(stale), "done")]
    assert with_id(report, "device.binding-stale") == []
    assert contents(machine) == kept
    assert Path(report["repair"]["backup_dir"]).is_relative_to(machine.store / "fs" / "state")
    assert snapshot(notes) == before


def test_the_text_says_what_was_done_and_how_to_undo_it(machine, tmp_path):
    machine.plant_binding(tmp_path / "gone")
    text = machine.run("doctor", "--repair").stdout
    assert "dropped 1 stale record" in text
    assert f"outl undo {DeviceStore().backups.survey()[0][-1].id}" in text


def test_scratch_is_deleted_without_a_backup(machine):
    machine.store.mkdir()
    scratch = machine.store / ".machine-id.41.0.tmp"
    scratch.touch()
    age(scratch, 2)
    repair = machine.doctor("--repair", status=0)["repair"]
    assert (repair["repaired"], repair["backup_id"], scratch.exists()) == (1, None, False)


def test_a_record_rewritten_after_the_listing_is_skipped(machine, tmp_path):
    binding = machine.plant_binding(tmp_path / "gone")
    rewritten = binding.read_text().replace("/gone\n", "/elsewhere\n")
    repairs = listed()
    binding.write_text(rewritten)
    age(binding, 40)
    assert [action.status for action in apply(repairs).actions] == [Status.SKIPPED]
    assert binding.read_text() == rewritten


def test_two_repairs_at_once_drop_each_binding_once_and_lose_nothing(machine, tmp_path):
    for number in range(20):
        machine.plant_binding(tmp_path / f"gone-{number}")
    before = contents(machine)
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(apply, [listed(), listed()]))
    statuses = sorted(action.status for outcome in outcomes for action in outcome.actions)
    assert statuses == [Status.DONE] * 20 + [Status.SKIPPED] * 20
    assert contents(machine) == {}
    machine.run("restore")
    assert contents(machine) == before


def test_a_repair_that_skipped_everything_does_not_hide_the_last_real_one(machine, tmp_path):
    first = machine.plant_binding(tmp_path / "gone")
    apply(listed())
    machine.plant_binding(tmp_path / "returning")
    repairs = listed()
    (tmp_path / "returning").mkdir()
    apply(repairs)
    machine.run("restore")
    assert first.exists()


def test_a_workspace_opened_during_a_repair_keeps_its_actor(machine, notes, tmp_path):
    actor = machine.actor(notes)
    age(machine.binding_files()[0], 40)
    before = contents(machine)
    shutil.move(notes, tmp_path / "trash")
    repairs = listed()
    shutil.move(tmp_path / "trash", notes)
    opening = machine.start("workspace", "info", "-w", notes, "--json")
    assert [action.status for action in apply(repairs).actions] == [Status.SKIPPED]
    assert data_of(opening)["actor"] == actor
    assert contents(machine) == before


def test_a_store_of_1208_loses_exactly_its_stale_bindings_and_gets_them_back(
    machine, mounts, tmp_path
):
    drive, volume = mounts.drive(), mounts.drive()
    on_drive = machine.init(mounts.plug(drive, tmp_path / "drive") / "notes")
    mount_point = machine.init(mounts.plug(volume, tmp_path / "volume"))
    actors = {root: machine.actor(root) for root in (on_drive, mount_point)}
    mounts.unplug(on_drive.parent)
    mounts.unplug(mount_point)
    mount_point.rmdir()  # As an automounter does, which leaves the root absent.
    for binding in machine.binding_files():
        age(binding, 400)
    for number in range(30):
        (tmp_path / f"live-{number}").mkdir()
        machine.plant_binding(tmp_path / f"live-{number}")
    for number in range(9):
        machine.plant_binding(tmp_path / f"recent-{number}", days=5)
    returning = machine.plant_binding(tmp_path / "returning")
    kept = contents(machine)
    stale = {str(machine.plant_binding(tmp_path / f"gone-{number}")) for number in range(1166)}
    before = contents(machine)
    assert len(before) == 1208

    with DeviceStore().lock():
        process = machine.start("doctor", "--repair", "--json")
        wait_until_it_wants_the_lock(process, machine)
        (tmp_path / "returning").mkdir()
    statuses = {each["path"]: each["status"] for each in data_of(process)["repair"]["actions"]}
    assert statuses == dict.fromkeys(stale, "done") | {str(returning): "skipped"}
    assert contents(machine) == kept

    assert machine.data("restore")["repaired"] == 1166
    assert contents(machine) == before
    mounts.plug(drive, on_drive.parent)
    mounts.plug(volume, mount_point)
    assert {root: machine.actor(root) for root in actors} == actors
