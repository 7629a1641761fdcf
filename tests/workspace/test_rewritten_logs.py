"""Logs that outl (Rust) has compacted or split into shards have lost nothing."""

import shutil

import pytest

from outl_fs import open_workspace
from outl_fs.device.store import DeviceStore
from outl_fs.oplog.listing import list_logs
from outl_fs.oplog.ops import ROOT, now_ms
from outl_fs.outline.pages import page_id
from outl_fs.system.times import DAY_MS
from outl_fs.watch.checking import LogEnd, _ends_of
from tests.support.later_outl import (
    as_actor,
    compact,
    import_block,
    migrate,
    problems,
    texts_in_rust,
    write_snapshot,
)
from tests.support.logs import Peer, add, append_bytes, log_of, logs_in

IDEAS = page_id("ideas")


@pytest.fixture(params=["1", "0"], ids=["witness", "digests"])
def copies(request, monkeypatch):
    monkeypatch.setenv("OUTL_LOCAL_COPIES", request.param)


@pytest.fixture
def actor(outl):
    return add(outl.root, "ideas", "first").actor


def see(outl, rust):
    """Deliver its ops, and let this device read and mark them."""
    log = rust.deliver(outl.root)
    rust.deliver_page_files(outl.root, "ideas")
    assert problems(outl) == []
    return log


def imported(outl, actor):
    """A log that ends on a Move that compaction takes out."""
    rust = as_actor(outl.root, actor)
    import_block(rust, IDEAS, "imported")
    import_block(rust, IDEAS)
    return rust, see(outl, rust)


def drop_lines(log, count):
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-count]))


def forks(outl, actor):
    return add(outl.root, "other", "more").actor != actor


def test_compaction_is_no_loss_and_no_fork(copies, outl, actor):
    _, log = imported(outl, actor)
    write_snapshot(outl.root, actor)
    compact(outl.root, log)
    assert problems(outl) == []
    outl.run("salvage")
    assert not forks(outl, actor)
    assert logs_in(outl.root) == [log]
    assert problems(outl) == []


def test_it_still_is_none_once_the_page_has_been_imported_again(copies, outl, actor):
    rust, log = imported(outl, actor)
    compact(outl.root, log)
    create = rust.ops[0]
    rust.create(create.node, IDEAS, create.value)
    rust.move(create.node, IDEAS, create.value)
    see(outl, rust)


def test_the_witness_lets_go_of_the_log_as_it_was(machine, outl, actor):
    compact(outl.root, imported(outl, actor)[1])
    assert problems(outl) == []
    assert len(list(machine.store.rglob("*.zst"))) == 1


def test_a_mark_of_the_first_release_copes(machine, outl, actor):
    _, log = imported(outl, actor)
    mark = machine.store / "fs/marks" / actor
    lines = mark.read_text().splitlines(keepends=True)
    mark.write_text("".join(line for line in lines if not line.startswith("follows")))
    assert len(mark.read_text().splitlines()) == len(lines) - 1 == 5
    compact(outl.root, log)
    assert not forks(outl, actor)


def test_the_mark_keeps_up_with_a_log_that_is_shorter_than_before(outl, actor):
    rust, log = imported(outl, actor)
    compact(outl.root, log)
    rust.set_property(IDEAS, "k", "v")
    see(outl, rust)
    drop_lines(log, 1)
    assert forks(outl, actor)


def elsewhere(rust):
    rust.move(rust.create("0" * 25 + "A", IDEAS).node, IDEAS)
    return 1


def away_and_back(rust):
    create = rust.create("0" * 25 + "A", IDEAS)
    rust.move(create.node, IDEAS)
    rust.move(create.node, IDEAS, create.value)
    return 2


def after_a_second_create(rust):
    rust.create("0" * 25 + "A", IDEAS)
    create = rust.create("0" * 25 + "A", IDEAS)
    rust.move(create.node, IDEAS, create.value)
    return 1


def of_a_page(rust):
    import_block(rust, ROOT)
    return 1


@pytest.mark.parametrize("moves", [elsewhere, away_and_back, after_a_second_create, of_a_page])
def test_losing_any_other_move_is_a_loss_and_forks(copies, outl, actor, moves):
    rust = as_actor(outl.root, actor)
    count = moves(rust)
    log = rust.deliver(outl.root)
    problems(outl)
    drop_lines(log, count)
    [lost] = outl.data("doctor", "--only", "log.lost-ops", status=1)["findings"]
    assert lost["details"]["count"] == count
    assert forks(outl, actor)


