"""`outl conflicts resolve --auto`."""

import json
import os
import subprocess

import pytest

from outl_fs.api.conflicts import begin_auto
from outl_fs.device.store import DeviceStore
from tests.support.folders import MARKERS, TAG
from tests.support.machine import snapshot
from tests.support.needs import need_programs
from tests.support.sync_tools import Device, rclone_bisync, syncthing, unison
from tests.support.vault import prose

COPY, LATER = f"a{TAG}.md", "a.sync-conflict-20260302-101500-ABCDEF2.md"
BASE = "- milk\n- eggs\n- tea\n"
DELETED, ADDED = "- milk\n- tea\n", BASE + "- rice\n"
MERGED = "- milk\n- tea\n- rice\n"


def git(folder, *arguments):
    need_programs("git")
    person = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.run(["git", "-C", folder.root, *person, *arguments], capture_output=True)


def commit(folder, files):
    folder.put(files)
    git(folder, "add", "-A")
    assert git(folder, "commit", "-m", "notes").returncode == 0


@pytest.mark.parametrize("sides", [(DELETED, ADDED), (ADDED, DELETED)])
def test_a_deletion_and_an_addition_are_merged_from_history_and_undone(folder, sides):
    folder.protect({"a.md": BASE})
    folder.put(dict(zip(("a.md", COPY), sides, strict=True)))
    before = snapshot(folder.root)

    [merge] = folder.auto()["merges"]

    assert (merge["method"], merge["base"]) == ("merged", "history")
    assert folder.texts() == {"a.md": MERGED}
    assert folder.complaints() == []
    folder.run("undo")
    assert snapshot(folder.root) == before


def test_the_latest_recorded_version_is_not_taken_for_the_base(folder):
    folder.protect({"a.md": BASE})
    folder.record({"a.md": BASE + "- jam\n"})
    folder.record({"a.md": BASE + "- jam\n- oil\n"})
    folder.put({COPY: BASE + "- jam\n- oil\n", "a.md": ADDED})
    folder.auto()
    assert folder.texts() == {"a.md": BASE + "- jam\n- oil\n- rice\n"}


def test_history_is_found_from_a_subfolder_of_a_renamed_vault(folder, monkeypatch):
    folder.protect({"in/a.md": BASE})
    folder.put({"in/a.md": DELETED, f"in/{COPY}": ADDED})
    monkeypatch.chdir(folder.root.parent)  # Windows will not rename the current folder.
    folder.root = folder.root.rename(folder.root.with_name("moved"))
    folder.auto(str(folder.root / "in"))
    assert folder.texts() == {"in/a.md": MERGED}


def test_without_a_base_lines_are_only_added_and_it_says_so(folder):
    folder.put({"a.md": DELETED + "- jam\n", COPY: ADDED})
    said = folder.run("conflicts", "resolve", "--auto").decode()
    assert "lines were only added" in said
    assert folder.texts() == {"a.md": BASE + "- jam\n- rice\n"}


def test_a_daily_note_that_each_device_began_keeps_every_line(folder):
    template = "# Today\n\nWhat went well?\n\n## Tasks\n{}\n## Log\n{}"
    copy = f"2026-03-14{TAG}.md"
    folder.put({"Templates/Daily.md": template.format("", "")})
    folder.protect({"2026-03-14.md": template.format("- pay rent\n", "")})
    folder.put({"2026-03-14.md": template.format("- pay rent\n- call Ana\n", "")})
    folder.put({copy: template.format("", "- swam\n")})
    folder.auto()
    assert folder.texts()["2026-03-14.md"] == template.format(
        "- pay rent\n- call Ana\n", "- swam\n"
    )


def test_the_base_is_found_in_an_archive(folder):
    folder.put({".stversions/a~20260101-120000.md": BASE, "a.md": DELETED, COPY: ADDED})
    assert folder.auto()["merges"][0]["base"] == ".stversions/a~20260101-120000.md"
    assert folder.texts()["a.md"] == MERGED


