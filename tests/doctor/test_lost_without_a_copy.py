"""Rollbacks that no witness shows: with local copies off, or known only from a snapshot."""

import shutil
import time

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.oplog.ops import SET_COLLAPSED, encode_op, stamp_time
from outl_fs.outline.pages import page_id
from outl_fs.outline.snapshot import decode_snapshot
from tests.support.commands import Commands
from tests.support.findings import found
from tests.support.logs import Peer, log_of, logged_texts, logs_in, ops_in
from tests.support.machine import VECTORS, problems

LOST = "log.lost-ops"
IDEAS = page_id("ideas")


def follow_hint(outl, finding):
    _, _, _, *words = finding["hint"].split("`")[-2].split()
    outl.run("doctor", *words)


def lost(outl):
    return outl.data("doctor", "--only", LOST, status=1)["findings"]


@pytest.fixture
def peer(outl, monkeypatch):
    """Its log has been read whole, and `older` is an earlier state of it."""
    monkeypatch.setenv("OUTL_LOCAL_COPIES", "0")
    peer = Peer()
    peer.block(peer.page("ideas"), "first")
    peer.older = peer.deliver(outl.root).read_bytes()
    outl.run("page", "list")
    peer.op(SET_COLLAPSED, peer.block(IDEAS, "a secret"), "", True, False)
    peer.log = peer.deliver(outl.root)
    peer.newer = peer.log.read_bytes()
    outl.run("page", "list")
    return peer


def test_another_devices_rollback_is_found_and_holds_repairs(outl, peer, monkeypatch, tmp_path):
    monkeypatch.setenv("OUTL_BACKUP_DIR", str(tmp_path / "backups"))
    peer.log.write_bytes(peer.older)
    (finding,) = lost(outl)
    assert (finding["severity"], finding["details"]["count"]) == ("error", 3)
    report = outl.data("doctor", "--repair", status=1)
    assert "page.repairs-held" in [each["id"] for each in report["findings"]]
    said = outl.run("salvage", status=1)
    assert b"Nothing to salvage" not in said
    assert b"--from PATH" in said
    (kept,) = DeviceStore().state_directory.rglob("op-digests-*")
    assert b"secret" not in kept.read_bytes()
    follow_hint(outl, finding)
    outl.run("doctor", "--repair")
    assert problems(outl.data("doctor")) == []
    peer.log.unlink()
    assert [each["details"]["count"] for each in lost(outl) if each["severity"] == "error"] == [5]


def test_it_stands_when_the_log_grows_again_or_copies_are_turned_on(outl, peer, monkeypatch):
    peer.log.write_bytes(peer.older)
    for _ in range(3):
        peer.block(IDEAS, "written since")
    peer.deliver(outl.root)
    monkeypatch.delenv("OUTL_LOCAL_COPIES")
    assert [each["details"]["count"] for each in lost(outl)] == [3]


def test_it_clears_when_the_log_or_twins_of_its_ops_arrive(outl, peer):
    peer.log.write_bytes(peer.older)
    assert lost(outl)
    peer.log.write_bytes(peer.newer)
    assert found(outl, LOST) == []
    peer.log.write_bytes(peer.older)
    assert lost(outl)
    actor = peer.actor[:16] + "0" * 10
    twins = [op._replace(stamp=stamp_time(op.stamp) + actor) for op in peer.ops[-3:]]
    log_of(outl.root, actor).write_bytes(b"".join(map(encode_op, twins)))
    assert found(outl, LOST) == []


def test_a_backup_undoes_a_flipped_digit(outl, peer, tmp_path):
    backup = shutil.copy(peer.log, tmp_path)
    peer.log.write_bytes(peer.newer.replace(b",102,105,", b",103,105,"))
    assert lost(outl)
    outl.run("salvage", "--from", str(backup))
    assert logged_texts(outl.root, "ideas") == ["first", "a secret"]
    assert found(outl, LOST) == []


def test_new_line_endings_and_a_log_that_is_not_downloaded_are_no_loss(outl, peer):
    peer.log.write_bytes(peer.newer.replace(b"\n", b"\r\n"))
    assert found(outl, LOST) == []
    peer.log.rename(peer.log.with_name(f".{peer.log.name}.icloud"))
    assert found(outl, LOST) == []


class Snapshotted:
    """A workspace that outl (Rust) wrote, and that this device has never read."""

    def __init__(self, root):
        self.root = shutil.copytree(VECTORS / "rust-workspace/workspace", root)
        self.file = next(root.glob(".outl/snapshots/*.bin"))
        cutoff = max(decode_snapshot(self.file.read_bytes()).cutoffs.values())
        (self.log,) = (log for log in logs_in(root) if log.stem.endswith(cutoff[-26:]))
        self.whole = self.log.read_bytes()
        ops = [op for op in ops_in(self.log) if op.stamp <= cutoff]
        last_edit = max(op.stamp for op in ops if op.kind == "Edit")
        self.older = b"".join(encode_op(op) for op in ops if op.stamp < last_edit)

    def after(self, earlier, later, content):
        """Write a file so that its time of change is past another's."""
        later.write_bytes(content)
        while later.stat().st_ctime_ns <= earlier.stat().st_ctime_ns:
            later.write_bytes(content)


@pytest.fixture
def rust(tmp_path):
    return Snapshotted(tmp_path / "copy")


def test_a_rollback_that_only_a_snapshot_shows(rust, tmp_path):
    rust.after(rust.file, rust.log, rust.older)
    outl = Commands(rust.root)
    (finding,) = lost(outl)
    assert finding["details"]["snapshot"] == f".outl/snapshots/{rust.file.name}"
    assert outl.data("salvage", status=1)["left"]["snapshot_texts"]
    backup = tmp_path / rust.log.name
    backup.write_bytes(rust.whole)
    outl.run("salvage", "--from", str(backup))
    assert found(outl, LOST) == []


def test_a_snapshot_that_synced_before_its_log_is_given_an_hour(rust, monkeypatch):
    rust.log.write_bytes(rust.older)
    rust.after(rust.log, rust.file, rust.file.read_bytes())
    outl = Commands(rust.root)
    (finding,) = found(outl, LOST)
    assert finding["severity"] == "info"
    assert "synced before its log" in finding["hint"]
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    (finding,) = lost(outl)
    follow_hint(outl, finding)
    assert [each["severity"] for each in found(outl, LOST)] == ["info"]


def test_a_new_device_waits_for_a_log_that_has_not_come_at_all(rust):
    rust.log.unlink()
    assert [each["severity"] for each in found(Commands(rust.root), LOST)] == ["info"]


def test_a_snapshot_of_a_log_that_is_not_downloaded_shows_no_loss(rust):
    rust.log.rename(rust.log.with_name(f".{rust.log.name}.icloud"))
    assert found(Commands(rust.root), LOST) == []
