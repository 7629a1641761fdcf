"""What a vault's owner types by guessing leads to their notes, and never away from them."""

import os
import re
import shlex
import shutil

import pytest

import outl_fs
from outl_fs.cli.main import run
from outl_fs.device.store import DeviceStore
from tests.support.commands import data_or_code
from tests.support.vault import Vault, prose


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "my vault")


def said(capfd, *words, status=0):
    assert run([*map(str, words)], "outl-fs") == status
    return "".join(capfd.readouterr())


def follow(capfd, text, word):
    [command] = [each for each in re.findall(r"`outl ([^`]+)`", text) if word in each]
    return said(capfd, *shlex.split(command))


@pytest.mark.parametrize("part", ["topic-0", "topic-0/note-0.md", "topic-1"])
def test_a_check_of_a_part_of_a_protected_folder_sees_its_losses(vault, capfd, part):
    for note in [*vault.notes[:4], *vault.notes[6:]]:
        note.unlink()
    (vault.root / "topic-1").rmdir()
    shown = said(capfd, "doctor", vault.root / part, status=1)
    assert "[file.deleted]" in shown
    assert "part of the protected folder" in shown
    assert "no versions are kept" not in shown
    report = outl_fs.check(vault.root / part)
    assert (report.root, report.is_healthy, len(report.notices)) == (vault.root, False, 1)


def test_salvage_in_a_part_uses_the_history_though_that_part_was_checked_alone(vault, capfd):
    part = vault.root / "topic-0"
    assert "part of the protected folder" in said(capfd, "doctor", part, "--repair")
    for note in vault.notes[:8]:
        note.unlink()
    said(capfd, "salvage", part)
    assert [vault.notes[n].read_text() for n in (0, 5)] == [prose(0), prose(5)]
    assert not vault.notes[1].exists()


def test_accepting_in_a_part_gives_up_nothing_outside_it(vault, capfd):
    vault.notes[1].write_text("")
    words = ("doctor", str(vault.root / "topic-0"), "--accept", "file.emptied")
    assert data_or_code(capfd, *words, status=1) == "FINDING_NOT_FOUND"
    assert vault.problems() == [("file.emptied", "error")]


def test_a_typo_a_workspace_and_a_catalogued_part_are_checked_alone(vault):
    outl_fs.init_workspace(vault.root / "outline").close()
    assert run(["workspace", "add", str(vault.root / "topic-2")]) == 0
    vault.report()
    for part in ("topik-0", "outline", "topic-2"):
        assert outl_fs.check(vault.root / part).root == vault.root / part


def test_salvage_says_how_to_get_back_a_few_notes_that_it_leaves_out(vault, capfd):
    shutil.rmtree(vault.root / "topic-0")
    (vault.root / ".obsidian/app.json").unlink()
    vault.notes[1].rename(vault.root / "moved.md")
    shown = said(capfd, "salvage", vault.root)
    assert "leaves out 2 notes" in shown
    assert "leaves out" not in said(capfd, "salvage", vault.root / "topic-2")
    assert "note-5.md" in follow(capfd, shown, "--deleted")
    follow(capfd, shown, "history restore")
    assert vault.notes[5].read_text() == prose(5)
    assert "leaves out" not in said(capfd, "salvage", vault.root)


def test_restore_with_a_note_leads_to_its_history(vault, capfd):
    vault.notes[0].unlink()
    follow(capfd, said(capfd, "restore", vault.notes[0], status=1), "history restore")
    assert vault.notes[0].read_text() == prose(0)


def test_guesses_inside_a_vault_do_not_lead_to_the_outliner(vault, capfd):
    os.chdir(vault.root / "topic-0")
    shown = said(capfd, "search", "boiler", status=1)
    assert "outl history search" in shown
    assert "outl init" not in shown
    assert "`outl salvage`" in said(capfd, "recover", status=2)
    example = said(capfd, "protect", status=2).rpartition("Name the folder: ")[2]
    assert "my vault" in example
    assert "topic-0" not in example


def test_the_list_of_folders_counts_one_error_in_the_singular(vault, capfd):
    vault.notes[0].write_text("")
    vault.report()
    assert re.search(r" 1 error\s", said(capfd, "workspace", "list"))


def test_salvage_completes_the_names_of_notes(monkeypatch, capfd):
    monkeypatch.setenv("_OUTL_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "outl salvage Pla")
    monkeypatch.setenv("COMP_CWORD", "2")
    with pytest.raises(SystemExit):
        run([], "outl")
    assert capfd.readouterr().out.split() == ["file,Pla"]


def test_device_info_names_both_folders_that_uninstalling_erases(capfd):
    shown, store = said(capfd, "device", "info"), DeviceStore()
    assert str(store.state_directory) in shown
    assert str(store.cache_directory) in shown
