"""Conflict copies made by real sync tools, in a plain folder and in a workspace's journal."""

import pytest

from tests.support.folders import TAG, PlainFolder
from tests.support.logs import add, logs_in
from tests.support.machine import age, with_id
from tests.support.sync_tools import Device, rclone_bisync, syncthing, unison

TOOLS = [(syncthing, "syncthing"), (unison, "unison"), (rclone_bisync, "rclone")]
DAY = "2026-03-01"


@pytest.mark.parametrize("tool, provider", TOOLS)
def test_copies_made_by_a_real_tool_are_found_and_judged(tmp_path, tool, provider):
    left, right = devices = Device(tmp_path / "left"), Device(tmp_path / "right")
    left.machine.init(left.root)
    left.data("daily", "append", "--date", DAY, "--text", "together")
    # One pass of the tool serves both: a plain folder that lies inside the shared one.
    ours, theirs = vaults = [PlainFolder(device.root / "vault", {}) for device in devices]
    ours.put({"Plan.md": "a\n", "List.md": "a\n", "Same.md": "a\n"})
    for path in ours.root.iterdir():
        age(path, 2)
    with tool(tmp_path / "tool", left.root, right.root) as sync:
        sync()
        assert ours.complaints() == theirs.complaints() == []
        ours.put({"Plan.md": "a\nleft\n", "List.md": "a\nb\n"})
        for name in ("Plan.md", "List.md"):
            age(ours.root / name, 1)
        theirs.put({"Plan.md": "a\nright\n", "List.md": "a\nb\nc\n"})
        left.data("daily", "append", "--date", DAY, "--text", "left")
        right.data("daily", "append", "--date", DAY, "--text", "right, which is longer")
        sync()

    expected = [("List.md", "contained"), ("Plan.md", "diverged")]
    if provider == "rclone":  # It renames both sides.
        expected = [("List.md", "orphan")] * 2 + [("Plan.md", "orphan")] * 2
    for vault in vaults:
        details = [each["details"] for each in vault.found("sync.conflict")]
        assert sorted((each["original"], each["relation"]) for each in details) == expected
        assert {each["provider"] for each in details} == {provider}
    for device in devices:
        copies = with_id(device.machine.doctor(device.root, "--ignore", "vault"), "sync.conflict")
        assert {each["details"]["original"] for each in copies} == {f"{DAY}.md", f"{DAY}.outl"}
        assert {
            (each["details"]["provider"], each["details"]["relation"], each["severity"])
            for each in copies
        } == {(provider, "contained", "warn")}


def test_a_copy_of_a_page_with_text_in_no_log_is_an_error(notes):
    add(notes, "ideas", "one", "two")
    folder = PlainFolder(notes, {f"pages/ideas{TAG}.md": "- one\n- typed in an editor\n"})
    finding = folder.one("sync.conflict")
    assert (finding["severity"], finding["details"]["relation"]) == ("error", "diverged")


def test_a_copy_of_a_log_is_contained_only_if_the_logs_hold_all_its_ops(notes):
    add(notes, "ideas", "one")
    (log,) = logs_in(notes)
    shorter = log.read_bytes()
    add(notes, "ideas", "two")
    copy, longer = f"ops/{log.stem}{TAG}.jsonl", log.read_bytes()
    folder = PlainFolder(notes, {copy: shorter})
    assert folder.one("sync.conflict")["details"]["relation"] == "contained"
    finding = folder.put({copy: longer, f"ops/{log.name}": shorter}).one("sync.conflict")
    assert (finding["severity"], finding["details"]["relation"]) == ("error", "extends")
