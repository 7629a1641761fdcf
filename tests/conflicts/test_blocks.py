"""Two devices change one block, or one deletes what another changes."""

import os
import random
import re
import shlex
import shutil

import pytest

from outl_fs import open_workspace
from outl_fs.device.store import DeviceStore
from outl_fs.oplog.ops import EDIT, ROOT, now_ms
from outl_fs.outline.model import ancestry, walk
from outl_fs.outline.pages import SLUG, page_id
from outl_fs.outline.text import deletion_of, write_text
from outl_fs.outline.updates import Span, parts_of
from outl_fs.workspace.edits_in_trash import Trash
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.inspection import Inspection
from tests.support.commands import Commands
from tests.support.logs import (
    Peer,
    add,
    logged_texts,
    logs_in,
    ops_in,
    replayed,
    texts,
    write_as_rust,
)

EDITS, TRASHED = "page.concurrent-edit", "page.edited-in-trash"
BASE = "the meeting is at 10:00 in room four with the team"
PAGE = page_id("ideas")
COPY = "pages/ideas.sync-conflict-20260101-120000-ABCDEFG.md"


class Device(Commands):
    def __init__(self, root, like=None):
        if like is None:
            super().__init__(root)
            add(root, "ideas", BASE, "last")
        else:
            self.root = shutil.copytree(like.root, root)
        with open_workspace(root) as workspace:
            self.block = workspace.outline("ideas")[0].id

    def update(self, text, block=None):
        with open_workspace(self.root) as workspace, workspace.batch() as batch:
            batch.update(block or self.block, text)

    def delete(self):
        self.run("block", "delete", self.block, "--confirm")

    def receive(self, other):
        for log in logs_in(other.root):
            ours = self.root / "ops" / log.name
            if not ours.exists() or ours.stat().st_size < log.stat().st_size:
                shutil.copy(log, ours)

    def peer(self, write=write_as_rust, ms=None):
        peer = Peer(ms=ms or now_ms() - 1, write=write)
        peer.hear(op for log in logs_in(self.root) for op in ops_in(log))
        return peer

    def findings(self):
        report = self.data("doctor", "--only", f"{EDITS},{TRASHED}")
        return [each for each in report["findings"] if each["severity"] == "warn"]

    def settle(self):
        return self.data("conflicts", "resolve", "--auto")

    def follow(self, finding):
        command = re.search("`outl (.*?)`", finding["hint"])[1]
        self.run(*shlex.split(command))

    @property
    def texts(self):
        return logged_texts(self.root, "ideas")

    @property
    def file(self):
        return (self.root / "pages/ideas.md").read_text()


def sync(*devices):
    for device in devices:
        for other in devices:
            device.receive(other)


@pytest.fixture
def one(machine, tmp_path):
    return Device(tmp_path / "one")


@pytest.fixture
def two(one, tmp_path):
    return Device(tmp_path / "two", one)


def edited_by_peers(device, write, *branches):
    peers = [device.peer(write) for _ in branches]
    for number, (peer, branch) in enumerate(zip(peers, branches, strict=True)):
        peer.ms += 10 * number
        for text in branch:
            peer.edit(device.block, text)
    return peers


AT_11, AT_12 = BASE.replace("10:00", "11:00"), BASE.replace("10:00", "12:00")
BOARD, BOTH = BASE.replace("team", "board"), AT_11.replace("team", "board")


def test_our_changes_to_different_words_are_no_conflict(one, two):
    one.update(AT_11)
    two.update(BOARD)
    sync(one, two)
    assert (one.texts, one.findings()) == ([BOTH, "last"], [])


@pytest.mark.parametrize(
    ("write", "branches", "settled"),
    [
        (write_as_rust, [[AT_11], [AT_11]], [AT_11]),
        (write_as_rust, [[AT_11], [AT_12], [BOARD]], [BOTH, AT_12]),
        (write_text, [[AT_11, BOTH], [AT_12]], [BOTH, AT_12]),
        (write_text, [[AT_11], [BOTH]], [BOTH]),
        (write_text, [[""], [AT_11]], [AT_11]),
    ],
)
def test_texts_that_ran_together_are_reported_and_settled(one, write, branches, settled):
    for peer in edited_by_peers(one, write, *branches):
        peer.deliver(one.root)
    (finding,) = one.findings()
    assert finding["id"] == EDITS
    assert all(f'"{branch[-1]}"' in finding["message"] for branch in branches)
    one.follow(finding)
    assert one.file == "".join(f"- {text}\n" for text in [*settled, "last"])
    assert (one.findings(), one.settle()["blocks"]) == ([], [])