def test_the_base_is_found_in_git(folder):
    git(folder, "init")
    commit(folder, {"a.md": BASE})
    commit(folder, {"a.md": ADDED})
    folder.put({COPY: DELETED})
    assert folder.auto()["merges"][0]["base"] == "git"
    assert folder.texts()["a.md"] == MERGED


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_what_git_left_between_markers_is_merged(folder, style):
    git(folder, "init", "-b", "main")
    commit(folder, {"a.md": BASE, "b.md": "take 10 mg daily\n"})
    git(folder, "checkout", "-b", "phone")
    commit(folder, {"a.md": "- milk\n- eggs\n- jam\n", "b.md": "take 20 mg daily\n"})
    git(folder, "checkout", "main")
    commit(folder, {"a.md": ADDED, "b.md": "take 5 mg daily\n"})
    assert git(folder, "-c", f"merge.conflictStyle={style}", "merge", "phone").returncode == 1
    marked = (folder.root / "b.md").read_text()

    assert [each["path"] for each in folder.auto()["left"]] == [str(folder.root / "b.md")]

    assert (folder.root / "a.md").read_text() == "- milk\n- eggs\n- jam\n- rice\n"
    assert (folder.root / "b.md").read_text() == marked


@pytest.mark.parametrize(
    ("original", "copy", "reason"),
    [
        ("take 20 mg\n" + prose(1), "take 5 mg\n" + prose(1), "20 mg"),
        ("take 10 mg\n", "take 10 mg\n" + prose(1) + "more\n", "cut short"),
        ("take 10 mg\n" + prose(1, 5)[:-4], "more\ntake 10 mg\n" + prose(1), "cut short"),
        ("take 10 mg\n" + "\0" * 64, "take 10 mg\n" + prose(1) + "more\n", "damaged"),
        ("take 10 mg\n" + prose(1), "take 10 mg\n" + prose(1) + MARKERS, "markers"),
    ],
)
def test_a_contradiction_or_a_damaged_side_is_left_with_the_reason(folder, original, copy, reason):
    folder.protect({"a.md": "take 10 mg\n" + prose(1)})
    folder.put({"a.md": original, COPY: copy})
    [left] = folder.auto()["left"]
    assert reason in left["reason"]
    assert folder.texts() == {"a.md": original, COPY: copy}
    assert folder.auto("a.md", status=1)["left"] == [left]


def test_every_kind_with_one_answer_is_settled_in_one_run(folder):
    state = f".obsidian/workspace{TAG}.json"
    folder.put(
        {"same.png": "PNG", f"same{TAG}.png": "PNG", "less.md": ADDED, f"less{TAG}.md": BASE}
    )
    folder.put(
        {"more.csv": "1\n", f"more{TAG}.csv": "1\n2\n", "blank.md": "", f"blank{TAG}.md": BASE}
    )
    folder.put({"a.md": BASE + "- jam\n", COPY: ADDED, LATER: BASE + "- oil\n"})
    folder.put({".obsidian/workspace.json": '{"tab": 1}', state: '{"tab": 2}'})
    folder.put({"r.md..path1": BASE + "- jam\n", "r.md..path2": ADDED})
    folder.put({"d/x.md": "x\n", f"d{TAG}/x.md": "x\n", f"d{TAG}/y.md": "y\n"})
    folder.put({"k.json": '{"a": 1}\n', f"k{TAG}.json": '{"b": 2}\n'})
    before = snapshot(folder.root)

    assert folder.auto()["left"] == []

    texts = folder.texts()
    assert json.loads(texts.pop("k.json")) == {"a": 1, "b": 2}
    assert texts == {
        "same.png": "PNG",
        "less.md": ADDED,
        "more.csv": "1\n2\n",
        "blank.md": BASE,
        "a.md": BASE + "- jam\n- oil\n- rice\n",
        ".obsidian/workspace.json": '{"tab": 2}',
        "r.md": BASE + "- jam\n- rice\n",
        "d/x.md": "x\n",
        "d/y.md": "y\n",
    }
    folder.run("undo")
    assert snapshot(folder.root) == before


