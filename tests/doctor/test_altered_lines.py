"""Damage that leaves a log's line valid, and outl's offsets into a damaged log."""

import shutil

import pytest

from outl_fs.oplog.ops import EDIT, ROOT, SET_PROPERTY, TRASH, encode_op
from outl_fs.outline.model import walk
from outl_fs.outline.pages import page_id
from outl_fs.outline.text import CLIENT_MASK, Document, read_text
from tests.support.commands import Commands
from tests.support.findings import found
from tests.support.logs import (
    Peer,
    logged_texts,
    logs_in,
    ops_in,
    page_files,
    replayed,
    write_as_rust,
)
from tests.support.machine import problems

IDEAS = page_id("ideas")
BILL, RENT = "01HF0000000000000000000B11", "01HF0000000000000000000B22"
LOWEST, HIGHEST = "01HF000000000000" + "0" * 10, "01HF000000000000" + "Z" * 10

# The op to damage, counted from the first block's Create, and a change to its line.
FLIPS = {
    "text": (1, b",49,48,48,", b",57,48,48,"),
    "name of the text": (1, b",99,111,", b",98,111,"),
    "clock of the text": (1, b",0,4,1,7,", b",9,4,1,7,"),
    "text, to what is not UTF-8": (1, b",112,97,", b",192,97,"),
    "id in an edit": (1, b"B11", b"B17"),
    "stamp of an edit": (1, b"1700000000005", b"1700000090005"),
    "id in a create": (0, b"B11", b"B17"),
    "position in a create": (0, b'"position":"g"', b'"position":"w"'),
    "property": (4, b'"Text":"15"', b'"Text":"75"'),
    "key": (4, b'"day1"', b'"day7"'),
    "position in a move": (5, b'"position":"t"', b'"position":"d"'),
    "stamp of a property": (6, b"1700000000010", b"1700000000090"),
}


def make_peer(outl, actor=None, write=write_as_rust):
    peer = Peer(actor, write=write)
    peer.page("ideas")
    peer.create(BILL, IDEAS, "g")
    peer.edit(BILL, "pay 100")
    peer.create(RENT, IDEAS, "c")
    peer.edit(RENT, "rent")
    peer.set_property(BILL, "day1", "15")
    peer.move(RENT, IDEAS, "t")
    peer.set_property(RENT, "state", "open")
    peer.set_property(RENT, "state", "paid")
    peer.log = peer.deliver(outl.root)
    peer.deliver_page_files(outl.root, "ideas")
    outl.run("page", "list")
    return peer


def flip(peer, name):
    """Returns the log as it was."""
    number, old, new = FLIPS[name]
    whole, line = peer.log.read_bytes(), encode_op(peer.ops[3 + number])
    assert old in line
    peer.log.write_bytes(whole.replace(line, line.replace(old, new)))
    return whole


def shown(root):
    return [(node.id, node.text, node.properties) for _, node in walk(replayed(root), IDEAS)]


@pytest.mark.parametrize(
    ("name", "actor"),
    [*((name, LOWEST) for name in FLIPS), ("text", HIGHEST)],
)
def test_salvage_gives_what_was_witnessed(outl, name, actor):
    peer = make_peer(outl, actor)
    before, page = shown(outl.root), page_files(outl.root, "ideas")[0]
    whole = flip(peer, name)
    assert outl.data("salvage")["mended"]
    assert (shown(outl.root), page_files(outl.root, "ideas")[0]) == (before, page)
    assert problems(outl.data("doctor")) == []
    # Another device may never have had the damage, or may put the log right.
    peer.log.write_bytes(whole)
    assert (found(outl, "log.lost-ops"), shown(outl.root)) == ([], before)


def test_the_text_is_right_in_whichever_order_a_client_applies_it(outl):
    flip(make_peer(outl), "text")
    outl.run("salvage")
    ops = [op for log in logs_in(outl.root) for op in ops_in(log)]
    updates = sorted({op.value for op in ops if op.kind == EDIT and op.node == BILL})
    assert read_text(updates) == read_text(updates[::-1]) == ("pay 100", False)


def test_two_devices_that_mend_at_once_double_nothing(outl, tmp_path):
    peer = make_peer(outl)
    other = Commands(shutil.copytree(outl.root, tmp_path / "other"))
    flip(peer, "text")
    shutil.copy(peer.log, other.root / "ops")
    outl.run("salvage")
    for log in other.data("salvage")["logs"]:
        shutil.copy(other.root / log, outl.root / log)
    assert logged_texts(outl.root, "ideas") == ["pay 100", "rent"]


