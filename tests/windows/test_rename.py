"""Renaming where case does not count, and some names cannot be."""

import os

import pytest

from tests.support.folders import PlainFolder
from tests.support.machine import snapshot


@pytest.fixture
def vault(tmp_path, monkeypatch, no_children):
    files = {".obsidian/": "", "plans/trip.md": "x\n", "index.md": "[Trip](plans/trip.md)\r\n"}
    made = PlainFolder(tmp_path / "home" / "vault", files)
    monkeypatch.chdir(made.root)
    return made


def test_only_the_case_changes_and_is_put_back(vault):
    renamed = vault.data("rename", r"plans\trip.md", r"plans\Trip.md")
    assert os.listdir("plans") == ["Trip.md"]
    vault.run("undo", renamed["backup_id"])
    assert os.listdir("plans") == ["trip.md"]
    vault.run("rename", "plans\\", "Plans\\")
    assert "Plans" in os.listdir()


def test_a_last_backslash_means_into_a_folder(vault):
    vault.run("rename", r"plans\trip.md", "done\\")
    assert os.listdir("done") == ["trip.md"]
    assert (vault.root / "index.md").read_bytes() == b"[Trip](done/trip.md)\r\n"


@pytest.mark.parametrize("name", ["why?.md", "plan: b.md", r"a*b\trip.md", "aux.md"])
def test_a_name_that_windows_does_not_allow_changes_nothing(vault, name):
    before = snapshot(vault.root)
    assert vault.refusal("rename", r"plans\trip.md", name) == "INVALID_ARG"
    assert snapshot(vault.root) == before


def test_org_links_by_whole_path_keep_their_slashes(vault):
    vault.put({"a.org": "[[file:~/vault/plans/trip.md]] [[file://server/share/b.md]]\n"})
    vault.run("rename", "plans", "done")
    expected = "[[file:~/vault/done/trip.md]] [[file://server/share/b.md]]\n"
    assert (vault.root / "a.org").read_text() == expected


def test_a_folder_spelled_in_another_case_cannot_move_into_itself(vault):
    before = snapshot(vault.root)
    assert vault.refusal("rename", "plans", r"PLANS\inner") == "INVALID_ARG"
    assert snapshot(vault.root) == before
