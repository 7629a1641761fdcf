import pytest

from tests.faults.engine import Rig
from tests.faults.scenarios import SCENARIOS, World
from tests.support.needs import need_programs
from tests.support.schedulers import StandIns


@pytest.fixture
def prepare(machine, monkeypatch, tmp_path_factory):
    """Sets a scenario up, on a device that can reach no real scheduler."""
    need_programs("strace")

    def prepared(name):
        world = World(machine, StandIns(machine, monkeypatch))
        SCENARIOS[name].set_up(world)
        return SCENARIOS[name], world, Rig(machine, tmp_path_factory.mktemp("trace") / "calls")

    return prepared
