"""Each command is killed, or refused, at the calls that change files. FAULTS says at how many."""

import itertools
import json
import os
import random
import traceback

import pytest

from tests.faults.engine import FAULTS
from tests.faults.scenarios import SCENARIOS


def sample(trials, name):
    wanted = os.environ.get("FAULTS", "1")
    shuffled = random.Random(name).sample(trials, len(trials))
    return trials if wanted == "all" else shuffled[: int(wanted)]


def start_again(world, rig):
    if world.moved.exists() and not world.root.exists():
        world.moved.rename(world.root)
    rig.put_back()


def check_recovery(scenario, world, done, logs):
    assert done.returncode in (0, 1, -9), done.stderr
    now = world.logs()
    assert all(now[name].startswith(log) for name, log in logs.items())
    scenario.after_fault(world)
    again = world.machine.run(*scenario.command.split(), "--json", status=None)
    refusal = (json.loads(again.stdout)["error"] or {}).get("code")
    assert again.returncode == 0 or (refusal and refusal == scenario.already_done), again.stdout
    scenario.finished(world)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_fault_loses_nothing_and_a_second_run_finishes(prepare, name):
    scenario, world, rig = prepare(name)
    command, logs = scenario.command.split(), world.logs()
    rig.put_back()
    done, calls = rig.run(command)
    assert done.returncode == 0, done.stdout + done.stderr
    scenario.finished(world)
    trials = list(itertools.product(calls, FAULTS))
    chosen, failures, ran = sample(trials, name), [], 0
    for call, fault in chosen:
        start_again(world, rig)
        try:
            done, struck = rig.run_with_fault(command, call, fault)
            ran += struck is not None
            call = struck or call
            check_recovery(scenario, world, done, logs)
        except Exception:
            failures.append(f"{fault} at {call.line}\n{traceback.format_exc(-2)}")
    print(f"{name}: {ran} of {len(trials)} trials ran, {len(chosen) - ran} missed their call")
    assert not failures, "\n".join(failures)
    assert ran
