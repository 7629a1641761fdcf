"""The doctor's `page.*` findings, and which pages it may rewrite."""

import json
import os
import shlex
import shutil
import time

import pytest

from outl_fs.oplog.ops import encode_op
from outl_fs.outline.pages import page_id
from outl_fs.outline.sidecar import file_hash
from tests.support.logs import Peer, append_bytes, log_of, page_files
from tests.support.machine import problems, snapshot, with_id

IDEAS = page_id("ideas")


@pytest.fixture
def peer(outl):
    peer = Peer()
    peer.page("ideas")
    peer.blocks = [peer.block(IDEAS, text) for text in ("one", "two")]
    peer.deliver(outl.root)
    peer.deliver_page_files(outl.root, "ideas")
    return peer


@pytest.fixture
def page(outl, peer):
    return outl.root / "pages/ideas.md"


@pytest.fixture
def stale(outl, peer, page):
    peer.edit(peer.blocks[0], "one, revised")
    peer.deliver(outl.root)
    return page


def about_pages(report):
    return [each for each in report["findings"] if each["id"].startswith("page.")]


def ids(report):
    return sorted(each["id"] for each in about_pages(report))


def rewrite_with_sidecar(page, markdown):
    sidecar = json.loads(page.with_suffix(".outl").read_bytes())
    page.write_bytes(markdown)
    sidecar["last_synced_hash"] = file_hash(markdown)
    page.with_suffix(".outl").write_text(json.dumps(sidecar))


def forced_repair_changes_nothing(machine, root):
    before = snapshot(root)
    report = machine.doctor(root, "--repair", "--force")
    assert snapshot(root) == before
    return report


def test_a_stale_page_is_rendered_and_restore_puts_it_back(outl, stale):
    before, logs = page_files(outl.root, "ideas"), snapshot(outl.root / "ops")
    (finding,) = with_id(outl.data("doctor"), "page.stale")
    assert (finding["path"], finding["severity"]) == ("pages/ideas.md", "warn")
    assert page_files(outl.root, "ideas") == before
    assert ids(outl.data("doctor", "--repair")) == []
    assert stale.read_bytes() == b"- one, revised\n- two\n"
    assert snapshot(outl.root / "ops") == logs
    outl.run("restore")
    assert page_files(outl.root, "ideas") == before


def test_a_missing_page_is_rendered_and_restore_removes_it(outl, page):
    outl.data("doctor")
    page.unlink()
    page.with_suffix(".outl").unlink()
    assert problems(outl.data("doctor")) == ["page.missing"]
    assert b"outl undo" in outl.run("doctor", "--repair")
    assert page.read_bytes() == b"- one\n- two\n"
    outl.run("restore")
    assert page_files(outl.root, "ideas") == [None, None]


def test_a_page_that_is_not_downloaded_is_not_written(machine, outl, page):
    page.unlink()
    page.with_name(".ideas.md.icloud").write_bytes(b"bplist00")
    assert "page.missing" not in ids(forced_repair_changes_nothing(machine, outl.root))


@pytest.mark.parametrize("sidecar", [None, b"{ not json", b""])
def test_a_current_file_only_has_its_sidecar_rebuilt(machine, outl, page, sidecar):
    path, before = page.with_suffix(".outl"), page.stat().st_mtime_ns
    path.unlink() if sidecar is None else path.write_bytes(sidecar)
    assert problems(machine.doctor(outl.root, "--only", "page")) == ["page.sidecar"]
    assert ids(outl.data("doctor", "--repair")) == []
    assert page.stat().st_mtime_ns == before
    assert [each["text"] for each in json.loads(path.read_bytes())["blocks"]] == ["one", "two"]


def test_a_sidecar_of_a_newer_version_is_never_rewritten(machine, outl, page):
    path = page.with_suffix(".outl")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"version": 99}))
    findings = forced_repair_changes_nothing(machine, outl.root)["findings"]
    assert [each["id"] for each in findings if each["severity"] != "info"] == [
        "workspace.newer-outl"
    ]


