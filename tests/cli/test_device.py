"""`outl device info`, `list` and `forget`."""

import pytest

from tests.support.machine import snapshot


def test_info_on_a_new_device_mints_nothing(machine):
    info = machine.data("device", "info")
    assert (info["machine_id"], info["actor"], info["binding_count"]) == (None, None, 0)
    assert info["device_dir"] == str(machine.store)
    assert not machine.store.exists()


def test_info_shows_the_recorded_identity(machine, notes):
    info = machine.data("device", "info", "-w", notes)
    assert f"id={info['machine_id']}\n" in (machine.store / "machine-id").read_text()
    assert (info["actor"], info["binding_count"]) == (machine.actor(notes), 1)


def test_list_gives_each_binding_a_verdict_and_a_reason(machine, tmp_path):
    (tmp_path / "drive").mkdir()
    expected = {
        str(machine.plant_binding(root, days)): (str(root), verdict)
        for root, days, verdict in [
            (tmp_path, 40, "live"),
            (tmp_path / "old", 40, "stale"),
            (tmp_path / "new", 1, "recently-gone"),
            (tmp_path / "drive/notes", 40, "inconclusive"),
        ]
    }
    (tmp_path / "drive").rmdir()
    bindings = machine.data("device", "list")["bindings"]
    assert {each["file"]: (each["root"], each["verdict"]) for each in bindings} == expected
    assert all(each["reason"] and each["actor"] for each in bindings)
    rows = [line.split("\t") for line in machine.run("device", "list").stdout.splitlines()]
    assert sorted((row[1], row[0]) for row in rows) == sorted(expected.values())


@pytest.mark.parametrize("field", ["root", "actor", "file"])
def test_forget_backs_up_and_drops_one_binding(machine, notes, tmp_path, field):
    [binding] = machine.data("device", "list")["bindings"]
    other, before = machine.plant_binding(tmp_path / "gone"), snapshot(notes)
    machine.run("device", "forget", binding[field])
    assert (machine.binding_files(), snapshot(notes)) == ([other], before)
    machine.run("restore")
    assert binding in machine.data("device", "list")["bindings"]


def test_forget_changes_nothing_in_a_dry_run_or_without_a_name(machine, notes):
    before = snapshot(machine.store)
    assert str(notes) in machine.run("device", "forget", notes, "--dry-run").stdout
    machine.run("device", "forget", cwd=notes, status=2)
    assert snapshot(machine.store) == before


def test_forget_refuses_whatever_is_not_exactly_one_binding(machine, tmp_path):
    for _ in range(2):
        machine.plant_binding(tmp_path / "twice")
    key = machine.store / "iroh/identity.key"
    key.parent.mkdir()
    key.write_text("made up")
    before = snapshot(machine.store)
    assert machine.error("device", "forget", tmp_path / "twice")["code"] == "AMBIGUOUS_REF"
    assert machine.error("device", "forget", key)["code"] == "BINDING_NOT_FOUND"
    assert snapshot(machine.store) == before


def test_forget_without_a_backup_drops_nothing(machine, tmp_path):
    binding = machine.plant_binding(tmp_path / "gone")
    (machine.store / "fs").mkdir()
    (machine.store / "fs/state").touch()
    assert "no backup" in machine.run("device", "forget", binding, status=1).stdout
    assert binding.exists()
