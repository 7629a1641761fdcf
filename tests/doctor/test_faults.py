"""Each fault is told with its path, cause and next step, and costs no record."""

import errno

import pytest

from outl_fs.device.store import DeviceStore
from tests.support.machine import Machine, snapshot, with_id
from tests.support.needs import under_strace, without_privileges


@pytest.fixture
def stale(machine, tmp_path):
    return machine.plant_binding(tmp_path / "gone")


@pytest.fixture
def unprivileged(machine):
    return Machine(machine.home, without_privileges())


def fill(folder):
    with pytest.raises(OSError) as full:
        (folder / "filler").write_bytes(bytes(2 << 20))
    assert full.value.errno == errno.ENOSPC


def failure_of_repair(machine, binding, **options):
    content = binding.read_bytes()
    [action] = machine.doctor("--repair", status=1, **options)["repair"]["actions"]
    assert (action["status"], action["ok"]) == ("failed", False)
    assert binding.read_bytes() == content
    return action["detail"]


def test_a_full_disk_means_no_backup_and_no_deletion(machine, stale, mounts):
    state = mounts.tmpfs(DeviceStore().state_directory)
    fill(state)
    detail = failure_of_repair(machine, stale)
    assert str(state) in detail
    assert "No space left on device. Free some space" in detail
    assert machine.data("restore", "--list")["backups"] == []


def test_a_restore_onto_a_full_disk_can_be_run_again(machine, mounts, tmp_path):
    mounts.tmpfs(machine.store)
    binding = machine.plant_binding(tmp_path / "gone")
    content = binding.read_bytes()
    machine.run("doctor", "--repair")
    fill(machine.store)
    text = machine.run("restore", status=1).stdout
    assert "~/store/actors/" in text
    assert "No space left on device. Free some space" in text
    assert machine.binding_files() == []
    (machine.store / "filler").unlink()
    machine.run("restore")
    assert binding.read_bytes() == content


def test_a_backup_that_cannot_be_flushed_deletes_nothing(machine, stale):
    DeviceStore().backups.directory.mkdir(parents=True)
    failing = Machine(machine.home, under_strace("inject=fsync,fdatasync:error=EIO"))
    detail = failure_of_repair(failing, stale)
    assert str(DeviceStore().backups.directory) in detail
    assert "Input/output error" in detail


@pytest.mark.parametrize("name", ["actors", "fs/state/backups"])
def test_a_folder_that_denies_writing_fails_the_repair(unprivileged, stale, name):
    folder = unprivileged.store / name
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o500)
    detail = failure_of_repair(unprivileged, stale)
    assert str(folder) in detail
    assert "Permission denied. Check the owner" in detail


def test_a_folder_that_denies_reading_is_not_called_healthy(unprivileged, stale):
    stale.parent.chmod(0)
    text = unprivileged.run("doctor", status=1).stdout
    stale.parent.chmod(0o700)
    assert "~/store/actors: Permission denied" in text
    assert "Check the owner" in text
    assert "healthy" not in text


def test_a_file_in_place_of_the_backups_fails_the_repair(machine, stale):
    backups = DeviceStore().backups.directory
    backups.parent.mkdir(parents=True)
    backups.write_text("in the way")
    detail = failure_of_repair(machine, stale)
    assert str(backups) in detail
    assert "A file stands where a folder belongs" in detail
    assert backups.read_text() == "in the way"


@pytest.mark.parametrize("name", ["", "actors"], ids=["store", "actors"])
@pytest.mark.parametrize("command", [["doctor"], ["device", "list"], ["init", "notes"]], ids=str)
def test_a_file_in_place_of_a_store_folder_is_explained(machine, name, command):
    blocker = machine.store / name
    blocker.parent.mkdir(exist_ok=True)
    blocker.write_text("in the way")
    done = machine.run(*command, status=1)
    assert str(blocker) in (done.stdout + done.stderr).replace("~", str(machine.home))
    assert "A file stands where a folder belongs" in done.stdout + done.stderr
    assert blocker.read_text() == "in the way"


def test_a_backup_is_never_written_into_a_workspace(machine, notes, tmp_path):
    machine.environment["OUTL_DEVICE_DIR"] = str(notes / "store")
    binding = machine.plant_binding(tmp_path / "gone")
    assert f"inside {notes}" in failure_of_repair(machine, binding)
    assert not (notes / "store/fs/state/backups").exists()


def test_a_repair_leaves_a_damaged_record_as_it_is(machine, stale):
    stale.write_bytes(b"actor=\xff\xfe")
    before = snapshot(stale.parent)
    report = machine.doctor("--repair", status=0)
    assert [each["path"] for each in with_id(report, "device.record-damaged")] == [str(stale)]
    assert snapshot(stale.parent) == before
