"""Whatever is done to the copies of a workspace, in any order, their identities stay apart."""

import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import diagnose
from outl_fs.repair.engine import carry_out
from outl_fs.system import host
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.opening import identify, initialise
from tests.support import rust_model
from tests.support.machine import snapshot

HOSTS = ("a1" * 16, "b2" * 16)
PLACES = ("disk/a", "disk/b", "disk/c", "drive/a", "drive/b")
COLLECT_AT_ONCE = Options(frozenset({"device.binding-stale"}), binding_ttl=0)

picks = st.integers(0, 59)


def choose(options, pick):
    return options[pick % len(options)]


@dataclass
class Visit:
    """One host's last open of a directory."""

    actor: str
    place: str
    owed: bool = True  # False once the store may rightly have lost track of the directory.


@dataclass(eq=False)
class Directory:
    volume: str
    place: str
    visits: dict = field(default_factory=dict)


class Copies(RuleBasedStateMachine):
    """One workspace, on a disk and on two drives that take turns at one mount point."""

    def __init__(self, base, mounts, images, monkeypatch):
        super().__init__()
        self.base, self.mounts, self.images = Path(tempfile.mkdtemp(dir=base)), mounts, images
        self.store = self.base / "store"
        self.host = HOSTS[0]
        monkeypatch.setattr(host, "this_host", lambda: host.host_from(self.host))
        self.plugged = None
        self.drives_used = set()
        self.plug(0)
        first = initialise(Layout(self.base / "disk/a"), DeviceStore(self.store)).actor
        self.directories = [Directory("disk", "disk/a", {self.host: Visit(first, "disk/a")})]
        self.host_of = {first: self.host}
        self.backup = shutil.copytree(self.base / "disk/a", self.base / "backup")

    def teardown(self):
        if self.plugged:
            self.unplug()
        shutil.rmtree(self.base)

    def volume_at(self, place):
        return "disk" if place.startswith("disk") else self.plugged

    def reachable(self):
        return [each for each in self.directories if each.volume in ("disk", self.plugged)]

    def vacant(self):
        taken = {each.place for each in self.reachable()}
        return [place for place in PLACES if self.volume_at(place) and place not in taken]

    def add(self, source, place):
        shutil.copytree(source, self.base / place)
        self.directories.append(Directory(self.volume_at(place), place))
        return self.directories[-1]

    def remove(self, directory):
        shutil.rmtree(self.base / directory.place)
        self.directories.remove(directory)

    def displaced(self):
        """Visits whose directory has moved since, which the store cannot know yet."""
        return [
            (each, visit)
            for each in self.directories
            for visit in each.visits.values()
            if visit.place != each.place
        ]

    @precondition(lambda self: self.reachable() and self.vacant())
    @rule(source=picks, target_place=picks, then_open=st.booleans())
    def copy(self, source, target_place, then_open):
        root = self.base / choose(self.reachable(), source).place
        copy = self.add(root, choose(self.vacant(), target_place))
        if then_open:
            self.visit(copy)

    @precondition(lambda self: self.reachable() and self.vacant())
    @rule(source=picks, target_place=picks, then_open=st.booleans())
    def move(self, source, target_place, then_open):
        moved, place = choose(self.reachable(), source), choose(self.vacant(), target_place)
        if self.volume_at(place) == moved.volume:
            (self.base / moved.place).rename(self.base / place)
            moved.place = place
        else:
            old, moved = moved, self.add(self.base / moved.place, place)
            self.remove(old)
        if then_open:
            self.visit(moved)

    def neighbours(self):
        here = self.reachable()
        return [(a, b) for a in here for b in here if a.volume == b.volume and a.place < b.place]

    @precondition(lambda self: self.neighbours())
    @rule(pair=picks)
    def swap(self, pair):
        one, other = choose(self.neighbours(), pair)
        first, second = self.base / one.place, self.base / other.place
        aside = first.rename(first.with_name("aside"))
        second.rename(first)
        aside.rename(second)
        one.place, other.place = other.place, one.place

    @precondition(lambda self: self.reachable())
    @rule(which=picks)
    def delete(self, which):
        self.remove(choose(self.reachable(), which))

    @rule(where=picks, then_open=st.booleans())
    def restore(self, where, then_open):
        place = choose([place for place in PLACES if self.volume_at(place)], where)
        for each in self.reachable():
            if each.place == place:
                self.remove(each)
        restored = self.add(self.backup, place)
        if then_open:
            self.visit(restored)

    @precondition(lambda self: self.plugged)
    @rule()
    def unplug(self):
        self.mounts.unplug(self.base / "drive")
        self.plugged = None

    @precondition(lambda self: not self.plugged)
    @rule(which=st.integers(0, 1))
    def plug(self, which):
        point = self.mounts.plug(self.images[which], self.base / "drive")
        self.plugged = f"drive {which}"
        if which not in self.drives_used:
            self.drives_used.add(which)
            for left_by_an_earlier_run in point.iterdir():
                shutil.rmtree(left_by_an_earlier_run)

    @rule()
    def change_host(self):
        self.host = HOSTS[self.host == HOSTS[0]]

    @rule()
    def collect(self):
        store = DeviceStore(self.store)
        carry_out(store, diagnose(store, COLLECT_AT_ONCE).repairs, "test")
        for directory, visit in self.displaced():
            if directory in self.reachable():
                visit.owed = False

    @precondition(lambda self: self.reachable())
    @rule(which=picks)
    def open(self, which):
        self.visit(choose(self.reachable(), which))

    def visit(self, directory):
        root = self.base / directory.place
        before = snapshot(root)
        actor = identify(Layout(root), DeviceStore(self.store)).actor
        assert snapshot(root) == before, "opening wrote under the root"
        assert rust_model.actor(self.store, root, self.host) == actor, "Rust would disagree"
        assert self.host_of.setdefault(actor, self.host) == self.host, "two hosts share an actor"
        self.check(directory, actor)
        for other, visit in self.displaced():
            if visit.actor == actor or (other.volume, visit.place) == (
                directory.volume,
                directory.place,
            ):
                visit.owed = False
        for other in self.directories:
            if (visit := other.visits.get(self.host)) and visit.actor == actor:
                del other.visits[self.host]
        directory.visits[self.host] = Visit(actor, directory.place)

    def check(self, directory, actor):
        for other in self.directories:
            visit = other.visits.get(self.host)
            if other is not directory and visit and visit.actor == actor:
                # Seen from another volume, a root that was vacated looks like a move to there.
                looks_moved = visit.place != other.place and other.volume != directory.volume
                assert looks_moved, f"{directory} took the actor of {other}"
        visit = directory.visits.get(self.host)
        if visit and visit.owed and not self.move_is_unproved(directory, visit):
            assert actor == visit.actor, f"{directory} lost its actor"

    def move_is_unproved(self, directory, visit):
        return any(each.place == visit.place for each in self.reachable() if each is not directory)

    @invariant()
    def every_directory_would_resolve_to_an_actor_of_its_own(self):
        # On a copy of the store, so that looking leaves moved directories unopened.
        trial = shutil.copytree(self.store, self.base / "trial-store")
        resolved = {}
        for each in self.reachable():
            actor = identify(Layout(self.base / each.place), DeviceStore(trial)).actor
            assert actor not in resolved, f"{each} shares an actor with {resolved[actor]}"
            assert self.host_of.get(actor, self.host) == self.host, "two hosts share an actor"
            resolved[actor] = each
        shutil.rmtree(trial)
        for each in self.directories:
            visit = each.visits.get(self.host)
            if visit and visit.place == each.place and visit.owed:
                expected = each if each in self.reachable() else None
                assert resolved.get(visit.actor) is expected, f"{each} would lose its actor"


def test_no_sequence_of_accidents_shares_an_actor_or_loses_one(mounts, tmp_path, monkeypatch):
    images = [mounts.drive(), mounts.drive()]
    run_state_machine_as_test(
        lambda: Copies(tmp_path, mounts, images, monkeypatch),
        settings=settings(
            max_examples=30, stateful_step_count=30, suppress_health_check=list(HealthCheck)
        ),
    )