def test_listing_and_a_dry_run_say_what_would_happen(one):
    for peer in edited_by_peers(one, write_as_rust, [AT_11], [BOARD]):
        peer.deliver(one.root)
    logs = one.logs()
    (listed,) = one.data("conflicts", "list")["blocks"]
    assert (listed["block"], listed["method"], listed["merged"]) == (one.block, "merge", BOTH)
    assert one.data("conflicts", "resolve", "--auto", "--dry-run")["blocks"] == [listed]
    assert b"Would settle 1 conflict" in one.run("conflicts", "resolve", "--auto", "--dry-run")
    assert one.data("conflicts", "resolve", "--auto", "--ignore", "pages")["blocks"] == []
    assert one.logs() == logs
    page = str(one.root / "pages/ideas.md")
    assert one.data("conflicts", "resolve", "--auto", page)["blocks"] == [listed]


def test_a_waiting_hand_edit_is_imported_with_the_settlement(one):
    for peer in edited_by_peers(one, write_as_rust, [AT_11], [BOARD]):
        peer.deliver(one.root)
    (one.root / "pages/ideas.md").write_text(f"{one.file}- by hand\n")
    one.settle()
    assert one.file == f"- {BOTH}\n- last\n- by hand\n"
    assert one.texts == [BOTH, "last", "by hand"]


def test_an_edit_that_builds_on_both_ends_the_conflict(one):
    for peer in edited_by_peers(one, write_as_rust, [AT_11], [AT_12]):
        peer.deliver(one.root)
    one.update(one.texts[0].replace("the", "a", 1))
    assert one.findings() == []


@pytest.mark.parametrize(("write", "third"), [(write_text, BOARD), (write_as_rust, "no meeting")])
def test_two_devices_that_settle_at_once_double_nothing(one, two, write, third):
    peers = edited_by_peers(one, write, [AT_11], [AT_12], [third])
    for peer in peers[:2]:
        peer.deliver(one.root)
    two.receive(one)
    peers[2].deliver(two.root)
    one.settle()
    two.settle()
    expected = two.texts
    sync(one, two)
    assert one.texts == two.texts
    assert sorted(one.texts) == sorted(expected)
    assert one.findings() == two.findings() == []


def test_a_second_block_goes_when_its_text_has_been_continued(one, two):
    first, second = edited_by_peers(one, write_as_rust, [AT_11], [AT_12])
    first.deliver(one.root)
    second.deliver(one.root)
    two.receive(one)
    one.settle()
    second.edit(one.block, f"{AT_12} today")
    (two.root / "ops" / second.deliver(one.root).name).unlink()
    two.receive(one)
    two.settle()
    assert two.texts == [AT_11, f"{AT_12} today", "last"]


def test_what_release_0_1_salvaged_is_no_conflict(one):
    lost, newer = edited_by_peers(one, write_as_rust, ["lost wording"], ["newer wording"])
    client = parts_of(lost.ops[0].value).starts[0].client
    lost.op(EDIT, one.block, "", deletion_of([Span(client, 0, len("lost wording"))]))
    lost.deliver(one.root)
    newer.deliver(one.root)
    assert (one.texts, one.findings()) == (["newer wording", "last"], [])


def write_there(device, how):
    with open_workspace(device.root) as workspace, workspace.batch() as batch:
        if how == "edit":
            batch.update(device.block, AT_11)
        elif how == "child":
            batch.append(device.block, "bring 11:00 cake")
        elif how == "property":
            batch.set_property(device.block, "time", "11:00")
        else:
            batch.move(batch.append(PAGE, "moved at 11:00"), parent=device.block)


@pytest.mark.parametrize(
    ("how", "is_page"), [("edit", False), ("child", True), ("property", False), ("move", False)]
)
def test_what_the_deleter_had_not_seen_comes_back_once(one, two, how, is_page):
    deletion = ("page", "delete", "ideas") if is_page else ("block", "delete", one.block)
    steps = [lambda: write_there(two, how), lambda: one.run(*deletion, "--confirm")]
    for step in steps if how in ("edit", "move") else reversed(steps):
        step()
    sync(one, two)
    two.run("doctor", "--repair")
    for device in (one, two):
        (finding,) = device.findings()
        assert (finding["id"], "11:00" in finding["message"]) == (TRASHED, True)
        device.follow(finding)
        assert device.file.count("11:00") == 1
    sync(one, two)
    assert one.texts == two.texts
    assert ("last" in one.texts) != is_page
    assert one.findings() == two.findings() == []


