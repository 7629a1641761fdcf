"""The tests named in tests/windows/portable.txt, run by Windows Python under Wine."""

import re
import subprocess

from tests.support.machine import REPOSITORY
from tests.support.needs import need_wine


def test_the_portable_tests_pass_on_windows_python():
    need_wine()
    done = subprocess.run(
        [REPOSITORY / "scripts" / "test-windows"], capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "platform win32" in done.stdout
    assert re.search(r"\b\d+ passed", done.stdout)