@pytest.mark.parametrize(
    ("typed", "kept"), [("pay 900 today", "pay 100 today"), ("all settled", "all settled")]
)
def test_an_edit_made_since_the_damage_is_kept(outl, typed, kept):
    flip(make_peer(outl), "text")
    outl.run("block", "update", BILL, "--text", typed)
    outl.run("salvage")
    assert logged_texts(outl.root, "ideas") == [kept, "rent"]


def test_later_edits_stand_when_an_early_one_can_no_longer_be_decoded(outl):
    peer = make_peer(outl)
    outl.run("block", "update", BILL, "--text", "pay 100 today")
    flip(peer, "text, to what is not UTF-8")
    outl.run("salvage")
    assert logged_texts(outl.root, "ideas") == ["pay 100 today", "rent"]


def test_text_typed_where_damage_hid_the_old_is_not_glued_to_it(outl):
    flip(make_peer(outl), "text, to what is not UTF-8")
    outl.run("block", "update", BILL, "--text", "all settled")
    outl.run("salvage")
    assert sorted(logged_texts(outl.root, "ideas")) == ["all settled", "pay 100", "rent"]


def test_a_client_that_damage_made_too_large_leaves_no_conflict(outl):
    # This client's last byte has two digits before and after, so the line keeps its length.
    peer = make_peer(outl, write=lambda earlier, text: Document(earlier, CLIENT_MASK).change(text))
    edit = peer.ops[4]
    update = bytearray(edit.value)
    update[update.index(b"\0\4\1\7content") - 1] += 32
    damaged = encode_op(edit._replace(value=bytes(update)))
    peer.log.write_bytes(peer.log.read_bytes().replace(encode_op(edit), damaged))
    assert outl.data("salvage")["mended"] == [BILL]
    assert logged_texts(outl.root, "ideas") == ["pay 100", "rent"]
    assert found(outl, "page.concurrent-edit") == []


def test_a_later_deletion_is_not_undone(outl):
    peer = make_peer(outl)
    flip(peer, "position in a move")
    outl.run("salvage")
    peer.delete(RENT)
    peer.deliver(outl.root)
    assert replayed(outl.root).node(RENT).parent == TRASH


@pytest.mark.parametrize("name", ["text", "stamp of a property"])
def test_damage_that_sync_put_right_is_no_loss(outl, name):
    peer = make_peer(outl)
    whole = flip(peer, name)
    outl.run("doctor", "--only", "log.lost-ops", status=1)
    peer.log.write_bytes(whole)
    assert found(outl, "log.lost-ops") == []


def test_a_damaged_conflict_copy_does_not_overrule_its_log(outl):
    peer = make_peer(outl, HIGHEST)
    copy = peer.log.with_name(f"{peer.log.stem}.sync-conflict-20260101-000000-AAAAAAA.jsonl")
    copy.write_bytes(peer.log.read_bytes().replace(*FLIPS["text"][1:]))
    outl.run("salvage")
    assert logged_texts(outl.root, "ideas") == ["pay 100", "rent"]


def test_a_value_that_was_set_twice_is_not_taken_for_damage(outl):
    peer = make_peer(outl)
    peer.set_property(RENT, "state", "open")
    lost = [op for op in peer.ops if op.kind == SET_PROPERTY][-3:-1]
    content = peer.deliver(outl.root).read_bytes()
    outl.run("page", "list")
    peer.log.write_bytes(content.replace(b"".join(map(encode_op, lost)), b""))
    assert outl.data("salvage")["mended"] == []
    assert replayed(outl.root).node(RENT).properties == {"state": {"Text": "open"}}


def test_salvage_removes_the_offsets_of_a_damaged_log_only(outl):
    peer = make_peer(outl)
    ops = outl.root / "ops"
    stale = [ops / f".ops-{peer.actor}{ending}" for ending in (".idx", ".nodes.idx")]
    sound = ops / f".ops-{ROOT}.idx"
    peer.log.write_bytes(peer.log.read_bytes().replace(b'"Edit"', b'"Ed\0t"', 1))
    # The second round is as on a device that gets the result of the first by sync.
    for _ in range(2):
        for path in (*stale, sound):
            path.touch()
        outl.run("salvage", "--dry-run")
        assert all(path.exists() for path in stale)
        outl.run("salvage")
        assert list(ops.glob(".*.idx")) == [sound]


def test_a_dry_run_shows_the_witnessed_text(outl):
    flip(make_peer(outl), "text")
    [page] = outl.data("salvage", "--dry-run")["pages"]
    assert page["texts"] == ["pay 100"]
