"""SIGKILL at each step of a move, for the server that takes it and for the command."""

import json
import signal
from contextlib import contextmanager

import psycopg
import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.registry.keys import ensure_key, key_file
from tests.support.machine import Machine
from tests.support.mounts import wait_until
from tests.support.registry import Person, Registries
from tests.support.registry_moves import STEPS, Move, Workspace

# A step that has written its row, but not yet committed, waits for whoever has locked the gate.
GATE = """
    CREATE TABLE gate AS SELECT 1 AS only_row;
    CREATE FUNCTION pass_the_gate() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN PERFORM FROM gate FOR SHARE; RETURN NULL; END $$;
    CREATE TRIGGER gate AFTER UPDATE ON workspaces FOR EACH ROW EXECUTE FUNCTION pass_the_gate()"""
WAITING = """SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Lock'"""


@pytest.fixture(scope="module")
def pair(postgres, tmp_path_factory):
    with Registries(postgres, Machine(tmp_path_factory.mktemp("servers"))) as started:
        made = started.new("127.0.0.1", "127.0.0.1")
        for registry in made:
            registry.sql(GATE)
        yield made


@pytest.fixture
def move(pair):
    owner = Person()
    owner.key = ensure_key(key_file(DeviceStore()))[0]
    return Move(Workspace(pair[0], owner), *pair)


def command(move):
    servers = "--server", move.source.url, "--to", move.destination.url
    return "-w", move.workspace.id, "registry", "move", *servers


def answers(move):
    return move.workspace.answers(move.source, move.destination)


def expected_after(move, steps):
    old, new = move.source.url, move.destination.url
    return [
        [old, "REF_NOT_FOUND"],
        [old, "REF_NOT_FOUND"],
        [old, "UNAVAILABLE"],
        ["UNAVAILABLE", "UNAVAILABLE"],
        [new, new],
    ][steps]


@contextmanager
def held_in(step, move, machine):
    """The running command, while the step's transaction is open."""
    taker = move.up_to(step).taker(step)
    with psycopg.connect(taker.dsn) as holder:
        holder.execute("SELECT FROM gate FOR UPDATE")
        with machine.start(*command(move), "--json") as running:
            wait_until(lambda: taker.sql(WAITING), f"the transaction of {step}")
            yield running


@pytest.mark.parametrize("step", STEPS)
def test_a_server_killed_inside_a_step_keeps_none_of_it_and_the_command_resumes(
    move, machine, step
):
    taker = move.taker(step)
    with held_in(step, move, machine) as running:
        before = move.workspace.rows(taker)
        taker.server.kill()
        said = running.communicate()[0]
    try:
        assert move.destination.url not in answers(move)
    finally:
        taker.server.start()
    error = json.loads(said)["error"]
    assert (running.returncode, error["code"]) == (1, "UNAVAILABLE")
    assert "again" in error["message"]
    assert move.workspace.rows(taker) == before
    assert answers(move) == expected_after(move, STEPS.index(step))

    assert machine.data(*command(move))["changed"] is True
    assert answers(move) == expected_after(move, len(STEPS))


@pytest.mark.parametrize("step", STEPS)
def test_a_step_outlasts_a_kill_of_the_command_and_then_of_the_server(move, machine, step):
    taker = move.taker(step)
    with held_in(step, move, machine) as running:
        running.kill()
        assert running.wait() == -signal.SIGKILL
        before = move.workspace.rows(taker)
        assert answers(move) == expected_after(move, STEPS.index(step))
    wait_until(lambda: move.workspace.rows(taker) != before, f"the end of {step}")
    taker.server.kill()
    taker.server.start()
    assert answers(move) == expected_after(move, STEPS.index(step) + 1)

    assert machine.data(*command(move))["changed"] is (step != "activate")
    assert answers(move) == expected_after(move, len(STEPS))
