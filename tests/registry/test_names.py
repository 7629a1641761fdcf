import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.address import Address, parse_name
from outl_fs.registry.client import Client
from outl_fs.registry.messages import Claim, Deactivate, Location, Publish, Retarget, Transfer
from outl_fs.registry.server import operating, schema
from outl_fs.registry.server.names import PAGE_SIZE
from outl_fs.system import ulid
from tests.support.registry import Person, claim, new_name, refusal, resolve

GIT = Location("git", "git@git.example:team/handbook.git")


@pytest.fixture
def ada(registry):
    return Person().at(registry)


@pytest.fixture
def ben(registry):
    return Person().at(registry)


def user(client):
    return client.get(routes.MEMBER).user


def reserve(registry, name, holder=None):
    return operating.operate(
        registry.dsn, lambda db: operating.reserve(db, parse_name(name), holder)
    )


def grant(registry, namespace, member, revoke=False):
    return operating.operate(
        registry.dsn, lambda db: operating.grant(db, namespace, member, revoke=revoke)
    )


def test_claims_that_race_over_two_servers_have_one_winner(registry, registries):
    servers, start = [registry, registries.replica(registry.dsn)], threading.Barrier(8, timeout=30)

    def race(number, name):
        client = Person().at(servers[number % 2])
        start.wait()
        try:
            return claim(client, name=name)
        except OutlError as error:
            return error.code

    with ThreadPoolExecutor(8) as pool:
        for name in [new_name() for _ in range(5)]:
            outcomes = list(pool.map(race, range(8), [name] * 8))
            (winner,) = [each for each in outcomes if each != "NAME_TAKEN"]
            assert winner.revision == 1
            assert {resolve(each, name).workspace_id for each in servers} == {winner.workspace_id}


@pytest.mark.parametrize("word", ["api", "healthz", "readyz"])
def test_a_name_cannot_capture_a_route(registry, ada, word):
    assert refusal(claim, ada, None, word) == "NAME_TAKEN"
    assert refusal(reserve, registry, word, user(ada)) == "NAME_TAKEN"
    assert refusal(ada.send, routes.RETARGET, Retarget(word, ulid.fresh(), 1)) == "NOT_OWNER"
    assert refusal(ada.send, routes.TRANSFER, Transfer(word, user(ada), 1)) == "NOT_OWNER"
    assert ada.get(routes.HEALTH).status == "alive"


def test_a_new_route_cannot_capture_a_name(registry, ada):
    name = claim(ada)
    upgrade = refusal(operating.operate, registry.dsn, lambda db: schema.migrate(db, [name.name]))
    assert upgrade == "NAME_TAKEN"
    assert resolve(registry, name.name).workspace_id == name.workspace_id


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM names WHERE name = 'api'",
        "UPDATE names SET name = 'other' WHERE name = 'api'",
        "UPDATE names SET is_route = false WHERE name = 'api'",
        "TRUNCATE names",
    ],
)
def test_the_table_of_names_is_create_only(registry, statement):
    with pytest.raises(psycopg.errors.RaiseException, match="never removed or renamed"):
        registry.sql(statement)


def test_a_reserved_name_is_only_for_whom_the_operator_chose(registry, ada, ben):
    name = new_name()
    assert [reserve(registry, name), reserve(registry, name)] == [True, False]
    assert refusal(claim, ada, None, name) == "NAME_TAKEN"
    assert refusal(resolve, registry, name) == "REF_NOT_FOUND"
    assert reserve(registry, name, user(ada))
    assert refusal(claim, ben, None, name) == "NAME_TAKEN"
    assert claim(ada, name=name).workspace_id == resolve(registry, name).workspace_id
    assert refusal(reserve, registry, name, user(ben)) == "NAME_TAKEN"


def test_only_those_with_a_grant_get_names_in_a_namespace(three):
    registry = three[2]
    ada, ben, name = Person().at(registry), Person().at(registry), f"@localhost/{new_name()}"
    assert refusal(claim, ada, None, name) == "NOT_GRANTED"
    assert [grant(registry, "localhost", user(ada)) for _ in range(2)] == [True, False]
    assert ada.get(routes.MEMBER).namespaces == ["localhost"]
    claimed = claim(ada, name=name)
    assert refusal(ada.send, routes.TRANSFER, Transfer(name, user(ben), 1)) == "NOT_GRANTED"
    assert claim(ben, name=name.partition("/")[2]).owner == user(ben)
    grant(registry, "localhost", user(ada), revoke=True)
    assert refusal(claim, ada, None, f"@localhost/{new_name()}") == "NOT_GRANTED"
    assert resolve(registry, name).workspace_id == claimed.workspace_id


