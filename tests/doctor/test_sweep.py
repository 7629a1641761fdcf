"""scripts/gc-dev-device-store.sh, copied so that the checkout's own dev store is out of reach."""

import shutil
import subprocess
import sys

import pytest

from tests.support.machine import REPOSITORY, snapshot


@pytest.fixture
def checkout(tmp_path):
    top = tmp_path / "a checkout"
    (top / "scripts").mkdir(parents=True)
    shutil.copy(REPOSITORY / "scripts/gc-dev-device-store.sh", top / "scripts")
    (top / "scripts/setup").write_text('#!/bin/sh\ntouch "$0.ran"\n')
    (top / "scripts/setup").chmod(0o755)
    (top / ".venv").symlink_to(sys.prefix)
    return top


def sweep(checkout, environment, *arguments, status=0):
    script = checkout / "scripts/gc-dev-device-store.sh"
    done = subprocess.run([script, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def test_the_sweep_has_no_waiting_time_but_the_same_verdict_and_backup(machine, checkout, tmp_path):
    (tmp_path / "drive").mkdir()
    kept = [machine.plant_binding(root) for root in (checkout, tmp_path / "drive/notes")]
    (tmp_path / "drive").rmdir()
    young = machine.plant_binding(tmp_path / "gone", days=0.001)
    content = young.read_bytes()
    assert "dropped 1 stale record" in sweep(checkout, machine.environment).stdout
    assert machine.binding_files() == sorted(kept)
    machine.run("restore")
    assert young.read_bytes() == content


def test_a_dry_run_names_the_binding_and_changes_nothing(machine, checkout, tmp_path):
    machine.plant_binding(tmp_path / "gone", days=1)
    before = snapshot(machine.store)
    text = sweep(checkout, machine.environment, "--dry-run").stdout
    assert f"would drop the binding of {tmp_path / 'gone'}" in text
    assert snapshot(machine.store) == before


@pytest.mark.parametrize("variable", [{}, {"OUTL_DEVICE_DIR": ""}], ids=["unset", "empty"])
def test_the_default_is_the_dev_store_and_never_the_users(machine, checkout, tmp_path, variable):
    machine.environment["OUTL_DEVICE_DIR"] = str(machine.home / ".config/outl")
    users = machine.plant_binding(tmp_path / "gone")
    machine.environment["OUTL_DEVICE_DIR"] = str(checkout / ".dev-device-store")
    development = machine.plant_binding(tmp_path / "gone")
    del machine.environment["OUTL_DEVICE_DIR"]
    sweep(checkout, machine.environment | variable)
    assert (users.exists(), development.exists()) == (True, False)


@pytest.mark.parametrize("arguments", [["--dryrun"], ["--dry-run", "--all"]], ids=str)
def test_an_unknown_flag_is_refused_before_anything_runs(machine, checkout, tmp_path, arguments):
    machine.plant_binding(tmp_path / "gone")
    before = snapshot(machine.store)
    assert arguments[-1] in sweep(checkout, machine.environment, *arguments, status=2).stderr
    assert snapshot(machine.store) == before
    assert not (checkout / "scripts/setup.ran").exists()
