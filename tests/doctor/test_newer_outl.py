"""What a later outl wrote is one finding, is never damage, and is never rewritten or dropped."""

import json
import shutil

import pytest

from outl_fs.oplog.newer import newer_op
from outl_fs.oplog.ops import encode_op, now_ms
from outl_fs.outline.pages import page_id
from tests.support.later_outl import findings_of, newer_line, problems, write_snapshot
from tests.support.logs import (
    LONG_AGO,
    Peer,
    add,
    append_bytes,
    log_of,
    logged_texts,
    page_files,
)

NEWER = "workspace.newer-outl"
COPY = ".sync-conflict-20260101-000000-ABCDEFG.jsonl"


@pytest.fixture
def actor(outl):
    return add(outl.root, "ideas", "first").actor


@pytest.fixture
def log(outl, actor):
    """A peer's log, which ends on a kind of op that we do not know."""
    peer = Peer()
    peer.block(page_id("ideas"), "theirs")
    log = peer.deliver(outl.root)
    peer.deliver_page_files(outl.root, "ideas")
    append_bytes(log, newer_line(peer.actor, peer.ms + 1))
    return log


def drop_last_line(log):
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-1]))


def test_a_misspelt_or_unsound_op_is_not_newer():
    peer = Peer()
    move = encode_op(peer.move(page_id("a"), page_id("b")))
    assert newer_op(move.replace(b"Move", b"Relocate")).kind == "Relocate"
    assert newer_op(newer_line(peer.actor, 5, "Mute")).kind == "Mute"
    damaged = [move.replace(b"Move", b"Mnve"), move.replace(b"position", b"p"), b"[]", b"\xff"]
    damaged += [newer_line(peer.actor, -1), newer_line("x", 5), newer_line(peer.actor, 5, "\x1b")]
    assert [newer_op(line) for line in damaged] == [None] * len(damaged)


def test_an_op_a_sidecar_and_a_snapshot_are_one_finding(outl, actor, log):
    sidecar = outl.root / "pages/ideas.outl"
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | {"pipeline_version": 6}))
    snapshot = write_snapshot(outl.root, actor, version=5)
    before = page_files(outl.root, "ideas"), snapshot.read_bytes()
    [finding] = [each for each in findings_of(outl) if each.id == NEWER]
    assert [finding.details[key] for key in ("ops", "sidecars", "snapshots")] == [1, 1, 1]
    assert "Upgrade outl-fs" in finding.hint
    assert problems(outl) == [NEWER]
    outl.run("doctor", "--repair", "--force")
    assert (page_files(outl.root, "ideas"), snapshot.read_bytes()) == before
    assert outl.refusal("doctor", "--accept", NEWER) == "INVALID_ARG"


def test_a_snapshot_with_another_checksum_is_newer_but_a_damaged_version_is_not(outl, actor):
    snapshot = write_snapshot(outl.root, actor)
    content = snapshot.read_bytes()
    snapshot.write_bytes(b"\5" + content[1:-32])
    assert problems(outl) == [NEWER]
    snapshot.write_bytes(b"\5" + content[1:])
    assert problems(outl) == ["log.snapshot-invalid"]


def test_a_snapshot_or_index_that_includes_a_newer_op_is_sound(outl, actor, log):
    sound, peer = log.read_bytes(), Peer(log.stem[4:], LONG_AGO + 2)
    drop_last_line(log)
    peer.set_property(page_id("ideas"), "pinned", "yes")
    peer.deliver(outl.root)
    write_snapshot(outl.root, actor)
    log.write_bytes(sound)
    offsets = [0, *(at + 1 for at, byte in enumerate(sound[:-1]) if byte == 10)]
    index = log.with_name(f".{log.stem}.idx")
    index.write_text("".join(f'{{"offset":{offset}}}\n' for offset in offsets))
    assert [each.id for each in findings_of(outl)] == [NEWER]


def test_a_block_that_a_newer_op_may_have_made_is_not_called_missing(outl, log):
    peer = Peer(ms=LONG_AGO + 10)
    peer.edit("0" * 25 + "A", "on a block that we never saw made")
    peer.deliver(outl.root)
    assert [each.id for each in findings_of(outl)] == [NEWER]


def test_versions_of_a_page_with_a_newer_sidecar_are_not_combined(outl, actor):
    page, sidecar = outl.root / "pages/ideas.md", outl.root / "pages/ideas.outl"
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | {"pipeline_version": 6}))
    copy = page.with_suffix(COPY.replace(".jsonl", ".md"))
    page.write_text("- second\n")
    copy.write_text("- third\n")
    assert b"newer outl" in outl.run("conflicts", "resolve", "--auto", str(outl.root))
    assert (page.read_text(), copy.read_text()) == ("- second\n", "- third\n")


def test_pages_are_not_repaired_or_imported_but_a_note_reaches_the_log(outl, log):
    page = outl.root / "pages/ideas.md"
    page.write_text(edited := page.read_text() + "- typed\n")
    (missing := outl.root / "pages/templates-journal.md").unlink()
    outl.run("doctor", "--repair")
    assert problems(outl) == [NEWER]
    with_hold = outl.run("reconcile", "--force").decode()
    assert "newer outl" in with_hold + outl.stderr
    add(outl.root, "ideas", "captured")
    assert "captured" in logged_texts(outl.root, "ideas")
    assert (page.read_text(), missing.exists()) == (edited, False)


def test_a_write_leaves_a_page_that_may_show_a_newer_op(outl, log):
    before = page_files(outl.root, "ideas")
    outl.run("block", "append", "--page", "ideas", "--text", "captured")
    assert "newer outl" in outl.stderr
    assert page_files(outl.root, "ideas") == before


def test_a_lost_newer_op_is_kept_until_its_log_has_it_again(outl, log):
    whole = log.read_bytes()
    assert problems(outl) == [NEWER]
    drop_last_line(log)
    assert problems(outl) == [NEWER]
    outl.run("salvage")
    assert "Upgrade outl-fs" in outl.stderr
    assert outl.refusal("salvage", "--discard", "--confirm") == "NEWER_FORMAT"
    assert "logs lack 1" in findings_of(outl)[0].hint
    log.write_bytes(whole)
    assert "logs lack" not in findings_of(outl)[0].hint


def test_a_rebuild_keeps_the_witness_of_newer_ops(machine, outl, log, tmp_path):
    problems(outl)
    streams = set(machine.store.rglob("*.zst"))
    shutil.rmtree(outl.root)
    outl.run("salvage", "--into", str(tmp_path / "rebuilt"))
    assert "Upgrade outl-fs" in outl.stderr
    assert streams <= set(machine.store.rglob("*.zst"))


def test_a_conflict_copy_goes_only_if_the_logs_have_its_newer_ops(outl, log):
    copy = shutil.copy(log, log.with_suffix(COPY))
    whole = log.read_bytes()
    drop_last_line(log)
    outl.run("conflicts", "resolve", "--redundant", str(outl.root))
    assert copy.exists()
    log.write_bytes(whole + newer_line(log.stem[4:], LONG_AGO + 9))
    outl.run("conflicts", "resolve", "--redundant", str(outl.root))
    assert not copy.exists()


def test_a_log_that_lost_a_newer_op_is_not_extended(outl, actor):
    log = log_of(outl.root, actor)
    append_bytes(log, newer_line(actor, now_ms() + 1))
    problems(outl)
    drop_last_line(log)
    assert add(outl.root, "ideas", "second").actor != actor


def test_a_page_is_not_renamed(outl, log):
    assert outl.refusal("page", "rename", "ideas", "plans") == "NEWER_FORMAT"
