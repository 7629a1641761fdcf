"""Eight processes open workspaces at the same instant, round after round."""

import multiprocessing
import os
import shutil
import traceback

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.system import host
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.opening import identify, initialise

RACERS = 8
# The full 400 take minutes, so the suite runs a tenth unless told otherwise.
ROUNDS = int(os.environ.get("RACE_ROUNDS", "40"))
PATIENCE = 60
HOME, CLONE = "a1" * 16, "b2" * 16


def serve(orders, barrier):
    while True:
        root, store, raw_host = orders.recv()
        host.this_host = lambda raw=raw_host: host.host_from(raw)
        try:
            barrier.wait(PATIENCE)
            orders.send(identify(Layout(root), DeviceStore(store)))
        except Exception:
            orders.send(traceback.format_exc())


@pytest.fixture(scope="module")
def race():
    """Opens each root in a process of its own, all at once, and gives their actors."""
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(RACERS)
    pipes = [context.Pipe() for _ in range(RACERS)]
    racers = [context.Process(target=serve, args=(far, barrier), daemon=True) for _, far in pipes]
    for racer in racers:
        racer.start()

    def run(store, roots, hosts=(HOME,) * RACERS):
        for (near, _), root, raw_host in zip(pipes, roots, hosts, strict=True):
            near.send((root, store, raw_host))
        answers = [near.recv() if near.poll(PATIENCE) else "no answer" for near, _ in pipes]
        failures = [answer for answer in answers if isinstance(answer, str)]
        assert not failures, failures[0]
        return [answer.actor for answer in answers]

    yield run
    for racer in racers:
        racer.kill()
        racer.join()


@pytest.fixture
def actor(monkeypatch):
    """Opens one root in this process, with nobody racing."""

    def run(store, root, raw_host=HOME, opener=identify):
        monkeypatch.setattr(host, "this_host", lambda: host.host_from(raw_host))
        return opener(Layout(root), DeviceStore(store)).actor

    return run


@pytest.fixture
def arena(mounts, tmp_path):
    """In memory, because on a disk these rounds spend minutes in fsync."""
    return mounts.tmpfs(tmp_path / "arena", size="64m")


@pytest.fixture
def rounds(arena, actor):
    """A store for each round, with no bindings, on the machine that config.toml names."""

    def each():
        for _ in range(ROUNDS):
            store = arena / "store"
            shutil.copytree(arena / "unbound-store", store)
            yield store
            shutil.rmtree(store)

    actor(arena / "unbound-store", arena / "original", opener=initialise)
    shutil.rmtree(arena / "unbound-store" / "actors")
    return each


@pytest.fixture
def copies(arena, rounds):
    return [shutil.copytree(arena / "original", arena / f"copy-{n}") for n in range(RACERS)]


def test_copies_first_opened_at_once_each_get_their_own_actor(race, actor, rounds, copies):
    for number, store in enumerate(rounds()):
        if number % 2:
            shutil.rmtree(store)  # Now the machine id is raced for as well.
        actors = race(store, copies)
        assert len(set(actors)) == RACERS
        assert [actor(store, root) for root in copies] == actors


def test_only_the_moved_directory_takes_over_its_binding(race, actor, rounds, copies, arena):
    for number, store in enumerate(rounds()):
        moved = number % RACERS
        old_root = copies[moved].rename(arena / "before-the-move")
        before = actor(store, old_root)
        old_root.rename(copies[moved])
        actors = race(store, copies)
        assert actors[moved] == before
        assert len(set(actors)) == RACERS
        assert [actor(store, root) for root in copies] == actors


def test_a_raced_remint_gives_each_copy_a_new_actor_that_lasts(race, actor, rounds, copies):
    for store in rounds():
        before = {actor(store, root) for root in copies[:2]}
        actors = race(store, copies, [CLONE] * RACERS)
        assert len(set(actors) - before) == RACERS
        assert [actor(store, root, CLONE) for root in copies] == actors


def test_racing_on_one_root_converges_on_one_actor(race, actor, rounds, copies):
    root, original = copies[:2]
    for number, store in enumerate(rounds()):
        taken, raw_host = None, HOME
        match number % 4:
            case 1:
                shutil.rmtree(store)
            case 2:
                taken = actor(store, original)
            case 3:
                taken, raw_host = actor(store, root), CLONE
        actors = race(store, [root] * RACERS, [raw_host] * RACERS)
        assert set(actors) == {actor(store, root, raw_host)}
        assert taken not in actors


def test_two_hosts_on_one_store_at_once_have_exactly_two_actors(race, actor, rounds, copies):
    root, hosts = copies[0], [HOME, CLONE] * (RACERS // 2)
    for number, store in enumerate(rounds()):
        if number % 2:
            shutil.rmtree(store)
        actors = race(store, [root] * RACERS, hosts)
        pair = [actor(store, root, HOME), actor(store, root, CLONE)]
        assert pair[0] != pair[1]
        assert actors == pair * (RACERS // 2)
