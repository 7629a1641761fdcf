"""`outl protect`: the one command that a newcomer needs."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.folders import TAG
from tests.support.schedulers import StandIns
from tests.support.vault import Vault, prose


@pytest.fixture(autouse=True)
def schedulers(machine, monkeypatch):
    return StandIns(machine, monkeypatch)


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "my vault", is_protected=False)


def failure(vault, *arguments):
    return json.loads(vault.run("protect", *map(str, arguments), "--json", status=1))["error"]


def follow(vault, message):
    [command] = re.findall(r"`outl ([^`]+)`", message)
    return vault.run(*shlex.split(command))


def test_protect_lists_records_and_schedules(vault):
    before = {path: path.stat().st_mtime_ns for path in vault.root.rglob("*")}
    data = vault.data("protect", str(vault.root))
    assert (data["files"], data["already_protected"], data["findings"]) == (11, False, [])
    assert (data["schedule"]["every"], data["schedule"]["started"]) == ("hourly", True)
    assert Path(data["location"]).stat().st_size >= data["bytes"] > 0
    assert vault.data("maintenance", "status")["installed"]
    assert {path: path.stat().st_mtime_ns for path in vault.root.rglob("*")} == before

    for note in vault.notes[:6]:
        note.unlink()
    assert vault.one("file.deleted")["details"]["restorable"] == 6


def test_protecting_again_changes_nothing_and_leaves_the_job_alone(vault):
    vault.run("maintenance", "start", "--every", "daily", "--after", "true", "--no-watch")
    job = vault.data("maintenance", "status")
    vault.run("protect", str(vault.root))
    log = vault.data("catalog", "log")
    again = vault.data("protect", str(vault.root))
    assert (again["already_protected"], again["schedule"]["every"]) == (True, "daily")
    assert (vault.data("maintenance", "status"), vault.data("catalog", "log")) == (job, log)


def test_a_job_without_a_watcher_gains_one_and_keeps_its_options(vault, schedulers):
    vault.run("maintenance", "start", "--every", "daily", "--after", "true")
    assert b"as it changes, and daily" in vault.run("protect", str(vault.root))
    status = vault.data("maintenance", "status")
    assert (status["watcher"]["installed"], status["after"]) == (True, "true")
    assert any(re.match("--user restart .*-watch", call) for call in schedulers.calls("systemctl"))


def test_no_schedule_installs_no_job(vault):
    assert b"only when you run" in vault.run("protect", str(vault.root), "--no-schedule")
    assert not vault.data("maintenance", "status")["installed"]


def test_a_machine_with_no_scheduler_is_protected_and_told(vault, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    assert b"Nothing is scheduled: none of" in vault.run("protect", str(vault.root))
    assert vault.report()["history"]["protected"]


def test_it_says_what_is_not_covered_what_it_found_and_how_to_stop(vault):
    vault.run("workspace", "set", "ignore", "drafts")
    vault.put({f"topic-0/note-0{TAG}.md": prose("other")})
    with open(vault.root / "film.mov", "wb") as film:
        film.write(b"\1")
        film.truncate(26 << 20)
    text = vault.run("protect", str(vault.root)).decode()
    assert "1 file over 25 MiB; what matches drafts" in text
    assert "[sync.conflict]" in text
    [stop] = re.findall(r"To stop: +outl (.*)", text)
    vault.run(*shlex.split(stop))
    assert not vault.report()["history"]["protected"]
    [erase] = re.findall(r"To erase: +outl (.*)", text)
    vault.run(*shlex.split(erase))
    assert b"only fingerprints" in vault.run("history", "search", "a", "--json", status=1)


def test_what_is_no_folder_with_files_is_refused(vault, tmp_path):
    (tmp_path / "new").mkdir()
    assert "does not exist" in failure(vault, tmp_path / "typo")["message"]
    assert "put a note in it first" in failure(vault, tmp_path / "new")["message"]
    error = failure(vault, vault.root / ".obsidian/app.json")
    assert "app.json is a file" in error["message"]
    assert vault.data("workspace", "list")["workspaces"] == []


def test_it_is_refused_where_local_copies_are_off(vault, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("OUTL_LOCAL_COPIES", "off")
        assert "OUTL_LOCAL_COPIES is off" in failure(vault, vault.root)["message"]
    vault.run("workspace", "set", "local-copies", "off")
    assert failure(vault, vault.root / "topic-0")["code"] == "LOCAL_COPIES_OFF"
    follow(vault, failure(vault, vault.root)["message"])
    assert vault.data("protect", str(vault.root))["files"] == 11


def test_a_folder_inside_a_protected_one_is_refused_unless_that_ignores_it(vault):
    vault.run("protect", str(vault.root))
    assert failure(vault, vault.root / "topic-0")["code"] == "ALREADY_PROTECTED"
    vault.run("workspace", "set", "ignore", "topic-0")
    assert vault.data("protect", str(vault.root / "topic-0"))["files"] == 2


def test_in_a_workspace_the_page_files_are_kept(outl):
    before = outl.data("protect", str(outl.root))["files"]
    (outl.root / "pages/ideas.md").write_text(prose("typed"))
    assert outl.data("protect", str(outl.root))["files"] == before + 1
