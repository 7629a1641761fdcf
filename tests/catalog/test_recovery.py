"""A catalog that is missing, locked or corrupt stops no command given a path."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.commands import Commands
from tests.support.machine import with_id

HARMS = {
    "overwritten": lambda content: b"not a database" * 500,
    "cut short": lambda content: content[: len(content) // 2 + 100],
    "only its first page intact": lambda content: content[:4096].ljust(len(content), b"\xa5"),
}


@pytest.fixture
def outl(tmp_path):
    """The second entry, with a name and a label. The first and third are forgotten."""
    _, outl, _ = (Commands(tmp_path / name) for name in ("first", "notes", "third"))
    (tmp_path / "vault").mkdir()
    outl.run("workspace", "add", "vault")
    outl.run("name", "set", "garden")
    outl.run("workspace", "set", "label", "Garden")
    for ref in "13":
        outl.run("workspace", "forget", ref)
    return outl


@pytest.fixture
def database(machine):
    return machine.store / "fs/state/catalog.sqlite"


def entries(outl):
    listed = outl.data("workspace", "list")["workspaces"]
    return [entry | {"last_check": None} for entry in listed]


def append(outl):
    outl.run("daily", "append", "--text", "water the ferns")
    [journal] = outl.root.glob("journals/*.md")
    assert "water the ferns" in journal.read_text()


@pytest.mark.parametrize("harm", HARMS)
def test_a_corrupt_catalog_is_set_aside_reported_and_rebuilt(outl, database, harm):
    before = entries(outl), outl.data("name", "list")
    damaged = HARMS[harm](database.read_bytes())
    database.write_bytes(damaged)
    append(outl)
    assert len(with_id(outl.data("doctor"), "catalog.rebuilt")) == 1
    assert (entries(outl), outl.data("name", "list")) == before
    assert damaged in [file.read_bytes() for file in database.parent.glob("catalog*")]


@pytest.mark.parametrize("lose", [lambda file: file.unlink(), lambda file: file.write_bytes(b"")])
def test_a_lost_catalog_is_rebuilt_for_a_command_given_a_name(outl, database, lose):
    before = entries(outl)
    lose(database)
    outl.run("page", "list", "-w", "garden")
    assert entries(outl) == before


def test_a_rebuild_reuses_no_ref_and_no_version(outl, database, tmp_path):
    outl.run("workspace", "forget", "4", "--purge", "--confirm")
    version = outl.data("catalog", "log")["changes"][0]["version"]
    database.unlink()
    Commands(tmp_path / "recipes").run("name", "set", "food")
    assert [entry["ref"] for entry in entries(outl)] == ["workspace:2", "workspace:5"]
    assert outl.data("catalog", "log")["changes"][0]["version"] > version


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"version": 1, "entries": 7}'])
def test_the_bindings_are_enough_when_the_snapshot_is_damaged_too(outl, database, content):
    actor = outl.data("workspace", "info")["actor"]
    database.write_bytes(b"not a database" * 500)
    database.with_name("catalog-snapshot.json").write_bytes(content)
    append(outl)
    assert {entry["root"]: entry["actor"] for entry in entries(outl)}[str(outl.root)] == actor


def test_a_locked_catalog_stops_no_command_given_a_path(outl, database, machine, tmp_path):
    with closing(sqlite3.connect(database)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        machine.run("daily", "append", "--text", "water the ferns", "-w", outl.root)
        machine.doctor(outl.root, status=0)
        machine.init(tmp_path / "recipes")
    assert str(tmp_path / "recipes") in [entry["root"] for entry in entries(outl)]
    assert with_id(outl.data("doctor"), "catalog.rebuilt") == []


def test_a_catalog_that_cannot_be_opened_stops_no_command_given_a_path(outl, database):
    database.unlink()
    database.mkdir()
    append(outl)
    outl.run("page", "list", "-w", "notes")
    outl.run("doctor")


def test_local_copies_stay_off_while_the_catalog_is_corrupt(outl, database, machine):
    outl.run("workspace", "set", "local-copies", "off")
    database.write_bytes(b"not a database" * 500)
    before = {file: file.read_bytes() for file in machine.store.glob("fs/state/witness/*/*.zst")}
    append(outl)
    after = {file: file.read_bytes() for file in machine.store.glob("fs/state/witness/*/*.zst")}
    assert after.items() <= before.items()


def test_the_catalog_and_its_snapshot_are_private(outl, database):
    for file in (database, database.with_name("catalog-snapshot.json")):
        assert file.stat().st_mode & 0o777 == 0o600
