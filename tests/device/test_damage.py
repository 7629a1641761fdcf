"""A store that is damaged, read-only, or without locks or hard links."""

import json
from shutil import copytree

import pytest

from tests.support.machine import Machine, snapshot, with_id
from tests.support.needs import under_strace

DAMAGE = {
    "empty": lambda content: b"",
    "cut in the id": lambda content: content[:15],
    "cut in the second line": lambda content: content[: content.index(b"\n") + 12],
    "not UTF-8": lambda content: b"\xff" + content,
    "zeroed": lambda content: bytes(len(content)),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("record", ["actors/*", "machine-id"])
def test_a_damaged_record_is_backed_up_and_forks_once(machine, notes, record, damage):
    actor, [file] = machine.actor(notes), machine.store.glob(record)
    file.write_bytes(damaged := DAMAGE[damage](file.read_bytes()))
    [finding] = with_id(machine.doctor(notes), "device.record-damaged")
    assert (finding["path"], file.read_bytes()) == (str(file), damaged)

    opened = machine.run("workspace", "info", "-w", notes, "--json")
    forked = json.loads(opened.stdout)["data"]["actor"]
    assert "device.record-damaged" in opened.stderr
    assert forked not in (actor, None)
    assert machine.actor(notes) == forked
    [reminder] = with_id(machine.doctor(notes), "device.record-damaged")
    [backup] = (machine.store / "fs/state/backups").iterdir()
    assert backup.stem in reminder["message"]


def test_a_binding_cut_after_its_actor_is_not_shared_with_a_copy(machine, notes, tmp_path):
    actor, [file] = machine.actor(notes), machine.binding_files()
    file.write_text(f"actor={actor}")
    copy = copytree(notes, tmp_path / "copy")
    assert machine.actor(copy) != machine.actor(notes)


def test_damage_to_one_copys_binding_leaves_the_other_alone(machine, notes, tmp_path):
    copy = copytree(notes, tmp_path / "copy")
    actors = [machine.actor(notes), machine.actor(copy)]
    machine.binding_files()[0].write_bytes(b"")
    assert machine.actor(copy) == actors[1]
    assert machine.actor(copytree(notes, tmp_path / "third")) not in actors
    assert machine.actor(notes) not in actors


def test_a_read_only_store_opens_what_is_bound_and_refuses_to_bind(
    machine, mounts, notes, tmp_path
):
    actor, copy = machine.actor(notes), copytree(notes, tmp_path / "copy")
    before = snapshot(copy)
    mounts.make_read_only(machine.store)
    assert (machine.actor(notes), machine.actor(copy)) == (actor, None)
    assert machine.doctor(copy)["actor"] is None
    message = machine.error("init", copy)["message"]
    assert "read-only" in message.lower()
    assert str(machine.store) in message
    assert snapshot(copy) == before


def test_a_binding_by_rust_opens_from_a_read_only_store(machine, mounts, notes):
    actor, [file] = machine.actor(notes), machine.binding_files()
    file.write_text(file.read_text().partition("fs_")[0])
    mounts.make_read_only(machine.store)
    assert machine.actor(notes) == actor


def test_an_empty_read_only_store_lets_a_workspace_be_read(mounts, notes, tmp_path):
    other = Machine(tmp_path / "other-home")
    mounts.make_read_only(other.home)
    assert other.actor(notes) is None


@pytest.mark.parametrize("fault", ["flock:error=ENOLCK", "/^link:error=EPERM"])
def test_a_store_without_locks_or_links_still_keeps_copies_apart(notes, tmp_path, fault):
    limited = Machine(tmp_path / "other-home", under_strace(f"inject={fault}"))
    roots = [notes, copytree(notes, tmp_path / "copy")] * 2
    openers = [limited.start("workspace", "info", "-w", root, "--json") for root in roots]
    actors = [json.loads(each.communicate(timeout=120)[0])["data"]["actor"] for each in openers]
    assert actors[:2] == actors[2:]
    assert len({*actors, None}) == 3
    assert limited.actor(notes.rename(tmp_path / "moved")) == actors[0]


def test_a_store_on_exfat_binds_forks_and_follows_a_move(mounts, notes, tmp_path):
    device = mounts.attach(mounts.drive("exfat"))
    portable = Machine(mounts.mount_device(device, tmp_path / "stick", "exfat"))
    actor = portable.actor(notes)
    assert portable.actor(copytree(notes, tmp_path / "copy")) not in (actor, None)
    assert portable.actor(notes.rename(tmp_path / "moved")) == actor
