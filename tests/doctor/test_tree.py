"""What the doctor says about the outline, and that each hint is a cure."""

import random
import re
import shlex
import sqlite3
from contextlib import closing

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.doctor.tree_problems import find_tree_problems
from outl_fs.oplog.ops import EDIT, ROOT, encode_op
from outl_fs.system import ulid
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.replica import Replica
from tests.support.findings import found
from tests.support.logs import Peer, append_bytes, log_of, tangled_ops, texts


@pytest.fixture
def peer():
    return Peer()


def follow(outl, finding, start):
    command = re.search(f"`outl (?:-w \\S+ )?({start}[^`]*)`", finding["hint"])[1]
    outl.run(*shlex.split(command))


def test_the_trash_is_counted_and_twenty_are_listed(outl, peer):
    page = peer.page("ideas")
    for _ in range(23):
        peer.delete(peer.block(page, "gone ((blk-zzzzzz))"))
    peer.deliver(outl.root)
    (trash,) = found(outl, "log.trash")
    assert (trash["severity"], trash["details"]["count"]) == ("info", 23)
    assert [each["text"] for each in trash["details"]["items"]] == ["gone ((blk-zzzzzz))"] * 20
    assert found(outl, "page.broken-ref") == []


def test_ops_for_an_unknown_block_warn_until_accepted_or_created(outl, peer):
    first, second = ulid.fresh(), ulid.fresh()
    peer.edit(first, "early")
    peer.deliver(outl.root)
    outl.run("doctor", "--repair", "--only", "log.unknown-node")
    (finding,) = found(outl, "log.unknown-node")
    assert (finding["severity"], finding["details"]["nodes"]) == ("warn", [first])
    follow(outl, finding, "doctor")
    assert [each["severity"] for each in found(outl, "log.unknown-node")] == ["info"]
    peer.edit(second, "another")
    peer.deliver(outl.root)
    assert [each["severity"] for each in found(outl, "log.unknown-node")] == ["warn"]
    for node in (first, second):
        peer.create(node, peer.page("ideas"))
    peer.deliver(outl.root)
    assert found(outl, "log.unknown-node") == []


def unknown_parent(peer, page):
    return peer.block(ulid.fresh(), "adrift")


def positioned(position):
    def make(peer, page):
        node = peer.block(page, "odd")
        peer.move(node, page, position)
        return node

    return make


def garbled(peer, page):
    node = peer.block(page, "sound")
    peer.op(EDIT, node, "", b"\xff\xff\xff")
    return node


def incomplete(peer, page):
    node = peer.block(page, "first")
    peer.ops.pop()
    peer.edit(node, "second")
    return node


@pytest.mark.parametrize(
    ("finding_id", "make", "cure"),
    [
        ("log.unknown-parent", unknown_parent, "block delete"),
        ("log.bad-position", positioned("A1"), "block move"),
        ("log.bad-position", positioned("~"), "block move"),
        ("log.bad-edit", garbled, "block update"),
        ("log.bad-edit", garbled, "block delete"),
        ("log.incomplete-block", incomplete, "block delete"),
        ("page.broken-ref", lambda peer, page: peer.block(page, "!((blk-zzzzzz))"), "block update"),
    ],
)
def test_a_faulty_block_is_named_and_the_hint_cures_it(outl, peer, finding_id, make, cure):
    page = peer.page("ideas")
    peer.block(page, "fine")
    node = make(peer, page)
    peer.deliver(outl.root)
    (finding,) = found(outl, finding_id)
    assert (finding["severity"], finding["details"]["node"]) == ("warn", node)
    follow(outl, finding, cure)
    assert found(outl, finding_id) == []


def test_a_fault_of_a_page_itself_can_be_accepted(outl, peer):
    peer.move(peer.page("ideas"), ROOT, "A")
    peer.deliver(outl.root)
    follow(outl, *found(outl, "log.bad-position"), "doctor")
    assert [each["severity"] for each in found(outl, "log.bad-position")] == ["info"]


def test_a_long_list_is_cut_short(outl, peer):
    for _ in range(30):
        unknown_parent(peer, None)
    peer.deliver(outl.root)
    findings = found(outl, "log.unknown-parent")
    assert len(findings) == 20
    assert "more like it" in findings[-1]["message"]


def test_a_reference_breaks_when_its_block_is_deleted_and_code_is_ignored(outl, peer):
    page = peer.page("ideas")
    target = peer.block(page, "target")
    handle = f"blk-{target[-6:].lower()}"
    peer.block(page, f"see (({handle})) and `((blk-zzzzzz))`")
    peer.deliver(outl.root)
    assert found(outl, "page.broken-ref") == []
    outl.run("block", "delete", target, "--confirm")
    assert [each["details"]["handles"] for each in found(outl, "page.broken-ref")] == [[handle]]


def test_a_second_page_with_one_slug_warns_while_it_hides_blocks(outl, peer):
    peer.page("ideas")
    second = ulid.fresh()
    peer.create(second, ROOT)
    peer.set_property(second, "page-slug", "ideas")
    peer.block(second, "hidden")
    peer.deliver(outl.root)
    (finding,) = found(outl, "page.duplicate-slug")
    assert (finding["severity"], finding["details"]["node"]) == ("warn", second)
    follow(outl, finding, "block move")
    assert texts(outl.root, "ideas") == ["hidden"]
    assert [each["severity"] for each in found(outl, "page.duplicate-slug")] == ["info"]


def test_reconciled_text_that_a_late_op_repeats_is_named(outl, peer):
    page = peer.page("ideas")
    peer.block(page, "first")
    peer.deliver(outl.root)
    peer.deliver_page_files(outl.root, "ideas")
    late = peer.block(page, "late")
    (outl.root / "pages/ideas.md").write_text("- first\n- late\n- twice\n- twice\n")
    outl.run("reconcile")
    assert found(outl, "page.duplicate-text") == []
    peer.deliver(outl.root)
    (finding,) = found(outl, "page.duplicate-text")
    assert finding["details"]["original"] == late
    assert "reconcile ideas`" in finding["hint"]
    outl.run("reconcile", "ideas")
    assert sorted(texts(outl.root, "ideas")) == ["first", "late", "twice", "twice"]
    assert found(outl, "page.duplicate-text") == []


def test_so_is_text_that_release_0_1_imported_under_a_random_id(outl, peer):
    page = peer.page("ideas")
    peer.deliver(outl.root)
    peer.block(page, "late")
    imported = outl.data("block", "append", "--page", "ideas", "--text", "late")["id"]
    with closing(Replica(Layout(outl.root), DeviceStore())) as replica:
        seen = replica.known.state_directory / "seen-1.sqlite"
    with closing(sqlite3.connect(seen)) as database, database:
        database.execute("INSERT INTO reconciled VALUES (?)", (imported,))
    peer.deliver(outl.root)
    (finding,) = found(outl, "page.duplicate-text")
    follow(outl, finding, "block delete")
    assert texts(outl.root, "ideas") == ["late"]


@pytest.mark.parametrize("seed", range(3))
def test_absent_nodes_are_the_same_whether_ops_arrive_singly_or_together(outl, seed):
    chance = random.Random(seed)
    ops, _ = tangled_ops(chance, ["ideas"], count=40)
    chance.shuffle(ops)
    for op in ops:
        append_bytes(log_of(outl.root, op.actor), encode_op(op))
        with Replica(Layout(outl.root), DeviceStore()).reading() as index:
            survey = find_tree_problems(index, ())
            index.remember("absent-nodes", None)
            assert survey == find_tree_problems(index, ())
