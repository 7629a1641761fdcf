"""The registry's routes, keys and stored forms stay as released. PIN=1 pins what is new."""

import json
import shutil

import httpx
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from outl_fs.device.store import DeviceStore
from outl_fs.registry import last_answers
from outl_fs.registry.address import Address, parse_url
from outl_fs.registry.messages import Reply
from outl_fs.registry.routes import ACCEPT, DECLINE, NAME, STATUSES
from outl_fs.registry.server import openapi
from outl_fs.registry.signatures import user_of
from scripts.manual import routes
from scripts.manual.scratch import outl
from tests.promises import pins
from tests.promises.answers import Answers
from tests.support.machine import REPOSITORY
from tests.support.postgres import sql
from tests.support.registry import Person, claim, give, refusal, resolve

STORED = REPOSITORY / "tests/stored/registry-1"
HANDBOOK, MOVED = "01K9Z3V7Q8R2M4N6P0T1W5X7YB", "01K9Z3V7Q8R2M4N6P0T1W5X7YC"


def test_the_routes_are_as_promised(registry):
    assert httpx.get(f"{registry.url}/openapi.json", trust_env=False).json() == openapi.document()
    lines = [
        f"{route}: takes {request or 'nothing'}, gives {answer}, signed: {signed}"
        for route, _, signed, request, answer in routes.operations()
    ]
    lines += [
        f"{name}.{key}{'' if needed else ' (optional)'}" for name, key, needed in routes.fields()
    ]
    pins.hold_to("routes", [*lines, *(f"{code}: {status}" for code, status in STATUSES.items())])


def test_the_answers_about_team_names_are_as_promised(registries, tmp_path, monkeypatch):
    here, there = registries.new("127.0.0.1", "127.0.0.1")
    answers, colleague = Answers(), Person().user
    ask = answers.ask
    monkeypatch.setenv("OUTL_REGISTRY", here.url)
    monkeypatch.setenv("OUTL_REGISTRY_DATABASE", here.dsn)
    outl("init", "notes")
    monkeypatch.chdir("notes")
    answers.note("registry serve", {"listening": here.url})  # Where `Server` read the URL.
    me = ask("registry whoami")["user"]
    ask("registry grant", "team.example", me)
    ask("registry reserve", "admin")
    ask("registry allow", there.url)
    ask("registry claim", "handbook")
    ask("registry publish", "--syncthing", "abcde-fghij")
    ask("registry resolve", ask("registry url")["url"])
    ask("registry deactivate", "handbook")
    ask("registry retarget", "handbook")
    ask("registry list")
    ask("registry transfer", "handbook", colleague)
    giver = Person().at(here)
    given = [give(giver, claim(giver), me).name for _ in range(2)]
    ask("registry list")
    ask("registry accept", given[0])
    ask("registry decline", given[1])
    ask("registry admit", me)
    ask("registry owners")
    ask("registry reassign", "admin", colleague)
    ask("registry move", "--to", there.url)
    ask("registry configure", "--changes", "off")
    names = tmp_path / "names.jsonl"
    names.write_text(json.dumps({"name": "old", "owner": colleague, "workspace_id": HANDBOOK}))
    ask("registry load", names)
    answers.hold_to("registry")


def test_the_first_schema_and_key_open_whole(postgres, registries, machine):
    dsn = postgres.dsn(postgres.new_database())
    sql(dsn, (STORED / "database.sql").read_text())
    key = Ed25519PrivateKey.from_private_bytes(bytes(32))
    key_file = machine.store / "fs/state/registry/key-1.pem"
    key_file.parent.mkdir(parents=True)
    key_file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    server = registries.replica(dsn)

    def data(*arguments):
        return machine.data("registry", *arguments, "--server", server.url)

    found = machine.data("registry", "resolve", f"{server.url}/@team.example/guide")
    assert (found["workspace_id"], found["location"]["value"]) == (HANDBOOK, "abcde-fghij")
    member = data("whoami")
    assert (member["home"], member["namespaces"]) == (HANDBOOK, ["team.example"])
    names = {each["name"]: each["active"] for each in data("list")["names"]}
    assert names == {"handbook": True, "@team.example/guide": True, "retired": False}
    moved = Person().at(server).registration(MOVED)
    assert (moved.state, moved.destination) == ("moved", "http://127.0.0.1:8772")
    assert data("claim", "newer", "-w", HANDBOOK)["changed"]
    assert data("url", "-w", HANDBOOK)["url"] == "http://127.0.0.1:8771/newer"
    refused = machine.error("registry", "claim", f"{server.url}/admin", "-w", HANDBOOK)
    assert refused["code"] == "NAME_TAKEN"


def stored_owner():
    owner = Person()
    owner.key = Ed25519PrivateKey.from_private_bytes(bytes(32))
    owner.user = user_of(owner.key)
    return owner


def test_names_transferred_under_the_first_schema_resolve_and_wait_for_an_answer(
    postgres, registries
):
    dsn, owner = postgres.dsn(postgres.new_database()), stored_owner()
    sql(dsn, (STORED / "database.sql").read_text())
    transferred = """INSERT INTO names
        (namespace, name, owner, target, workspace_id, active, revision, previous_owner)
        VALUES ('', %s, %s, %s, %s, true, 2, %s)"""
    for name in "wanted", "unwanted":
        sql(dsn, transferred, name, owner.user, HANDBOOK, HANDBOOK, Person().user)
    tables = "names", "workspaces", "homes", "grants", "peers", "nonces"
    before = {table: sql(dsn, f"SELECT * FROM {table} ORDER BY 1, 2") for table in tables}
    server = registries.replica(dsn)
    for table, rows in before.items():
        after = sql(dsn, f"SELECT * FROM {table} ORDER BY 1, 2")
        assert [row[: len(rows[0])] for row in after] == rows

    client = owner.at(server)
    assert resolve(server, "unwanted").workspace_id == HANDBOOK
    assert client.best_url(Address(HANDBOOK)).endswith("/@team.example/guide")
    # Nothing says that the sender ever agreed to have it, so it does not go back there.
    assert client.send(DECLINE, Reply("unwanted", 2)).name.owner is None
    assert refusal(resolve, server, "unwanted") == "NAME_DEACTIVATED"
    assert refusal(claim, Person().at(server), None, "unwanted") == "NAME_TAKEN"
    client.send(ACCEPT, Reply("wanted", 2))
    assert client.best_url(Address(HANDBOOK)).endswith("/wanted")


def test_the_second_schema_and_a_last_answer_open_whole(postgres, registries):
    stored, owner = STORED.with_name("registry-2"), stored_owner()
    dsn = postgres.dsn(postgres.new_database())
    sql(dsn, (stored / "database.sql").read_text())
    server = registries.replica(dsn)
    client = owner.at(server)
    names = {each.name: each.accepted for each in client.names(with_offers=True)}
    assert names == {"handbook": True, "kept": True, "offered": False}
    assert client.best_url(Address(HANDBOOK)) == "http://127.0.0.1:8771/kept"
    assert refusal(claim, Person().at(server)) == "NOT_GRANTED"
    assert claim(client).active
    giver = client.send(DECLINE, Reply("offered", 2)).name.owner
    assert giver == client.get(NAME, "declined").owner != owner.user

    store = DeviceStore()
    shutil.copytree(stored / "answers-1", store.state_directory / "registry/answers-1")
    last = last_answers.recall(store, parse_url("http://127.0.0.1:8771/handbook"))
    assert last.resolution == resolve(server, "handbook")
