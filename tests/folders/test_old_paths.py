"""A folder is put aside, and something else takes its path."""

import shutil

import pytest

from tests.support.machine import problems
from tests.support.watching import COPY, plant_conflict


@pytest.fixture
def vault(machine, tmp_path):
    root = tmp_path / "vault"
    root.mkdir()
    plant_conflict(root)
    machine.run("workspace", "add", root)
    machine.doctor(root)
    return root


def put_aside(vault):
    aside = vault.rename(vault.with_name("aside"))
    vault.mkdir()
    (vault / "other.md").write_text("unrelated\n")
    return aside


def test_a_backup_restored_beside_the_old_workspace_shows_what_it_lacks(machine, notes, tmp_path):
    backup = shutil.copytree(notes, tmp_path / "backup")
    machine.run("-w", notes, "daily", "append", "--text", "precious")
    aside = notes.rename(tmp_path / "aside")
    shutil.copytree(backup, notes)

    assert problems(machine.doctor(notes)) == ["log.lost-ops"]

    assert problems(machine.doctor(aside)) == []
    machine.run("salvage", notes)
    assert "precious" in next(notes.glob("journals/*.md")).read_text()


def test_a_copy_in_a_vaults_place_starts_from_its_last_scan(machine, vault):
    shutil.copytree(vault.rename(vault.with_name("aside")), vault)
    (vault / "a.md").write_text("")

    assert "file.emptied" in problems(machine.doctor(vault))


def test_local_copies_stay_off_for_both(machine, vault):
    machine.run("-w", vault, "workspace", "set", "local-copies", "off")
    aside = put_aside(vault)
    plant_conflict(vault)
    machine.doctor("--all")

    for root in (aside, vault):
        machine.run("conflicts", "resolve", root / COPY, "--keep", "original", status=1)


def test_undo_goes_to_the_folder_that_was_changed(machine, vault):
    machine.run("conflicts", "resolve", vault / COPY, "--keep", "original")
    aside = put_aside(vault)

    machine.run("undo")

    assert [(root / COPY).exists() for root in (aside, vault)] == [True, False]