@pytest.mark.parametrize("is_rust", [False, True])
def test_deleting_what_has_arrived_is_no_conflict(one, two, is_rust):
    write_there(two, "edit")
    write_there(two, "child")
    sync(one, two)
    if is_rust:
        rust = one.peer(ms=now_ms() + 5)
        rust.delete(one.block)
        rust.deliver(one.root)
    else:
        one.delete()
    assert (one.texts, one.findings()) == (["last"], [])


def test_an_edit_after_a_deletion_by_rust_is_reported_until_accepted(one):
    rust = one.peer(ms=now_ms() + 1)
    rust.delete(one.block)
    editor = one.peer(ms=rust.ms)
    editor.edit(one.block, AT_11)
    rust.deliver(one.root)
    editor.deliver(one.root)
    assert [each["details"]["texts"] for each in one.findings()] == [[AT_11]]
    one.run("doctor", "--accept", TRASHED)
    assert (one.findings(), one.settle()["blocks"], one.texts) == ([], [], ["last"])


@pytest.mark.parametrize("is_rust", [False, True])
def test_a_copy_that_shows_such_text_is_kept_until_the_text_is_back(one, two, is_rust):
    two.update(AT_11)
    if is_rust:
        rust = one.peer(ms=now_ms() + 1)
        rust.delete(one.block)
        rust.deliver(one.root)
        one.run("doctor", "--repair")
    else:
        one.delete()
    one.receive(two)
    (one.root / COPY).write_text(two.file)
    (group,) = one.data("conflicts", "list")["groups"]
    assert group["copies"][0]["relation"] != "contained"
    one.run("doctor", "--repair", status=1)
    one.run("conflicts", "resolve", "--redundant")
    assert (one.root / COPY).exists()
    one.follow(one.findings()[0])
    assert (one.file, (one.root / COPY).exists()) == (f"- {AT_11}\n- last\n", False)


def test_text_that_is_on_the_page_again_is_not_reported_even_once_it_changes(one, two):
    two.update(AT_11)
    one.delete()
    sync(one, two)
    again = one.data("block", "append", "--page", "ideas", "--text", AT_11)["id"]
    assert one.findings() == []
    one.update("cancelled", again)
    assert one.findings() == []
    one.run("block", "delete", again, "--confirm")
    assert one.findings() == []


def test_making_a_deleted_page_anew_does_not_hide_the_edit(one, two):
    two.update(AT_11)
    one.run("page", "delete", "ideas", "--confirm")
    sync(one, two)
    add(two.root, "ideas", "fresh")
    two.follow(two.findings()[0])
    assert sorted(two.texts) == ["fresh", AT_11]


def test_a_page_whose_name_is_taken_gives_its_text_to_the_new_one(one, two):
    two.update(AT_11)
    two.run("page", "create", "other")
    one.run("page", "delete", "ideas", "--confirm")
    sync(one, two)
    renamer = one.peer(ms=now_ms() + 1)
    renamer.set_property(page_id("other"), SLUG, "ideas")
    renamer.move(page_id("other"), ROOT, "y")
    renamer.deliver(one.root)
    one.follow(one.findings()[0])
    assert (texts(one.root, "ideas"), one.findings()) == ([AT_11], [])


def words_under(node, tree):
    return {word for _, below in walk(tree, node) for word in below.text.split()}


def change_at_random(device, chance, word):
    """Type the word somewhere, or move or delete a block. Returns the words typed and deleted."""
    tree = replayed(device.root)
    blocks = [node for _, node in walk(tree, PAGE)]
    action = chance.choice(["append", "append", "edit", "edit", "move", "delete"])
    with open_workspace(device.root) as workspace, workspace.batch() as batch:
        if action == "append" or not blocks:
            batch.append(chance.choice([PAGE, *(node.id for node in blocks)]), word)
            return {word}, set()
        block = chance.choice(blocks)
        if action == "edit":
            batch.update(block.id, f"{block.text} {word}")
            return {word}, set()
        if action == "delete":
            batch.delete(block.id)
            return set(), {*block.text.split(), *words_under(block.id, tree)}
        parents = [node.id for node in blocks if block.id not in ancestry(tree, node.id)]
        batch.move(block.id, parent=chance.choice([PAGE, *parents]))
        return set(), set()


