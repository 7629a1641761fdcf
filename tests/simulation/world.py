"""One seeded run: two or three devices, their people, and a sync tool between them."""

import io
import json
import os
import random
import shutil
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

from outl_fs.cli.main import run
from tests.simulation.people import FILES, PAGE, People, blocks_of
from tests.simulation.sync import Sync, files_in, put
from tests.support.machine import isolated_environment

STEPS = 16
_MOST_ROUNDS = 8


class Device:
    """It runs the command line inside this process, with a home of its own."""

    def __init__(self, directory):
        self.name, self.root = directory.name, directory / "notes"
        self._environment = isolated_environment(directory / "home")

    def outl(self, *arguments):
        out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
        with (
            patch.dict(os.environ, self._environment),
            chdir(self.root),
            redirect_stdout(out),
            redirect_stderr(io.StringIO()),
        ):
            run([*arguments, "--json"])
        out.flush()
        return json.loads(out.buffer.getvalue())


def _briefly(detail):
    if isinstance(detail, list):
        return "; ".join(map(_briefly, detail))
    if isinstance(detail, dict):
        return ", ".join(f"{key}: {_briefly(value)}" for key, value in detail.items() if value)
    return str(detail)


class World:
    def __init__(self, directory, seed):
        self.chance, self.story = random.Random(seed), []
        self.people = People(self.chance, self._say)
        self.devices = [Device(directory / name) for name in "ABC"[: self.chance.choice([2, 2, 3])]]
        keeps_copies = self.chance.random() < 0.5
        self._say(f"seed {seed}; sync keeps conflict copies: {keeps_copies}")
        self.sync = Sync([each.root for each in self.devices], keeps_copies=keeps_copies)
        self._earlier = []

    def _say(self, line, answer=None):
        if answer:
            data = answer["data"] or {}
            details = [data.get(key) for key in ("pages", "notices", "left", "merges")]
            for each in (answer["error"], *(item for items in details for item in items or ())):
                line += f"\n      {_briefly(each)}" if each else ""
        self.story.append(line)

    def _begin(self):
        first, *others = self.devices
        (first.root / ".stfolder").mkdir(parents=True)
        first.outl("init", str(first.root))
        content = json.dumps([{"text": self.people.line()} for _ in range(3)])
        first.outl("page", "create", PAGE, "--content", content)
        self.people.see(content)
        for device in others:
            shutil.copytree(first.root, device.root)
        self.sync.finish()

    def carry_some(self, device):
        source = self.chance.choice([each for each in self.devices if each is not device])
        names = self.sync.waiting(source.root, device.root)
        if self.chance.random() < 0.6:
            names = [name for name in names if self.chance.random() < 0.5]
        for name in names:
            self.sync.carry(source.root, device.root, name)
        self._say(f"{device.name}: gets {names} from {source.name}")

    def carry_all(self, _):
        self.sync.finish()
        self._say("all files are synced")

    def roll_back(self, device):
        """Put back some or all of the files that some device had at an earlier step."""
        earlier, now = self.chance.choice(self._earlier), files_in(device.root)
        names = [name for name in sorted(earlier | now) if earlier.get(name) != now.get(name)]
        if self.chance.random() < 0.5:
            names = [name for name in names if self.chance.random() < 0.5]
        time.sleep(0.06)
        for name in names:
            put(device.root / name, *earlier.get(name, (None, 0)))
        self._say(f"{device.name}: {names} are rolled back")

    def play(self):
        self._begin()
        people = self.people
        weights = {
            people.edit_by_hand: 24,
            people.open_editor: 6,
            people.type_again: 3,
            people.capture: 12,
            people.add_child: 2,
            people.update: 5,
            people.move: 2,
            people.delete: 3,
            people.delete_page: 1,
            people.reconcile: 6,
            people.attend: 7,
            self.carry_some: 22,
            self.carry_all: 7,
            self.roll_back: 3,
        }
        for step in self.chance.choices([*weights], [*weights.values()], k=STEPS):
            device = self.chance.choice(self.devices)
            self._earlier.append(files_in(device.root))
            step(device)
        self._settle()
        self._check()

    def _settle(self):
        """At first all people act at once. Later, sync gets its turn after each of them."""
        self.carry_all(None)
        if self.chance.random() < 0.5:
            for device in self.devices:
                self.people.follow_hints(device)
        quiet = 0
        for turn in range(_MOST_ROUNDS * len(self.devices)):
            self.carry_all(None)
            device = self.devices[turn % len(self.devices)]
            quiet = 0 if self.people.follow_hints(device, sync_is_done=True) else quiet + 1
            if quiet == len(self.devices):
                return
        raise AssertionError("the doctor is never quiet")

    def _check(self):
        views = [
            [block.text for slug in FILES for block in blocks_of(device, slug)]
            for device in self.devices
        ]
        assert all(view == views[0] for view in views), "the devices disagree"
        self._say(f"in the end: {views[0]}")
        self.people.check(views[0])


def simulate(directory, seed):
    """Returns what was counted. A failure tells the whole story."""
    world = World(directory, seed)
    try:
        # No mount can hang here, and looking from child processes would take a third of the time.
        with patch("outl_fs.system.children.can_start", return_value=False):
            world.play()
    except AssertionError as error:
        raise AssertionError("\n".join([*world.story, str(error)])) from error
    return world.people.tally
