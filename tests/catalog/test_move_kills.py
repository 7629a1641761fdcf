"""Moves that are killed, taken up again and rolled back."""

import itertools
import os
import shutil
import signal

import pytest

from outl_fs.device import gc, moves
from outl_fs.device.store import DeviceStore
from outl_fs.folders.known import KnownFolders
from outl_fs.move.steps import abort_move, move_workspace
from outl_fs.system.markers import is_workspace
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.opening import identify
from outl_fs.workspace.workspace import init_workspace, open_workspace
from tests.support.machine import age, with_id
from tests.support.moving import actor_at, code_of, described, furnished, killed_move, start_move

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.fixture
def here(mounts, tmp_path, monkeypatch):
    # Hundreds of moves are made, and on tmpfs their syncs cost nothing.
    monkeypatch.setenv("OUTL_DEVICE_DIR", str(mounts.tmpfs(tmp_path / "device", "32m")))
    return mounts.tmpfs(tmp_path / "here", "8m")


@pytest.fixture
def there(mounts, tmp_path):
    return mounts.tmpfs(tmp_path / "there", "8m")


def at_step(step):
    return lambda number, event, path: number == step


def when_copied(number, event, path):
    return event == "os.utime"


def when_handed_over(number, event, path):
    return event == "os.rename" and ".outl-arriving" in path


@pytest.mark.parametrize("kind", ["rename", "copy", "mount points"])
def test_a_move_killed_at_any_step_finishes_when_run_again(here, there, kind):
    source, destination = {
        "rename": (here / "a", here / "b"),
        "copy": (here / "a", there / "b"),
        "mount points": (here, there),
    }[kind]
    store, actor, stages = DeviceStore(), actor_at(furnished(source)), set()
    before, (witness,) = described(source), KnownFolders(store).all()
    for step in itertools.count():
        if not killed_move(source, destination, at_step(step)):
            break
        for move in moves.unfinished(store):
            stages.add(move.stage)
            for place, opener in itertools.product(
                (source, destination), (open_workspace, init_workspace)
            ):
                assert code_of(opener, place) == "WORKSPACE_MOVING"
        assert not any(map(is_workspace, here.parent.glob("*here/.outl-*")))
        outcome = move_workspace(store, source, destination)
        assert (outcome.actor, outcome.kept, described(destination)) == (actor, [], before), step
        assert {*here.iterdir(), *there.iterdir()} <= {destination, *destination.iterdir()}
        assert [(each.actor, each.root) for each in store.bindings()] == [(actor, str(destination))]
        assert [(each.witness_directory, each.root) for each in KnownFolders(store).all()] == [
            (witness.witness_directory, str(destination))
        ]
        source, destination = destination, source
    assert stages == {"renaming" if kind == "rename" else "copying", "handed-over", "clearing"}
    assert actor_at(destination) == actor


@pytest.mark.parametrize("volume", ["here", "there"])
def test_abort_rolls_back_from_any_step_before_the_handover(here, there, tmp_path, volume):
    source, destination, store = furnished(here / "a"), tmp_path / volume / "b", DeviceStore()
    actor, before, aborted = actor_at(source), described(source), 0
    for step in itertools.count():
        assert killed_move(source, destination, at_step(step))
        if is_workspace(destination) or "handed-over" in (m.stage for m in moves.unfinished(store)):
            break
        if moves.unfinished(store):
            aborted += 1
            assert abort_move(store, source).kept == []
        assert (destination.exists(), described(source), actor_at(source)) == (False, before, actor)
    assert aborted
    assert code_of(abort_move, store, source) == "MOVE_HANDED_OVER"


def test_abort_keeps_what_the_move_did_not_make(here, there):
    source = furnished(here / "a")
    assert killed_move(source, there, when_copied)
    theirs = [there / "assets/picture", there / "pages/mine.md"]
    for path in theirs:
        path.write_text("mine")
    assert code_of(move_workspace, DeviceStore(), source, there) == "DESTINATION_NOT_EMPTY"
    assert abort_move(DeviceStore(), source, there).kept == theirs
    assert sorted(path for path in there.rglob("*") if not path.is_dir()) == theirs


