"""A hint is a tested command, so a new finding needs a scenario."""

from importlib import import_module
from pathlib import Path

from outl_fs.doctor.kinds import all_kinds


def test_every_finding_id_has_a_scenario():
    covered = set()
    for file in Path(__file__).parent.glob("test_*.py"):
        for value in vars(import_module(f"tests.hints.{file.stem}")).values():
            if hasattr(value, "finding_id"):
                covered.add(value.finding_id)

    assert sorted(covered) == sorted(all_kinds())
