"""Identity on drives that are unplugged, swapped, cloned and remounted."""

import shutil
from shutil import copytree

import pytest

from tests.support.machine import Machine, age
from tests.support.mounts import run
from tests.support.needs import need_programs


def bindings_after_repair(machine):
    for binding in machine.data("device", "list")["bindings"]:
        age(binding["file"], 40)
    machine.doctor("--repair", "--force")
    return machine.data("device", "list")["bindings"]


@pytest.mark.parametrize("below", ["notes", "deep/notes", "."])
def test_a_copy_forks_while_the_original_is_unplugged(machine, mounts, tmp_path, below):
    device, point = mounts.attach(mounts.drive()), tmp_path / "mnt"
    original = machine.init(mounts.mount_device(device, point) / below)
    actor = machine.actor(original)
    copy = copytree(original, tmp_path / "copy")
    mounts.unplug(point)

    forked = machine.actor(copy)
    mounts.mount_device(device, point)
    assert forked != actor
    assert (machine.actor(original), machine.actor(copy)) == (actor, forked)


@pytest.mark.parametrize("filesystem", ["ext4", "btrfs", "xfs"])
def test_drives_that_take_turns_keep_one_actor_each(machine, mounts, notes, tmp_path, filesystem):
    devices, point = [mounts.attach(mounts.drive(filesystem)) for _ in range(2)], tmp_path / "mnt"
    actors = []
    for device in devices * 2:
        root = mounts.mount_device(device, point, filesystem) / "notes"
        if not root.exists():
            copytree(notes, root)
        actors.append(machine.actor(root))
        mounts.unplug(point)
    assert actors[:2] == actors[2:]
    assert len({*actors, machine.actor(notes)}) == 3


def test_copies_on_a_fuse_volume_bound_in_turn_at_one_path_differ(machine, mounts, notes, tmp_path):
    share, point = tmp_path / "share", tmp_path / "mnt"
    mounts.bindfs(tmp_path / "served", share)
    actors = []
    for copy in [copytree(notes, share / name) for name in "ab"] * 2:
        actors.append(machine.actor(mounts.bind(copy, point)))
        mounts.unplug(point)
    assert actors[0] != actors[1]
    assert actors[:2] == actors[2:]


def test_another_drive_with_the_same_st_dev_does_not_get_a_binding_collected(
    machine, mounts, tmp_path
):
    image, point = mounts.drive(), tmp_path / "mnt"
    device = mounts.attach(image)
    root = machine.init(mounts.mount_device(device, point) / "notes")
    actor, number = machine.actor(root), root.stat().st_dev
    mounts.unplug(point)
    absent = mounts.clone(image)
    run("mkfs.ext4", "-F", device)
    assert mounts.mount_device(device, point).stat().st_dev == number

    [kept] = bindings_after_repair(machine)
    assert (kept["actor"], kept["verdict"]) == (actor, "inconclusive")
    mounts.unplug(point)
    mounts.plug(absent, point)
    assert machine.actor(root) == actor


@pytest.mark.parametrize("filesystem", ["ext4", "btrfs", "xfs"])
def test_a_deleted_root_is_collected_although_st_dev_changed(machine, mounts, tmp_path, filesystem):
    image, point = mounts.drive(filesystem), tmp_path / "mnt"
    mounts.mount_device(mounts.attach(image), point, filesystem)
    kept, deleted = machine.init(point / "kept"), machine.init(point / "deleted")
    shutil.rmtree(deleted)
    mounts.unplug(point)
    assert len(bindings_after_repair(machine)) == 2

    mounts.mount_device(mounts.attach(image), point, filesystem)
    assert [each["root"] for each in bindings_after_repair(machine)] == [str(kept)]


