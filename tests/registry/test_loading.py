"""Loading existing names while changes are switched off."""

import json

import pytest

from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.address import Address
from outl_fs.registry.messages import Claim
from outl_fs.registry.server import loading, operating
from outl_fs.system import ulid
from tests.support.postgres import sql
from tests.support.registry import Person

OWNER, ID, OTHER_ID = Person(), ulid.fresh(), ulid.fresh()


def line(name, **fields):
    return json.dumps({"name": name, "owner": OWNER.user, "workspace_id": ID} | fields)


CLEAN = f"{line('handbook')}\n{line('old', active=False)}\n"


def written(tmp_path, text, encoding="utf-8"):
    file = tmp_path / "names.jsonl"
    file.write_bytes(text.encode(encoding))
    return file


def load(dsn, file):
    rows = loading.read_names(file)
    return operating.operate(dsn, lambda db: loading.load(db, file, rows))


def contents(dsn):
    return [sql(dsn, f"SELECT * FROM {table} ORDER BY 1, 2") for table in ("names", "workspaces")]


@pytest.fixture(scope="module")
def closed(postgres):
    """A database with changes off, where `taken` is someone's and `held` is reserved."""
    dsn = postgres.dsn(postgres.new_database())
    operating.operate(dsn, lambda db: operating.configure(db, False, None))
    operating.operate(dsn, lambda db: operating.reserve(db, Address("held"), None))
    sql(dsn, "INSERT INTO names (namespace, name, owner) VALUES ('', 'taken', %s)", Person().user)
    return dsn


def test_a_load_needs_changes_off_and_lookups_go_on_meanwhile(registries, machine, tmp_path):
    [registry] = registries.new("127.0.0.1")
    client, database = OWNER.at(registry), ("--database", registry.dsn)
    client.send(routes.CLAIM, Claim("earlier", OTHER_ID))
    command = "registry", "load", written(tmp_path, CLEAN), *database
    before = contents(registry.dsn)
    assert "--changes off" in machine.error(*command)["message"]

    assert machine.data("registry", "configure", "--changes", "off", *database)["changes"] is False
    with pytest.raises(OutlError) as refused:
        client.send(routes.CLAIM, Claim("later", OTHER_ID))
    assert refused.value.code == "CHANGES_OFF"
    assert contents(registry.dsn) == before
    assert client.resolve(Address("earlier")).workspace_id == OTHER_ID

    assert machine.data(*command) == {"loaded": 2, "unchanged": 0}
    found = client.resolve(Address("handbook"))
    assert (found.workspace_id, found.owner) == (ID, OWNER.user)
    with pytest.raises(OutlError, match="deactivated"):
        client.resolve(Address("old"))

    operating.operate(registry.dsn, lambda db: operating.configure(db, True, None))
    assert client.send(routes.CLAIM, Claim("later", OTHER_ID)).changed


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        ('{"name": ', "truncated"),
        (line("Capital"), "Capital"),
        (line("new", owner="nobody"), "owner"),
        (line("new", colour="red"), "colour"),
        (line("new", target=OTHER_ID), "another id"),
        (line("new", target=""), ""),
        (line("taken"), "taken"),
        (line("held"), "reserved"),
        (line("healthz"), "route"),
        (line("first", workspace_id=OTHER_ID), "taken"),
        (line("@team.example/new"), "no grant"),
    ],
    ids=lambda value: "line" if value.startswith("{") else value or "empty target",
)
def test_one_bad_line_is_named_and_nothing_is_loaded(closed, tmp_path, bad, problem):
    before = contents(closed)
    with pytest.raises(OutlError, match=f", line 3: .*{problem}"):
        load(closed, written(tmp_path, f"{line('first')}\n\n{bad}\n{line('last')}\n"))
    assert contents(closed) == before


def test_the_first_of_several_bad_lines_is_named(closed, tmp_path):
    with pytest.raises(OutlError, match="line 1: its owner has no grant"):
        load(closed, written(tmp_path, f"{line('@team.example/new')}\n{line('taken')}\n"))


def test_a_repeated_load_adds_only_what_is_new(closed, tmp_path):
    assert load(closed, written(tmp_path, CLEAN)) == 2
    before = contents(closed)
    assert load(closed, written(tmp_path, CLEAN)) == 0
    assert contents(closed) == before
    assert load(closed, written(tmp_path, CLEAN + line("theirs", owner=Person().user))) == 1
    assert sql(closed, "SELECT id, owner FROM workspaces") == [(ID, OWNER.user)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        pytest.param(CLEAN, "utf-8-sig", id="BOM"),
        pytest.param(CLEAN.replace("\n", "\r\n"), "utf-8", id="CRLF"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), "utf-16-le", id="UTF-16LE"),
        pytest.param("\ufeff" + CLEAN, "utf-16-be", id="UTF-16BE"),
        pytest.param("\n" + CLEAN.replace("\n", "\n \t\n\n"), "utf-8", id="blank lines"),
        pytest.param(CLEAN.rstrip(), "utf-8", id="no last newline"),
    ],
)
def test_a_file_reads_the_same_however_an_editor_saved_it(tmp_path, text, encoding):
    rows = loading.read_names(written(tmp_path, text, encoding))
    assert [row[1:] for row in rows] == [
        ("", "handbook", OWNER.user, ID, ID, True),
        ("", "old", OWNER.user, ID, ID, False),
    ]
