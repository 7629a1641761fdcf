"""What the doctor says about the snapshots of outl (Rust), using one that it wrote."""

import hashlib
import shutil

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.doctor.checks.logs import app_files, snapshots, tree, workspace_id
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import diagnose
from outl_fs.oplog.ops import CREATE, SET_COLLAPSED, SNOOZE, stamp_parts
from outl_fs.outline.pages import page_id
from outl_fs.outline.snapshot import SnapshotError, decode_snapshot
from outl_fs.repair.engine import Status, carry_out
from tests.support.commands import Commands
from tests.support.findings import found
from tests.support.logs import Peer, logs_in, ops_in, replayed
from tests.support.machine import VECTORS

HIDES = "log.snapshot-hides-ops"


@pytest.fixture
def outl(tmp_path):
    return Commands(shutil.copytree(VECTORS / "rust-workspace/workspace", tmp_path / "copy"))


@pytest.fixture
def file(outl):
    return next(outl.root.glob(".outl/snapshots/*.bin"))


def sealed(body):
    return body + hashlib.sha256(body + bytes(32)).digest()


def test_the_workspace_that_rust_wrote_has_no_warning(outl):
    checks = (*snapshots.CHECKS, *app_files.CHECKS, *workspace_id.CHECKS, *tree.CHECKS)
    findings = [each for check in checks for kind in check.kinds for each in found(outl, kind.id)]
    assert [each for each in findings if each["severity"] != "info"] == []


def test_a_snapshot_decodes_to_what_the_logs_give(outl, file):
    page = replayed(outl.root).node(page_id("ideas"))
    decoded = decode_snapshot(file.read_bytes())
    assert decoded.places[page.id] == (page.parent, page.position)
    assert decoded.properties[page.id]["page-slug"] == {"Text": "ideas"}


def test_a_body_of_the_wrong_length_is_refused_even_with_a_good_checksum(file):
    body = file.read_bytes()[:-32]
    for wrong in [body + b"\0", *(body[:length] for length in range(0, len(body), 37))]:
        with pytest.raises(SnapshotError):
            decode_snapshot(sealed(wrong))


def test_an_unfinished_snapshot_and_having_none_are_info(outl, file):
    assert found(outl, "log.no-snapshot") == []
    file.rename(f"{file}.tmp")
    findings = found(outl, "log.no-snapshot") + found(outl, "log.snapshot-scratch")
    assert [each["severity"] for each in findings] == ["info", "info"]


def test_an_unreadable_snapshot_warns(outl, file):
    file.unlink()
    file.mkdir()
    assert [each["severity"] for each in found(outl, "log.snapshot-unreadable")] == ["warn"]


@pytest.mark.parametrize(
    "spoil",
    [lambda _: b"", lambda good: good[:50] + b"?" + good[51:], lambda g: sealed(b"\3" + g[1:-32])],
)
def test_an_invalid_snapshot_is_deleted_and_can_be_restored(outl, file, spoil):
    assert found(outl, "log.snapshot-invalid") == []
    file.write_bytes(spoiled := spoil(file.read_bytes()))
    outl.run("doctor", "--repair", "--only", "log.snapshot-invalid")
    assert not file.exists()
    outl.run("restore")
    assert file.read_bytes() == spoiled


def test_a_snapshot_rewritten_since_the_check_is_kept(outl, file):
    good, store = file.read_bytes(), DeviceStore()
    file.write_bytes(b"bad")
    report = diagnose(store, Options(frozenset({"log.snapshot-invalid"})), outl.root)
    file.write_bytes(good)
    assert carry_out(store, report.repairs, "doctor").tally(Status.SKIPPED) == 1
    assert file.read_bytes() == good


def just_before_the_cutoff(file):
    ms, _, actor = stamp_parts(max(decode_snapshot(file.read_bytes()).cutoffs.values()))
    return Peer(actor, ms - 3)


@pytest.mark.parametrize(
    "change",
    [
        lambda peer, page: peer.block(page, "unseen"),
        lambda peer, page: peer.edit(page, "unseen"),
        lambda peer, page: peer.delete(page),
        lambda peer, page: peer.set_property(page, "seen", "no"),
        lambda peer, page: peer.op(SET_COLLAPSED, page, "", True, False),
        lambda peer, page: peer.op(SNOOZE, page, "", "5", None),
    ],
)
def test_an_op_stamped_before_its_actors_cutoff_is_hidden(outl, file, change):
    assert found(outl, HIDES) == []
    peer = just_before_the_cutoff(file)
    change(peer, page_id("ideas"))
    peer.deliver(outl.root)
    (finding,) = found(outl, HIDES)
    assert (finding["severity"], finding["details"]["nodes"]) == ("warn", [peer.ops[0].node])
    outl.run("doctor", "--repair", "--only", HIDES)
    assert not file.exists()


def test_later_ops_are_not_hidden(outl, file):
    peer = just_before_the_cutoff(file)
    peer.ms += 1000
    peer.block(page_id("ideas"), "later")
    peer.delete(page_id("ideas"))
    peer.deliver(outl.root)
    assert found(outl, HIDES) == []


def test_an_old_op_of_an_unlisted_actor_is_not_hidden(outl):
    peer = Peer()
    peer.block(page_id("ideas"), "from an offline device")
    peer.deliver(outl.root)
    assert found(outl, HIDES) == []


def test_a_snapshot_that_knows_more_than_the_logs_is_left_alone(outl):
    for log in logs_in(outl.root):
        kept = [op.kind == CREATE for op in ops_in(log)]
        lines = zip(log.read_bytes().splitlines(keepends=True), kept, strict=True)
        log.write_bytes(b"".join(line for line, keep in lines if keep))
    assert found(outl, HIDES) == []
