"""With no folder named, the commands for any folder mean the one that you are in."""

import os
from pathlib import Path

import pytest

from tests.support.commands import data_or_code
from tests.support.folders import TAG, PlainFolder
from tests.support.vault import Vault

NOTES = {"top.md": "a\n", f"top{TAG}.md": "a\n", "deep/er/note.md": "b\n"}


def checked(capfd, status=0):
    return data_or_code(capfd, "doctor", "--only", "file.zeroed", status=status)["workspace"]


@pytest.mark.parametrize(
    "marks",
    [[".obsidian/"], [".stfolder/"], ["logseq/config.edn"], ["logseq/", "pages/"], []],
    ids=["Obsidian", "Syncthing", "Logseq", "Logseq without settings", "catalogued"],
)
def test_each_command_finds_the_folder_from_deep_inside(tmp_path, capfd, marks):
    folder = PlainFolder(tmp_path / "vault", NOTES | dict.fromkeys(marks, ""))
    if not marks:
        folder.run("workspace", "add")
    os.chdir(folder.root / "deep/er")
    assert checked(capfd) == str(folder.root)
    assert data_or_code(capfd, "salvage")["root"] == str(folder.root)
    assert len(data_or_code(capfd, "history", "list")["files"]) >= 2


def test_conflicts_reaches_no_further_than_in_release_0_1(tmp_path, capfd):
    folder = PlainFolder(tmp_path / "vault", NOTES | {".obsidian/": ""})
    os.chdir(folder.root / "deep/er")
    assert data_or_code(capfd, "conflicts", "list")["count"] == 0
    os.chdir(folder.root)
    assert data_or_code(capfd, "conflicts", "list")["count"] == 1


def test_a_home_is_never_taken_for_its_marks_or_for_one_check(capfd):
    home = PlainFolder(Path.home(), {".stfolder/": "", ".obsidian/": "", "papers/a.md": "a\n"})
    home.report()
    for place in (home.root, home.root / "papers"):
        os.chdir(place)
        assert checked(capfd) is None
        assert data_or_code(capfd, "salvage", status=1) == "NO_WORKSPACE"


def test_the_nearest_folder_wins_unless_one_around_it_is_protected(tmp_path, capfd):
    outer = PlainFolder(tmp_path / "sync", {".stfolder/": "", "vault/.obsidian/app.json": "{}"})
    os.chdir(outer.root / "vault")
    assert checked(capfd) == str(outer.root / "vault")
    outer.run("protect", "--no-schedule")
    assert checked(capfd) == str(outer.root)


def test_a_protected_folder_is_found_after_a_rename(tmp_path, capfd):
    PlainFolder(tmp_path / "old", NOTES).run("protect", "--no-schedule")
    os.chdir((tmp_path / "old").rename(tmp_path / "new") / "deep")
    assert checked(capfd) == str(tmp_path / "new")


def test_history_in_one_vault_does_not_show_that_of_another(tmp_path, capfd):
    Vault(tmp_path / "protected", count=1)
    os.chdir(PlainFolder(tmp_path / "other", {".obsidian/": ""}).root)
    assert data_or_code(capfd, "history", "list", status=1) == "NO_HISTORY"


def test_undo_passes_over_other_folders_and_restore_does_not(tmp_path, capfd):
    one, two, three = (PlainFolder(tmp_path / name, NOTES | {".obsidian/": ""}) for name in "abc")
    first, second = (
        each.data("conflicts", "resolve", "--auto")["backup_id"] for each in (one, two)
    )
    os.chdir(three.root)
    assert data_or_code(capfd, "undo", status=1) == "BACKUP_NOT_FOUND"
    os.chdir(one.root / "deep")
    assert data_or_code(capfd, "restore", "--dry-run")["restored_from"] == second
    assert data_or_code(capfd, "undo")["restored_from"] == first
    assert [(each.root / f"top{TAG}.md").exists() for each in (one, two)] == [True, False]


def test_undo_in_a_folder_reverses_a_repair_of_the_device_made_there(machine, tmp_path, capfd):
    record = machine.plant_binding(tmp_path / "gone")
    os.chdir(PlainFolder(tmp_path / "vault", {".obsidian/": "", "a.md": "a\n"}).root)
    data_or_code(capfd, "doctor", "--repair")
    assert not record.exists()
    data_or_code(capfd, "undo")
    assert record.exists()
