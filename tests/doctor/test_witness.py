"""The witness: this device's copy of the ops it has seen."""

import json
import re
import shutil
import subprocess
import time
from unittest.mock import ANY

import pytest

from tests.support.commands import Commands
from tests.support.logs import Peer, logs_in, texts
from tests.support.machine import Machine, problems, with_id
from tests.support.needs import need_programs, without_privileges

SECRET = "a-note-to-remember"


@pytest.fixture
def outl(tmp_path):
    outl = Commands(tmp_path / "notes")
    outl.run("page", "create", "ideas")
    shutil.copytree(outl.root, tmp_path / "backup")
    outl.run("block", "append", "--page", "ideas", "--text", SECRET)
    return outl


def roll_back(root, backup):
    shutil.copytree(backup, root, dirs_exist_ok=True)


def lost(report):
    return sum(each["details"]["count"] for each in with_id(report, "log.lost-ops"))


def witnesses(machine):
    return sorted(site.parent for site in machine.store.glob("fs/state/witness/*/site"))


def backdate(machine, key, days):
    (site,) = machine.store.glob("fs/state/folders/*/record")
    then = int(time.time() - days * 86400)
    record, found = re.subn(rf"(?m)^{key}=.*$", f"{key}={then}", site.read_text())
    assert found == 1
    site.write_text(record)


def test_a_rollback_of_the_whole_folder_is_a_loss_until_the_ops_return(machine, outl, tmp_path):
    newer = shutil.copytree(outl.root, tmp_path / "newer")
    roll_back(outl.root, tmp_path / "backup")
    report = outl.data("doctor", status=1)
    assert (problems(report), lost(report)) == (["log.lost-ops"], 2)
    said = json.dumps(with_id(report, "log.lost-ops"))
    assert all(word in said for word in ("ideas", machine.actor(outl.root), "salvage"))
    assert re.search(r"\d{4}-\d\d-\d\d", said)
    assert lost(outl.data("doctor", "--no-cache", status=1)) == 2
    roll_back(outl.root, newer)
    assert problems(outl.data("doctor")) == []


def test_writing_after_a_rollback_does_not_hide_it(outl, tmp_path):
    roll_back(outl.root, tmp_path / "backup")
    outl.run("block", "append", "--page", "ideas", "--text", "longer than before " * 20)
    assert lost(outl.data("doctor", status=1)) == 2


def test_deleting_the_cache_does_not_hide_a_loss(machine, outl, tmp_path):
    roll_back(outl.root, tmp_path / "backup")
    shutil.rmtree(machine.store / "fs/cache")
    assert lost(outl.data("doctor", status=1)) == 2


@pytest.mark.parametrize("reading", [["doctor"], ["page", "list"]])
def test_the_ops_of_others_are_witnessed_on_reading(outl, reading):
    peer = Peer()
    peer.block(peer.page("theirs"), "text")
    log = peer.deliver(outl.root)
    outl.run(*reading)
    log.unlink()
    assert lost(outl.data("doctor", status=1)) == len(peer.ops)


def test_it_needs_no_binding(outl, tmp_path):
    visitor = Machine(tmp_path / "visitor")
    visitor.doctor(outl.root, status=0)
    roll_back(outl.root, tmp_path / "backup")
    assert lost(visitor.doctor(outl.root, status=1)) == 2
    assert visitor.binding_files() == []


def test_under_git_the_hint_names_branches_and_the_stash(outl, tmp_path):
    need_programs("git")
    subprocess.run(["git", "init", "-q", outl.root], check=True)
    roll_back(outl.root, tmp_path / "backup")
    (finding,) = with_id(outl.data("doctor", status=1), "log.lost-ops")
    assert "branch" in finding["hint"] and "stash" in finding["hint"]


def test_it_follows_a_move_and_a_symlink(machine, outl, tmp_path):
    moved = outl.root.rename(tmp_path / "moved")
    (tmp_path / "alias").symlink_to(moved)
    roll_back(moved, tmp_path / "backup")
    assert lost(machine.doctor(moved)) == lost(machine.doctor(tmp_path / "alias")) == 2
    assert len(witnesses(machine)) == 1


def test_it_follows_a_bind_mount(machine, outl, tmp_path, mounts):
    alias = mounts.bind(outl.root, tmp_path / "alias")
    roll_back(outl.root, tmp_path / "backup")
    assert lost(machine.doctor(alias)) == lost(machine.doctor(outl.root)) == 2
    assert len(witnesses(machine)) == 1


def test_a_backup_restored_at_the_same_root_inherits_it(outl, tmp_path):
    shutil.rmtree(outl.root)
    shutil.copytree(tmp_path / "backup", outl.root)
    assert lost(outl.data("doctor", status=1)) == 2


def test_any_other_copy_starts_its_own(machine, outl, tmp_path):
    assert lost(machine.doctor(tmp_path / "backup", status=0)) == 0
    assert len(witnesses(machine)) == 2
    assert problems(outl.data("doctor")) == []


def test_another_workspace_at_the_same_root_is_not_given_its_notes(outl):
    shutil.rmtree(outl.root)
    assert Commands(outl.root).data("salvage", "--dry-run")["ops"] == 0


