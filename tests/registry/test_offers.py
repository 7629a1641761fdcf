"""A name that was transferred is not shown until its new owner accepts it."""

import httpx
import pytest

from outl_fs.registry import routes
from outl_fs.registry.address import Address
from outl_fs.registry.client import Client
from outl_fs.registry.messages import Deactivate, Reply, Retarget
from outl_fs.registry.server import operating
from tests.support.registry import Person, claim, give, new_name, refusal, resolve
from tests.support.registry_moves import Workspace
from tests.support.released import Released, unpack_release


@pytest.fixture
def alice(registry):
    return Person().at(registry)


@pytest.fixture
def stranger(registry):
    return Person().at(registry)


@pytest.fixture
def handbook(alice):
    return claim(alice)


@pytest.fixture
def offer(alice, stranger, handbook):
    return give(stranger, claim(stranger, handbook.workspace_id), alice.user)


def reply(client, route, name):
    return client.send(route, Reply(name.name, name.revision))


def shown(name, *clients):
    """The addresses that these clients, and one without a key, get for the name's workspace."""
    everyone = *clients, Client(clients[0].origin)
    return {each.best_url(Address(name.workspace_id)) for each in everyone}


def page(url):
    return httpx.get(url, headers={"Accept": "text/html"}, trust_env=False)


def reassign(registry, subject, user):
    operating.operate(registry.dsn, lambda db: operating.reassign(db, Address(subject), user))


def test_no_route_shows_an_offer_until_it_is_accepted(registry, alice, stranger, handbook, offer):
    assert shown(handbook, alice, stranger) == {handbook.url}
    assert (alice.names(), stranger.names()) == ([handbook], [])
    assert alice.names(with_offers=True) == [handbook, offer]
    for url in handbook.url, f"{registry.url}/{handbook.workspace_id}", offer.url:
        assert handbook.workspace_id in page(url).text
        assert offer.name not in page(url).text
    assert resolve(registry, offer.name).workspace_id == handbook.workspace_id

    assert [reply(alice, routes.ACCEPT, offer).changed for _ in range(2)] == [True, False]
    assert shown(handbook, alice, stranger) == {offer.url}
    assert offer.url in page(offer.url).text


@pytest.mark.parametrize("route", [routes.ACCEPT, routes.DECLINE], ids=["accept", "decline"])
def test_only_the_recipient_answers_and_at_the_right_revision(
    registry, alice, stranger, offer, route
):
    for other in stranger, Person().at(registry):
        assert refusal(reply, other, route, offer) == "NOT_OWNER"
    assert refusal(alice.send, route, Reply(offer.name, 1)) == "REVISION_MISMATCH"
    assert alice.get(routes.NAME, offer.name) == offer


def test_a_declined_name_goes_back_and_waits_again_if_it_is_given_again(
    alice, stranger, handbook, offer
):
    assert [reply(alice, routes.DECLINE, offer).changed for _ in range(2)] == [True, False]
    [back] = stranger.names()
    assert (back.name, back.active) == (offer.name, True)
    assert alice.names(with_offers=True) == [handbook]
    assert not give(stranger, back, alice.user).accepted
    assert shown(handbook, alice) == {handbook.url}


def test_a_name_that_was_once_hers_waits_too_after_another_has_aimed_it(alice, stranger, handbook):
    given = give(alice, claim(alice), stranger.user)
    change = Retarget(given.name, handbook.workspace_id, given.revision)
    aimed = stranger.send(routes.RETARGET, change).name
    assert refusal(reply, stranger, routes.DECLINE, aimed) == "INVALID_ARG"
    give(stranger, aimed, alice.user)
    assert shown(handbook, alice) == {handbook.url}


def test_passing_an_offer_on_or_switching_it_off_does_not_accept_it(
    registry, alice, stranger, offer
):
    off = alice.send(routes.DEACTIVATE, Deactivate(offer.name, offer.revision)).name
    assert not off.accepted
    accomplice = Person().at(registry)
    passed_on = give(alice, off, accomplice.user)
    assert reply(accomplice, routes.DECLINE, passed_on).name.owner == stranger.user


def test_an_offer_that_waits_at_the_destination_is_not_shown_after_a_move(three):
    a, b, _ = three
    workspace, stranger = Workspace(a), Person().at(b)
    offer = give(stranger, claim(stranger, f"{a.url}/{workspace.id}"), workspace.owner.user)
    assert refusal(workspace.owner.at(b).best_url, Address(workspace.id)) == "REF_NOT_FOUND"
    workspace.mover(a, b).move(None)
    assert shown(offer, workspace.owner.at(b)) == {f"{b.url}/{workspace.id}"}
    assert page(f"{a.url}/{workspace.id}").headers["Location"] == f"{b.url}/{workspace.id}"


def test_an_offer_is_not_shown_when_the_operator_changes_an_owner(registry, alice, stranger):
    squatted = give(stranger, claim(stranger), alice.user)
    reassign(registry, squatted.workspace_id, alice.user)
    assert shown(squatted, alice) == {f"{registry.url}/{squatted.workspace_id}"}

    ours, new_key = claim(alice, squatted.workspace_id), Person().at(registry)
    ours = reply(alice, routes.ACCEPT, give(stranger, give(alice, ours, stranger.user), alice.user))
    for subject in squatted.workspace_id, squatted.name, ours.name.name:
        reassign(registry, subject, new_key.user)
    assert [each.name for each in new_key.names()] == [ours.name.name]


def test_the_commands_list_decline_and_accept_offers(registry, machine, stranger):
    server = "--server", registry.url
    me, theirs = machine.data("registry", "whoami")["user"], claim(stranger)
    unwanted, wanted = (give(stranger, claim(stranger, theirs.target), me) for _ in range(2))
    reassign(registry, theirs.target, me)
    listing = machine.run("registry", "list", *server)
    assert f"{unwanted.url}\toffered\t" in listing.stdout and "registry decline" in listing.stderr
    assert stranger.user in machine.run("registry", "decline", unwanted.url).stdout
    assert machine.data("registry", "accept", wanted.name, *server)["accepted"]
    assert machine.data("registry", "url", "-w", theirs.target, *server)["url"] == wanted.url


def test_the_released_client_transfers_is_not_misled_and_accepts_by_retargeting(
    registry, machine, stranger, tmp_path
):
    released = Released(machine, unpack_release(tmp_path / "release"))
    ours = released.data(
        "registry", "claim", f"{registry.url}/{new_name()}", "--to", claim(stranger).target
    )
    options = "-w", ours["workspace_id"], "--server", registry.url
    reassign(registry, ours["workspace_id"], ours["owner"])
    offer = give(stranger, claim(stranger, ours["workspace_id"]), ours["owner"])
    assert released.data("registry", "url", *options)["url"] == ours["url"]
    assert offer.name not in released.run("registry", "list", *options).stdout
    assert released.data("registry", "retarget", offer.name, *options)["changed"]
    assert shown(offer, stranger) == {offer.url}
    assert released.data("registry", "transfer", offer.url, stranger.user)["owner"] == stranger.user