def test_changes_before_the_handover_are_carried_over(here, there):
    source = furnished(here / "a")
    assert killed_move(source, there, when_copied)
    (source / "assets/picture").write_text("repainted")
    (source / "assets/link").unlink()
    before = described(source)
    assert move_workspace(DeviceStore(), source, there).kept == []
    assert described(there) == before


def test_changes_after_the_handover_are_kept_and_reported(here, there):
    source = furnished(here / "a")
    assert killed_move(source, there, when_handed_over)
    for name in ("assets/picture", "pages/late.md"):
        (source / name).write_text(name)
    outcome = move_workspace(DeviceStore(), source, there)
    assert [path.read_text() for path in outcome.kept] == ["assets/picture", "pages/late.md"]
    assert all(str(path) in " ".join(outcome.notices) for path in outcome.kept)
    (aside,) = here.iterdir()
    assert code_of(open_workspace, aside) == "NO_WORKSPACE"


def test_the_source_stays_while_the_destination_is_unplugged(here, mounts, tmp_path):
    source, image = furnished(here / "a"), mounts.drive()
    actor, disk = actor_at(source), mounts.plug(image, tmp_path / "disk")
    before = described(source)
    assert killed_move(source, disk, when_handed_over)
    mounts.unplug(disk)
    assert code_of(move_workspace, DeviceStore(), source, disk) == "WORKSPACE_MOVING"
    assert described(source) == before
    mounts.plug(image, disk)
    assert move_workspace(DeviceStore(), source, disk).actor == actor_at(disk) == actor


def test_a_running_move_shuts_out_writers_aliases_and_other_moves(here, there, mounts, tmp_path):
    source, store = furnished(here / "a"), DeviceStore()
    alias = mounts.bind(here, tmp_path / "alias") / "a"
    copy = shutil.copytree(source, tmp_path / "copy", symlinks=True)
    actor = actor_at(copy)
    child = start_move(
        source, there, lambda *change: when_copied(*change) and signal.raise_signal(signal.SIGSTOP)
    )
    try:
        assert os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1])
        assert {
            *(code_of(open_workspace, each) for each in (source, there, alias)),
            *(code_of(move_workspace, store, source, each) for each in (there, here / "b")),
            code_of(abort_move, store, source),
        } == {"WORKSPACE_MOVING"}
        assert actor_at(copy) == actor
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def test_doctor_reports_an_unfinished_move_and_collects_nothing_of_it(machine, tmp_path):
    source, destination, store = furnished(tmp_path / "a"), tmp_path / "b", DeviceStore()
    actor = actor_at(source)
    assert killed_move(source, destination, lambda *change: destination.exists())
    (binding,) = machine.binding_files()
    age(binding, 400)
    assert [each.judgement.verdict for each in gc.survey(store)] == ["live"]
    (finding,) = with_id(machine.doctor("--repair", "--force"), "move.unfinished")
    assert (finding["severity"], finding["path"]) == ("warn", str(source))
    assert machine.binding_files() == [binding]
    assert (
        machine.error("-w", destination, "daily", "append", "--text=x")["code"]
        == "WORKSPACE_MOVING"
    )
    assert machine.data("workspace", "move", source, destination)["actor"] == actor
    assert with_id(machine.doctor(), "move.unfinished") == []


def test_a_writer_that_was_already_resolved_is_refused_its_turn(here, there):
    source = furnished(here / "a")
    writer = identify(Layout(source), DeviceStore()).writer
    assert killed_move(source, there, when_copied)
    assert code_of(writer.turn().__enter__) == "WORKSPACE_MOVING"


def test_a_record_from_a_newer_version_is_refused_and_kept(here, there):
    source, store = furnished(here / "a"), DeviceStore()
    assert killed_move(source, there, when_copied)
    (record,) = (store.directory / "fs/moves").iterdir()
    record.write_text(record.read_text().replace("version=1", "version=2"))
    assert code_of(open_workspace, source) == code_of(abort_move, store, source) == "NEWER_FORMAT"
    assert record.exists()
