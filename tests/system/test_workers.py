"""Work that is shared out gives what it would have given inline, failures included."""

import os
import signal
import threading
import time

import psutil
import pytest

from outl_fs.errors import OutlError
from outl_fs.system import workers
from outl_fs.system.workers import share_out


@pytest.fixture
def forking(monkeypatch):
    monkeypatch.setattr(workers, "worker_count", lambda: 2)


def test_each_part_arrives_whole_and_in_order(forking):
    def work(part):
        return ((part, number, bytes(number << 20), os.getpid()) for number in range(3))

    results = sorted(share_out(work, "abc"), key=lambda result: result[0])
    assert [each[:3] for each in results] == [each[:3] for part in "abc" for each in work(part)]
    assert len({each[3] for each in results} - {os.getpid()}) == 2


def test_one_part_or_another_thread_keeps_the_work_inline():
    assert list(share_out(lambda _: [os.getpid()], [1])) == [os.getpid()]
    thread = threading.Timer(60, int)
    thread.start()
    try:
        assert list(share_out(lambda _: [os.getpid()], [1, 2])) == [os.getpid()] * 2
    finally:
        thread.cancel()
        thread.join()


def test_an_error_is_raised_again_and_ends_the_other_children(forking, tmp_path):
    before = psutil.Process().children()
    with pytest.raises(FileNotFoundError) as raised:
        list(share_out(lambda part: time.sleep(600) if part else os.stat(tmp_path / "x"), [0, 1]))
    assert raised.value.filename == str(tmp_path / "x")
    assert psutil.Process().children() == before


def test_a_killed_child_is_an_error(forking):
    with pytest.raises(OutlError, match="stopped before"):
        list(share_out(lambda _: os.kill(os.getpid(), signal.SIGKILL), [1, 2]))


def test_children_hold_none_of_our_files(forking, tmp_path):
    with open(tmp_path / "lock", "w"):
        held = share_out(lambda _: [each.path for each in psutil.Process().open_files()], [1, 2])
        assert list(held) == []
