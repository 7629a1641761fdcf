"""A folder keeps its entry, settings and state wherever it goes, and every command agrees on it."""

import re
import shlex
import shutil

import pytest

from tests.support.machine import Machine, problems, with_id
from tests.support.needs import without_privileges
from tests.support.watching import Watcher


@pytest.fixture
def vault(machine, tmp_path):
    root = tmp_path / "vault"
    for name in ("plan.md", "daily/monday.md", ".obsidian/app.json"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"The text of {name}\n")
    machine.run("workspace", "add", root)
    machine.doctor(root, status=0)
    return root


def listed(machine, *keys):
    entries = machine.data("workspace", "list")["workspaces"]
    return [tuple(entry[key] for key in keys) for entry in entries]


def follow_hint(machine, finding):
    [command, *_] = re.findall(r"`outl ([^`]+)`", finding["hint"])
    return machine.run(*shlex.split(command), status=None)


def empty(vault):
    for note in vault.rglob("*.md"):
        note.unlink()


@pytest.mark.parametrize("first", ["doctor", "workspace add"])
def test_a_renamed_vault_keeps_its_ref_settings_and_accepted_findings(machine, vault, first):
    (vault / "what?.md").write_text("a name that Windows refuses\n")
    (vault / "daily/torn.md").write_bytes(bytes(64))
    machine.run("-w", vault, "workspace", "set", "ignore", "torn.md")
    machine.run("-w", vault, "name", "set", "plans")
    machine.run("doctor", vault, "--accept", "name.unportable")
    renamed = vault.rename(vault.with_name("renamed"))
    (renamed / "plan.md").write_text("")

    machine.run(*first.split(), renamed)

    report = machine.doctor("plans")
    assert (report["ref"], problems(report)) == ("workspace:1", ["file.emptied"])
    assert listed(machine, "ref", "root", "state") == [("workspace:1", str(renamed), "online")]
    assert problems(machine.doctor("--all")) == ["file.emptied"]


@pytest.mark.parametrize("is_workspace", [False, True])
def test_the_hint_for_a_renamed_folder_follows_it(machine, vault, is_workspace):
    if is_workspace:
        machine.init(vault)
    renamed = vault.rename(vault.with_name("it's renamed"))
    [finding] = with_id(machine.doctor("--all", status=1), "workspace.offline")

    follow_hint(machine, finding)

    assert problems(machine.doctor("--all", status=0)) == []
    assert listed(machine, "ref", "root") == [("workspace:1", str(renamed))]


def test_two_vaults_that_swap_names_keep_their_own_entries(machine, vault, tmp_path):
    other = shutil.copytree(vault, tmp_path / "other")
    machine.run("-w", other, "workspace", "set", "label", "Other")
    aside = vault.rename(tmp_path / "aside")
    other.rename(vault)
    aside.rename(other)

    assert problems(machine.doctor("--all")) == []
    assert listed(machine, "root", "label") == [(str(other), None), (str(vault), "Other")]


def test_a_copy_of_a_vault_is_another_folder(machine, vault, tmp_path):
    copy = shutil.copytree(vault, tmp_path / "copy")
    (copy / "plan.md").write_text("")

    report = machine.doctor(copy, status=0)

    assert (report["ref"], problems(report)) == (None, [])


def test_a_damaged_record_costs_no_state(machine, vault):
    [record] = machine.store.glob("fs/state/folders/*/record")
    record.write_bytes(bytes(100))
    (vault / "plan.md").write_text("")

    assert problems(machine.doctor(vault)) == ["file.emptied"]


def test_every_command_agrees_that_a_watched_vault_was_emptied(machine, vault):
    machine.run("maintenance", "run")
    with Watcher(machine, vault) as watcher:
        watcher.wait_for("watching")
        empty(vault)
        told = watcher.wait_for("finding")["finding"]
        assert watcher.events("away") == []

    [checked] = with_id(machine.doctor(vault, status=1), "file.deleted")
    [scheduled] = with_id(machine.data("maintenance", "run", status=1), "file.deleted")
    for finding in (told, checked, scheduled):
        assert (finding["severity"], finding["details"]["presence"]) == ("error", "emptied")
        assert "emptied" in finding["message"]
        assert "mount" not in finding["hint"]
    assert listed(machine, "state", "presence") == [("missing", "emptied")]
    assert "\temptied\t" in machine.run("workspace", "list").stdout


def test_a_vault_that_was_renamed_and_then_emptied_is_emptied(machine, vault):
    renamed = vault.rename(vault.with_name("renamed"))
    empty(renamed)

    assert problems(machine.doctor(renamed, status=1)) == ["file.deleted"]
    assert listed(machine, "root", "presence") == [(str(renamed), "emptied")]


def test_each_way_of_being_absent_has_its_own_presence(machine, mounts, tmp_path):
    drive = mounts.plug(mounts.drive(), tmp_path / "drive")
    roots = {name: tmp_path / name for name in ("deleted", "denied", "not-downloaded")}
    roots["volume-away"] = drive / "vault"
    for root in roots.values():
        root.mkdir()
        (root / "a.md").write_text("text\n")
        machine.run("workspace", "add", root)
    shutil.rmtree(roots["deleted"])
    roots["denied"].chmod(0)
    shutil.rmtree(roots["not-downloaded"])
    (tmp_path / ".not-downloaded.icloud").touch()
    mounts.unplug(drive)
    limited = Machine(machine.home, without_privileges())

    assert listed(limited, "presence") == [(name,) for name in roots]
    findings = with_id(limited.doctor("--all", status=1), "workspace.offline")
    assert {each["details"]["presence"]: each["severity"] for each in findings} == {
        "deleted": "error",
        "denied": "error",
        "not-downloaded": "info",
        "volume-away": "info",
    }


def test_deleted_workspaces_are_forgotten_at_once(machine, vault, tmp_path):
    scratch = [machine.init(tmp_path / f"scratch-{number}") for number in range(3)]
    only_checked = Machine(tmp_path / "other-home").init(tmp_path / "only-checked")
    machine.doctor(only_checked)
    renamed = machine.init(tmp_path / "renamed")
    renamed.rename(tmp_path / "new-name")
    for root in (*scratch, only_checked):
        shutil.rmtree(root)
    empty(vault)
    before = listed(machine, "ref")

    assert len(machine.data("workspace", "forget", "--missing", "--dry-run")["forgotten"]) == 4
    assert listed(machine, "ref") == before
    done = machine.run("workspace", "forget", "--missing")

    assert "emptied" in done.stderr and "renamed to" in done.stderr
    remaining = {each["root"] for each in machine.doctor("--all")["workspaces"]}
    assert remaining == {str(vault), str(renamed)}
    machine.run("catalog", "undo")
    assert listed(machine, "ref")[: len(before)] == before


def test_forget_takes_several_or_none_at_all(machine, vault, notes):
    assert machine.error("workspace", "forget", vault, "workspace:9")["code"] == "REF_NOT_FOUND"
    assert len(listed(machine, "ref")) == 2
    machine.run("workspace", "forget", status=2)

    machine.run("workspace", "forget", vault, "workspace:2", "1")

    assert listed(machine, "ref") == []


def test_the_first_scheduled_run_reports_a_vault_that_was_deleted(machine, vault):
    shutil.rmtree(vault)
    assert "workspace.offline" in machine.run("maintenance", "run", status=1).stdout


def test_forgetting_an_emptied_vault_clears_it(machine, vault):
    empty(vault)
    machine.run("workspace", "forget", vault)
    assert problems(machine.doctor("--all", status=0)) == []
