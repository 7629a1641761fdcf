"""Drives that are unplugged, shares that hang, roots as Rust spells them, and moving."""

import errno
import json
import msvcrt
import os
import string
from pathlib import Path
from unittest.mock import ANY

import pytest

from outl_fs.cli.main import run
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, explain
from outl_fs.folders.presence import Presence, look_at
from outl_fs.move.steps import move_workspace
from outl_fs.system import children, locks, patient
from outl_fs.system.probe import probe
from outl_fs.workspace.workspace import open_workspace
from tests.support.commands import data_or_code
from tests.support.machine import problems, with_id
from tests.support.windows_rules import guard_open_files, look_unless_on_a_share


@pytest.fixture
def no_children(monkeypatch):
    """Each takes a second to start."""
    monkeypatch.setattr(children, "can_start", lambda: False)


@pytest.fixture
def unplugged():
    free = (each for each in reversed(string.ascii_uppercase) if not os.path.exists(f"{each}:\\"))
    return f"{next(free)}:\\"


def bind_as_rust(root, name, actor="01ARZ3NDEKTSV4RRFFQ69G5FAV"):
    store = DeviceStore()
    for binding in store.bindings(name):
        store.remove(binding.name)
    store.create(f"actors/{name}", f"actor={actor}\nroot=\\\\?\\{root}\n".encode())
    return actor


@pytest.mark.parametrize("place", ["", "notes", "deep\\notes"])
def test_a_folder_on_an_unplugged_drive_is_away(no_children, unplugged, place):
    look = look_at(DeviceStore(), unplugged + place)
    assert (look.presence, look.problem) == (Presence.VOLUME_AWAY, "does not exist")


def test_device_wide_commands_keep_an_unplugged_drives_binding(no_children, unplugged, outl):
    bind_as_rust(f"{unplugged}notes", "away")
    assert "its drive is not connected" in json.dumps(outl.data("device", "list"))
    outl.run("doctor", "--repair")
    assert [each.root for each in DeviceStore().bindings("away")] == [f"{unplugged}notes"]


def test_init_on_a_missing_drive_says_so(no_children, unplugged, capfd):
    assert run(["init", f"{unplugged}deep\\notes", "--json"]) == 1
    error = json.loads(capfd.readouterr().out)["error"]
    assert error["code"] == "IO_ERROR"
    assert unplugged in error["message"]
    assert "drive is mounted" in error["message"]


def test_a_root_as_rust_spells_it_is_the_same_workspace(no_children, outl, capfd):
    actor = bind_as_rust(outl.root, outl.data("workspace", "info")["workspace_id"])
    assert [each.root for each in DeviceStore().bindings()] == [str(outl.root)]
    info = data_or_code(capfd, "-w", f"\\\\?\\{outl.root}", "workspace", "info")
    assert (info["root"], info["actor"]) == (str(outl.root), actor)
    assert look_at(DeviceStore(), f"\\\\?\\{outl.root}").workspace_id == info["workspace_id"]


def test_a_hung_share_keeps_no_other_folder_waiting():
    paths = ["\\\\server\\share\\a", "\\\\server\\share\\b", "\\\\server\\share\\c", "C:\\notes"]
    assert probe(look_unless_on_a_share, paths, patience=0.5) == {"C:\\notes": "answered"}


@pytest.mark.parametrize("way", ["renamed", "renamed onto an empty folder", "copied"])
def test_a_move_is_not_stopped_by_its_own_locks(no_children, outl, tmp_path, monkeypatch, way):
    outl.run("daily", "append", "moved along")
    actor, logs, new = outl.data("workspace", "info")["actor"], outl.logs(), tmp_path / "new"
    guard_open_files(monkeypatch)
    monkeypatch.chdir(outl.root / "pages")
    rename = os.rename

    def across_drives(source, target):
        if Path(target) == new:
            raise OSError(errno.EXDEV, "Not the same device", source, 17)
        rename(source, target)

    if way == "copied":
        monkeypatch.setattr(os, "rename", across_drives)
    elif way != "renamed":
        new.mkdir()
    result = move_workspace(DeviceStore(), outl.root, new)
    assert (result.kept, result.notices) == ([], [])
    assert sorted(os.listdir(tmp_path)) == ["home", "new"]
    outl.root = new
    assert (outl.data("workspace", "info")["actor"], outl.logs()) == (actor, logs)


def test_a_move_names_a_program_in_its_way(no_children, outl, tmp_path, monkeypatch):
    store, new = DeviceStore(), tmp_path / "new"
    with open_workspace(outl.root), pytest.raises(OutlError, match="another program has"):
        move_workspace(store, outl.root, new)
    guard_open_files(monkeypatch)
    monkeypatch.setattr(patient, "_PAUSES", (0,))
    editor = os.open(outl.root / ".outl/orphans.log", os.O_RDWR)
    with pytest.raises(OSError, match="has it open") as raised:
        move_workspace(store, outl.root, new)
    assert explain(raised.value).message.startswith(f"{outl.root}: ")
    os.close(editor)
    assert move_workspace(store, outl.root, new).kept == []


def test_a_moves_lock_shuts_out_rust_and_leaves_the_file_readable(tmp_path):
    ours, theirs = (locks.open_lock_file(tmp_path / "lock") for _ in range(2))
    assert locks.try_lock_readably(ours)
    assert not locks.try_lock(theirs, shared=True)
    msvcrt.locking(theirs, msvcrt.LK_NBLCK, 1 << 20)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("slug", ["what? now", "a:b", "con"])
def test_a_page_that_can_have_no_file_here_is_cured_by_renaming(no_children, outl, slug):
    outl.run("page", "create", slug)
    report = outl.data("doctor", status=ANY)
    assert problems(report) == ["page.blocked"], with_id(report, "doctor.incomplete")
    assert "page rename" in with_id(report, "page.blocked")[0]["hint"]
    outl.run("page", "rename", slug, "plain")
    assert (outl.root / "pages/plain.md").is_file()
    assert problems(outl.data("doctor")) == []
