"""Three devices on real Syncthing. SOAK_ROUNDS and SOAK_SEED choose a longer or another run."""

import json
import os
import random
import signal

from tests.simulation.people import PAGE
from tests.simulation.world import World
from tests.support.machine import Machine
from tests.support.needs import under_strace
from tests.support.syncthing import SyncthingGroup

ROUNDS = int(os.environ.get("SOAK_ROUNDS", "2"))
SEED = int(os.environ.get("SOAK_SEED", "1"))


class Device:
    """It runs the installed command."""

    def __init__(self, directory):
        self.name, self.root = directory.name, directory / "notes"
        self.machine = Machine(directory / "home")
        self.root.mkdir()

    def outl(self, *arguments):
        return json.loads(self.machine.run(*arguments, "--json", status=None, cwd=self.root).stdout)


class Soak(World):
    def kill_a_write(self, device):
        text = self.people.line()
        fault = f"inject=fsync,fdatasync:signal=KILL:when={self.chance.randint(1, 4)}"
        doomed = Machine(device.machine.home, under_strace(fault))
        arguments = "block", "append", "--page", PAGE, "--text", text, "-w", device.root
        status = doomed.run(*arguments, status=None).returncode
        assert status in (0, -signal.SIGKILL)
        self.people.tally["killed"] += status != 0
        if status == 0:
            self.people.see(text)

    def lose_a_note(self, device):
        self.people.capture(device)
        self.roll_back(device)

    def play_round(self):
        """Everything in a round happens while the devices are apart."""
        people = self.people
        self.remember(self.devices[0])
        always = [people.open_editor, self.kill_a_write, self.lose_a_note, people.attend]
        turns = [(step, self.chance.choice(self.devices)) for step in always]
        turns += [(people.edit_by_hand, device) for device in self.devices]
        steps = self.chance.choices([*people.habits], [*people.habits.values()], k=5)
        turns += [(step, self.chance.choice(self.devices)) for step in steps]
        self.chance.shuffle(turns)
        for step, device in turns:
            step(device)
        self.carry_all()


def test_three_devices_lose_and_double_no_line(tmp_path):
    devices = [Device(tmp_path / name) for name in ("desk", "laptop", "server")]
    with SyncthingGroup(tmp_path / "syncthing", [device.root for device in devices]) as group:
        soak = Soak(random.Random(SEED), devices, group.sync)
        with soak.telling_failures():
            soak.start_workspace()
            soak.carry_all()
            for _ in range(ROUNDS):
                soak.play_round()
            soak.finish()
    print(json.dumps(soak.people.tally))
    assert soak.people.tally["words kept"] > 3
