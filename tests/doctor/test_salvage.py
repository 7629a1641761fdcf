"""`outl salvage`."""

import shutil

import pytest

from outl_fs.oplog.ops import encode_op, stamp_time
from outl_fs.outline.pages import page_id
from tests.support.commands import Commands
from tests.support.logs import Peer, append_bytes, log_of, logged_texts, logs_in, ops_in, page_files
from tests.support.machine import Machine, problems, snapshot, with_id

IDEAS = page_id("ideas")


@pytest.fixture
def peer(outl):
    peer = Peer()
    peer.first = peer.block(peer.page("ideas"), "first")
    peer.log = peer.deliver(outl.root)
    peer.deliver_page_files(outl.root, "ideas")
    return peer


def lose_new_ops(outl, peer):
    """This device sees the peer's latest ops, then sync puts the older log back."""
    older = peer.log.read_bytes()
    newer = peer.deliver(outl.root).read_bytes()
    outl.run("page", "list")
    peer.log.write_bytes(older)
    return newer


@pytest.fixture
def lost(outl, peer):
    """The log as it was with the block that is now lost."""
    peer.second = peer.block(IDEAS, "second")
    return lose_new_ops(outl, peer)


def unseen_lines(peer):
    peer.block(IDEAS, "second")
    return b"".join(map(encode_op, peer.ops[-2:]))


def timed(ops):
    return [(stamp_time(op.stamp), op.body) for op in ops]


def test_lost_ops_return_at_their_own_times_in_a_new_log(machine, outl, peer, lost):
    outl.run("doctor", "--repair", "--force", status=1)
    before = outl.logs()
    assert logged_texts(outl.root, "ideas") == ["first"]
    result = outl.data("salvage")
    assert (result["ops"], len(result["logs"]), result["superseded"]) == (2, 1, [])
    assert before.items() < outl.logs().items()
    (new,) = (log for log in logs_in(outl.root) if log.name not in before)
    assert timed(ops_in(new)) == timed(peer.ops[-2:])
    assert {log_of(outl.root, op.actor) for op in ops_in(new)} == {new}
    assert page_files(outl.root, "ideas")[0] == b"- first\n- second\n"
    assert problems(outl.data("doctor")) == []


def test_each_actor_that_lost_ops_gets_a_log_of_its_own(outl, peer, lost):
    other = Peer(ms=peer.ms - 2)
    other.block(IDEAS, "at the same time")
    log = other.deliver(outl.root)
    outl.run("page", "list")
    log.unlink()
    assert len(outl.data("salvage")["logs"]) == 2
    assert sorted(logged_texts(outl.root, "ideas")) == ["at the same time", "first", "second"]


def test_a_second_run_and_the_return_of_the_log_double_nothing(outl, peer, lost):
    outl.run("salvage")
    before = outl.logs()
    assert (outl.data("salvage")["ops"], outl.logs()) == (0, before)
    peer.log.write_bytes(lost)
    assert logged_texts(outl.root, "ideas") == ["first", "second"]
    assert problems(outl.data("doctor")) == []


def test_a_dry_run_shows_the_pages_and_writes_nothing(outl, lost):
    before = snapshot(outl.root)
    pages = outl.data("salvage", "--dry-run")["pages"]
    assert pages == [{"slug": "ideas", "ops": 2, "texts": ["second"]}]
    assert b"second" in outl.run("salvage", "--dry-run")
    assert snapshot(outl.root) == before
    assert logged_texts(outl.root, "ideas") == ["first"]
    assert [each["text"] for each in outl.data("page", "get", "ideas")["outline"]] == ["first"]


def test_a_newer_deletion_wins_even_if_it_arrives_afterwards(outl, peer, lost):
    outl.run("salvage")
    offline = Peer(ms=peer.ms)
    offline.delete(peer.second)
    offline.deliver(outl.root)
    assert logged_texts(outl.root, "ideas") == ["first"]


def test_a_hand_edit_of_an_affected_page_is_kept(outl, lost):
    (outl.root / "pages/ideas.md").write_bytes(b"- first\n- by hand\n")
    assert outl.data("salvage")["ops"] == 2
    assert page_files(outl.root, "ideas")[0] == b"- first\n- by hand\n"


