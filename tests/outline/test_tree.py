import random

import pytest

from outl_fs.oplog.ops import ROOT, TRASH
from outl_fs.outline.model import ancestry, walk
from outl_fs.system import ulid
from tests.support.logs import Peer, replay, tangled_ops

A, B, C = map(ulid.encode, (10, 11, 12))


@pytest.fixture
def peer():
    """Has made A under the root, and B under A."""
    peer = Peer()
    peer.create(A, ROOT)
    peer.create(B, A)
    return peer


def test_a_deleted_node_keeps_its_children_and_is_not_created_again(peer):
    peer.delete(A)
    peer.create(A, ROOT)
    assert ancestry(replay(peer.ops), B) == [B, A, TRASH]


@pytest.mark.parametrize("parent", [A, B])
def test_a_move_that_would_make_a_cycle_does_nothing(peer, parent):
    peer.move(A, parent)
    assert ancestry(replay(peer.ops), B) == [B, A, ROOT]


def test_a_parent_need_not_exist_and_a_create_makes_no_cycle():
    peer = Peer()
    peer.create(A, B)
    peer.create(B, A)
    assert ancestry(replay(peer.ops), A) == [A, B]


def test_a_move_before_the_create_is_lost_but_text_and_properties_are_not(peer):
    peer.move(C, B)
    peer.edit(C, "early")
    peer.set_property(C, "key", "value")
    peer.create(C, A)
    node = replay(peer.ops).node(C)
    assert (node.parent, node.text, node.properties) == (A, "early", {"key": {"Text": "value"}})


def test_the_last_value_of_a_property_wins(peer):
    for key, value in [("kept", "1"), ("gone", "1"), ("kept", "2"), ("gone", None)]:
        peer.set_property(A, key, value)
    assert replay(reversed(peer.ops)).node(A).properties == {"kept": {"Text": "2"}}


def test_siblings_at_one_position_are_ordered_by_id():
    peer = Peer()
    for node, position in [(B, "n"), (A, "n"), (C, "a")]:
        peer.create(node, ROOT, position)
    assert [node.id for node in replay(peer.ops).children(ROOT)] == [C, A, B]


def test_of_two_ops_with_one_stamp_every_device_applies_the_same_one(peer):
    first = peer.set_property(A, "one", "x")
    rival = first._replace(target="two")
    forwards, backwards = replay([*peer.ops, rival]), replay([rival, *peer.ops])
    assert forwards.node(A) == backwards.node(A)
    assert len(forwards.node(A).properties) == 1


@pytest.mark.parametrize("seed", range(20))
def test_order_and_duplicates_change_nothing(seed):
    chance = random.Random(seed)
    ops, nodes = tangled_ops(chance, ["one", "two"])
    shuffled = ops + chance.choices(ops, k=30)
    chance.shuffle(shuffled)
    expected, found = replay(ops), replay(shuffled)
    assert walk(found, ROOT) == walk(expected, ROOT)
    assert list(map(found.node, nodes)) == list(map(expected.node, nodes))