@pytest.mark.parametrize("filesystem", ["ext4", "xfs"])
@pytest.mark.parametrize("renamed", [False, True])
def test_a_disk_clone_beside_its_original_forks(machine, mounts, tmp_path, filesystem, renamed):
    image, point = mounts.drive(filesystem), tmp_path / "mnt"
    device = mounts.attach(image)
    original = machine.init(mounts.mount_device(device, point, filesystem) / "notes")
    actor = machine.actor(original)
    mounts.unplug(point)
    second = mounts.attach(mounts.clone(image))
    clone = mounts.mount_device(second, tmp_path / "clone", filesystem) / "notes"
    mounts.mount_device(device, point, filesystem)
    assert clone.stat().st_ino == original.stat().st_ino
    if renamed:
        original = original.rename(point / "renamed")

    forked = machine.actor(clone)
    assert forked != actor
    assert (machine.actor(original), machine.actor(clone)) == (actor, forked)


@pytest.fixture
def subvolume(machine, mounts, tmp_path):
    need_programs("btrfs")
    root = mounts.plug(mounts.drive("btrfs"), tmp_path / "mnt") / "notes"
    run("btrfs", "subvolume", "create", root)
    return machine.init(root)


def test_a_btrfs_snapshot_forks(machine, subvolume):
    actor, snapshot = machine.actor(subvolume), subvolume.with_name("snapshot")
    run("btrfs", "subvolume", "snapshot", subvolume, snapshot)
    assert machine.actor(snapshot) != actor
    assert machine.actor(subvolume) == actor


def test_a_renamed_btrfs_subvolume_keeps_its_actor(machine, subvolume):
    actor = machine.actor(subvolume)
    assert machine.actor(subvolume.rename(subvolume.with_name("renamed"))) == actor


@pytest.mark.parametrize("filesystem", ["ext4", "btrfs", "xfs", "exfat"])
def test_a_remount_with_a_new_st_dev_never_forks(machine, mounts, tmp_path, filesystem):
    image, point = mounts.drive(filesystem), tmp_path / "mnt"
    root = machine.init(mounts.mount_device(mounts.attach(image), point, filesystem) / "notes")
    copy = copytree(root, point / "copy")
    actors = [machine.actor(root), machine.actor(copy)]
    mounts.unplug(point)
    # btrfs takes the lowest free anonymous number, so something else must take the old one.
    mounts.tmpfs(tmp_path / "placeholder")
    mounts.mount_device(mounts.attach(image), point, filesystem)
    assert [machine.actor(root), machine.actor(copy)] == actors
    assert len(set(actors)) == len(machine.binding_files()) == 2


def test_a_fuse_remount_with_a_new_st_dev_never_forks(machine, mounts, tmp_path):
    served, point = tmp_path / "served", tmp_path / "mnt"
    mounts.bindfs(served, point)
    root = machine.init(point / "notes")
    actor, number = machine.actor(root), root.stat().st_dev
    mounts.bind(point, tmp_path / "holds-the-old-number")
    mounts.unplug(point)
    mounts.bindfs(served, point)
    assert root.stat().st_dev != number
    assert machine.actor(root) == actor


def test_info_says_when_a_volume_has_no_identity(machine, mounts, tmp_path):
    root = machine.init(mounts.mount(tmp_path / "mnt", "-t", "ramfs", "ramfs") / "notes")
    assert "no identity" in machine.data("device", "info", "-w", root)["explanation"]


@pytest.mark.parametrize("filesystem", ["ext4", "xfs"])
def test_identity_survives_power_loss_once_the_command_has_answered(
    mounts, notes, tmp_path, filesystem
):
    image, home = mounts.drive(filesystem), tmp_path / "other-home"
    device = Machine(mounts.mount_device(mounts.attach(image), home, filesystem))
    actor = device.actor(notes)
    # Cloned while mounted, the image lacks whatever was still only in memory.
    after_the_cut = mounts.attach(mounts.clone(image))
    mounts.unplug(home)
    mounts.mount_device(after_the_cut, home, filesystem)
    assert device.data("device", "info", "-w", notes)["actor"] == actor
    assert device.actor(notes) == actor
