"""What a plain `outl doctor` reports, and that it changes nothing."""

import pytest

from tests.support.machine import age, problems, snapshot, with_id


def test_a_healthy_workspace_is_reported_with_its_actor_and_left_alone(machine, notes):
    actor = machine.actor(notes)
    before = snapshot(machine.store / "actors"), snapshot(notes)
    report = machine.doctor(notes, "--strict", status=0)
    assert (report["workspace"], report["actor"]) == (str(notes), actor)
    assert (report["error_count"], report["warn_count"], report["repairable"]) == (0, 0, [])
    assert (snapshot(machine.store / "actors"), snapshot(notes)) == before


def test_a_device_that_never_opened_the_workspace_mints_nothing(machine, notes, tmp_path):
    store, before = tmp_path / "other-store", snapshot(notes)
    report = machine.doctor(notes, env={"OUTL_DEVICE_DIR": str(store)}, status=0)
    assert report["actor"] is None
    assert [name for name in ("machine-id", "actor", "actors") if (store / name).exists()] == []
    assert snapshot(notes) == before


def test_a_stale_binding_is_offered_for_repair_but_not_dropped(machine, tmp_path):
    binding = machine.plant_binding(tmp_path / "gone")
    report = machine.doctor(status=0)
    [finding] = with_id(report, "device.binding-stale")
    assert (finding["path"], finding["details"]["root"]) == (str(binding), str(tmp_path / "gone"))
    assert report["repairable"] == [f"drop the binding of {tmp_path / 'gone'}"]
    assert binding.exists()


def test_the_doctor_works_on_a_read_only_store(machine, notes, mounts, tmp_path):
    machine.plant_binding(tmp_path / "gone")
    mounts.make_read_only(machine.store)
    report = machine.doctor(notes, status=0)
    assert problems(report) == ["history.unwritable"]
    assert len(with_id(report, "device.binding-stale")) == 1


@pytest.mark.parametrize("flags", [[], ["--repair"], ["--only", "device"]], ids=str)
@pytest.mark.parametrize("name", ["missing", "mount-point"])
def test_an_offline_folder_is_an_error_and_nothing_is_created(machine, tmp_path, name, flags):
    (tmp_path / "mount-point").mkdir()
    before = snapshot(tmp_path)
    report = machine.doctor(tmp_path / name, *flags, status=1)
    assert problems(report) == ["workspace.offline"]
    assert snapshot(tmp_path) == before


def test_a_store_inside_a_workspace_is_an_error(machine, notes):
    report = machine.doctor(notes, env={"OUTL_DEVICE_DIR": str(notes / "store")}, status=1)
    [finding] = with_id(report, "device.on-sync-surface")
    assert (finding["severity"], finding["path"]) == ("error", str(notes / "store"))


def test_a_store_from_another_machine_is_reported_and_not_reminted(machine, notes):
    record = machine.store / "machine-id"
    copied = f"id=01ARZ3NDEKTSV4RRFFQ69G5FAV\nhost={'0' * 32}\n"
    record.write_text(copied)
    assert problems(machine.doctor(notes)) == ["device.cloned"]
    assert record.read_text() == copied


def test_a_damaged_record_fails_only_a_strict_run(machine, tmp_path):
    binding = machine.plant_binding(tmp_path / "gone")
    binding.write_bytes(b"")
    [finding] = with_id(machine.doctor(status=0), "device.record-damaged")
    assert (finding["severity"], finding["path"]) == ("warn", str(binding))
    assert f"outl device forget {binding}" in finding["hint"]
    machine.run("doctor", "--strict", status=1)


def test_quiet_prints_only_what_needs_a_person(machine, tmp_path):
    machine.plant_binding(tmp_path / "gone")
    assert machine.run("doctor", "--quiet").stdout == ""
    (machine.store / "machine-id").write_bytes(b"")
    text = machine.run("doctor", "--quiet").stdout
    assert "[device.record-damaged]" in text
    assert "binding-stale" not in text


def test_the_text_folds_many_findings_and_offers_the_repair(machine, tmp_path):
    for number in range(8):
        machine.plant_binding(tmp_path / f"gone-{number}")
    text = machine.run("doctor").stdout
    assert "8 deleted folders are still on record  [device.binding-stale]" in text
    assert text.count("no longer exists") == 3
    assert "would back up, then drop 8 stale records" in text


def test_the_text_claims_only_what_was_checked(machine):
    assert "Only this device was checked" in machine.run("doctor").stdout
    assert "All healthy" not in machine.run("doctor", "--only", "device.scratch-stale").stdout


@pytest.mark.parametrize(
    ("selection", "repaired"),
    [
        (["--only", "device.scratch-stale"], ["scratch"]),
        (["--skip", "device.scratch-stale"], ["binding"]),
        (["--only", "device"], ["binding", "scratch"]),
        (["--skip", "device.*"], []),
    ],
    ids=str,
)
def test_only_and_skip_choose_what_is_repaired(machine, tmp_path, selection, repaired):
    files = {
        "binding": machine.plant_binding(tmp_path / "gone"),
        "scratch": machine.store / ".machine-id.41.0.tmp",
    }
    files["scratch"].touch()
    age(files["scratch"], 2)
    machine.run("doctor", "--repair", *selection)
    assert [name for name, path in files.items() if not path.exists()] == repaired


def test_a_misspelt_id_is_refused_before_any_repair(machine, tmp_path):
    binding = machine.plant_binding(tmp_path / "gone")
    error = machine.error("doctor", "--repair", "--skip", "device.binding-stail")
    assert error["code"] == "INVALID_ARG"
    assert binding.exists()


def test_list_checks_gives_each_id_a_meaning_and_a_cure(machine):
    checks = machine.doctor("--list-checks", status=0)["checks"]
    assert {"device.binding-stale", "workspace.offline"} <= {check["id"] for check in checks}
    assert [check for check in checks if not (check["meaning"] and check["cure"])] == []
    assert not machine.store.exists()
