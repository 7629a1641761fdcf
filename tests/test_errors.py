"""The next step that an operating system error is given."""

import errno
import os

import pytest

from outl_fs.errors import explain
from outl_fs.system.files import read_file


def test_a_file_that_may_not_grow_is_not_to_be_moved_away():
    hint = explain(OSError(errno.EFBIG, os.strerror(errno.EFBIG), "ops/log.jsonl")).hint
    assert "ulimit -f" in hint
    assert "away" not in hint


def test_a_file_too_large_to_read_is_to_be_moved_away(tmp_path):
    (tmp_path / "big").write_bytes(b"12345")
    with pytest.raises(OSError, match="limit") as raised:
        read_file(tmp_path / "big", 4)
    assert "move it away" in explain(raised.value).hint
