"""`outl undo` with several folders."""

import pytest

from tests.support.machine import snapshot
from tests.support.watching import COPY, plant_conflict


@pytest.fixture
def vaults(tmp_path):
    roots = [tmp_path / "a", tmp_path / "b"]
    for root in roots:
        root.mkdir()
        plant_conflict(root)
    return roots


def resolve(machine, *roots):
    copies = [root / COPY for root in roots]
    return machine.data("conflicts", "resolve", *copies, "--keep", "original")["backup_id"]


def are_back(roots):
    return [(root / COPY).exists() for root in roots]


@pytest.mark.parametrize("name", ["undo", "restore"])
def test_with_a_folder_only_its_change_is_undone(machine, vaults, name):
    for root in vaults:
        resolve(machine, root)

    assert str(vaults[0]) in machine.run("-w", vaults[0], name).stdout

    assert are_back(vaults) == [True, False]


def test_of_a_change_to_both_only_that_folders_part_is_undone(machine, vaults):
    resolve(machine, *vaults)

    assert machine.data("-w", vaults[1], "undo")["folders"] == [str(vaults[1])]

    assert are_back(vaults) == [False, True]


def test_another_folders_backup_is_refused(machine, vaults):
    backup = resolve(machine, vaults[1])

    for arguments in ([], [backup]):
        assert machine.error("-w", vaults[0], "undo", *arguments)["code"] == "BACKUP_NOT_FOUND"

    assert machine.data("-w", vaults[0], "undo", "--list")["backups"] == []
    assert are_back(vaults[1:]) == [False]


def test_a_dry_run_names_the_folder_and_changes_nothing(machine, vaults):
    resolve(machine, vaults[0])
    before = snapshot(vaults[0]), machine.data("undo", "--list")

    said = machine.run("undo", "--dry-run").stdout

    assert f"in {vaults[0]}," in said
    assert f"put back {vaults[0] / COPY}" in said
    assert (snapshot(vaults[0]), machine.data("undo", "--list")) == before


def test_the_backup_that_an_undo_makes_is_listed_as_an_undo(machine, vaults):
    resolve(machine, vaults[0])
    undone = machine.data("undo")["restored_from"]

    assert machine.data("undo", "--list")["backups"][0]["command"] == f"undo {undone}"


def test_a_backup_follows_its_folder_through_a_rename(machine, vaults, tmp_path):
    resolve(machine, vaults[0])
    renamed = vaults[0].rename(tmp_path / "renamed")

    machine.run("-w", renamed, "undo")

    assert (renamed / COPY).read_text() == "- theirs\n"


def test_purging_a_folder_spares_the_backups_of_a_listed_one_inside_it(machine, vaults):
    inner = vaults[1].rename(vaults[0] / "inner")
    for root in (vaults[0], inner):
        machine.run("workspace", "add", root)
    resolve(machine, inner)

    machine.run("workspace", "forget", vaults[0], "--purge", "--confirm")

    machine.run("-w", inner, "undo")
    assert are_back([inner]) == [True]