def test_a_block_edited_again_keeps_both_texts(outl, peer):
    peer.edit(peer.first, "lost wording")
    newer = lose_new_ops(outl, peer)
    outl.run("block", "update", peer.first, "--text", "newer wording")
    assert outl.data("salvage")["superseded"] == [{"block": peer.first, "text": "lost wording"}]
    assert logged_texts(outl.root, "ideas") == ["lost wording", "newer wording"]
    peer.log.write_bytes(newer)
    assert logged_texts(outl.root, "ideas") == ["lost wording", "newer wording"]
    assert outl.data("salvage")["ops"] == 0


def test_a_lost_edit_that_is_the_newer_one_is_not_erased(outl, peer):
    rival = Peer(ms=peer.ms)
    rival.hear(peer.ops)
    rival.edit(peer.first, "older wording")
    peer.ms += 1000
    peer.edit(peer.first, "newest wording")
    lose_new_ops(outl, peer)
    rival.deliver(outl.root)
    outl.run("salvage")
    assert logged_texts(outl.root, "ideas") == ["older wording", "newest wording"]


@pytest.mark.parametrize(
    "ending",
    [
        ".sync-conflict-20260101-101010-ABCDEFG.jsonl",
        " (conflict_on_2026-01-01).jsonl",
        " 2.jsonl",
        ".jsonl..path1",
        ".jsonl.conflict2",
    ],
)
def test_a_conflict_copy_is_a_source_and_is_left_in_place(outl, peer, ending):
    copy = peer.log.with_name(peer.log.stem + ending)
    copy.write_bytes(content := peer.log.read_bytes() + unseen_lines(peer))
    assert outl.data("salvage")["ops"] == 2
    assert (logged_texts(outl.root, "ideas"), copy.read_bytes()) == (["first", "second"], content)
    assert problems(outl.data("doctor", "--only", "log", "--only", "page")) == []


@pytest.mark.parametrize("shape", [b"%s\0\0\0\n", b"\0\0\xff%s\n", b'{"ts":{"phys%s\n'])
def test_whole_ops_in_a_bad_line_return_and_the_line_drops_to_info(outl, peer, shape):
    append_bytes(peer.log, shape % unseen_lines(peer).replace(b"\n", b""))
    assert with_id(outl.data("doctor", status=1), "log.bad-line")
    assert outl.data("salvage")["ops"] == 2
    assert logged_texts(outl.root, "ideas") == ["first", "second"]
    assert problems(outl.data("doctor")) == []


def test_a_line_damaged_after_it_was_witnessed_drops_to_info(outl, peer):
    outl.run("page", "list")
    peer.log.write_bytes(peer.log.read_bytes().replace(b"text_op", b"\0" * 7))
    assert outl.data("salvage")["ops"] == 1
    assert problems(outl.data("doctor")) == []


@pytest.mark.parametrize("given", ["", "ops", "file"])
def test_from_reads_a_backup_or_a_versions_folder(outl, peer, tmp_path, given):
    version = tmp_path / ".stversions/ops" / f"{peer.log.stem}~20260101-101010.jsonl"
    append_bytes(version, peer.log.read_bytes() + unseen_lines(peer))
    path = version if given == "file" else tmp_path / ".stversions" / given
    assert outl.data("salvage", "--from", str(path))["ops"] == 2
    assert logged_texts(outl.root, "ideas") == ["first", "second"]


def test_from_refuses_a_missing_path_and_another_workspace(outl, tmp_path):
    other = Commands(tmp_path / "other")
    outl.refusal("salvage", "--from", str(tmp_path / "nowhere"))
    outl.refusal("salvage", "--from", str(other.root))


def test_two_devices_that_salvage_at_once_converge(outl, peer, tmp_path):
    peer.edit(peer.first, "lost wording")
    peer.block(IDEAS, "second")
    older = peer.log.read_bytes()
    peer.deliver(outl.root)
    other, theirs = Machine(tmp_path / "other"), shutil.copytree(outl.root, tmp_path / "theirs")
    other.doctor(theirs)
    outl.run("page", "list")
    peer.log.write_bytes(older)
    outl.run("block", "update", peer.first, "--text", "newer wording")
    shutil.copytree(outl.root / "ops", theirs / "ops", dirs_exist_ok=True)
    outl.run("salvage")
    other.run("salvage", "-w", theirs)
    shutil.copytree(outl.root / "ops", theirs / "ops", dirs_exist_ok=True)
    shutil.copytree(theirs / "ops", outl.root / "ops", dirs_exist_ok=True)
    assert logged_texts(theirs, "ideas") == ["lost wording", "newer wording", "second"]
    assert problems(outl.data("doctor")) == problems(other.doctor(theirs)) == []


