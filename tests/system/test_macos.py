"""Rules that macOS documents, enforced by stand-ins."""

import errno
import fcntl
import json
import os
import re
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

from outl_fs import errors
from outl_fs.device import locations
from outl_fs.system import durable
from tests.support.dataless import Cloud

MACOS = SimpleNamespace(platform="darwin")


@pytest.fixture(params=["foreground", "background"])
def cloud(request, outl, tmp_path, monkeypatch):
    outl.run("page", "create", "plan")
    outl.run("doctor")
    monkeypatch.setattr(errors, "sys", MACOS)
    made = Cloud(monkeypatch, tmp_path / "fetches", in_background=request.param == "background")
    yield made
    made.download_all()


NOT_READ = ("sync.placeholder", "workspace.offline", "doctor.incomplete", "check.unreadable")
EVICTED = [".", ".outl", ".outl/workspace-id", ".outl/config.toml", "ops", "pages", "pages/plan.md"]


@pytest.mark.parametrize("evicted", EVICTED)
def test_nothing_dataless_is_fetched_or_taken_for_lost(outl, cloud, evicted):
    identity = outl.data("workspace", "info")
    cloud.evict(outl.root / evicted)
    report = outl.data("doctor", status=ANY)
    assert not report["complete"]
    for finding in report["findings"]:
        if finding["severity"] != "info":
            assert finding["id"] in NOT_READ, finding
            assert "Keep Downloaded" in finding["hint"], finding
    for command in ("page get plan", "daily append more", "workspace list", "init"):
        answer = json.loads(outl.run(*command.split(), "--json", status=ANY))
        assert answer["ok"] or "Keep Downloaded" in answer["error"]["message"], command
    assert cloud.fetches == []
    cloud.download_all()
    after = outl.data("workspace", "info")
    assert (after["workspace_id"], after["actor"]) == (identity["workspace_id"], identity["actor"])
    outl.run("doctor")


@pytest.mark.parametrize("evicted", [".outl", ".outl/checks", ".outl/checks/mine"])
def test_an_evicted_check_is_not_fetched_and_stays_approved(outl, cloud, evicted):
    script = outl.root / ".outl/checks/mine/run"
    script.parent.mkdir(parents=True)
    script.write_text("#!/bin/sh\n")
    script.chmod(0o755)
    outl.run("check", "approve", "mine", "--confirm")
    before = outl.data("check", "list")
    cloud.evict(outl.root / evicted)
    findings = outl.data("doctor", status=ANY)["findings"]
    [unread] = [each for each in findings if each["id"].startswith("check.")]
    assert "Keep Downloaded" in unread["hint"]
    assert cloud.fetches == []
    cloud.download_all()
    assert outl.data("check", "list") == before


def test_a_background_process_is_told_what_edeadlk_means(monkeypatch):
    monkeypatch.setattr(errors, "sys", MACOS)
    error = errors.explain(OSError(errno.EDEADLK, os.strerror(errno.EDEADLK), "a.md"))
    assert (error.code, error.message) == ("NOT_DOWNLOADED", "a.md: Not downloaded")
    assert "Keep Downloaded" in error.hint


@pytest.mark.parametrize(
    ("find", "variable", "in_library"),
    [
        (locations.state_directory, "XDG_STATE_HOME", "Library/Application Support/outl-fs"),
        (locations.cache_directory, "XDG_CACHE_HOME", "Library/Caches/outl-fs"),
    ],
)
def test_state_is_found_wherever_platformdirs_put_it(
    machine, tmp_path, monkeypatch, find, variable, in_library
):
    monkeypatch.delenv("OUTL_DEVICE_DIR")
    monkeypatch.setenv(variable, str(tmp_path / "named"))
    named, library = tmp_path / "named/outl-fs", machine.home / in_library
    assert find() == named
    monkeypatch.setattr(locations, "sys", MACOS)
    assert find() == library
    library.mkdir(parents=True)
    assert find() == library
    named.mkdir(parents=True)
    assert find() == named
    monkeypatch.setenv(variable, "named")
    assert find() == library


def test_an_append_makes_five_full_syncs(outl, monkeypatch):
    outl.run("daily", "append", "first")
    syncs = []

    def note(kind, descriptor):
        name = os.path.basename(os.readlink(f"/proc/self/fd/{descriptor}"))
        syncs.append((kind, re.sub(r"[0-9A-Z]{26}|\d{4}-\d\d-\d\d", "*", name).split(".")))

    monkeypatch.setattr(durable, "sys", MACOS)
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: note("full", descriptor))
    monkeypatch.setattr(os, "fsync", lambda descriptor: note("plain", descriptor))
    outl.run("daily", "append", "second")
    shown = [f"{kind} {'.'.join(p[1:-3] if p[-1] == 'tmp' else p)}" for kind, p in syncs]
    # Each plain sync is followed by a full one, which completes it.
    assert shown == [
        "plain ops",
        "full ops-*.jsonl",
        "full *",  # The mark.
        "plain marks",
        "plain *.zst",
        "full streams.json",
        "full *.md",
        "plain journals",
        "full *.outl",
    ]
