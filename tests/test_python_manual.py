"""The example in docs/reference/python.md does what the page says."""

import re
import subprocess
import sys

from tests.support.machine import REPOSITORY


def test_the_example_prints_the_output_that_is_shown(machine):
    manual = (REPOSITORY / "docs/reference/python.md").read_text(encoding="utf-8")
    code, shown = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", manual, re.S).groups()
    printed = subprocess.check_output([sys.executable, "-c", code], env=machine.environment)
    assert printed.decode() == shown