@pytest.mark.parametrize("edited", [b"- one\n- two\n- mine\n", b"- one\n", b"- two\n- one\n"])
def test_an_edit_is_never_rewritten(machine, outl, stale, edited):
    outl.data("doctor")
    stale.write_bytes(edited)
    assert ids(forced_repair_changes_nothing(machine, outl.root)) == ["page.edited"]


def test_an_older_rendering_without_a_sidecar_is_not_provably_stale(machine, outl, stale):
    stale.with_suffix(".outl").unlink()
    assert "page.stale" not in ids(forced_repair_changes_nothing(machine, outl.root))


@pytest.mark.parametrize(
    "change",
    [
        lambda peer: peer.block(IDEAS, "three"),
        lambda peer: peer.edit(peer.blocks[0], "retyped"),
        lambda peer: peer.set_property(peer.blocks[0], "status", "open"),
        lambda peer: peer.set_property(IDEAS, "title", "Ideas"),
    ],
    ids=["block", "text", "property", "page property"],
)
def test_a_page_that_arrives_before_its_ops_is_kept_until_they_do(machine, outl, peer, change):
    change(peer)
    peer.deliver_page_files(outl.root, "ideas")
    assert problems(forced_repair_changes_nothing(machine, outl.root)) == ["page.unlogged"]
    peer.deliver(outl.root)
    assert ids(outl.data("doctor")) == []


def test_a_matching_hash_does_not_vouch_for_a_line_in_no_op(machine, outl, stale):
    rewrite_with_sidecar(stale, b"- one\n  status:: typed\n- two\n- three\n")
    assert problems(forced_repair_changes_nothing(machine, outl.root)) == ["page.unlogged"]


def test_a_file_with_no_page_and_a_sidecar_with_no_file_are_reported(machine, outl, page):
    page.with_name("draft.md").write_bytes(b"- typed in an editor\n")
    shutil.copy(page.with_suffix(".outl"), page.with_name("gone.outl"))
    paths = {each["path"] for each in about_pages(machine.doctor(outl.root, "--repair"))}
    assert paths == {"pages/draft.md", "pages/gone.outl"}
    assert page.with_name("draft.md").read_bytes() == b"- typed in an editor\n"


def test_a_slug_from_a_log_cannot_lead_out_of_the_folder(machine, outl, peer, tmp_path):
    peer.block(peer.page("../../outside"), "text")
    peer.deliver(outl.root)
    assert problems(forced_repair_changes_nothing(machine, outl.root))
    assert list(tmp_path.glob("outside*")) == []


def damage(root, peer):
    append_bytes(log_of(root, peer.actor), b"rubbish\n")


def lose(root, peer):
    log = log_of(root, peer.actor)
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(line for line in lines if b"page-kind" not in line))


def fork(root, peer):
    copy = root / f"ops/ops-{peer.actor} (conflict_on_2026-01-01).jsonl"
    copy.write_bytes(encode_op(peer.edit(peer.blocks[1], "forked")))


def evict(root, peer):
    (root / f"ops/.ops-{Peer().actor}.jsonl.icloud").write_bytes(b"bplist00")


@pytest.mark.parametrize("harm", [damage, lose, fork, evict])
def test_page_repairs_are_held_while_a_log_is_in_doubt(machine, outl, peer, stale, harm):
    outl.data("doctor")
    harm(outl.root, peer)
    report = forced_repair_changes_nothing(machine, outl.root)
    assert len(with_id(report, "page.repairs-held")) == 1
    assert report["repairable"] == []


