import pytest

from outl_fs.registry import routes
from outl_fs.registry.messages import Deactivate, Retarget
from outl_fs.registry.server import operating
from outl_fs.system import ulid
from tests.support.registry import Person, claim, new_name, refusal, resolve
from tests.support.registry_stand_in import ID, listening, resolution


def disallow(registry, peer):
    operating.operate(registry.dsn, lambda db: operating.allow(db, peer.url, revoke=True))


@pytest.fixture
def peer(registry):
    with listening() as server:
        registry.allow(server)
        yield server
        disallow(registry, server)


@pytest.fixture
def clients(three):
    """One person at each registry, who may use the last one's namespace."""
    ada = Person()
    operating.operate(
        three[2].dsn, lambda db: operating.grant(db, "localhost", ada.user, revoke=False)
    )
    return [ada.at(each) for each in three]


def test_each_kind_of_target_leads_to_its_workspace(three, clients):
    far = claim(clients[2])
    workspace, block = far.workspace_id, ulid.fresh()
    by_id, here = f"{three[2].url}/{workspace}", ulid.fresh()
    spaced = claim(clients[2], workspace, f"@localhost/{new_name()}")
    middle = claim(clients[1], far.url)
    for target, end, server, via in [
        (here, here, three[0], [f"{three[0].url}/{here}"]),
        (by_id, workspace, three[2], [by_id]),
        (far.url, workspace, three[2], [far.url, by_id]),
        (middle.url, workspace, three[2], [middle.url, far.url, by_id]),
        (spaced.name, workspace, three[2], [f"{three[0].url}/{spaced.name}", spaced.url, by_id]),
    ]:
        name = claim(clients[0], target)
        found = resolve(three[0], f"{name.name}/{block}")
        assert name.workspace_id == found.workspace_id == end
        assert (found.server, found.via, found.block_id) == (server.url, [name.url, *via], block)


def test_every_server_asks_the_namespaces_own_host(three, clients):
    word = new_name()
    claim(clients[0], name=word)
    assert refusal(resolve, three[0], f"@localhost/{word}") == "REF_NOT_FOUND"
    name = claim(clients[2], name=f"@localhost/{word}")
    assert refusal(claim, clients[0], None, name.name) == "NOT_GRANTED"
    for found in [resolve(each, name.name) for each in three]:
        assert (found.workspace_id, found.server) == (name.workspace_id, three[2].url)


def test_a_target_that_leads_nowhere_is_not_claimed(three, clients):
    assert refusal(claim, clients[0], f"{three[1].url}/{new_name()}") == "REF_NOT_FOUND"
    assert clients[0].names() == []


def test_a_chain_that_ends_elsewhere_fails_until_its_owner_accepts_that(registry, clients):
    far, other = claim(clients[1]), ulid.fresh()
    near = claim(clients[0], far.url)
    clients[1].send(routes.RETARGET, Retarget(far.name, other, 1))
    assert refusal(resolve, registry, near.name) == "TARGET_CHANGED"
    clients[0].send(routes.RETARGET, Retarget(near.name, far.url, 1))
    assert resolve(registry, near.name).workspace_id == other
    clients[1].send(routes.DEACTIVATE, Deactivate(far.name, 2))
    assert refusal(resolve, registry, near.name) == "NAME_DEACTIVATED"


def test_a_cycle_is_refused_when_made_and_found_when_followed(three, clients):
    far = claim(clients[1])
    near = claim(clients[0], far.url)
    assert refusal(clients[1].send, routes.RETARGET, Retarget(far.name, near.url, 1)) == "CYCLE"
    # As two retargets at the same moment would leave it.
    three[1].sql("UPDATE names SET target = %s WHERE name = %s", near.url, far.name)
    assert refusal(resolve, three[0], near.name) == "CYCLE"


def test_a_chain_may_have_sixteen_steps_and_no_more(three, clients):
    chain = [claim(clients[0])]
    for step in range(1, 16):
        chain.append(claim(clients[step % 3], chain[-1].url))
    assert resolve(three[0], chain[-1].name).workspace_id == chain[0].workspace_id
    assert refusal(claim, clients[1], chain[-1].url) == "TOO_MANY_HOPS"
    longer = Retarget(chain[0].name, claim(clients[1], name=new_name()).url, 1)
    clients[0].send(routes.RETARGET, longer)
    assert refusal(resolve, three[0], chain[-1].name) == "TOO_MANY_HOPS"


def test_an_origin_is_contacted_only_while_it_is_allowed(registry, clients):
    with listening() as peer:
        assert refusal(claim, clients[0], f"{peer.url}/book") == "ORIGIN_NOT_ALLOWED"
        assert peer.contacts == 0
        registry.allow(peer)
        name = claim(clients[0], f"{peer.url}/book")
        disallow(registry, peer)
        assert refusal(resolve, registry, name.name) == "ORIGIN_NOT_ALLOWED"
        assert peer.contacts == 1


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        (200, b"<html>", "BAD_ANSWER"),
        (200, b"", "BAD_ANSWER"),
        (200, b"\xff\0", "BAD_ANSWER"),
        pytest.param(200, b'{"x":' + b"[" * 100_000, "BAD_ANSWER", id="deep"),
        (200, {"workspace_id": "../.."}, "BAD_ANSWER"),
        (200, {"server": "javascript:1"}, "BAD_ANSWER"),
        (200, {"location": {"kind": "git", "value": "ext::true"}}, "BAD_ANSWER"),
        pytest.param(200, {"padding": "x" * (2 << 20)}, "BAD_ANSWER", id="huge"),
        (200, {"workspace_id": ulid.fresh()}, "TARGET_CHANGED"),
        (400, b'{"code": "INVENTED", "message": "no"}', "BAD_ANSWER"),
        (502, b"Bad Gateway", "UNAVAILABLE"),
    ],
)
def test_a_peers_rubbish_is_refused(registry, clients, peer, status, body, code):
    name, good = claim(clients[0], f"{peer.url}/{ID}"), peer.answer
    peer.answer = status, resolution(peer, **body) if isinstance(body, dict) else body, {}
    assert refusal(resolve, registry, name.name) == code
    peer.answer = good
    assert resolve(registry, name.name).workspace_id == ID


def test_a_peers_redirect_is_not_followed(clients, peer):
    with listening() as other:
        peer.answer = 302, b"", {"Location": f"{other.url}/book"}
        assert refusal(claim, clients[0], f"{peer.url}/book") == "BAD_ANSWER"
        assert (peer.contacts, other.contacts) == (1, 0)
