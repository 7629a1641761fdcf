"""Names: which are allowed, and what they stay with."""

import shutil

from outl_fs.cli.main import COMMANDS
from tests.support.commands import Commands


def targets(outl):
    return {each["name"]: each["ref"] for each in outl.data("name", "list")["names"]}


def test_a_name_is_listed_with_its_workspace_and_its_maker(outl):
    outl.run("name", "set", "garden")
    [name] = outl.data("name", "list")["names"]
    [entry] = outl.data("workspace", "list")["workspaces"]
    assert entry["names"] == [name["name"]] == ["garden"]
    assert all(name[key] == entry[key] for key in ("ref", "root", "workspace_id"))
    assert name["created_at"]
    assert name["created_by"]


def test_letters_digits_and_inner_hyphens_are_allowed(outl):
    allowed = ["a", "a" * 63, "my-notes", "notes2", "2026-notes", "3d"]
    for name in allowed:
        outl.run("name", "set", name)
    assert targets(outl) == dict.fromkeys(allowed, "workspace:1")


def test_anything_else_is_refused_and_leaves_nothing(outl):
    history = outl.data("catalog", "log")
    numbers = ["3", "007", "\u0663"]
    shapes = ["", "a" * 64, "Garden", "a-", "a b", "a_b", "a.b", "a/b", "a:b", "a\n", "caf\u00e9"]
    # Release 0.1 took these as names, so catalogs and scripts that have them must keep working.
    later = {"history", "protect", "rename", "search", "trash"}
    for name in (*numbers, *shapes, *(set(COMMANDS) - later)):
        assert outl.refusal("name", "set", name) == "INVALID_ARG", name
    assert (targets(outl), outl.data("catalog", "log")) == ({}, history)


def test_setting_a_name_again_changes_nothing(outl):
    outl.run("name", "set", "garden")
    before = outl.data("name", "list"), outl.data("catalog", "log")
    outl.run("name", "set", "garden")
    assert (outl.data("name", "list"), outl.data("catalog", "log")) == before


def test_retargeting_needs_force(outl, tmp_path):
    other = Commands(tmp_path / "other")
    outl.run("name", "set", "garden")
    assert other.refusal("name", "set", "garden") == "NAME_TAKEN"
    assert targets(outl) == {"garden": "workspace:1"}
    other.run("name", "set", "garden", "--force")
    assert targets(outl) == {"garden": "workspace:2"}


def test_removing_a_name_leaves_the_others(outl):
    for name in ("garden", "plants"):
        outl.run("name", "set", name)
    outl.run("name", "remove", "garden")
    assert targets(outl) == {"plants": "workspace:1"}
    assert outl.refusal("name", "remove", "garden") == "REF_NOT_FOUND"


def test_a_name_stays_with_the_original_of_a_copy(outl, tmp_path):
    outl.run("name", "set", "garden")
    shutil.copytree(outl.root, tmp_path / "copy")
    outl.run("page", "list", "-w", "copy")
    assert outl.data("doctor", "garden")["workspace"] == str(outl.root)


def test_a_name_follows_a_rename_once_the_new_place_is_opened(outl, tmp_path):
    outl.run("name", "set", "garden")
    outl.root = outl.root.rename(tmp_path / "archive")
    outl.run("page", "list")
    assert outl.data("doctor", "garden")["workspace"] == str(tmp_path / "archive")


def test_a_plain_folder_can_be_named(outl, tmp_path):
    (tmp_path / "vault" / "drafts").mkdir(parents=True)
    outl.run("workspace", "add", "vault")
    outl.run("name", "set", "papers", "-w", "vault")
    assert outl.data("doctor", "papers")["workspace"] == str(tmp_path / "vault")
    assert [each.name for each in (tmp_path / "vault").iterdir()] == ["drafts"]