@pytest.mark.parametrize(
    ("pages", "lines", "is_over"), [(1, 100, False), (1, 101, True), (20, 1, False), (21, 1, True)]
)
def test_repairs_that_remove_too_much_need_force(outl, pages, lines, is_over):
    peer, slugs = Peer(), [f"page-{number}" for number in range(pages)]
    blocks = [peer.block(node, f"line {n}") for node in map(peer.page, slugs) for n in range(lines)]
    for slug in slugs:
        peer.block(page_id(slug), "kept")
        peer.deliver_page_files(outl.root, slug)
    for block in blocks:
        peer.delete(block)
    peer.deliver(outl.root)
    (size,) = with_id(outl.data("doctor", status=int(is_over)), "page.repair-size")
    assert size["severity"] == ("error" if is_over else "warn")
    before = snapshot(outl.root)
    outl.run("doctor", "--repair", status=int(is_over))
    assert (snapshot(outl.root) == before) == is_over
    assert ids(outl.data("doctor", "--repair", "--force")) == []
    assert {page_files(outl.root, slug)[0] for slug in slugs} == {b"- kept\n"}


def test_repairs_that_only_add_lines_have_no_ceiling(outl):
    peer = Peer()
    for number in range(30):
        peer.block(peer.page(f"page-{number}"), "new")
    peer.deliver(outl.root)
    assert ids(outl.data("doctor", "--repair")) == []


def test_reconciled_text_that_a_late_op_repeats_is_reported(outl, peer, page):
    late = peer.block(IDEAS, "three")
    page.write_bytes(b"- one\n- two\n- three\n")
    outl.run("reconcile")
    peer.deliver(outl.root)
    (finding,) = about_pages(outl.data("doctor", "--repair"))
    assert finding["path"] == "pages/ideas.md"
    assert finding["details"]["original"] == late


def test_an_edit_of_an_older_file_never_retypes_a_block_that_it_did_not_show(outl, peer, page):
    outl.run("doctor")
    peer.block(IDEAS, "theirs")
    peer.deliver(outl.root)
    peer.deliver_page_files(outl.root, "ideas")
    page.write_bytes(b"- one\n- two\n- mine\n")  # Their sidecar won the conflict, and our file.
    # It cannot be told from a deletion, so it must be as visible as one.
    assert b"theirs" in outl.run("reconcile")


def test_an_edit_that_waits_for_days_becomes_a_warning_though_it_is_saved_again(
    outl, page, days_pass
):
    page.write_bytes(b"- one\n- two\n- mine\n")
    os.utime(page, (1e9, 1e9))  # Sync brings another device's time along.
    assert with_id(outl.data("doctor"), "page.edited")[0]["severity"] == "info"
    days_pass(3)
    page.write_bytes(b"- one\n- two\n- mine\n- more\n")
    os.utime(page, (time.time(), time.time()))
    (finding,) = with_id(outl.data("doctor"), "page.edited")
    assert finding["severity"] == "warn"
    outl.run(*shlex.split(finding["hint"].split("`")[1])[1:])
    assert ids(outl.data("doctor")) == []
    page.write_bytes(page.read_bytes() + b"- later\n")
    os.utime(page, (time.time(), time.time()))
    assert with_id(outl.data("doctor"), "page.edited")[0]["severity"] == "info"


def test_odd_lines_and_trashed_blocks_are_not_written_to_the_shared_orphans_log(outl, peer, page):
    page.write_bytes(b"- one\n# Heading\nprose\n")
    assert "page.dialect" in ids(outl.data("doctor", "--repair"))
    outl.run("reconcile")
    assert (outl.root / ".outl/orphans.log").read_bytes() == b""
    assert outl.data("block", "get", peer.blocks[1])["text"] == "two"


@pytest.mark.parametrize("original", [b"shared\nours", b"", None])
def test_a_conflict_copy_of_the_orphans_log_is_cleared_with_no_line_lost(outl, original):
    log = outl.root / ".outl/orphans.log"
    copy = log.with_name("orphans.sync-conflict-20260314-091502-K7QW2ZD.log")
    copy.write_bytes(b"shared\ntheirs\n")
    log.unlink()
    if original is not None:
        log.write_bytes(original)
    (finding,) = with_id(outl.data("doctor", status=1), "sync.conflict")
    outl.run(*shlex.split(finding["hint"].split("`")[1])[1:])
    assert sorted(log.read_bytes().split()) == sorted(
        {b"shared", b"theirs", *(original or b"").split()}
    )
    assert problems(outl.data("doctor")) == []