def test_a_salvage_log_that_is_lost_in_turn_is_salvaged_once(outl, lost):
    before = set(logs_in(outl.root))
    outl.run("salvage")
    (set(logs_in(outl.root)) - before).pop().unlink()
    assert outl.data("salvage")["ops"] == 2
    assert problems(outl.data("doctor")) == []


def test_discard_needs_confirmation_and_erases_our_copies(machine, outl, peer, tmp_path):
    peer.block(IDEAS, "hunter2-secret")
    lose_new_ops(outl, peer)
    assert outl.refusal("salvage", "--discard") == "CONFIRM_REQUIRED"
    before = snapshot(outl.root)
    outl.run("salvage", "--discard", "--confirm")
    assert snapshot(outl.root) == before
    files = [path for path in machine.home.rglob("*") if path.is_file()]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []
    assert problems(outl.data("doctor")) == []
    shutil.rmtree(outl.root)
    outl.run("salvage", "--into", str(tmp_path / "rebuilt"))
    assert logged_texts(tmp_path / "rebuilt", "ideas") == ["first"]


def test_discard_accepts_the_present_damage_but_none_to_come(outl, peer):
    glued = unseen_lines(peer).replace(b"\n", b"", 1)
    append_bytes(peer.log, b"rubbish\n" + glued + encode_op(peer.delete(peer.first))[:50])
    assert {"log.bad-line", "log.glued", "log.torn-tail"} < {
        *problems(outl.data("doctor", status=1))
    }
    outl.run("salvage", "--discard", "--confirm")
    assert problems(outl.data("doctor", "--repair")) == []
    assert page_files(outl.root, "ideas")[0] == b"- first\n- second\n"
    append_bytes(peer.log, b"\nmore rubbish\n")
    assert problems(outl.data("doctor", status=1)) == ["log.bad-line"]


def test_discard_clears_the_loss_of_a_deleted_root(machine, outl):
    shutil.rmtree(outl.root)
    outl.run("salvage", "--discard", "--confirm")
    assert with_id(machine.doctor("--all"), "log.lost-ops") == []
    assert list(machine.store.rglob("*.zst")) == []
    assert not outl.root.exists()


@pytest.mark.parametrize("name", ["rebuilt", "notes"])
def test_into_rebuilds_a_folder_under_fresh_actors(machine, outl, peer, tmp_path, name):
    outl.run("block", "append", "--page", "ideas", "--text", "ours")
    names, target = set(outl.logs()), tmp_path / name
    workspace_id = (outl.root / ".outl/workspace-id").read_bytes()
    shutil.rmtree(outl.root)
    outl.run("salvage", "--into", str(target))
    assert page_files(target, "ideas")[0] == b"- first\n- ours\n"
    assert (target / ".outl/workspace-id").read_bytes() == workspace_id
    machine.run("daily", "append", "--text", "afterwards", "-w", target)
    assert names.isdisjoint(log.name for log in logs_in(target))
    assert problems(machine.doctor(target)) == []
    assert with_id(machine.doctor("--all"), "log.lost-ops") == []


def test_into_refuses_a_folder_that_holds_something(outl, tmp_path):
    append_bytes(tmp_path / "taken/file", b"mine")
    before = snapshot(tmp_path / "taken")
    shutil.rmtree(outl.root)
    outl.refusal("salvage", "--into", str(tmp_path / "taken"))
    assert snapshot(tmp_path / "taken") == before


def test_both_texts_are_kept_when_both_updates_were_lost(outl, peer):
    peer.edit(peer.first, "lost wording")
    lose_new_ops(outl, peer)
    own = log_of(outl.root, outl.data("workspace", "info")["actor"])
    older = own.read_bytes()
    outl.run("block", "update", peer.first, "--text", "newer wording")
    own.write_bytes(older)
    outl.run("salvage")
    assert logged_texts(outl.root, "ideas") == ["lost wording", "newer wording"]


def test_a_line_stays_an_error_if_only_some_of_its_ops_return(outl, peer):
    intact = peer.log.read_bytes()
    peer.block(IDEAS, "witnessed")
    peer.deliver(outl.root)
    outl.run("page", "list")
    peer.block(IDEAS, "never seen here")
    size = peer.deliver(outl.root).stat().st_size
    peer.log.write_bytes(intact.ljust(size - 1, b"\0") + b"\n")
    assert outl.data("salvage")["ops"] == 2
    assert problems(outl.data("doctor", "--only", "log", status=1)) == ["log.bad-line"]
