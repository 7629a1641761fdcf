"""Whatever happens to a log or to the index costs time, and never gives a wrong answer."""

import os
import random
import shutil

import pytest

from outl_fs import open_workspace
from outl_fs.oplog.ops import encode_op
from outl_fs.outline.pages import page_id
from tests.support.logs import LONG_AGO, Peer, add, append_bytes, logged_texts, texts

WORDS = [f"word {number:03}" for number in range(200)]


@pytest.fixture
def peer(notes):
    """Has delivered a page of WORDS, which the index holds."""
    peer = Peer()
    page = peer.page("ideas")
    peer.blocks = [peer.block(page, word) for word in WORDS]
    peer.log = peer.deliver(notes)
    assert texts(notes, "ideas") == WORDS
    return peer


def reworded(log):
    old, new = (",".join(map(str, word)).encode() for word in (b"word 100", b"ward 100"))
    content = log.read_bytes()
    assert content.count(old) == 1
    # A space after the shorter number keeps every offset as it was.
    return content.replace(old, new.replace(b"97,", b"97, "))


def test_a_late_move_undoes_a_newer_one_that_now_makes_a_cycle(notes, peer):
    one, two = peer.blocks[:2]
    late = Peer(ms=peer.ms)
    peer.ms += 100
    peer.move(one, two)
    peer.deliver(notes)
    assert texts(notes, "ideas") == WORDS[1:]
    late.move(two, one)
    late.deliver(notes)
    assert texts(notes, "ideas") == [WORDS[0], *WORDS[2:]]


def test_a_late_create_wakes_a_move_and_a_late_property_loses(notes, peer):
    late = Peer(ms=LONG_AGO - 100)
    block = late.block(peer.blocks[0], "late")
    late.set_property(block, "key", "older")
    peer.move(block, page_id("ideas"))
    peer.set_property(block, "key", "newer")
    peer.deliver(notes)
    assert texts(notes, "ideas") == WORDS
    late.deliver(notes)
    with open_workspace(notes) as workspace:
        assert workspace.render("ideas").endswith("\n- late\n  key:: newer\n")


def test_a_shortened_log_takes_its_blocks_away_and_brings_them_back(notes, peer):
    whole = peer.log.read_bytes()
    peer.log.write_bytes(b"".join(map(encode_op, peer.ops[:-20])))
    assert texts(notes, "ideas") == WORDS[:-10]
    peer.log.write_bytes(whole)
    assert texts(notes, "ideas") == WORDS


def test_a_removed_log_takes_its_page_away(notes, peer):
    peer.log.unlink()
    with open_workspace(notes) as workspace:
        assert "ideas" not in [page.slug for page in workspace.pages()]


@pytest.mark.parametrize("grows", [False, True], ids=["same size", "longer"])
@pytest.mark.parametrize("in_place", [False, True], ids=["renamed over", "in place"])
def test_a_change_in_the_middle_of_a_log_is_seen_despite_its_mtime(notes, peer, in_place, grows):
    status = peer.log.stat()
    target = peer.log if in_place else notes / "incoming"
    target.write_bytes(reworded(peer.log))
    target.replace(peer.log)
    if grows:
        peer.set_property(peer.blocks[0], "key", "value")
        peer.deliver(notes)
    os.utime(peer.log, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert texts(notes, "ideas") == [*WORDS[:100], "ward 100", *WORDS[101:]]


def test_a_log_that_arrives_a_few_bytes_at_a_time_is_right_at_each_step(notes, peer):
    start = len(peer.ops)
    peer.block(page_id("ideas"), "last")
    for line in map(encode_op, peer.ops[start:]):
        for piece in (line[:40], line[40:-1], line[-1:]):
            append_bytes(peer.log, piece)
            assert texts(notes, "ideas") == logged_texts(notes, "ideas")
    assert texts(notes, "ideas") == [*WORDS, "last"]


def test_an_unfinished_line_that_turns_bad_is_dropped(notes, peer):
    append_bytes(peer.log, encode_op(peer.delete(peer.blocks[0])).strip())
    assert texts(notes, "ideas") == WORDS[1:]
    append_bytes(peer.log, b"junk\n")
    assert texts(notes, "ideas") == WORDS


def test_a_conflict_copy_of_a_log_is_not_replayed(notes, peer):
    copy = peer.log.with_name(f"{peer.log.stem}.sync-conflict-20260101-000000-ABCDEFG.jsonl")
    copy.write_bytes(encode_op(peer.delete(peer.blocks[0])))
    assert texts(notes, "ideas") == WORDS


DAMAGE = {
    "emptied": lambda content: b"",
    "halved": lambda content: content[: len(content) // 2],
    "noise": lambda content: random.Random(4).randbytes(len(content)),
    "zeroed after its header": lambda content: content[:4096].ljust(len(content), b"\0"),
    "zeroed at its end": lambda content: content[: len(content) // 2].ljust(len(content), b"\0"),
    "changed inside a value": lambda content: content.replace(b"word 100", b"ward 100"),
}


@pytest.mark.parametrize("first_use", ["read", "write"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_corrupt_index_is_rebuilt(machine, notes, peer, damage, first_use):
    files = [path for path in (machine.store / "fs/cache").rglob("*") if path.is_file()]
    assert files
    for path in files:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    if first_use == "read":
        assert texts(notes, "ideas") == WORDS
    add(notes, "ideas", "last")
    assert texts(notes, "ideas") == logged_texts(notes, "ideas") == [*WORDS, "last"]
    assert (notes / "pages/ideas.md").read_text().splitlines()[:-1] == [f"- {w}" for w in WORDS]


def test_an_index_restored_from_a_backup_catches_up(machine, notes, peer, tmp_path):
    cache = machine.store / "fs/cache"
    shutil.copytree(cache, tmp_path / "backup")
    add(notes, "ideas", "one")
    shutil.rmtree(cache)
    shutil.copytree(tmp_path / "backup", cache)
    add(notes, "ideas", "two")
    assert texts(notes, "ideas") == [*WORDS, "one", "two"]


def test_copies_of_one_workspace_give_their_own_answers(notes, peer, tmp_path):
    copy = shutil.copytree(notes, tmp_path / "copy")
    add(copy, "ideas", "there")
    add(notes, "ideas", "here")
    assert (texts(notes, "ideas")[200:], texts(copy, "ideas")[200:]) == (["here"], ["there"])