def test_a_deactivated_name_stays_its_owners(registry, ada, ben):
    name = claim(ada)
    ada.send(routes.DEACTIVATE, Deactivate(name.name, 1))
    assert refusal(resolve, registry, name.name) == "NAME_DEACTIVATED"
    assert refusal(claim, ben, None, name.name) == "NAME_TAKEN"
    assert [(each.name, each.active) for each in ada.names()] == [(name.name, False)]
    ada.send(routes.RETARGET, Retarget(name.name, name.target, 2))
    assert resolve(registry, name.name).workspace_id == name.workspace_id


@pytest.mark.parametrize(
    ("route", "kind", "values"),
    [
        (routes.RETARGET, Retarget, [ulid.fresh()]),
        (routes.TRANSFER, Transfer, [Person().user]),
        (routes.DEACTIVATE, Deactivate, []),
    ],
    ids=["retarget", "transfer", "deactivate"],
)
def test_a_change_needs_the_owner_and_the_revision_and_happens_once(ada, ben, route, kind, values):
    name = claim(ada)
    change = kind(name.name, *values, 1)
    assert refusal(ben.send, route, change) == "NOT_OWNER"
    for revision in (0, 2):
        assert refusal(ada.send, route, kind(name.name, *values, revision)) == "REVISION_MISMATCH"
    assert refusal(ada.send, route, kind(new_name(), *values, 1)) == "REF_NOT_FOUND"
    assert ada.get(routes.NAME, name.name) == name
    first, second = ada.send(route, change), ada.send(route, change)
    assert (first.changed, first.name.revision) == (True, 2)
    assert (second.changed, second.name) == (False, first.name)


def test_claiming_again_changes_nothing_and_never_retargets(ada):
    name = claim(ada)
    again = ada.send(routes.CLAIM, Claim(name.name, name.target))
    assert (again.changed, again.name) == (False, name)
    assert refusal(claim, ada, None, name.name) == "NAME_TAKEN"


def test_owning_a_name_is_not_owning_the_workspace(registry, ada, ben):
    name = claim(ada)
    alias = claim(ben, name.workspace_id)
    ada.send(routes.TRANSFER, Transfer(name.name, user(ben), 1))
    assert {resolve(registry, each.name).owner for each in (name, alias)} == {user(ada)}
    assert refusal(ben.send, routes.PUBLISH, Publish(name.workspace_id, 1, GIT)) == "NOT_OWNER"
    assert refusal(ada.send, routes.DEACTIVATE, Deactivate(name.name, 2)) == "NOT_OWNER"
    assert ada.send(routes.PUBLISH, Publish(name.workspace_id, 1, GIT)).changed


def test_a_location_is_set_kept_and_withdrawn_at_the_right_revision(registry, ada):
    workspace = ulid.fresh()
    publish = Publish(workspace, 0, GIT)
    assert [ada.send(routes.PUBLISH, publish).changed for _ in range(2)] == [True, False]
    assert not ada.send(routes.PUBLISH, Publish(workspace, 1)).changed
    assert refusal(ada.send, routes.PUBLISH, Publish(workspace, 0, None)) == "REVISION_MISMATCH"
    assert resolve(registry, workspace).location == GIT
    ada.send(routes.PUBLISH, Publish(workspace, 1, None))
    assert resolve(registry, workspace).location is None


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("git", "--upload-pack=true"),
        ("git", "ext::true"),
        ("git", "https://token@git.example/a"),
        ("git", "ssh://me:secret@git.example/a"),
        ("git", ""),
        ("syncthing", "two\nlines"),
        ("syncthing", "\x1b[2J"),
        ("syncthing", "a\u202eb"),
        pytest.param("syncthing", "a" * 501, id="long"),
        ("dropbox", "notes"),
    ],
)
def test_the_server_refuses_a_location_that_is_unsafe_to_show(ada, kind, value):
    publish = Publish(ulid.fresh(), 0, {"kind": kind, "value": value})
    assert refusal(ada.send, routes.PUBLISH, publish) == "INVALID_ARG"
    assert ada.registration(publish.workspace_id) is None


