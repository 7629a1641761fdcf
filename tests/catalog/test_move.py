"""What a move keeps, what it refuses, and where the old path leads."""

import os
import shutil

import pytest

from outl_fs.device import moves
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders import redirects
from outl_fs.folders.known import KnownFolders
from outl_fs.move.steps import move_workspace
from outl_fs.system import durable, locks
from outl_fs.workspace.workspace import init_workspace, open_workspace
from tests.support.moving import actor_at, code_of, described, furnished


@pytest.fixture
def source(tmp_path):
    return furnished(tmp_path / "notes")


@pytest.fixture
def disk(mounts, tmp_path):
    return mounts.plug(mounts.drive(), tmp_path / "disk")


def move(source, destination, **options):
    return move_workspace(DeviceStore(), source, destination, **options)


@pytest.mark.parametrize("place", ["renamed", "disk/notes", "disk"])
def test_a_move_keeps_the_files_the_actor_and_the_witness(source, disk, tmp_path, place):
    store, destination = DeviceStore(), tmp_path / place
    actor, before, (witness,) = actor_at(source), described(source), KnownFolders(store).all()
    outcome = move(source, destination)
    assert (outcome.actor, outcome.kept, outcome.notices) == (actor, [], [])
    assert described(destination) == before
    assert not source.exists()
    assert not list(tmp_path.glob(".outl-*"))
    assert not (store.directory / "fs/moves").exists()
    assert [(each.witness_directory, each.root) for each in KnownFolders(store).all()] == [
        (witness.witness_directory, str(destination))
    ]
    assert [each.root for each in store.bindings()] == [str(destination)]
    assert actor_at(destination) == actor


def test_a_mount_point_is_emptied_in_place_and_redirects(disk, tmp_path):
    actor, before = actor_at(furnished(disk)), described(disk)
    assert move(disk, tmp_path / "new").kept == []
    assert os.listdir(disk) == ["lost+found"]
    assert described(tmp_path / "new") == before
    assert actor_at(redirects.follow(DeviceStore(), disk)) == actor


def test_a_move_onto_fuse_and_off_it_keeps_the_actor(source, mounts, tmp_path):
    mounts.bindfs(tmp_path / "served", tmp_path / "share")
    actor, first, second = actor_at(source), tmp_path / "share/first", tmp_path / "share/second"
    for old, new in ((source, first), (first, second), (second, source)):
        assert (move(old, new).kept, actor_at(new)) == ([], actor)
    assert os.listdir(tmp_path / "share") == []


def test_a_copy_that_reads_back_wrong_is_never_handed_over(source, disk, monkeypatch):
    write_new = durable.write_new

    def garbling(path, content, *attributes):
        write_new(path, b"garbled" if disk in path.parents else content, *attributes)

    monkeypatch.setattr(durable, "write_new", garbling)
    before = described(source)
    assert code_of(move, source, disk / "new") == "VERIFY_FAILED"
    assert (described(source), os.listdir(disk)) == (before, ["lost+found"])


def test_a_second_copy_keeps_its_own_actor(source, disk, tmp_path):
    copy = shutil.copytree(source, tmp_path / "copy", symlinks=True)
    actors = actor_at(source), actor_at(copy)
    move(copy, disk / "copy")
    assert (actor_at(source), actor_at(disk / "copy")) == actors


def test_the_command_keeps_the_ref_and_the_name(machine, source, disk):
    machine.run("-w", source, "name", "set", "garden")
    (before,) = machine.data("workspace", "list")["workspaces"]
    moved = machine.data("workspace", "move", "garden", disk / "notes")
    (after,) = machine.data("workspace", "list")["workspaces"]
    assert moved["destination"] == after["root"] == str(disk / "notes")
    assert [after[key] for key in ("ref", "names", "actor")] == [
        before["ref"],
        ["garden"],
        moved["actor"],
    ]
    assert str(disk / "notes") in machine.run("-w", source, "workspace", "info").stderr


