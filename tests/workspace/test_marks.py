"""A log that has been rolled back is never extended, and an id on its way is never minted."""

import shutil

import pytest

from outl_fs import OutlError, init_workspace, open_workspace
from outl_fs.oplog import appending
from outl_fs.oplog.ops import now_ms
from tests.support.logs import Peer, add, log_of, logs_in, texts


@pytest.fixture
def log(notes):
    return log_of(notes, add(notes, "ideas", "a secret").actor)


def drop_last_line(log):
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-1]))


def tear_last_line(log):
    log.write_bytes(log.read_bytes()[:-20])


def change_last_op(log):
    start, _, end = log.read_bytes().rpartition(b"115,101,99")
    log.write_bytes(start + b"115,101,98" + end)


def replace_with_a_longer_branch(log):
    drop_last_line(log)
    twin = Peer(log.stem.removeprefix("ops-"), ms=now_ms())
    twin.page("other")
    twin.deliver(log.parents[1])


def empty(log):
    log.write_bytes(b"")


def zero(log):
    log.write_bytes(bytes(log.stat().st_size))


def remove(log):
    log.unlink()


def evict(log):
    log.rename(log.with_name(f".{log.name}.icloud"))


def assert_forks(root, log):
    before = log.exists() and log.read_bytes()
    workspace = add(root, "fresh", "one")
    assert (log.exists() and log.read_bytes()) == before
    assert log_of(root, workspace.actor) != log
    logs = logs_in(root)
    assert log_of(root, workspace.actor) in logs
    assert add(root, "fresh", "two").actor == workspace.actor
    assert logs_in(root) == logs
    assert texts(root, "fresh") == ["one", "two"]
    return workspace.notices


@pytest.mark.parametrize(
    "accident",
    [
        drop_last_line,
        tear_last_line,
        change_last_op,
        replace_with_a_longer_branch,
        empty,
        zero,
        remove,
        evict,
    ],
)
def test_a_rolled_back_log_forks_once_and_says_so(notes, log, accident):
    accident(log)
    assert assert_forks(notes, log)


def test_the_mark_does_not_depend_on_the_index(machine, notes, log):
    drop_last_line(log)
    shutil.rmtree(machine.store / "fs/cache")
    assert assert_forks(notes, log)


def test_reading_a_rolled_back_log_does_not_lower_the_mark(notes, log):
    drop_last_line(log)
    assert texts(notes, "ideas") == [""]
    assert_forks(notes, log)


def test_ops_that_rust_appended_are_marked_once_seen(notes, log):
    rust = Peer(log.stem.removeprefix("ops-"), ms=now_ms())
    rust.page("other")
    rust.deliver(notes)
    assert texts(notes, "other") == []
    drop_last_line(log)
    assert_forks(notes, log)


def test_ops_that_rust_appended_while_we_were_open_are_marked_once_seen(notes, log):
    with open_workspace(notes) as workspace:
        rust = Peer(workspace.actor, ms=now_ms())
        rust.page("other")
        rust.deliver(notes)
        assert workspace.outline("other") == []
    drop_last_line(log)
    assert_forks(notes, log)


def test_a_rollback_just_after_the_append_does_not_lower_the_mark(notes, log, monkeypatch):
    before = log.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(appending, "sync_file", lambda descriptor: log.write_bytes(before))
        add(notes, "ideas", "second")
    assert_forks(notes, log)


def test_a_rollback_while_the_workspace_is_open_is_noticed(notes, log):
    with open_workspace(notes) as workspace:
        drop_last_line(log)
        before = log.read_bytes()
        with workspace.batch() as batch:
            batch.create_page("fresh")
    assert log.read_bytes() == before
    assert texts(notes, "fresh") == []


def test_a_rollback_during_a_batch_is_noticed(notes, log):
    try:
        with open_workspace(notes) as workspace, workspace.batch() as batch:
            batch.create_page("fresh")
            drop_last_line(log)
            before = log.read_bytes()
    except OutlError as refusal:
        assert refusal.hint
    else:
        assert texts(notes, "fresh") == []
    assert log.read_bytes() == before


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_log_replaced_by_a_full_copy_keeps_its_actor(notes, log, newline):
    copy = log.with_name("copy")
    copy.write_bytes(log.read_bytes().replace(b"\n", newline))
    copy.replace(log)
    assert add(notes, "ideas", "second").notices == []
    assert logs_in(notes) == [log]


def test_a_moved_workspace_keeps_its_actor_only_with_its_whole_log(notes, log, tmp_path):
    moved = notes.rename(tmp_path / "moved")
    assert log_of(notes, add(moved, "ideas", "second").actor) == log
    again = moved.rename(tmp_path / "again")
    drop_last_line(again / "ops" / log.name)
    assert assert_forks(again, again / "ops" / log.name)


def test_the_mark_holds_no_text_and_outlives_the_binding(machine, notes, log):
    actor = log.stem.removeprefix("ops-")
    mark = machine.store / "fs/marks" / actor
    before = mark.read_bytes()
    assert b"secret" not in before
    assert b"115,101,99" not in before
    assert actor in (notes / ".outl/config.toml").read_text()
    for binding in machine.binding_files():
        binding.unlink()
    machine.doctor("--repair")
    assert mark.read_bytes() == before
    drop_last_line(log)
    assert_forks(notes, log)


def test_a_damaged_mark_is_no_licence_to_append(machine, notes, log):
    (machine.store / "fs/marks" / log.stem.removeprefix("ops-")).write_bytes(b"\0" * 40)
    drop_last_line(log)
    assert_forks(notes, log)


def test_while_logs_exist_only_init_mints_a_workspace_id(machine, notes, log):
    id_file = notes / ".outl/workspace-id"
    id_file.unlink()
    before = log.read_bytes()
    assert texts(notes, "ideas") == ["a secret"]
    with pytest.raises(OutlError, match="outl init"):
        add(notes, "ideas", "second")
    machine.run("workspace", "info", "-w", notes, status=None)
    assert not id_file.exists()
    assert log.read_bytes() == before
    with init_workspace(notes) as workspace:
        assert id_file.read_text().strip() == workspace.workspace_id
    add(notes, "ideas", "second")
    assert texts(notes, "ideas") == ["a secret", "second"]