def test_a_snapshot_still_shows_a_rollback_to_just_after_a_create(outl, actor):
    peer = Peer()
    import_block(peer, IDEAS, "never read here")
    log = peer.deliver(outl.root)
    write_snapshot(outl.root, peer.actor)
    drop_lines(log, 2)
    assert "log.lost-ops" in problems(outl)


def test_a_conflict_copy_from_before_compaction_adds_nothing(outl, actor):
    _, log = imported(outl, actor)
    copy = shutil.copy(log, log.with_suffix(".sync-conflict-20260101-000000-ABCDEFG.jsonl"))
    compact(outl.root, log)
    assert problems(outl) == ["sync.conflict"]
    outl.run("salvage", "--from", str(outl.root / ".outl/compact-backup"))
    outl.run("conflicts", "resolve", "--auto", str(outl.root))
    assert not copy.exists()
    assert logs_in(outl.root) == [log]
    assert problems(outl) == []


def test_moves_that_a_peer_sends_back_can_be_compacted_again(copies, outl, actor):
    _, log = imported(outl, actor)
    removed = compact(outl.root, log)
    assert not forks(outl, actor)
    append_bytes(log, b"".join(removed))
    assert problems(outl) == []
    compact(outl.root, log)
    assert problems(outl) == []
    assert not forks(outl, actor)


def test_moves_that_were_sent_back_hide_no_rollback(outl, actor):
    _, log = imported(outl, actor)
    removed = compact(outl.root, log)
    before = log.read_bytes()
    add(outl.root, "ideas", "later")
    append_bytes(log, b"".join(removed))
    problems(outl)
    log.write_bytes(before)
    assert forks(outl, actor)


@pytest.mark.parametrize("rewrite", ["compact", "migrate", "cut"])
def test_the_watcher_says_that_a_log_shrank_only_if_it_was_cut(outl, actor, rewrite):
    _, log = imported(outl, actor)

    def end():
        return _ends_of(list_logs(log.parent).logs).get(f"ops/{log.name}", LogEnd())

    before = end()
    if rewrite == "compact":
        compact(outl.root, log)
    elif rewrite == "migrate":
        migrate(outl.root, actor)
    else:
        drop_lines(log, 2)
    assert end().size < before.size
    assert end().was_cut_from(before) == (rewrite == "cut")


def test_after_a_migration_rust_sees_the_old_notes_and_ours(copies, outl, actor):
    (outl.root / f"ops/.ops-{actor}.idx").write_text('{"offset":0}\n')
    migrate(outl.root, actor)
    assert problems(outl) == []
    for text in ("second", "third"):
        workspace = add(outl.root, "ideas", text)
        assert (workspace.actor, workspace.notices) == (actor, [])
    assert texts_in_rust(outl.root, actor, IDEAS) == ["first", "second", "third"]
    assert problems(outl) == []


def test_a_migrated_workspace_keeps_its_actor_through_a_rename(outl, actor):
    migrate(outl.root, actor)
    assert add(outl.root.rename(outl.root.with_name("renamed")), "ideas", "x").actor == actor


def test_a_rollback_after_a_migration_uses_a_second_log_and_keeps_the_binding(outl, actor):
    migrate(outl.root, actor)
    add(outl.root, "other", "kept", "rolled back")
    log = log_of(outl.root, actor)
    drop_lines(log, 2)
    before = log.read_bytes()
    first, second = add(outl.root, "ideas", "second"), add(outl.root, "ideas", "third")
    assert (first.actor, second.actor, log.read_bytes()) == (actor, actor, before)
    assert ("not extended" in first.notices[0], second.notices) == (True, [])
    assert texts_in_rust(outl.root, actor, IDEAS) == ["first", "second", "third"]
    assert "log.lost-ops" in problems(outl)


def test_a_shard_that_lacks_the_marked_op_is_noticed(outl, actor):
    migrate(outl.root, actor)
    drop_lines(outl.root / "ops" / actor / "ideas.jsonl", 1)
    assert "not extended" in add(outl.root, "other", "x").notices[0]
    assert not log_of(outl.root, actor).exists()


def test_a_shard_dated_ahead_keeps_the_binding_too(outl, actor):
    migrate(outl.root, actor)
    rust = Peer(actor, now_ms() + 3 * DAY_MS)
    rust.page("ahead")
    rust.deliver(outl.root, shard="ahead")
    add(outl.root, "ideas", "second")
    with open_workspace(outl.root) as workspace:
        assert workspace.actor == actor
    assert DeviceStore().read(f"fs/standby/{actor}")
    assert texts_in_rust(outl.root, actor, IDEAS) == ["first", "second"]
