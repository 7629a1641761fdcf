"""Many writers on one device."""

import fcntl
import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from outl_fs import open_workspace
from tests.support.logs import add, log_of, logged_texts, logs_in, ops_in, texts

DAY = "2026-03-01"


@contextmanager
def held_by_another_program(root, actor):
    with (root / "ops" / f".lock-{actor}").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def start_append(machine, root, text):
    return machine.start("daily", "append", "-w", root, "--date", DAY, "--text", text)


def finish(process):
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors


def test_fifty_appends_at_once_land_in_one_log_and_in_the_page(machine, notes):
    expected = [f"note {number:02}" for number in range(50)]
    for process in [start_append(machine, notes, text) for text in expected]:
        finish(process)
    assert sorted(text for text in logged_texts(notes, DAY) if text.startswith("note")) == expected
    [log] = logs_in(notes)
    assert all(one.stamp < two.stamp for one, two in itertools.pairwise(ops_in(log)))
    with open_workspace(notes) as workspace:
        assert (notes / f"journals/{DAY}.md").read_text() == workspace.render(DAY)


def test_threads_with_a_workspace_each_all_land(notes):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda text: add(notes, "ideas", text), "abcdefgh"))
    assert sorted(texts(notes, "ideas")) == list("abcdefgh")
    assert len(logs_in(notes)) == 1


def test_a_held_actor_lock_costs_one_more_log_however_often(notes):
    actor = add(notes, "ideas", "a").actor
    before = log_of(notes, actor).read_bytes()
    for text in "bcd":
        with held_by_another_program(notes, actor):
            add(notes, "ideas", text)
    assert log_of(notes, actor).read_bytes() == before
    add(notes, "ideas", "e")
    assert log_of(notes, actor).read_bytes() != before
    assert len(logs_in(notes)) == 2
    assert (notes / "pages/ideas.md").read_text() == "- a\n- b\n- c\n- d\n- e\n"


def test_the_second_actor_does_not_extend_a_rolled_back_log_either(notes):
    actor = add(notes, "ideas", "a").actor
    with held_by_another_program(notes, actor):
        add(notes, "ideas", "b")
        [second] = set(logs_in(notes)) - {log_of(notes, actor)}
        second.write_bytes(b"")
        add(notes, "ideas", "c")
    assert second.read_bytes() == b""
    assert texts(notes, "ideas") == ["a", "c"]


def test_a_batch_holds_the_lock_that_rust_looks_at(notes):
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        batch.create_page("ideas")
        with pytest.raises(BlockingIOError), held_by_another_program(notes, workspace.actor):
            pass


def test_a_replaced_lock_file_does_not_let_a_second_writer_in(machine, notes):
    add(notes, DAY)
    [log] = logs_in(notes)
    before = log.read_bytes()
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        batch.append(workspace.page(DAY).id, "ours")
        for lock in (notes / "ops" / f".lock-{workspace.actor}", notes / ".outl/.lock"):
            (notes / "incoming").touch()
            (notes / "incoming").replace(lock)
        rival = start_append(machine, notes, "theirs")
        with pytest.raises(subprocess.TimeoutExpired):
            rival.wait(1)
        assert log.read_bytes() == before
    finish(rival)
    assert texts(notes, DAY) == ["ours", "theirs"]
    assert logs_in(notes) == [log]


def test_a_workspace_left_open_blocks_no_one_and_builds_on_their_writes(notes):
    add(notes, "ideas", "a")
    with open_workspace(notes) as workspace:
        page = workspace.page("ideas")
        add(notes, "ideas", "b")
        with workspace.batch() as batch:
            batch.append(page.id, "c")
    assert (notes / "pages/ideas.md").read_text() == "- a\n- b\n- c\n"
    assert len(logs_in(notes)) == 1
