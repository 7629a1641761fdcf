"""Moving a workspace between real registries, one step at a time."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from types import SimpleNamespace

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.address import Address, parse_url
from outl_fs.registry.client import Client
from outl_fs.registry.keys import key_file, read_key
from outl_fs.registry.messages import Claim, Location, Publish
from outl_fs.registry.mover import Mover
from outl_fs.registry.server import operating
from outl_fs.system import ulid
from tests.support.registry import Person, claim, new_name, resolve
from tests.support.registry_moves import LOCATION, STEPS, Move, Workspace, outcome


def at_once(*calls):
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        return outcome(call)

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


@pytest.fixture
def workspace(three):
    return Workspace(three[0])


def test_every_kind_of_target_and_the_ids_last_through_two_moves_and_a_move_back(three, workspace):
    a, b, c = three
    owner, name, block = workspace.owner, f"n{workspace.id.lower()}", ulid.fresh()
    operating.operate(c.dsn, lambda db: operating.grant(db, "localhost", owner.user, revoke=False))
    claims = [
        (a, f"{name}-here", workspace.id),
        (b, f"{name}-id", f"{a.url}/{workspace.id}"),
        (b, f"{name}-name", f"{a.url}/{name}-here"),
        (c, f"@localhost/{name}", f"{b.url}/{name}-name"),
        (a, f"{name}-namespace", f"@localhost/{name}"),
    ]
    urls = [f"{a.url}/{workspace.id}", f"{b.url}/@localhost/{name}"]
    for registry, claimed, target in claims:
        urls.append(owner.at(registry).send(routes.CLAIM, Claim(claimed, target)).name.url)

    for source, destination in (a, b), (b, c), (c, a):
        assert workspace.mover(source, destination).move(None) is True
        urls.append(f"{destination.url}/{workspace.id}")
        for url in urls:
            origin, address = parse_url(f"{url}/{block}")
            found = Client(origin).resolve(address)
            assert (found.workspace_id, found.server) == (workspace.id, destination.url), url
            assert (found.owner, found.location, found.block_id) == (owner.user, LOCATION, block)
        assert owner.at(a).resolve(Address()).server == destination.url


def test_after_each_step_at_most_one_server_serves(three, workspace):
    a, b, _ = three
    move = Move(workspace, a, b)
    assert [move.take(step) and workspace.answers(a, b) for step in STEPS] == [
        [a.url, "REF_NOT_FOUND"],
        [a.url, "UNAVAILABLE"],
        ["UNAVAILABLE", "UNAVAILABLE"],
        [b.url, b.url],
    ]


@pytest.mark.parametrize("stops", [2, 3])
def test_a_move_back_is_temporarily_unavailable_and_never_a_cycle(three, workspace, stops):
    visited = three[:stops]
    first, last = visited[0], visited[-1]
    for source, destination in pairwise(visited):
        workspace.mover(source, destination).move(None)
    back = Move(workspace, last, first)
    for step in "reserve", "prepare":
        back.take(step)
        assert workspace.answers(*visited) == [last.url] * stops
    back.take("commit")
    for registry in visited:
        with pytest.raises(OutlError, match=r"^temporarily unavailable: .* is moving"):
            Client(registry.url).resolve(Address(workspace.id))
    back.take("activate")
    assert workspace.answers(*visited) == [first.url] * stops
    assert Client(first.url).registration(workspace.id).destination is None


def test_racing_moves_over_several_processes_have_one_winner(three, registries):
    a, b, c = three
    replica = registries.replica(a.dsn)
    for _ in range(5):
        workspace = Workspace(a)
        racers = [(source, destination) for source in (a, replica) for destination in (b, c)]
        movers = [workspace.mover(*racer) for racer in racers]
        results = at_once(*(lambda mover=mover: mover.move(None) for mover in movers))
        assert results.count(True) == 1, results
        winner = racers[results.index(True)][1]
        loser = c if winner is b else b
        lost = [result for racer, result in zip(racers, results, strict=True) if racer[1] is loser]
        assert lost == ["MOVE_CONFLICT"] * 2
        assert workspace.answers(a, replica, winner) == [winner.url] * 3
        assert workspace.rows(loser) == [[]]


def test_of_a_racing_commit_and_cancel_one_wins(three):
    a, b, _ = three
    for _ in range(5):
        move = Move(Workspace(a), a, b).up_to("commit")
        results = at_once(lambda m=move: m.attempt("commit"), lambda m=move: m.attempt("cancel"))
        assert results in ([True, "MOVE_CONFLICT"], ["MOVE_CONFLICT", True])
        is_committed = results[0] is True
        move.take("activate" if is_committed else "abandon")
        expected = [b.url, b.url] if is_committed else [a.url, "REF_NOT_FOUND"]
        assert move.workspace.answers(a, b) == expected


@pytest.mark.parametrize("step", STEPS)
def test_only_the_next_step_by_the_owner_at_the_right_revision_does_anything(
    three, workspace, step
):
    a, b, _ = three
    move = Move(workspace, a, b).up_to(step)
    before, position = workspace.rows(a, b), STEPS.index(step)
    for later in STEPS[position + 1 :]:
        assert move.attempt(later) in ("MOVE_CONFLICT", "REF_NOT_FOUND"), later
    for earlier in STEPS[:position]:
        assert move.attempt(earlier) in (False, "MOVE_CONFLICT"), earlier
    assert move.attempt(step, person=Person()) == "NOT_OWNER"
    wrong_revision = "REVISION_MISMATCH" if move.taker(step) is a else "MOVE_CONFLICT"
    assert [move.attempt(step, off_by=by) for by in (-1, 1)] == [wrong_revision] * 2
    assert move.attempt(step, through=b if move.taker(step) is a else a) == "INVALID_ARG"
    assert workspace.rows(a, b) == before
    assert [move.attempt(step), move.attempt(step)] == [True, False]


def test_the_steps_of_a_move_do_nothing_when_repeated_after_later_ones(three, workspace):
    a, b, c = three
    first = Move(workspace, a, b).take(*STEPS)
    for source, destination, steps in (b, c, STEPS), (c, a, STEPS), (a, b, STEPS[:2]):
        Move(workspace, source, destination).take(*steps)
        before = workspace.rows(*three)
        for step in (*STEPS, "cancel", "abandon"):
            assert first.attempt(step) in (False, "MOVE_CONFLICT", "REVISION_MISMATCH"), step
        assert workspace.rows(*three) == before


@pytest.mark.parametrize("step", ["prepare", "commit"])
def test_a_cancelled_move_leaves_nothing_behind_and_frees_the_workspace(three, workspace, step):
    a, b, c = three
    move = Move(workspace, a, b).up_to(step)
    assert outcome(workspace.mover(a, c).move, None) == "MOVE_CONFLICT"
    assert move.attempt("cancel", person=Person()) == "NOT_OWNER"
    assert move.attempt("cancel", off_by=1) == "REVISION_MISMATCH"
    assert [workspace.mover(a, b).cancel(None) for _ in range(2)] == [True, False]
    assert workspace.answers(a, b) == [a.url, "REF_NOT_FOUND"]
    assert move.attempt("prepare") == "MOVE_CONFLICT"
    assert workspace.mover(a, c).move(None) is True


def test_only_the_owner_abandons_and_only_once_the_source_has_cancelled(three, workspace):
    a, b, _ = three
    move = Move(workspace, a, b).up_to("commit")
    assert move.attempt("abandon") == "MOVE_CONFLICT"
    move.take("cancel")
    assert move.attempt("commit") == "MOVE_CONFLICT"
    assert move.attempt("abandon", person=Person()) == "NOT_OWNER"
    assert workspace.mover(a, b).cancel(None) is True
    assert workspace.rows(b) == [[]]


def test_what_a_cancelled_move_prepared_does_not_count_for_the_next(three, workspace):
    a, b, _ = three
    Move(workspace, a, b).take("reserve", "prepare", "cancel")
    again = Move(workspace, a, b).take("reserve")
    assert again.attempt("commit") == "MOVE_CONFLICT"
    again.take(*STEPS[1:])
    assert workspace.answers(a, b) == [b.url, b.url]


def test_a_committed_move_can_only_be_finished(three, workspace):
    a, b, _ = three
    move = Move(workspace, a, b).up_to("activate")
    assert [move.attempt("cancel"), move.attempt("abandon")] == ["MOVE_CONFLICT"] * 2
    assert workspace.mover(a, b).move(None) is True


def test_a_cancelled_move_back_keeps_the_redirect(three, workspace):
    a, b, _ = three
    workspace.mover(a, b).move(None)
    before = workspace.rows(a)
    Move(workspace, b, a).take("reserve", "prepare", "cancel", "abandon")
    assert workspace.rows(a) == before
    assert workspace.answers(a, b) == [b.url, b.url]


def test_the_owners_own_registration_at_the_destination_is_replaced(three, workspace):
    a, b, _ = three
    workspace.owner.at(b).send(routes.PUBLISH, Publish(workspace.id, 0, Location("syncthing", "x")))
    Move(workspace, a, b).take("reserve", "prepare", "cancel", "abandon")
    assert workspace.answers(a, b) == [a.url, b.url]
    move = Move(workspace, a, b).up_to("commit")
    assert workspace.answers(a, b) == [a.url, "UNAVAILABLE"]
    move.take("commit", "activate")
    assert workspace.answers(a, b) == [b.url, b.url]
    assert Client(b.url).resolve(Address(workspace.id)).location == LOCATION


def test_someone_elses_registration_at_the_destination_stops_the_move(three, workspace):
    a, b, _ = three
    Person().at(b).send(routes.PUBLISH, Publish(workspace.id, 0))
    theirs = workspace.rows(b)
    # The second run finds the reservation of the first, which must still be cancelled.
    for _ in range(2):
        with pytest.raises(OutlError) as refused:
            workspace.mover(a, b).move(None)
        assert refused.value.code == "NOT_OWNER"
        assert "--cancel" in refused.value.hint
    assert workspace.mover(a, b).cancel(None) is True
    assert workspace.answers(a) == [a.url]
    assert workspace.rows(b) == theirs


@pytest.mark.parametrize("step", STEPS)
def test_a_stranger_is_not_told_to_resume_or_cancel(three, workspace, step):
    a, b, _ = three
    Move(workspace, a, b).up_to(step)
    with pytest.raises(OutlError) as refused:
        Mover(workspace.id, a.url, b.url, Person().key).move(None)
    assert refused.value.code == "NOT_OWNER"
    assert "again" not in refused.value.hint


def test_repeating_a_move_that_a_later_one_has_overtaken_is_no_success(three, workspace):
    a, b, c = three
    workspace.mover(a, b).move(None)
    workspace.mover(b, c).move(None)
    assert outcome(workspace.mover(a, b).move, None) == "MOVE_CONFLICT"


def test_the_command_in_the_hint_finishes_an_interrupted_move_back(three, machine, notes):
    a, b, _ = three
    name = machine.data("registry", "claim", new_name(), "--server", a.url, "-w", notes)
    machine.run("registry", "move", "--server", a.url, "--to", b.url, "-w", name["url"])
    owner = Person()
    owner.key = read_key(key_file(DeviceStore()))
    ours = SimpleNamespace(id=name["workspace_id"], owner=owner)
    Move(ours, b, a).up_to("activate")
    message = machine.error("registry", "resolve", name["url"])["message"]
    machine.run(*re.search("`outl (.*)`", message)[1].split())
    assert resolve(b, name["workspace_id"]).server == a.url


def test_a_half_cancelled_move_is_named_to_the_next_one(three, workspace):
    a, b, c = three
    Move(workspace, a, b).take("reserve", "prepare", "cancel")
    workspace.mover(a, c).move(None)
    with pytest.raises(OutlError, match=f"--server {a.url} --to {b.url}`, or add --cancel"):
        workspace.mover(c, b).move(None)
    assert workspace.mover(a, b).cancel(None)
    assert workspace.mover(c, b).move(None)


def test_the_operator_frees_a_move_that_a_colleague_has_blocked(three, workspace, machine):
    a, b, _ = three
    theirs = claim(Person().at(b), workspace.id)
    assert outcome(workspace.mover(a, b).move, None) == "NOT_OWNER"
    machine.run("registry", "reassign", workspace.id, workspace.owner.user, "--database", b.dsn)
    assert workspace.mover(a, b).move(None)
    assert resolve(b, theirs.name).owner == workspace.owner.user
