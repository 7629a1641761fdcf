"""The page on the Python API says what the package does."""

import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import outl_fs
from tests.support.machine import REPOSITORY
from tests.support.vault import Vault, prose

MANUAL = (REPOSITORY / "docs/reference/python.md").read_text(encoding="utf-8")


def test_the_examples_print_the_output_that_is_shown(machine):
    vault = Vault(Path.home() / "vault").put({"Plans.md": prose("plans")})
    vault.report()
    roll_back = vault.append(vault.root / "Plans.md", prose("more plans"))
    vault.report()
    roll_back()
    examples = re.findall(r"```python\n(.*?)```.*?```text\n(.*?)```", MANUAL, re.S)
    assert len(examples) == 2
    for code, shown in examples:
        printed = subprocess.check_output([sys.executable, "-c", code], env=machine.environment)
        assert printed.decode().splitlines() == shown.splitlines()


def test_every_export_is_described_with_its_parameters_or_fields():
    for name in outl_fs.__all__:
        public = getattr(outl_fs, name)
        assert re.search(rf"`{name}[`(]", MANUAL), name
        if dataclasses.is_dataclass(public):
            [row] = re.findall(rf"^\| `{name}` \|.*", MANUAL, re.M)
            assert [each for each in public.__annotations__ if f"`{each}`" not in row] == []
        elif inspect.isfunction(public) and not name.endswith("_workspace"):
            [shown] = re.findall(rf"^\| `{name}\((.*?)\)` \|", MANUAL, re.M)
            assert re.findall(r"(?<![=\w])\w+", shown) == list(inspect.signature(public).parameters)