def test_app_state_that_was_cut_off_is_not_taken_for_being_newer(folder):
    folder.put(
        {".obsidian/workspace.json": '{"a": 1}', f".obsidian/workspace{TAG}.json": '{"a": 2'}
    )
    folder.auto()
    assert folder.texts() == {".obsidian/workspace.json": '{"a": 1}'}


def test_what_needs_a_person_stays(folder):
    files = {
        COPY: BASE,
        "p.png": "one",
        f"p{TAG}.png": "two",
        "r.md": prose(2),
        "r.Conflict.md": prose(2),
    }
    folder.put(files | {"n.md": prose(1), "n 2.md": prose(1) + "- rice\n"})
    before = folder.texts()
    result = folder.auto()
    assert (len(result["left"]), result["probable"], folder.texts()) == (3, 1, before)
    folder.auto("--probable", "--confirm")
    assert folder.texts() == files | {"n.md": prose(1) + "- rice\n"}


def test_a_dry_run_shows_each_result_and_ends_with_totals(folder):
    folder.protect({"a.md": BASE})
    folder.put({"a.md": ADDED, COPY: DELETED, f"gone{TAG}.md": "x\n"})
    before = snapshot(folder.root)
    said = folder.run("conflicts", "resolve", "--auto", "--dry-run").decode().splitlines()
    assert "-- eggs" in said
    assert said[-1] == "Would settle 1 conflict, and leave 1. Nothing was changed."
    assert snapshot(folder.root) == before


@pytest.mark.parametrize("changed", ["a.md", COPY, LATER])
def test_a_side_that_is_saved_meanwhile_stops_the_merge(folder, changed):
    folder.put({"a.md": BASE + "- jam\n", COPY: ADDED, LATER: BASE + "- oil\n"})
    _, plan = begin_auto(DeviceStore(), folder.root)
    before = folder.put({changed: "typed just now\n"}).texts()
    assert {each.status for each in plan.carry_out(DeviceStore(), "test").actions} == {"skipped"}
    assert folder.texts() == before


def test_with_local_copies_off_nothing_is_merged_without_a_place_for_the_backup(folder):
    folder.run("workspace", "set", "local-copies", "off")
    before = folder.put({"a.md": BASE + "- jam\n", COPY: ADDED}).texts()
    assert "OUTL_BACKUP_DIR" in folder.auto(status=1)["actions"][0]["detail"]
    assert folder.texts() == before


@pytest.mark.parametrize("tool", [syncthing, unison, rclone_bisync])
def test_two_devices_that_edit_a_daily_note_apart_end_with_one_file(tmp_path, tool):
    devices = []
    for name in ("laptop", "phone"):
        (tmp_path / name).mkdir()
        devices.append(Device(tmp_path / name))
    for number in range(4):  # rclone refuses a run in which most files have changed.
        (devices[0].root / f"{number}.md").write_text(prose(number))
    notes = [device.root / "2026-03-14.md" for device in devices]
    notes[0].write_text(BASE)
    os.utime(notes[0], (1_700_000_000,) * 2)
    with tool(tmp_path / "tool", *(device.root for device in devices)) as sync:
        sync()
        for device in devices:
            device.machine.run("protect", device.root, "--no-schedule")
        notes[0].write_text(DELETED + "- jam\n")
        notes[1].write_text(ADDED)
        sync()
        # rclone before 1.64 calls any two changes a conflict, even if they are the same.
        for device in devices[:1] if tool is rclone_bisync else devices:
            assert device.data("conflicts", "resolve", "--auto")["repaired"] >= 1
        sync()
    for device in devices:
        [note] = device.root.glob("2026*")
        assert note.read_text() == "- milk\n- tea\n- jam\n- rice\n"
        device.machine.doctor(device.root, "--strict", status=0)
