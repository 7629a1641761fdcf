"""A workspace's settings, and what each one does."""

import pytest

from tests.support.commands import Commands
from tests.support.machine import snapshot, with_id

COPY = "a.sync-conflict-20260102-030405-ABCDEFG.txt"


def settings(outl):
    return [entry["settings"] for entry in outl.data("workspace", "list")["workspaces"]]


def plant_conflict(folder):
    folder.mkdir(exist_ok=True)
    (folder / "a.txt").write_text("ours\n")
    (folder / COPY).write_text("theirs\n")


def conflicts(report):
    return [finding["path"] for finding in with_id(report, "sync.conflict")]


@pytest.mark.parametrize(
    ("key", "value", "stored"),
    [
        ("label", "Caf\u00e9, notes", "Caf\u00e9, notes"),
        ("skip", "log.no-snapshot, sync.conflict", ["log.no-snapshot", "sync.conflict"]),
        ("ignore", "*.tmp,build/*", ["*.tmp", "build/*"]),
        ("local-copies", "off", False),
    ],
)
def test_a_setting_is_kept_for_one_entry_until_unset(outl, tmp_path, key, value, stored):
    Commands(tmp_path / "other")
    files = snapshot(outl.root)
    outl.run("workspace", "set", key, value)
    assert [list(each.values()) for each in settings(outl)] == [[stored], []]
    outl.run("workspace", "set", key, "")
    assert (settings(outl), snapshot(outl.root)) == ([{}, {}], files)


@pytest.mark.parametrize(
    ("key", "value"),
    [("colour", "red"), ("actor", "x"), ("local-copies", "maybe"), ("skip", "no.such-check")],
)
def test_a_rejected_setting_leaves_nothing(outl, key, value):
    history = outl.data("catalog", "log")
    assert outl.refusal("workspace", "set", key, value) == "INVALID_ARG"
    assert (settings(outl), outl.data("catalog", "log")) == ([{}], history)


@pytest.mark.parametrize(("key", "value"), [("skip", "sync.conflict"), ("ignore", "*.txt")])
def test_the_doctor_obeys_each_workspaces_own_settings(outl, machine, tmp_path, key, value):
    other = Commands(tmp_path / "other")
    plant_conflict(outl.root)
    plant_conflict(other.root / "drafts")
    outl.run("workspace", "set", key, value)
    assert conflicts(outl.data("doctor")) == []
    [reported] = conflicts(machine.doctor("--all", status=1))
    assert reported.endswith(f"drafts/{COPY}")


def test_ignored_globs_add_to_those_on_the_command_line(outl):
    for name in ("first", "second", "third"):
        plant_conflict(outl.root / name)
    outl.run("workspace", "set", "ignore", "first/*")
    assert conflicts(outl.data("doctor", "--ignore", "second/*", status=1)) == [f"third/{COPY}"]


def test_no_note_text_is_kept_outside_while_local_copies_are_off(outl, machine):
    def witnessed():
        return sum(file.stat().st_size for file in machine.store.glob("fs/state/witness/*/*.zst"))

    outl.run("workspace", "set", "local-copies", "off")
    before = witnessed()
    outl.run("daily", "append", "--text", "a private thought")
    outl.run("doctor")
    assert witnessed() <= before
    kept = [saved[0] for saved in snapshot(machine.home).values() if saved]
    assert not any(b"a private thought" in content for content in kept)

    outl.run("workspace", "set", "local-copies", "on")
    outl.run("daily", "append", "--text", "a public one")
    outl.run("doctor")
    assert witnessed() > before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_local_copies_stay_off_when_an_editor_has_saved_the_id(outl, machine, encoding):
    outl.run("workspace", "set", "local-copies", "off")
    id_file = outl.root / ".outl/workspace-id"
    id_file.write_text(id_file.read_text(), encoding=encoding, newline="\r\n")
    outl.run("daily", "append", "--text", "a private thought")
    kept = [saved[0] for saved in snapshot(machine.home).values() if saved]
    assert not any(b"a private thought" in content for content in kept)
    assert not list(machine.store.glob("fs/state/witness/*/*.zst"))
