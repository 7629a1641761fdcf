"""Folders nested more deeply than Python's stack."""

import os
import shutil

import pytest

from outl_fs.sync import stignore
from outl_fs.system.durable import make_directories
from outl_fs.system.files import space_used
from outl_fs.system.trees import remove_tree, walk_tree
from tests.support.commands import Commands
from tests.support.folders import TAG, PlainFolder

DEEP = "d/" * 1200


@pytest.fixture
def top(tmp_path):
    """A folder that is removed here, since pytest's own cleanup recurses."""
    (tmp_path / "top").mkdir()
    yield tmp_path / "top"
    remove_tree(tmp_path / "top")


def put(path, text):
    make_directories(path.parent, private=False)
    path.write_text(text)
    return path


def test_a_copy_far_down_is_found_compared_retired_and_put_back(top):
    vault = PlainFolder(top / "vault")
    put(vault.root / DEEP / "a.md", "1\n2\n")
    copy = put(vault.root / DEEP / f"a{TAG}.md", "1\n")
    assert vault.paths("sync.conflict") == [f"{DEEP}{copy.name}"]
    listed = vault.data("conflicts", "list")
    assert (listed["count"], listed["complete"]) == (1, True)
    assert vault.data("conflicts", "diff", str(copy))["diff"][3:] == [" 1", "-2"]
    assert vault.data("conflicts", "resolve", "--redundant")["repaired"] == 1
    assert not copy.exists()
    vault.run("undo")
    assert copy.read_text() == "1\n"
    vault.run("conflicts", "resolve", "--keep", "copy", str(copy))
    assert os.listdir(copy.parent) == ["a.md"] and copy.with_name("a.md").read_text() == "1\n"


def test_a_deep_folder_that_is_a_copy_is_compared_and_planned_for(top):
    vault = PlainFolder(top / "vault")
    put(vault.root / "in" / DEEP / "a.md", "1\n")
    put(vault.root / f"in{TAG}" / DEEP / "a.md", "1\n2\n")
    assert vault.one("sync.conflict")["details"]["relation"] == "extends"
    copy = str(vault.root / f"in{TAG}")
    [planned] = vault.data("conflicts", "resolve", "--keep", "both", copy, "--dry-run")["planned"]
    assert planned["detail"] == f"rename in{TAG} to in-version-2"


def test_salvage_finds_a_log_far_down(top):
    notes = Commands(top / "notes")
    notes.run("page", "create", "ideas")
    [log] = notes.root.glob("ops/*.jsonl")
    make_directories(top / "backup" / DEEP)
    shutil.move(log, top / "backup" / DEEP)
    notes.run("salvage", "--from", str(top / "backup"))
    assert b"ideas" in notes.run("page", "list")


def test_a_deep_tree_is_made_measured_and_removed_without_following_links(top):
    put(top / "tree" / DEEP / "a.md", "12345")
    assert space_used(top / "tree") == 5
    outside = put(top / "outside/kept.md", "kept")
    (top / "tree/link").symlink_to(outside.parent)
    assert len(list(walk_tree(top / "tree"))) == 1202
    remove_tree(top / "tree")
    assert os.listdir(top) == ["outside"] and outside.exists()


def test_a_long_chain_of_includes_is_followed(top):
    put(top / ".stignore", "#include 0")
    for number in range(1200):
        put(top / str(number), f"#include {number + 1}")
    put(top / "1200", "private")
    assert stignore.is_ignored(str(top), "private/a.md")
