"""Siblings that share a position: finding them, and parting them."""

import random
import shutil

import pytest

from outl_fs.oplog.ops import ROOT, TRASH
from outl_fs.outline.model import Node
from outl_fs.outline.pages import page_id
from outl_fs.outline.positions import is_valid
from outl_fs.outline.ties import new_positions
from outl_fs.system import ulid
from tests.support.commands import Commands
from tests.support.findings import found
from tests.support.logs import Peer, add, logged_texts, logs_in, page_files, replayed

TIED = "log.tied-position"
IDEAS = page_id("ideas")


def tied_block(peer, parent, text, position="n"):
    node = ulid.fresh()
    peer.create(node, parent, position)
    peer.edit(node, text)
    return node


def has_tie(root, parent):
    positions = [node.position for node in replayed(root).children(parent)]
    return len(set(positions)) < len(positions)


def cure(outl):
    (finding,) = found(outl, TIED)
    _, _, _, *words = finding["hint"].split("`")[1].split()
    return outl.data(*words)


@pytest.fixture
def peer(outl):
    peer = Peer()
    peer.page("ideas")
    peer.blocks = sorted(tied_block(peer, IDEAS, f"tied {number}") for number in range(3))
    tied_block(peer, IDEAS, "with no room before it", "na")
    peer.deliver(outl.root)
    peer.deliver_page_files(outl.root, "ideas")
    return peer


def test_notes_added_after_a_loss_follow_the_ones_that_return(outl):
    add(outl.root, "ideas", "first")
    (log,) = logs_in(outl.root)
    older = log.read_bytes()
    add(outl.root, "ideas", "lost 1", "lost 2")
    log.write_bytes(older)
    add(outl.root, "ideas", "new 1", "new 2")
    outl.run("salvage")
    assert logged_texts(outl.root, "ideas") == ["first", "lost 1", "lost 2", "new 1", "new 2"]
    assert not has_tie(outl.root, IDEAS)
    assert found(outl, TIED) == []


def test_one_command_parts_blocks_and_pages_in_the_order_shown(outl, peer):
    for _ in range(2):
        tied_block(peer, peer.blocks[0], "nested")
    peer.move(peer.page("other"), ROOT, replayed(outl.root).node(IDEAS).position)
    peer.deliver(outl.root)
    texts, files, logs = (
        logged_texts(outl.root, "ideas"),
        page_files(outl.root, "ideas"),
        outl.logs(),
    )
    (finding,) = found(outl, TIED)
    assert finding["severity"] == "warn"
    assert finding["details"] == {"count": 7, "tied_pages": 2, "pages": ["ideas"]}
    assert outl.data("salvage", "--dry-run")["moved"] == cure(outl)["moved"] > 0
    assert not any(has_tie(outl.root, parent) for parent in (ROOT, IDEAS, peer.blocks[0]))
    assert (logged_texts(outl.root, "ideas"), page_files(outl.root, "ideas")) == (texts, files)
    assert logs.items() < outl.logs().items()
    assert found(outl, TIED) == []


def test_ties_are_followed_as_they_come_and_go_and_not_in_the_trash(outl, peer):
    counts = []
    for change in (
        lambda: peer.delete(peer.blocks[0]),
        lambda: peer.move(peer.blocks[1], IDEAS, "b"),
        lambda: peer.move(peer.blocks[0], IDEAS, "b"),
        lambda: peer.delete(IDEAS),
    ):
        change()
        peer.deliver(outl.root)
        counts.append([each["details"]["count"] for each in found(outl, TIED)])
    assert counts == [[2], [], [2], []]


@pytest.mark.parametrize("actor", ["0" * 25 + "2", "7" + "Z" * 25])
def test_a_deletion_or_move_made_meanwhile_stands(outl, peer, actor):
    offline = Peer(actor, ms=peer.ms)
    offline.delete(peer.blocks[1])
    offline.move(peer.blocks[2], peer.blocks[0])
    cure(outl)
    offline.deliver(outl.root)
    tree = replayed(outl.root)
    assert [tree.node(node).parent for node in peer.blocks] == [IDEAS, TRASH, peer.blocks[0]]


def test_two_devices_that_cure_at_once_agree(outl, peer, tmp_path):
    texts = logged_texts(outl.root, "ideas")
    other = Commands(shutil.copytree(outl.root, tmp_path / "other"))
    cure(outl)
    for log in cure(other)["logs"]:
        shutil.copy(other.root / log, outl.root / log)
    assert replayed(outl.root).children(IDEAS) == replayed(other.root).children(IDEAS)
    assert logged_texts(outl.root, "ideas") == texts
    assert found(outl, TIED) == []


def test_new_positions_keep_any_order_and_leave_no_tie():
    chance = random.Random(1)
    for _ in range(100):
        choices = ["a", "aa", "aaa", "ab", "b", "n", "z", "zz", "zzbb"]
        positions = sorted(chance.choices(choices, k=chance.randrange(1, 30)))
        siblings = [
            Node(f"{number:026}", ROOT, position, "", {}, False, False, False, False)
            for number, position in enumerate(positions)
        ]
        loose = {node.id for node in siblings if chance.random() < 0.1}
        changes = new_positions(siblings, loose)
        parted = [changes.get(node.id, node.position) for node in siblings]
        assert parted == sorted(set(parted))
        assert all(map(is_valid, parted))
