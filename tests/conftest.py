"""Isolation first: no test, and no process that one starts, can reach the real device store."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import settings

from outl_fs.system import children
from tests.support.commands import Commands
from tests.support.machine import Machine, isolated_environment
from tests.support.mounts import Mounts

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Elsewhere, test_wine.py runs these.
collect_ignore = [] if os.name == "nt" else ["windows"]

if os.name == "nt":
    # Tests mean UTF-8 and LF. The product never relies on the defaults of these two methods.
    _read_text = Path.read_text
    Path.read_text = lambda path, encoding="utf-8", errors=None: _read_text(path, encoding, errors)
    Path.write_text = lambda path, text, encoding="utf-8", errors="strict", newline="\n": (
        path.write_bytes(text.replace("\n", newline or "\n").encode(encoding, errors))
    )


def pytest_configure(config):
    # Covers collection and wider-scoped fixtures, which run before `isolation` does.
    home = Path(tempfile.mkdtemp(prefix="outl-fs-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    for name in [
        name for name in os.environ if name.startswith(("OUTL_", "XDG_", "STHOME", "STCONF"))
    ]:
        del os.environ[name]
    os.environ.update(isolated_environment(home))


@pytest.fixture(autouse=True)
def isolation(tmp_path, monkeypatch):
    for name, value in isolated_environment(tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_children(monkeypatch):
    """Commands in this process look at folders themselves: a fresh interpreter is slow to start."""
    monkeypatch.setattr(children, "can_start", lambda: False)


@pytest.fixture(autouse=os.name == "nt")
def quick_on_windows(request):
    """Children are left to the tests that were written for Windows, or about children."""
    if request.path.parent.name not in ("windows", "system"):
        request.getfixturevalue("no_children")


@pytest.fixture
def machine(tmp_path):
    """This test's device. Library calls in the test's own process use the same store."""
    return Machine(tmp_path / "home")


@pytest.fixture(params=["fork", "no fork"])
def either_way(request, machine, monkeypatch):
    """Runs a test with forked children, and again with fresh interpreters."""
    if request.param == "no fork":
        monkeypatch.setenv("OUTL_NO_FORK", "1")
        machine.environment["OUTL_NO_FORK"] = "1"


@pytest.fixture
def notes(machine, tmp_path):
    """A new workspace, bound on `machine`."""
    return machine.init(tmp_path / "notes")


@pytest.fixture
def outl(tmp_path):
    """A new workspace, and commands that run on it inside this process."""
    return Commands(tmp_path / "notes")


@pytest.fixture
def days_pass(monkeypatch):
    """Sets this process's clock to so many days after the test began."""
    now = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: now() + days * 86400)


@pytest.fixture
def mounts(tmp_path):
    with Mounts(tmp_path) as made:
        yield made


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI must run every test, but this one skipped: {report.longrepr}"
    return report
