"""What was acknowledged stays, whatever stops a write."""

import errno
import itertools
import os
import re
import shutil
from contextlib import suppress

import pytest

from outl_fs import OutlError, open_workspace
from outl_fs.oplog.ops import encode_op, now_ms
from tests.support.logs import Peer, add, append_bytes, logged_texts, logs_in, ops_in, texts
from tests.support.machine import Machine
from tests.support.needs import need_programs, under_strace


def append_command(root, text):
    return "block", "append", "-w", root, "--page", "ideas", "--text", text


def assert_recovers(root, acknowledged):
    add(root, "ideas", "afterwards")
    found = texts(root, "ideas")
    assert found == logged_texts(root, "ideas")
    assert [text for text in found if text in acknowledged] == acknowledged
    assert found[-1] == "afterwards"
    with open_workspace(root) as workspace:
        assert (root / "pages/ideas.md").read_text() == workspace.render("ideas")


def test_the_log_is_flushed_once_before_the_mark_the_page_and_the_answer(machine, notes, tmp_path):
    need_programs("strace")
    add(notes, "ideas", "first")
    trace = tmp_path / "trace"
    calls = "trace=write,pwrite64,fsync,fdatasync,/rename"
    traced = Machine(machine.home, ["strace", "-f", "-y", "-o", trace, "-e", calls])
    traced.data(*append_command(notes, "second"))
    steps = {
        "append": r"write\(\d+<[^>]*\.jsonl>",
        "flush": r"sync\(\d+<[^>]*\.jsonl>",
        "mark": r"(rename|write).*/marks/",
        "page": r'rename.*ideas\.md"',
        "sidecar": r'rename.*ideas\.outl"',
        "answer": r"write\(1<",
    }
    lines = trace.read_text().splitlines()
    seen = [name for line in lines for name, form in steps.items() if re.search(form, line)]
    assert seen.count("flush") == 1
    assert list(dict.fromkeys(seen)) == list(steps)


@pytest.mark.parametrize(
    "fault",
    ["fsync:signal=KILL", "/rename:signal=KILL", "write:signal=KILL", "fsync:error=ENOSPC"],
)
def test_a_fault_at_each_call_in_turn_loses_nothing(machine, notes, fault):
    add(notes, "ideas", "first")
    acknowledged = ["first"]
    for when in range(1, 12):
        faulty = Machine(machine.home, under_strace(f"inject={fault}:when={when}"))
        done = faulty.run(*append_command(notes, f"try {when}"), status=None)
        acknowledged += [f"try {when}"] * (done.returncode == 0)
        assert_recovers(notes, acknowledged)
        if when == 1:
            assert done.returncode != 0
        elif done.returncode == 0 and not done.stderr:
            break
    assert len(logs_in(notes)) == 1


def test_a_full_disk_refuses_the_write_and_keeps_the_rest(machine, mounts, tmp_path):
    disk = mounts.tmpfs(tmp_path / "disk")
    root = machine.init(disk / "notes")
    add(root, "ideas", "first")
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (disk / "filler").write_bytes(bytes(2 << 20))
    error = machine.error(*append_command(root, "x" * 20_000))
    assert "space" in error["message"]
    assert texts(root, "ideas")[0] == "first"
    assert (root / "pages/ideas.md").read_text() == "- first\n"
    (disk / "filler").unlink()
    assert_recovers(root, ["first"])


def test_a_full_disk_under_the_index_does_not_stop_reading_or_writing(machine, notes, mounts):
    add(notes, "ideas", "first")
    cache = mounts.tmpfs(machine.store / "fs/cache", size="16k")
    with suppress(OSError):
        (cache / "filler").write_bytes(bytes(1 << 20))
    assert_recovers(notes, ["first"])


@pytest.mark.parametrize("end", [1, 100, -2, -1])
def test_a_torn_tail_swallows_nothing(notes, end):
    actor = add(notes, "ideas", "first").actor
    [log] = logs_in(notes)
    unfinished = Peer(actor, ms=now_ms()).set_property(ops_in(log)[-1].node, "key", "value")
    append_bytes(log, encode_op(unfinished)[:end])
    before = log.read_bytes()
    assert_recovers(notes, ["first"])
    assert log.read_bytes().startswith(before + b"\n")
    assert (unfinished.stamp in [op.stamp for op in ops_in(log)]) == (end == -1)


def test_a_batch_that_raises_leaves_no_trace(notes):
    add(notes, "ideas", "first")
    [log] = logs_in(notes)
    before = log.read_bytes()
    with open_workspace(notes) as workspace:
        with pytest.raises(KeyboardInterrupt), workspace.batch() as batch:
            batch.append(workspace.page("ideas").id, "abandoned")
            assert workspace.render("ideas") == "- first\n- abandoned\n"
            raise KeyboardInterrupt
        assert workspace.render("ideas") == "- first\n"
    assert log.read_bytes() == before
    assert_recovers(notes, ["first"])


def test_a_refused_change_writes_nothing_even_if_the_batch_goes_on(notes):
    peer = Peer(ms=now_ms() + 3_600_000)
    block = peer.block(peer.page("ideas"), "from a fast clock")
    peer.set_property(block, "key", "theirs")
    peer.deliver(notes)
    before = [log.read_bytes() for log in logs_in(notes)]
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        with pytest.raises(OutlError, match="Nothing was written"):
            batch.delete(block)
        with pytest.raises(OutlError, match="Nothing was written"):
            batch.set_property(block, "key", "ours")
    assert [log.read_bytes() for log in logs_in(notes)] == before


def test_stamps_keep_rising_when_the_clock_goes_back(machine, notes):
    actor = add(notes, "ideas", "first").actor
    earlier_self = Peer(actor, ms=now_ms() + 3_600_000)
    earlier_self.page("later")
    log = earlier_self.deliver(notes)
    shutil.rmtree(machine.store / "fs/cache")
    assert_recovers(notes, ["first"])
    assert logs_in(notes) == [log]
    assert all(one.stamp < two.stamp for one, two in itertools.pairwise(ops_in(log)))
