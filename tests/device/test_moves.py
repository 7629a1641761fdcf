"""Identity when folders are moved, swapped, linked or oddly named, and how it is explained."""

import os
import shutil
from shutil import copytree

import pytest

from tests.support.machine import age, snapshot

ODD_NAMES = ["notes ", "notes\n", "notes\nk=v", "notes\nroot=x", os.fsdecode(b"notes\xff")]


def swap(one, other):
    aside = one.rename(one.with_name("aside"))
    other.rename(one)
    aside.rename(other)


def as_rust_writes_it(binding):
    lines = binding.read_text().splitlines(keepends=True)
    binding.write_text("".join(line for line in lines if not line.startswith("fs_")))
    age(binding, 20)


@pytest.mark.parametrize("first", [0, 1])
def test_copies_that_swap_names_take_their_actors_along(machine, notes, tmp_path, first):
    roots = [notes, copytree(notes, tmp_path / "copy")]
    before = [machine.actor(root) for root in roots]
    swap(*roots)
    for number in (first, 1 - first, first):
        assert machine.actor(roots[number]) == before[1 - number]


def test_copies_that_swap_names_on_fuse_do_not_swap_actors(machine, mounts, notes, tmp_path):
    mounts.bindfs(tmp_path / "served", tmp_path / "mnt")
    roots = [copytree(notes, tmp_path / "mnt" / name) for name in "ab"]
    before = [machine.actor(root) for root in roots]
    swap(*roots)
    assert machine.actor(roots[0]) != before[0]
    assert machine.actor(roots[1]) != before[1]


def test_a_moved_second_copy_keeps_its_actor(machine, notes, tmp_path):
    copy = copytree(notes, tmp_path / "copy")
    actors = [machine.actor(notes), machine.actor(copy)]
    moved = copy.rename(tmp_path / "moved")
    assert [machine.actor(notes), machine.actor(moved)] == actors
    assert len(machine.binding_files()) == 2


def test_renaming_the_folder_above_keeps_the_actor(machine, tmp_path):
    actor = machine.actor(machine.init(tmp_path / "docs/notes"))
    assert machine.actor((tmp_path / "docs").rename(tmp_path / "documents") / "notes") == actor


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("other_volume", [False, True])
def test_a_move_keeps_its_actor(machine, mounts, notes, tmp_path, link, other_volume):
    actor = machine.actor(notes)
    moved = (mounts.tmpfs(tmp_path / "mnt") if other_volume else tmp_path) / "moved"
    shutil.move(notes, moved)
    if link:
        notes.symlink_to(moved)
    assert machine.actor(moved) == actor
    assert not link or machine.actor(notes) == actor


def test_a_bind_mount_is_the_same_directory(machine, mounts, notes, tmp_path):
    actor = machine.actor(notes)
    view = mounts.bind(notes, tmp_path / "view")
    assert (machine.actor(view), machine.actor(notes)) == (actor, actor)
    mounts.unplug(view)
    assert machine.actor(notes) == actor


def test_a_root_first_opened_through_a_bind_mount_outlasts_it(machine, mounts, tmp_path):
    (root := tmp_path / "notes").mkdir()
    view = machine.init(mounts.bind(root, tmp_path / "view"))
    actor = machine.actor(view)
    assert machine.actor(root) == actor
    mounts.unplug(view)
    assert machine.actor(root) == actor


@pytest.mark.parametrize("place", ["copy", "notes", "mnt/copy"])
def test_a_copy_opened_first_does_not_take_a_moved_actor(machine, mounts, notes, tmp_path, place):
    actor = machine.actor(notes)
    mounts.tmpfs(tmp_path / "mnt")
    moved = notes.rename(tmp_path / "moved")
    assert machine.actor(copytree(moved, tmp_path / place)) != actor
    assert machine.actor(moved) == actor


def test_a_copy_does_not_take_the_actor_of_a_root_moved_among_many_files(machine, mounts, tmp_path):
    volume = mounts.tmpfs(tmp_path / "mnt")
    root = machine.init(volume / "crowded/notes")
    actor = machine.actor(root)
    for number in range(25_000):
        root.with_name(str(number)).touch()
    moved = root.rename(volume / "moved")
    assert machine.actor(copytree(moved, root)) != actor
    assert machine.actor(moved) == actor


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_an_odd_root_is_stable_unshared_and_never_collected(machine, tmp_path, name):
    odd = machine.init(tmp_path / name)
    actor = machine.actor(odd)
    lookalikes = [copytree(odd, tmp_path / each) for each in ("notes", os.fsdecode(b"notes\xfe"))]
    actors = [actor, *map(machine.actor, lookalikes)]
    assert len(set(actors)) == 3

    for binding in machine.data("device", "list")["bindings"]:
        age(binding["file"], 40)
    machine.doctor("--repair", "--force")
    assert [machine.actor(root) for root in (odd, *lookalikes)] == actors
    for binding in machine.binding_files():
        keys = [line.partition("=")[0] for line in binding.read_bytes().decode()[:-1].split("\n")]
        assert [key for key in keys if key[:3] != "fs_"] == ["actor", "root", "machine", "dev"]


def test_a_binding_by_rust_gains_evidence_and_keeps_its_age(machine, notes):
    actor, [binding] = machine.actor(notes), machine.binding_files()
    for _ in range(2):
        as_rust_writes_it(binding)
        content, mtime = binding.read_text(), binding.stat().st_mtime_ns
        assert machine.actor(notes) == actor
        assert binding.read_text().startswith(content)
        assert "\nfs_mount=" in binding.read_text()
        assert binding.stat().st_mtime_ns == mtime
    assert machine.data("device", "info", "-w", notes)["origin"] == "unknown"


def test_a_binding_by_rust_tells_a_copy_from_a_move(machine, notes, tmp_path):
    actor, [binding] = machine.actor(notes), machine.binding_files()
    as_rust_writes_it(binding)
    assert machine.actor(copytree(notes, tmp_path / "copy")) != actor
    assert machine.actor(notes.rename(tmp_path / "moved")) == actor


def test_info_explains_an_adoption_a_fork_and_a_move(machine, notes, tmp_path):
    def explained(root):
        actor = machine.actor(root)
        info = machine.data("device", "info", "-w", root)
        assert info["actor"] == actor
        return info

    first = explained(notes)
    assert (first["origin"], first["forked_from"]) == ("adopted", None)
    forked = explained(copytree(notes, tmp_path / "copy"))
    assert (forked["origin"], forked["forked_from"]) == ("forked", str(notes))
    assert str(notes) in forked["explanation"]
    moved = explained(notes.rename(tmp_path / "moved"))
    assert (moved["origin"], moved["forked_from"]) == ("moved", None)
    assert str(notes) in moved["explanation"]


def test_info_binds_nothing(machine, notes, tmp_path):
    copy, before = copytree(notes, tmp_path / "copy"), snapshot(machine.store)
    assert machine.data("device", "info", "-w", copy)["actor"] is None
    assert snapshot(machine.store) == before
