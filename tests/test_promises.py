"""What scripts and programs rely on stays as it is pinned in tests/promises/.

To pin what is new: PIN=1 scripts/test tests/test_promises.py
"""

import json
import os
import shutil

import click
import pytest

import outl_fs
from outl_fs.doctor.kinds import all_kinds
from scripts.manual.scratch import outl
from scripts.manual.tree import name_of, walk
from tests.promises import pins
from tests.promises.answers import Answers, commands_with_pinned_keys
from tests.promises.surface import command_lines, python_lines
from tests.support.folders import PlainFolder
from tests.support.schedulers import StandIns
from tests.support.watching import Watcher, plant_conflict

NEVER_END = {"outl watch"}
# It is found only on some machines, and its keys would come and go with it.
ANYWHERE = ("--skip", "device.no-fingerprint")


@pytest.fixture
def answers():
    return Answers()


@pytest.fixture
def root(tmp_path):
    """A workspace, as the current directory."""
    outl("init", "notes")
    os.chdir("notes")
    return tmp_path / "notes"


def test_the_python_api_is_as_promised():
    with outl_fs.init_workspace("notes") as workspace, workspace.batch() as batch:
        page = batch.create_page("garden")
        block = workspace.block(batch.append(page.id, "Ferns"))
        instances = [workspace, batch, page, block, outl_fs.OutlError("BUSY", "it is busy")]
    pins.hold_to("python", python_lines(instances))


def test_the_commands_and_flags_are_as_promised():
    pins.hold_to("commands", command_lines())


def test_the_finding_ids_are_as_promised():
    pins.hold_to("findings", all_kinds())


def test_the_envelope_is_as_promised(root):
    assert list(json.loads(outl("page", "list", "--json"))) == ["ok", "data", "error"]
    failed = json.loads(outl("page", "get", "absent", "--json", status=1))
    assert (list(failed), list(failed["error"])) == (["ok", "data", "error"], ["code", "message"])


def test_the_answers_about_notes_are_as_promised(answers):
    ask = answers.ask
    ask("init", "notes")
    os.chdir("notes")
    content = '{"text": "TODO Ferns", "children": [{"text": "Shade"}]}'
    ask("page create", "garden", "--icon", "🌿", "--content", content)
    block = ask("block append", "--page", "garden", "--text", "Moss")["id"]
    ask("block update", block, "--text", "Lichen")
    ask("block move", block, "--parent", ask("page get", "garden")["outline"][0]["id"])
    ask("block get", block)
    ask("block delete", block, "--confirm")
    ask("page list")
    ask("page render", "garden")
    ask("daily append", "--text", "Rain", "--date", "2026-03-14")
    ask("daily get", "2026-03-14")
    ask("daily append", "--text", "Sun")
    ask("daily today")
    with open("pages/garden.md", "a") as page:
        page.write("- From an editor\n")
    ask("reconcile --dry-run")
    ask("reconcile")
    ask("page delete", "garden", "--confirm")
    ask("workspace info")
    answers.hold_to("notes")


def test_the_answers_about_damage_are_as_promised(answers, root):
    ask = answers.ask
    outl("page", "create", "garden")
    older = {log: log.read_bytes() for log in root.glob("ops/*.jsonl")}
    outl("block", "append", "--page", "garden", "--text", "Ferns")
    for log, content in older.items():
        log.write_bytes(content)
    copy = plant_conflict(root / "assets")
    ask("doctor", *ANYWHERE, status=1)
    ask("doctor --all", *ANYWHERE, status=1)
    ask("doctor --list-checks")
    ask("doctor --accept", "log.lost-ops", *ANYWHERE, status=1)
    outl("restore")
    ask("salvage --dry-run")
    ask("salvage")
    ask("conflicts list")
    ask("conflicts diff", copy)
    ask("conflicts resolve --auto --dry-run")
    ask("conflicts resolve", copy, "--keep", "original")
    (root / "pages/garden.md").unlink()
    ask("doctor --repair", *ANYWHERE)
    ask("restore --list")
    ask("undo --list")
    ask("undo --dry-run")
    ask("undo")
    ask("restore")
    ask("salvage --discard", "--confirm")
    os.chdir(root.parent)
    shutil.rmtree(root)
    ask("salvage --into", "rebuilt", "-w", root)
    answers.hold_to("damage")


