"""What it takes to add a check, and what the doctor does for every check."""

import pickle
import re
import shutil

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import diagnose
from outl_fs.doctor.findings import INCOMPLETE, Severity
from tests.support.machine import REPOSITORY, problems, with_id

RECORDER = """
from outl_fs.doctor.findings import Check, Kind, Recording, Severity

SEEN = Kind("file.seen", (Severity.WARN,), "seen", "A cause.", "A cure.")

def first(folder):
    yield Recording((folder.path / "missing/record").touch)
    yield Recording((folder.path / "record").touch)

def second(folder):
    yield SEEN.finding(f"recorded: {(folder.path / 'record').exists()}")

CHECKS = (Check("Files", first, (SEEN,)), Check("Files", second, (SEEN,)))
"""


@pytest.fixture
def checkout(machine, tmp_path):
    """A copy of the source, which `machine` then runs."""
    shutil.copytree(REPOSITORY / "outl_fs", tmp_path / "checkout/outl_fs")
    machine.environment["PYTHONPATH"] = str(tmp_path / "checkout")
    return tmp_path / "checkout"


def test_the_check_in_the_contributing_page_finds_repairs_and_undoes(machine, checkout, vault):
    page = (REPOSITORY / "docs/internals/architecture.md").read_text(encoding="utf-8")
    [(name, code)] = re.findall(r"(?s)```python\n# (\S+)\n(.*?)```", page)
    (checkout / name).write_text(code)
    vault.put({"crash.txt": "it crashed"})

    assert "file.crash-report" in machine.run("doctor", "--list-checks").stdout
    assert "would back up, then delete 1 crash report" in machine.run("doctor", vault.root).stdout
    assert "deleted 1 crash report" in machine.run("doctor", vault.root, "--repair").stdout
    assert not (vault.root / "crash.txt").exists()
    machine.run("-w", vault.root, "undo")
    assert (vault.root / "crash.txt").read_text() == "it crashed"
    assert problems(machine.doctor(vault.root)) == ["file.crash-report"]


def test_recordings_follow_every_check_and_a_failed_one_is_a_finding(machine, checkout, vault):
    (checkout / "outl_fs/doctor/checks/files/recorder.py").write_text(RECORDER)
    report = machine.doctor(vault.root, status=1)
    assert [each["message"] for each in with_id(report, "file.seen")] == ["recorded: False"]
    [failure] = with_id(report, "doctor.incomplete")
    assert "could not be recorded" in failure["message"]
    assert (vault.root / "record").exists()


def test_a_finding_has_a_declared_severity_and_can_be_pickled():
    finding = INCOMPLETE.finding("it stopped")
    assert (finding.id, finding.severity) == ("doctor.incomplete", Severity.ERROR)
    assert pickle.loads(pickle.dumps(finding)) == finding
    with pytest.raises(ValueError, match="does not declare"):
        INCOMPLETE.finding("it stopped", severity=Severity.INFO)


def test_a_repair_knows_its_folder(machine, outl, tmp_path):
    outl.run("page", "create", "ideas")
    (outl.root / "pages/ideas.md").unlink()
    machine.plant_binding(tmp_path / "gone")
    report = diagnose(DeviceStore(), Options(), everywhere=True)
    assert [repair.folder for repair in report.repairs] == [None, outl.root]