@pytest.mark.parametrize("seed", range(2, 2 + int(os.environ.get("SEEDS", "2"))))
def test_a_word_goes_only_if_its_deleter_saw_it(one, two, seed):
    chance, devices = random.Random(seed), [one, two]
    typed, deleted = set(), set()
    for number in range(20):
        device = chance.choice(devices)
        if chance.random() < 0.2:
            device.receive(two if device is one else one)
            device.settle()
        else:
            new, gone = change_at_random(device, chance, f"W{chr(97 + number)}")
            typed |= new
            deleted |= gone
    for _ in range(2):
        sync(one, two)
        one.settle()
        two.settle()
    sync(one, two)
    assert (one.texts, one.findings()) == (two.texts, [])
    assert typed - deleted <= words_under(PAGE, replayed(one.root))


def test_histories_are_read_once_however_many_changes_are_in_the_trash(one, two, monkeypatch):
    add(one.root, "ideas", *(f"line {number}" for number in range(30)))
    one.delete()
    with open_workspace(two.root) as workspace, workspace.batch() as batch:
        for number in range(30):
            batch.append(two.block, f"new {number}")
    one.receive(two)
    read, history = [], Index.history
    monkeypatch.setattr(Index, "history", lambda *call: read.append(call[1]) or history(*call))
    for most in (40, 0):
        read.clear()
        with Inspection(DeviceStore(), one.root) as folder:
            (edited,) = Trash(folder.index).edited()
        assert [change.lines for change in edited.changes] == [[f"new {n}"] for n in range(30)]
        assert len(read) <= most


def edit_by_hand(device, text):
    (device.root / "pages/ideas.md").write_text(text)
    device.run("reconcile")


def set_amount(device, value):
    with open_workspace(device.root) as workspace, workspace.batch() as batch:
        batch.set_property(device.block, "amount", value)


def test_a_text_that_goes_on_from_the_other_is_the_merge(one, two):
    two.update(f"{BASE} and Bob")
    one.update(f"{BASE} and Bob or Eve")
    sync(one, two)
    one.settle()
    assert (one.texts, one.findings()) == ([f"{BASE} and Bob or Eve", "last"], [])


def test_settling_blocks_says_that_undo_does_not_reverse_it(one):
    for peer in edited_by_peers(one, write_as_rust, ["at 11"], ["at 12"]):
        peer.deliver(one.root)
    assert b"`outl undo` does not reverse" in one.run("conflicts", "resolve", "--auto")


@pytest.mark.parametrize("had_a_value", [True, False])
def test_a_value_that_was_replaced_unseen_is_kept_once(one, tmp_path, had_a_value):
    if had_a_value:
        set_amount(one, "1")
    two = Device(tmp_path / "two", one)
    edit_by_hand(one, f"- {BASE}\n  amount:: 100\n- last\n")
    edit_by_hand(two, f"- {BASE}\n  amount:: 900\n- last\n")
    sync(one, two)
    for device in (one, two):
        [finding] = device.findings()
        assert finding["details"]["texts"] == ["amount:: 100", "amount:: 900"]
        device.follow(finding)
    sync(one, two)
    assert one.texts == two.texts == [BASE, "amount:: 100", "last"]
    assert one.findings() == two.findings() == []
    [kept] = replayed(two.root).children(two.block)
    two.run("block", "delete", kept.id, "--confirm")
    assert (two.texts, two.findings()) == ([BASE, "last"], [])


def test_values_that_were_set_in_turn_are_no_conflict(one, two):
    for device, value in [(one, "1"), (two, "2"), (one, None), (two, "3")]:
        set_amount(device, value)
        sync(one, two)
        assert one.findings() == []
    peer = one.peer(ms=now_ms() + 5)
    peer.set_property(one.block, "amount", "4")  # With no record of the value before.
    peer.deliver(one.root)
    assert one.findings() == []


def test_a_deleted_pages_file_is_to_be_deleted_only_if_nothing_is_lost(one, two):
    def hint():
        [finding] = two.data("doctor", "--only", "page.unlogged")["findings"]
        return finding["hint"]

    one.run("page", "delete", "ideas", "--confirm")
    edit_by_hand(two, two.file + "- three\n")
    sync(one, two)
    assert "conflicts resolve --auto" in hint()
    assert "delete it" not in hint()
    two.run("doctor", "--accept", TRASHED)
    assert "delete it" in hint()
    (two.root / "pages/ideas.md").write_text(two.file + "- four\n")
    assert hint().endswith("reconcile --force ideas` imports it.")
    two.run("reconcile", "--force", "ideas")
    assert two.data("search", "four")["blocks"]