def test_the_answers_about_the_catalog_are_as_promised(answers, root):
    ask = answers.ask
    ask("name set", "garden")
    ask("workspace set", "label", "Garden")
    ask("name list")
    ask("check new", "house")
    ask("check approve", "house", "--confirm")
    ask("check list")
    ask("check reject", "house")
    outl("doctor")
    ask("workspace list")
    os.chdir(root.parent)
    (root.parent / "exported.json").write_text(json.dumps(ask("catalog export")))
    ask("name remove", "garden")
    ask("catalog import", "exported.json")
    ask("catalog log")
    ask("catalog undo")
    os.mkdir("vault")
    ask("workspace forget", ask("workspace add", "vault")["ref"])
    ask("workspace move", root, "moved")
    ask("device info", "-w", "moved")
    ask("device list")
    ask("device forget", "-w", "moved")
    answers.hold_to("catalog")


def test_the_answers_about_maintenance_are_as_promised(answers, root, machine, monkeypatch):
    StandIns(machine, monkeypatch)
    answers.ask("maintenance start", root, "--scheduler", "cron")
    answers.ask("maintenance run")
    answers.ask("maintenance status")
    outl("maintenance", "start", "--scheduler", "systemd", "--after", "true")
    answers.ask("maintenance test")
    plant_conflict(root / "assets")
    outl("maintenance", "run", status=1)
    answers.ask("maintenance status", status=1)
    answers.ask("maintenance stop")
    answers.hold_to("maintenance")


def test_the_answers_about_history_are_as_promised(answers, tmp_path, machine, monkeypatch):
    StandIns(machine, monkeypatch)
    note = tmp_path / "vault/plan.md"
    note.parent.mkdir()
    note.write_text("Ferns\n")
    answers.ask("protect", note.parent)
    note.write_text("Moss\n")
    answers.ask("history list", note)
    answers.ask("history show", note)
    answers.ask("history diff", note)
    answers.ask("history search", "ferns", note.parent)
    answers.ask("history restore", note, "--version", "1")
    answers.ask("history forget", note, "--confirm")
    answers.hold_to("history")


def test_the_answers_about_renaming_are_as_promised(answers, tmp_path):
    files = {"a?.md": "", "in/b.md": "", "out/b.md": "", "n.md": "[[a?]] [[b]]"}
    vault = PlainFolder(tmp_path / "vault", {**files, ".c?.md.icloud": ""})
    answers.ask("rename", "in/b.md", "in/d.md", "-w", vault.root)
    answers.ask("rename --portable", "-w", vault.root, status=1)
    answers.hold_to("renaming")


def test_the_answers_of_a_watcher_are_as_promised(answers, root, machine):
    plant_conflict(root / "assets")
    with Watcher(machine, root) as watcher:
        answers.note("watch", watcher.wait_for("watching"))
        answers.note("watch", watcher.wait_for("finding"))
        answers.ask("watch --status", root)
        answers.ask("watch --stop", root)
        answers.note("watch", watcher.wait_for("stopped"))
    answers.hold_to("watch")


def test_every_command_has_pinned_keys():
    commands = {name_of(each) for each in walk() if not isinstance(each.command, click.Group)}
    assert commands - NEVER_END - commands_with_pinned_keys() == set(), (
        "Run each in a scenario; tests/promises/answers.py shows how."
    )


def test_pinning_adds_a_line_but_never_drops_one(tmp_path, monkeypatch):
    monkeypatch.setattr(pins, "FOLDER", tmp_path)
    monkeypatch.delenv("PIN", raising=False)
    with pytest.raises(AssertionError, match="PIN=1 scripts/test tests/test_promises"):
        pins.hold_to("sample", ["old"])
    monkeypatch.setenv("PIN", "1")
    pins.hold_to("sample", ["old"])
    with pytest.raises(AssertionError, match="bring them back:\nold"):
        pins.hold_to("sample", ["new"])
    assert (tmp_path / "sample.txt").read_text() == "old\n"