@pytest.mark.parametrize("count", [0, PAGE_SIZE, PAGE_SIZE + 1])
def test_a_list_has_each_of_the_callers_names_once_over_its_pages(registry, ada, count):
    stem = new_name()
    query = """INSERT INTO names (namespace, name, owner)
        SELECT '', %s || n, %s FROM generate_series(1, %s::int) AS n"""
    registry.sql(query, stem, user(ada), count)
    assert len(ada.get(routes.NAMES).names) == min(count, PAGE_SIZE)
    assert [each.name for each in ada.names()] == [f"{stem}{n + 1}" for n in range(count)]
    assert refusal(ada.get, routes.NAMES, "?after=x") == "INVALID_ARG"


def test_the_url_is_the_owners_newest_name_then_the_callers_then_home_then_the_id(
    registry, ada, ben
):
    workspace, block, anyone = Address(ulid.fresh()), ulid.fresh(), Client(registry.url)
    in_a_block, by_id = workspace._replace(block_id=block), f"{registry.url}/{workspace}"
    assert refusal(ada.best_url, workspace) == "REF_NOT_FOUND"
    ada.send(routes.PUBLISH, Publish(workspace.subject, 0))

    def urls():
        return [each.best_url(workspace) for each in (ada, ben, anyone)]

    assert urls() == [f"{registry.url}/", by_id, by_id]
    assert ada.best_url(in_a_block) == f"{by_id}/{block}"
    bens = claim(ben, workspace.subject)
    assert urls() == [f"{registry.url}/", bens.url, by_id]
    older, newer, _ = (claim(each, workspace.subject) for each in (ada, ada, ben))
    assert urls() == [newer.url] * 3
    assert ben.best_url(in_a_block) == f"{newer.url}/{block}"
    ada.send(routes.DEACTIVATE, Deactivate(newer.name, 1))
    assert urls() == [older.url] * 3


def test_the_url_falls_back_to_the_id_when_the_name_leads_elsewhere(three, ada):
    there = Person().at(three[1])
    far = claim(there)
    workspace = Address(far.workspace_id)
    ada.send(routes.PUBLISH, Publish(far.workspace_id, 0))
    near = claim(ada, far.url)
    assert ada.best_url(workspace) == near.url
    there.send(routes.RETARGET, Retarget(far.name, ulid.fresh(), 1))
    assert ada.best_url(workspace) == f"{ada.origin}/{workspace}"


def test_home_is_the_callers_first_workspace_until_they_choose_another(registry, ada, ben):
    first, second = claim(ada), claim(ada)
    assert ada.resolve(Address()).workspace_id == first.workspace_id
    choose = Publish(second.workspace_id, 1, home=True)
    assert [ada.send(routes.PUBLISH, choose).changed for _ in range(2)] == [True, False]
    assert ada.resolve(Address()).workspace_id == second.workspace_id
    assert refusal(ben.resolve, Address()) == "REF_NOT_FOUND"
    assert refusal(resolve, registry, "") == "BAD_SIGNATURE"


def test_a_reserved_name_is_as_new_as_its_claim(registry, ada):
    official, workspace_id = new_name(), ulid.fresh()
    operating.operate(registry.dsn, lambda db: operating.reserve(db, Address(official), ada.user))
    claim(ada, workspace_id)
    claim(ada, workspace_id, official)
    assert ada.best_url(Address(workspace_id)) == f"{registry.url}/{official}"


def test_a_mistaken_grant_can_be_undone(registry, ada):
    host = f"{new_name()}.example"

    async def grant_revoke_and_allow(db):
        for revoke in (False, True):
            await operating.grant(db, host, ada.user, revoke=revoke)
        return [await operating.allow(db, f"https://{host}", revoke=each) for each in (False, True)]

    assert operating.operate(registry.dsn, grant_revoke_and_allow) == [True, True]


def test_the_operator_gives_a_name_to_a_new_key(registry, ada, ben):
    name = claim(ada)
    operating.operate(registry.dsn, lambda db: operating.reassign(db, Address(name.name), ben.user))
    assert (ada.names(), [each.name for each in ben.names()]) == ([], [name.name])


def test_a_query_is_refused(ada):
    assert refusal(ada.get, routes.RESOLVE, f"{claim(ada).name}?x=1") == "INVALID_ARG"
