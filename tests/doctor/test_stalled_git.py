"""Commits that stay on this device, and merges that were never finished."""

import re
import shlex
import subprocess

import pytest

from tests.support.folders import PlainFolder
from tests.support.needs import need_programs


def git(folder, *words, check=True):
    subprocess.run(["git", "-C", folder.root, *words], check=check, capture_output=True)


def commit(folder, files):
    folder.put(files)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Notes")


def follow(folder, word):
    commands = re.findall(r"`(git [^`]+)`", folder.one("sync.stalled")["hint"])
    [words] = [each for each in map(shlex.split, commands) if word in each]
    subprocess.run(words, check=True, capture_output=True)


@pytest.fixture
def vault(tmp_path, monkeypatch):
    need_programs("git")
    monkeypatch.setenv("GIT_EDITOR", "true")
    folder = PlainFolder(tmp_path / "my vault", {})
    git(folder, "init", "-b", "main")
    git(folder, "config", "user.name", "Mo")
    git(folder, "config", "user.email", "mo@example.invalid")
    commit(folder, {"a.md": "one\n", "inner/b.md": "two\n"})
    return folder


def add_remote(vault):
    git(vault, "init", "--bare", "../remote.git")
    git(vault, "remote", "add", "backup", "../remote.git")


def test_commits_unpushed_for_a_week(vault, days_pass):
    days_pass(8)
    assert vault.found("sync.stalled") == []
    add_remote(vault)
    follow(vault, "-u")
    assert vault.found("sync.stalled") == []

    commit(vault, {"a.md": "one\nmore\n"})
    assert vault.one("sync.stalled")["details"]["count"] == 1
    assert PlainFolder(vault.root / "inner", {}).found("sync.stalled") == []
    days_pass(6)
    assert vault.found("sync.stalled") == []
    days_pass(8)
    follow(vault, "push")
    assert vault.found("sync.stalled") == []


@pytest.mark.parametrize("command", ["merge", "rebase", "rebase --apply", "cherry-pick"])
def test_an_unfinished_operation_in_a_linked_work_tree(vault, command, tmp_path):
    git(vault, "worktree", "add", "../other")
    other = PlainFolder(tmp_path / "other", {})
    commit(vault, {"a.md": "here\n"})
    commit(other, {"a.md": "there\n"})
    git(other, *command.split(), "main", check=False)
    name = command.split()[0]
    assert other.one("sync.stalled")["details"]["operation"] == name
    assert vault.found("sync.stalled") == []
    other.put({"a.md": "here\nthere\n"})
    git(other, "add", "a.md")
    follow(other, "--continue")
    assert other.found("sync.stalled") == []


def test_the_repositorys_settings_get_nothing_run(vault, days_pass, tmp_path):
    add_remote(vault)
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    for name in ("fsmonitor", "pager", "sshCommand", "alternateRefsCommand"):
        git(vault, "config", f"core.{name}", program)
    for name in ("gpg.program", "diff.external", "remote.backup.uploadpack", "pager.rev-list"):
        git(vault, "config", name, program)
    git(vault, "config", "log.showSignature", "true")
    days_pass(8)
    assert vault.one("sync.stalled")["details"]["reason"] == "unpushed"
    assert not (tmp_path / "ran").exists()
