"""One seeded run: two or three devices, their people, and a sync tool between them."""

import io
import json
import os
import random
import shutil
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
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
    """Devices and their people. `sync_all` returns once every device has the same files."""

    def __init__(self, chance, devices, sync_all):
        self.chance, self.devices, self._sync_all = chance, devices, sync_all
        self.people = People(chance, self.say)
        self._story, self._earlier = [], []

    def say(self, line, answer=None):
        if answer:
            data = answer["data"] or {}
            details = [data.get(key) for key in ("pages", "notices", "left", "merges")]
            for each in (answer["error"], *(item for items in details for item in items or ())):
                line += f"\n      {_briefly(each)}" if each else ""
        self._story.append(line)

    @contextmanager
    def telling_failures(self):
        try:
            yield
        except AssertionError as error:
            raise AssertionError("\n".join([*self._story, str(error)])) from error

    def start_workspace(self):
        first = self.devices[0]
        first.outl("init", str(first.root))
        content = json.dumps([{"text": self.people.line()} for _ in range(3)])
        first.outl("page", "create", PAGE, "--content", content)
        self.people.see(content)
        self.say(f"{PAGE} starts as {content}")

    def carry_all(self, _=None):
        self._sync_all()
        self.say("all files are synced")

    def remember(self, device):
        self._earlier.append(files_in(device.root))

    def roll_back(self, device):
        """Put back some or all of the files that some device had at an earlier step."""
        earlier, now = self.chance.choice(self._earlier), files_in(device.root)
        names = [name for name in sorted(earlier | now) if earlier.get(name) != now.get(name)]
        if self.chance.random() < 0.5:
            names = [name for name in names if self.chance.random() < 0.5]
        for name in names:
            put(device.root / name, *earlier.get(name, (None, 0)))
        self.say(f"{device.name}: {names} are rolled back")

    def finish(self):
        self._settle()
        views = [
            [block.text for slug in FILES for block in blocks_of(device, slug)]
            for device in self.devices
        ]
        assert all(view == views[0] for view in views), "the devices disagree"
        self.say(f"in the end: {views[0]}")
        self.people.check(views[0])

    def _settle(self):
        """At first all people may act at once. Later, sync gets its turn after each of them."""
        self.carry_all()
        if self.chance.random() < 0.5:
            for device in self.devices:
                self.people.follow_hints(device)
        quiet = 0
        for turn in range(_MOST_ROUNDS * len(self.devices)):
            if not quiet:
                self.carry_all()
            device = self.devices[turn % len(self.devices)]
            quiet = 0 if self.people.follow_hints(device, sync_is_done=True) else quiet + 1
            if quiet == len(self.devices):
                return
        raise AssertionError("the doctor is never quiet")


def simulate(directory, seed):
    """Returns what was counted. A failure tells the whole story."""
    chance = random.Random(seed)
    first, *others = devices = [
        Device(directory / name) for name in "ABC"[: chance.choice([2, 2, 3])]
    ]
    keeps_copies = chance.random() < 0.5
    sync = Sync([each.root for each in devices], keeps_copies=keeps_copies)
    world = World(chance, devices, sync.finish)
    world.say(f"seed {seed}; sync keeps conflict copies: {keeps_copies}")

    def carry_some(device):
        source = chance.choice([each for each in devices if each is not device])
        names = sync.waiting(source.root, device.root)
        if chance.random() < 0.6:
            names = [name for name in names if chance.random() < 0.5]
        for name in names:
            sync.carry(source.root, device.root, name)
        world.say(f"{device.name}: gets {names} from {source.name}")

    weights = world.people.habits | {carry_some: 22, world.carry_all: 7, world.roll_back: 3}
    # No mount can hang here, and looking from child processes would take a third of the time.
    with world.telling_failures(), patch("outl_fs.system.children.can_start", return_value=False):
        (first.root / ".stfolder").mkdir(parents=True)
        world.start_workspace()
        for device in others:
            shutil.copytree(first.root, device.root)
        sync.finish()
        for step in chance.choices([*weights], [*weights.values()], k=STEPS):
            device = chance.choice(devices)
            world.remember(device)
            step(device)
        world.finish()
    return world.people.tally