def test_old_paths_redirect_through_chains_and_moves_back(source, tmp_path):
    store, second, third = DeviceStore(), tmp_path / "second", tmp_path / "third"
    move(source, second)
    move(second, third)
    assert [redirects.follow(store, each) for each in (source, second)] == [third, third]
    init_workspace(second).close()
    assert [redirects.follow(store, each) for each in (source, second)] == [third, second]
    move(third, source)
    assert [redirects.follow(store, each) for each in (source, third)] == [source, source]


def test_a_redirect_does_not_lead_to_another_workspace(source, tmp_path):
    move(source, tmp_path / "new")
    shutil.rmtree(tmp_path / "new")
    init_workspace(tmp_path / "new").close()
    assert redirects.follow(DeviceStore(), source) == source


def test_a_cycle_of_redirects_is_an_error(tmp_path):
    store, one, other = DeviceStore(), tmp_path / "one", tmp_path / "other"
    redirects.write(store, redirects.Redirect(one, other, "id"))
    redirects.write(store, redirects.Redirect(other, one, "id"))
    assert code_of(redirects.follow, store, one) == "REDIRECT_CYCLE"


def refusal(source, destination):
    """The code of a refused move, which must have changed nothing."""
    names = sorted(source.rglob("*")), destination.exists()
    code = code_of(move, source, destination)
    assert (sorted(source.rglob("*")), destination.exists()) == names
    assert moves.all_records(DeviceStore()) == []
    return code


def test_unfit_destinations_are_refused(source, mounts, tmp_path):
    (tmp_path / "file").write_text("mine")
    assert refusal(source, tmp_path) == "DESTINATION_NOT_EMPTY"
    assert refusal(source, tmp_path / "file") == "DESTINATION_NOT_EMPTY"
    assert refusal(source, source) == "INVALID_ARG"
    assert refusal(source, source / "pages/inner") == "INVALID_ARG"
    assert refusal(source, mounts.bind(source, tmp_path / "alias") / "inner") == "INVALID_ARG"
    assert refusal(source, tmp_path / "unmounted/notes") == "INVALID_ARG"
    assert refusal(source, mounts.tmpfs(tmp_path / "tiny", "8k") / "notes") == "NO_SPACE"


def test_a_workspace_that_is_open_elsewhere_is_refused(source, tmp_path):
    with open_workspace(source) as workspace:
        assert refusal(source, tmp_path / "new") == "BUSY"
    with locks.exclusive(source / f"ops/.lock-{workspace.actor}"):
        assert refusal(source, tmp_path / "new") == "BUSY"


def test_files_that_cannot_be_copied_are_refused(source, disk, mounts):
    os.mkfifo(source / "pipe")
    assert refusal(source, disk / "new") == "INVALID_ARG"
    (source / "pipe").unlink()
    mounts.tmpfs(source / "inner")
    assert refusal(source, disk / "new") == "INVALID_ARG"
    (source / "pages/.far.md.icloud").touch()
    assert refusal(source, disk / "new") == "NOT_DOWNLOADED"


@pytest.mark.parametrize("synced", ["sync", "sync/notes"])
def test_leaving_a_synced_folder_needs_confirming(tmp_path, synced):
    source = furnished(tmp_path / "sync/notes")
    (tmp_path / synced / ".stfolder").mkdir()
    with pytest.raises(OutlError, match=r"Syncthing.*every other device.*--confirm"):
        move(source, tmp_path / "new")
    assert refusal(source, tmp_path / "new") == "CONFIRM_REQUIRED"
    assert move(source, tmp_path / "new", confirmed=True).actor == actor_at(tmp_path / "new")


def test_a_failure_before_the_handover_rolls_back(source, mounts, tmp_path):
    few_inodes = mounts.mount(tmp_path / "few", "-t", "tmpfs", "-o", "nr_inodes=12", "tmpfs")
    actor = actor_at(source)
    with pytest.raises(OSError, match="No space"):
        move(source, few_inodes / "notes")
    assert os.listdir(few_inodes) == []
    assert actor_at(source) == actor
