"""A bound root whose mount has stopped answering."""

import json
import signal
from shutil import copytree

import pytest

from tests.support.machine import age, with_id

SECONDS_EACH = 5  # Ten are promised for an open and a doctor together.


def answer(machine, *arguments):
    """Returns only once the process has exited and nothing holds its output open."""
    output, _ = machine.start(*arguments, "--json").communicate(timeout=SECONDS_EACH)
    return json.loads(output)["data"]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("failure", ["queued", "in flight", "dead"])
def test_a_hung_root_is_unknown_and_holds_nobody_up(machine, mounts, tmp_path, failure):
    lower, upper = tmp_path / "lower", tmp_path / "upper"
    daemon = mounts.bindfs(tmp_path / "served", lower)
    # The upper daemon takes a request and then waits, which not even SIGKILL can interrupt.
    mounts.bindfs(lower, upper)
    root = machine.init((upper if failure == "in flight" else lower) / "notes")
    actor, copy = machine.actor(root), copytree(root, tmp_path / "copy")
    for name in "abc":
        machine.plant_binding(root.with_name(name))
    for binding in machine.binding_files():
        age(binding, 40)
    daemon.send_signal(signal.SIGKILL if failure == "dead" else signal.SIGSTOP)

    forked = answer(machine, "workspace", "info", "-w", copy)["actor"]
    assert forked not in (actor, None)
    kept = with_id(answer(machine, "doctor", copy, "--repair"), "device.binding-kept")
    assert len(kept) == 4
    assert len(machine.binding_files()) == 5
    if failure != "dead":
        assert all("unknown" in finding["message"] for finding in kept)
        daemon.send_signal(signal.SIGCONT)
        assert machine.actor(root) == actor