def test_a_second_drive_at_the_same_mount_point_is_not_a_rollback(machine, tmp_path, mounts):
    first, second, point = mounts.drive(), mounts.drive(), tmp_path / "usb"
    outl = Commands(mounts.plug(first, point) / "notes")
    older = shutil.copytree(outl.root, tmp_path / "older")
    outl.run("daily", "append", "--text", "only on the first")
    mounts.unplug(point)
    shutil.copytree(older, mounts.plug(second, point) / "notes")
    assert lost(outl.data("doctor")) == 0


@pytest.mark.parametrize("is_emptied", [False, True])
def test_a_deleted_or_emptied_root_is_a_loss(machine, outl, is_emptied):
    shutil.rmtree(outl.root)
    if is_emptied:
        outl.root.mkdir()
    for where in (outl.root, "--all"):
        (finding,) = with_id(machine.doctor(where, status=1), "log.lost-ops")
        assert "--into" in finding["hint"]


def test_an_unplugged_root_is_no_loss_and_never_expires(machine, tmp_path, mounts):
    Commands(mounts.plug(mounts.drive(), tmp_path / "usb") / "notes")
    mounts.unplug(tmp_path / "usb")
    assert problems(machine.doctor("--all", "--repair", status=0)) == []
    (witness,) = witnesses(machine)
    assert not re.search(r"lost_at=[1-9]", (witness / "site").read_text())


def test_it_outlives_a_deleted_root_by_90_days_and_a_notice(machine, outl):
    shutil.rmtree(outl.root)
    machine.binding_files()[0].unlink()
    assert with_id(machine.doctor("--all", "--repair", status=1), "witness.expiring") == []
    backdate(machine, "lost_at", 200)
    assert with_id(machine.doctor("--all", "--repair"), "witness.expiring")
    backdate(machine, "lost_at", 89)
    backdate(machine, "warned_at", 8)
    machine.doctor("--all", "--repair")
    backdate(machine, "lost_at", 91)
    machine.doctor("--all")
    assert len(witnesses(machine)) == 1
    assert problems(machine.doctor("--all", "--repair", status=0)) == []
    assert witnesses(machine) == []


def test_the_index_expires_with_it_where_a_plain_folder_took_the_root(machine, outl):
    def indexes():
        return [each for each in machine.store.rglob("*.sqlite") if "cache" in each.parts]

    shutil.rmtree(outl.root)
    outl.root.mkdir()
    (outl.root / "other.md").write_text("something else")
    machine.run("doctor", "--all", status=ANY)
    backdate(machine, "lost_at", 200)
    machine.run("doctor", "--all", status=ANY)
    backdate(machine, "warned_at", 8)
    assert indexes()

    machine.run("doctor", "--all", "--repair", status=ANY)

    assert witnesses(machine) == []
    assert indexes() == []


@pytest.mark.parametrize(
    "harm",
    [lambda old: b"rubbish" * 9, lambda old: old[:40] + bytes([old[40] ^ 1]) + old[41:]],
    ids=["replaced", "one bit"],
)
def test_a_damaged_witness_blocks_nothing_and_invents_no_loss(machine, outl, tmp_path, harm):
    for stream in witnesses(machine)[0].rglob("*.zst"):
        stream.write_bytes(harm(stream.read_bytes()))
    outl.run("block", "append", "--page", "ideas", "--text", "still written")
    assert texts(outl.root, "ideas") == [SECRET, "still written"]
    assert problems(machine.doctor(outl.root, "--no-cache")) == ["witness.damaged"]
    assert problems(machine.doctor(outl.root, "--repair", "--no-cache")) == []
    roll_back(outl.root, tmp_path / "backup")
    assert lost(outl.data("doctor", status=1)) == 4


def test_an_unwritable_witness_blocks_nothing(machine, outl):
    (witness,) = witnesses(machine)
    for path in (*witness.rglob("*"), witness):
        path.chmod(0o500 if path.is_dir() else 0o400)
    limited = Machine(machine.home, without_privileges())
    limited.run("block", "append", "--page", "ideas", "--text", "still written", "-w", outl.root)
    assert problems(limited.doctor(outl.root)) == ["witness.unwritable"]


def test_it_is_private_and_device_info_shows_its_size(machine, outl):
    (witness,) = witnesses(machine)
    assert {path.stat().st_mode & 0o077 for path in (witness, *witness.rglob("*"))} == {0}
    assert re.search(r"(?i)witness.*\d", machine.run("device", "info").stdout)


def test_without_local_copies_no_text_leaves_the_workspace(machine, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTL_LOCAL_COPIES", "0")
    outl = Commands(tmp_path / "notes")
    peer = Peer()
    block = peer.block(peer.page("ideas"), SECRET)
    peer.deliver_page_files(outl.root, "ideas")
    peer.edit(block, "revised")
    peer.deliver(outl.root)
    outl.run("daily", "append", "--text", SECRET)
    assert b"OUTL_BACKUP_DIR" in outl.run("doctor", "--repair", status=1)
    monkeypatch.setenv("OUTL_BACKUP_DIR", str(tmp_path / "vault"))
    assert problems(outl.data("doctor", "--repair")) == []
    outside = [path for path in machine.home.rglob("*") if path.is_file()]
    assert [p for p in outside if p.suffix == ".zst" or SECRET.encode() in p.read_bytes()] == []
    assert len(logs_in(outl.root)) == 2
