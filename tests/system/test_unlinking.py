from contextlib import ExitStack

import psutil

from outl_fs.system.unlinking import Unlinker, wait_for_closers


def test_every_name_goes_at_once_and_no_file_stays_open(tmp_path):
    before, unlinker = psutil.Process().num_fds(), Unlinker()
    for number in range(300):
        file = tmp_path / str(number)
        file.write_text("x")
        unlinker.unlink(str(file))
        assert not file.exists()
    wait_for_closers()
    del unlinker
    assert psutil.Process().num_fds() <= before


def test_files_that_others_opened_meanwhile_stay_open(tmp_path):
    unlinker = Unlinker()
    with ExitStack() as opened:
        kept = []
        for number in range(100):
            file = tmp_path / str(number)
            file.write_text("x")
            if number % 3 == 0:
                kept.append(opened.enter_context(file.open()))
            unlinker.unlink(str(file))
        wait_for_closers()
        del unlinker
        assert [each.read() for each in kept] == ["x"] * 34
