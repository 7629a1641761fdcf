"""Three devices on real Syncthing. SOAK_ROUNDS and SOAK_SEED choose a longer or another run."""

import json
import os
import random
import signal
from collections import Counter

from tests.support import sync_tools
from tests.support.logs import logged_texts
from tests.support.machine import Machine, problems
from tests.support.needs import under_strace
from tests.support.syncthing import SyncthingGroup

ROUNDS = int(os.environ.get("SOAK_ROUNDS", "2"))
SEED = int(os.environ.get("SOAK_SEED", "1"))
PAGES = ("ideas", "plans", "drafts")


class Device(sync_tools.Device):
    def notes(self):
        return [
            (slug, block["text"])
            for slug in PAGES
            for block in self.data("page", "get", slug)["outline"]
        ]

    def files(self):
        paths = [*self.root.glob("ops/*.jsonl"), *self.root.glob("pages/*")]
        return {path.relative_to(self.root): path.read_bytes() for path in paths}


class Soak:
    """What people and accidents do to a device, and which notes outl said it had saved."""

    def __init__(self, chance):
        self.chance = chance
        self.typed, self.acknowledged = set(), set()
        self.history = []
        self.tally = Counter()

    def _new_note(self):
        # Unlike each other, so that no note can be taken for an edit of another.
        note = self.chance.choice(PAGES), f"note {self.chance.getrandbits(96):024x}"
        self.typed.add(note)
        return note

    def write(self, device):
        slug, text = self._new_note()
        device.data("block", "append", "--page", slug, "--text", text)
        self.acknowledged.add((slug, text))

    def edit_by_hand(self, device):
        slug, text = self._new_note()
        with (device.root / f"pages/{slug}.md").open("a") as file:
            file.write(f"- {text}\n")
        (page,) = device.data("reconcile", slug)["pages"]
        self.tally[f"edits {page['status']}"] += 1
        if page["status"] == "imported":
            self.acknowledged.add((slug, text))

    def kill_a_write(self, device):
        slug, text = self._new_note()
        fault = f"inject=fsync,fdatasync:signal=KILL:when={self.chance.randint(1, 4)}"
        doomed = Machine(device.machine.home, under_strace(fault))
        arguments = "block", "append", "--page", slug, "--text", text, "-w", device.root
        status = doomed.run(*arguments, status=None).returncode
        assert status in (0, -signal.SIGKILL)
        self.tally["killed"] += status != 0
        if status == 0:
            self.acknowledged.add((slug, text))

    def roll_back(self, device):
        """Put back the logs and pages of an earlier sync, right after a note was saved."""
        self.write(device)
        earlier = self.chance.choice(self.history[-3:])
        for name in device.files().keys() - earlier.keys():
            (device.root / name).unlink()
        for name, content in earlier.items() - device.files().items():
            (device.root / name).write_bytes(content)

    def salvage(self, device):
        self.tally["ops salvaged"] += device.data("salvage")["ops"]

    def repair(self, device):
        device.data("doctor", "--repair", status=None)

    def play_round(self, devices):
        self.history.append(devices[0].files())
        accidents = [self.edit_by_hand, self.kill_a_write, self.roll_back]
        turns = [(self.write, device) for device in devices] + [
            (step, self.chance.choice(devices)) for step in (*accidents, self.salvage, self.repair)
        ]
        self.chance.shuffle(turns)
        for step, device in turns:
            print(len(self.history), device.root.parent.name, step.__name__)
            step(device)


def test_three_devices_lose_no_acknowledged_note(tmp_path):
    devices = [Device(tmp_path / name) for name in ("desk", "laptop", "server")]
    devices[0].machine.init(devices[0].root)
    for slug in PAGES:
        devices[0].data("page", "create", slug)
    soak = Soak(random.Random(SEED))
    with SyncthingGroup(tmp_path / "syncthing", [device.root for device in devices]) as group:
        group.sync()
        for _ in range(ROUNDS):
            soak.play_round(devices)
            group.sync()
        for device in devices:
            soak.salvage(device)
        group.sync()

    print(f"{len(soak.acknowledged)} acknowledged of {len(soak.typed)}:", json.dumps(soak.tally))
    logged = [(slug, text) for slug in PAGES for text in logged_texts(devices[0].root, slug)]
    assert soak.acknowledged - set(logged) == set()
    assert set(logged) - soak.typed == set()
    assert soak.tally["ops salvaged"] > 0
    print(f"{len(logged) - len(set(logged))} doubled")
    for device in devices:
        assert device.notes() == logged
        assert "log.lost-ops" not in problems(device.data("doctor", "--only", "log", status=None))
