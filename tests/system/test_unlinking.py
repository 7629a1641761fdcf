import psutil

from outl_fs.system.unlinking import Unlinker


def test_every_name_goes_at_once_and_no_file_stays_open(tmp_path):
    before, unlinker = psutil.Process().num_fds(), Unlinker()
    for number in range(300):
        file = tmp_path / str(number)
        file.write_text("x")
        unlinker.unlink(str(file))
        assert not file.exists()
    for closer in unlinker._closers:
        closer.join()
    del unlinker
    assert psutil.Process().num_fds() <= before
