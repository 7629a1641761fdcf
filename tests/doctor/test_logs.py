"""The doctor's `log.*` findings."""

import os
import shutil

import pytest

from outl_fs.oplog.ops import encode_op, now_ms
from outl_fs.system import ulid
from tests.support.logs import Peer, append_bytes, log_of, logs_in
from tests.support.machine import VECTORS, Machine, problems, snapshot, with_id
from tests.support.needs import without_privileges

HOUR = 3_600_000


@pytest.fixture
def peer():
    peer = Peer()
    peer.block(peer.page("ideas"), "first")
    return peer


@pytest.fixture
def log(outl, peer):
    """A peer's log, which this device has yet to read."""
    peer.deliver_page_files(outl.root, "ideas")
    return peer.deliver(outl.root)


def unseen_line(peer):
    return encode_op(peer.set_property(peer.ops[0].node, "list", None))


def test_a_healthy_workspace_has_no_warning_and_is_not_changed(outl, log):
    before = snapshot(outl.root)
    report = outl.data("doctor", "--strict")
    assert problems(report) == []
    assert report["op_count"] == sum(each.count(b"\n") for each in outl.logs().values())
    assert snapshot(outl.root) == before


def test_a_workspace_from_rust_is_healthy_even_without_its_dot_folder(machine, tmp_path):
    copy = shutil.copytree(VECTORS / "rust-workspace/workspace", tmp_path / "copy")
    assert problems(machine.doctor(copy, status=0)) == []
    shutil.rmtree(copy / ".outl")
    assert problems(machine.doctor(copy, "--only", "log", "--only", "page", status=0)) == []
    append_bytes(logs_in(copy)[0], b"rubbish\n")
    assert "log.bad-line" in problems(machine.doctor(copy, status=1))
    assert not (copy / ".outl").exists()


@pytest.mark.parametrize("line", [b"rubbish", b"\xff\xfe", b"\0" * 40, b'{"op":{"Fly":{}}}'])
def test_a_bad_line_is_named_by_number_and_offset(outl, peer, log, line):
    outl.data("doctor")
    offset = log.stat().st_size
    append_bytes(log, line + b"\n" + unseen_line(peer))
    for flags in ([], [], ["--no-cache"]):
        (finding,) = with_id(outl.data("doctor", *flags, status=1), "log.bad-line")
        assert (finding["severity"], finding["path"]) == ("error", f"ops/{log.name}")
        assert (finding["details"]["line"], finding["details"]["offset"]) == (6, offset)


def test_a_torn_tail_is_a_warning_that_clears_when_the_rest_arrives(outl, peer, log):
    line = unseen_line(peer)
    append_bytes(log, line[:70])
    assert problems(outl.data("doctor")) == ["log.torn-tail"]
    append_bytes(log, line[70:])
    assert problems(outl.data("doctor")) == []


def test_a_torn_tail_that_an_append_healed_is_not_an_error(outl):
    (own,) = logs_in(outl.root)
    append_bytes(own, encode_op(Peer().create(ulid.fresh(), ulid.fresh()))[:150])
    outl.run("daily", "append", "--text", "after the crash")
    assert problems(outl.data("doctor")) == ["log.torn-tail"]


def test_glued_ops_are_a_warning_and_all_count(outl, peer, log):
    count = outl.data("doctor")["op_count"]
    append_bytes(log, unseen_line(peer).rstrip() + unseen_line(peer))
    report = outl.data("doctor")
    assert (problems(report), report["op_count"]) == (["log.glued"], count + 2)


@pytest.mark.parametrize(("hours", "expected"), [(23, []), (25, ["log.future-stamp"])])
def test_a_stamp_over_a_day_ahead_is_a_warning(outl, peer, log, hours, expected):
    peer.ms = now_ms() + hours * HOUR
    append_bytes(log, unseen_line(peer))
    assert problems(outl.data("doctor")) == expected


def test_an_op_in_the_file_of_another_actor_is_a_warning(outl, peer, log):
    stranger = log_of(outl.root, ulid.fresh())
    stranger.write_bytes(unseen_line(peer))
    report = outl.data("doctor")
    assert problems(report) == ["log.foreign-op"]
    assert with_id(report, "log.foreign-op")[0]["path"] == f"ops/{stranger.name}"


def test_pages_without_any_log_are_an_error_and_are_kept(outl, tmp_path):
    copy = shutil.copytree(outl.root, tmp_path / "copy", ignore=shutil.ignore_patterns("*.jsonl"))
    before = snapshot(copy)
    report = Machine(tmp_path / "other").doctor(copy, "--repair", "--force", status=1)
    assert [each["severity"] for each in with_id(report, "log.missing")] == ["error"]
    assert snapshot(copy) == before


def test_a_conflict_copy_is_a_fork_only_if_it_has_ops_of_its_own(outl, peer, log):
    copy = shutil.copy(log, log.with_suffix(".sync-conflict-20260101-101010-ABCDEFG.jsonl"))
    assert problems(outl.data("doctor", "--only", "log")) == []
    append_bytes(copy, unseen_line(peer) + unseen_line(peer))
    (finding,) = with_id(outl.data("doctor", status=1), "log.forked")
    assert (finding["path"], finding["details"]["count"]) == (f"ops/{copy.name}", 2)


def test_crlf_from_git_is_no_loss(outl, log):
    outl.data("doctor")
    for each in logs_in(outl.root):
        each.write_bytes(each.read_bytes().replace(b"\n", b"\r\n"))
    report = outl.data("doctor")
    assert any(".gitattributes" in each["hint"] for each in report["findings"])
    assert outl.data("salvage")["ops"] == 0


def test_a_rewrite_of_the_same_size_and_mtime_is_caught(outl, log):
    outl.data("doctor")
    outl.data("doctor")
    before = log.stat()
    with log.open("r+b") as file:
        file.write(log.read_bytes().replace(b"page-kind", b"page-mind"))
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    (finding,) = with_id(outl.data("doctor", status=1), "log.lost-ops")
    assert finding["details"]["count"] == 1


def test_an_unreadable_log_is_an_error_but_not_a_loss(outl, log, tmp_path):
    outl.data("doctor")
    log.chmod(0)
    report = Machine(tmp_path / "home", without_privileges()).doctor(outl.root, status=1)
    assert any(each["path"] == f"ops/{log.name}" for each in report["findings"])
    assert with_id(report, "log.lost-ops") == []


def test_a_log_that_is_not_downloaded_is_not_a_loss(machine, outl, log):
    outl.data("doctor")
    log.unlink()
    log.with_name(f".{log.name}.icloud").write_bytes(b"bplist00")
    assert with_id(machine.doctor(outl.root), "log.lost-ops") == []


def test_a_second_workspace_id_is_reported(machine, outl):
    outl.data("doctor")
    copy = outl.root / ".outl/workspace-id.sync-conflict-20260101-101010-ABCDEFG"
    copy.write_text(f"{ulid.fresh()}\n")
    assert [each for each in problems(machine.doctor(outl.root)) if not each.startswith("sync.")]
