"""Changes are transactions: numbered, undoable, and never lost to a race."""

import os
import sqlite3
from contextlib import closing

import pytest

from outl_fs.catalog.changes import remove_name
from outl_fs.catalog.database import Catalog
from outl_fs.cli.main import run
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from tests.support.commands import Commands


def names(outl):
    return sorted(each["name"] for each in outl.data("name", "list")["names"])


def changes(outl):
    return outl.data("catalog", "log")["changes"]


def test_the_log_shows_the_last_twenty_changes_newest_first(outl):
    for number in range(23):
        outl.run("name", "set", f"name-{number:02}")
    shown = changes(outl)
    newest = shown[0]["version"]
    assert [change["version"] for change in shown] == list(range(newest, newest - 20, -1))
    assert "name-22" in shown[0]["summary"]
    assert "name-03" in shown[-1]["summary"]
    assert all(change["at"] and change["by"] for change in shown)


def test_undo_walks_back_and_each_step_is_a_higher_version(outl, tmp_path):
    other = Commands(tmp_path / "other")
    documents = []
    for workspace, *command in [
        (outl, "name", "set", "garden"),
        (outl, "workspace", "set", "label", "Garden"),
        (other, "name", "set", "garden", "--force"),
        (outl, "name", "remove", "garden"),
    ]:
        documents.append(outl.run("catalog", "export"))
        workspace.run(*command)
    for document in reversed(documents):
        version = changes(outl)[0]["version"]
        outl.run("catalog", "undo")
        assert outl.run("catalog", "export") == document
        assert changes(outl)[0]["version"] == version + 1


def test_undo_after_a_new_change_passes_over_what_is_already_undone(outl):
    for command in ("name set a", "name set b", "catalog undo", "name set c", "catalog undo"):
        outl.run(*command.split())
    assert names(outl) == ["a"]
    outl.run("catalog", "undo")
    assert names(outl) == []


def test_all_twenty_changes_can_be_undone(outl):
    for number in range(20):
        outl.run("name", "set", f"name-{number}")
    for _ in range(20):
        outl.run("catalog", "undo")
    assert names(outl) == []


def test_undo_with_nothing_to_undo_changes_nothing(outl):
    before = outl.data("workspace", "list"), changes(outl)
    outl.run("catalog", "undo", status=1)
    assert (outl.data("workspace", "list"), changes(outl)) == before


def test_undo_keeps_what_was_opened_or_renamed_since(outl, tmp_path):
    outl.run("name", "set", "garden")
    outl.run("name", "remove", "garden")
    Commands(tmp_path / "other")
    outl.root = outl.root.rename(tmp_path / "archive")
    outl.run("page", "list")
    outl.run("catalog", "undo")
    listed = outl.data("workspace", "list")["workspaces"]
    assert [(entry["root"], entry["names"]) for entry in listed] == [
        (str(tmp_path / "archive"), ["garden"]),
        (str(tmp_path / "other"), []),
    ]


def test_undo_after_a_forgotten_workspace_was_opened_again_makes_no_twin(outl):
    outl.run("name", "set", "garden")
    outl.run("workspace", "forget", "garden")
    outl.run("page", "list")
    outl.run("catalog", "undo")
    [entry] = outl.data("workspace", "list")["workspaces"]
    assert entry["names"] == ["garden"]


def race(commands):
    """Exit codes of forked processes that are all released at once."""
    gate, release = os.pipe()
    children = []
    for command in commands:
        if child := os.fork():
            children.append(child)
            continue
        status = 2
        try:
            os.close(release)
            os.read(gate, 1)
            status = run(command)
        finally:
            os._exit(status)
    os.close(release)
    os.close(gate)
    return [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]


def test_fifty_racing_writers_lose_no_update(outl, machine):
    outl.run("name", "set", "first")
    version = changes(outl)[0]["version"]
    wanted = [f"name-{number:02}" for number in range(50)]
    assert race(["name", "set", name, "-w", "1"] for name in wanted) == [0] * 50
    assert names(outl) == ["first", *wanted]
    assert changes(outl)[0]["version"] == version + 50
    (machine.store / "fs/state/catalog.sqlite").unlink()
    assert names(outl) == ["first", *wanted]


def test_one_of_those_racing_for_a_name_gets_it(outl, tmp_path):
    roots = [str(Commands(tmp_path / f"rival-{number}").root) for number in range(5)]
    statuses = race(["name", "set", "garden", "-w", root] for root in roots)
    assert sorted(statuses) == [0, 1, 1, 1, 1]
    [name] = outl.data("name", "list")["names"]
    assert name["root"] == roots[statuses.index(0)]


def test_a_change_gives_up_on_a_catalog_that_stays_locked(outl, machine):
    with closing(sqlite3.connect(machine.store / "fs/state/catalog.sqlite")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert machine.error("name", "set", "garden", "-w", outl.root)["code"] == "BUSY"
    assert names(outl) == []


def test_undo_walks_on_past_a_workspace_that_was_forgotten_and_opened_again(outl):
    for command in ("name set a", "name set b", "workspace forget a", "page list"):
        outl.run(*command.split())
    for _ in range(2):
        outl.run("catalog", "undo")
    assert names(outl) == ["a"]


def test_a_change_refused_at_its_commit_does_not_come_back_in_a_rebuild(outl):
    outl.run("name", "set", "garden")
    catalog = Catalog(DeviceStore(), patience=0.05)
    with closing(sqlite3.connect(catalog.file)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM sqlite_master").fetchall()
        with pytest.raises(OutlError, match="locked"):
            remove_name(catalog, "garden")
    catalog.file.unlink()
    assert names(outl) == ["garden"]
