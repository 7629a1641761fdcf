"""Opening catalogs that other versions wrote."""

import sqlite3
from contextlib import closing
from functools import partial

import pytest

from outl_fs.catalog.database import MIGRATIONS
from tests.support.commands import data_or_code
from tests.support.machine import VECTORS

DRIVE = "/media/example-drive"


@pytest.fixture
def database(machine):
    """Version 1, with a named workspace, a forgotten one and a plain folder."""
    file = machine.store / "fs/state/catalog.sqlite"
    file.parent.mkdir(parents=True)
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript((VECTORS / "catalog-1.sql").read_text(encoding="utf-8"))
    return file


@pytest.fixture
def outl(capfd):
    return partial(data_or_code, capfd)


@pytest.fixture
def later_migration():
    steps = ["CREATE TABLE later (ref INTEGER)", "INSERT INTO later SELECT ref FROM entries"]
    MIGRATIONS.append(steps)
    yield steps
    MIGRATIONS.pop()


def query(database, statement):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(statement).fetchall()


def test_version_1_opens_whole(outl, database):
    notes, vault = outl("workspace", "list")["workspaces"]
    assert (notes["ref"], notes["root"]) == ("workspace:1", f"{DRIVE}/notes")
    assert (notes["names"], notes["last_check"]["errors"]) == (["garden"], 0)
    assert notes["settings"] == {"label": "Café", "ignore": ["*.tmp"]}
    assert (vault["ref"], vault["workspace_id"]) == ("workspace:3", None)
    assert outl("name", "list")["names"][0]["created_by"] == "user@laptop"
    assert query(database, "PRAGMA user_version") == [(len(MIGRATIONS),)]


def test_the_history_and_counter_of_version_1_carry_on(outl, database):
    outl("catalog", "undo")
    outl("init", "recipes")
    refs = [entry["ref"] for entry in outl("workspace", "list")["workspaces"]]
    assert refs == [f"workspace:{number}" for number in (1, 2, 3, 4)]


def test_a_later_migration_runs_once(outl, database, later_migration):
    for _ in range(2):
        assert outl("name", "list")["names"][0]["name"] == "garden"
    assert query(database, "SELECT ref FROM later ORDER BY ref") == [(1,), (2,), (3,)]


@pytest.mark.parametrize("step", ["DROP TABLE absent", "INSERT INTO counter VALUES (NULL)"])
def test_a_failing_migration_changes_nothing(outl, database, later_migration, step):
    later_migration.append(step)
    before = database.read_bytes()
    assert outl("workspace", "list", status=1) == "IO_ERROR"
    assert database.read_bytes() == before


def test_a_newer_version_is_refused_untouched_and_stops_no_path(outl, database):
    query(database, f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    before = database.read_bytes()
    assert outl("workspace", "list", status=1) == "NEWER_FORMAT"
    assert outl("page", "list", "-w", "workspace:1", status=1) == "NEWER_FORMAT"
    outl("init", "recipes")
    outl("daily", "append", "--text", "water the ferns", "-w", "recipes")
    assert database.read_bytes() == before
