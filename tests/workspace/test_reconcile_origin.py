"""An edited file is imported from the version that it came from, once, on any device."""

import json
import shutil
import time

import pytest

from outl_fs import open_workspace
from tests.simulation.people import People, blocks_of
from tests.simulation.sync import Sync, put
from tests.simulation.world import Device
from tests.support.logs import Peer, log_of, logged_texts, ops_in

FILE = "pages/p.md"


class Desk(Device):
    def data(self, *arguments):
        answer = self.outl(*arguments)
        assert answer["ok"], answer
        return answer["data"]

    def append(self, text):
        return self.data("block", "append", "--page", "p", "--text", text)["id"]

    def save(self, *lines):
        (self.root / FILE).write_text("".join(f"- {line}\n" for line in lines))

    def reconcile(self, *options):
        [page] = self.data("reconcile", "p", *options)["pages"]
        return page

    def edit(self, *lines):
        self.save(*lines)
        return self.reconcile()

    @property
    def texts(self):
        return logged_texts(self.root, "p")

    def id_of(self, text):
        [block] = [each for each in blocks_of(self, "p") if each.text == text]
        return block.id

    def receive(self, other, pattern):
        for path in other.root.glob(pattern):
            name = path.relative_to(other.root)
            if (
                not (self.root / name).exists()
                or path.suffix != ".jsonl"
                or _is_longer(path, self.root / name)
            ):
                put(self.root / name, path.read_bytes(), path.stat().st_mtime_ns)

    def complaints(self):
        return [each["id"] for each in People(None, None).complaints(self)]


def _is_longer(one, other):
    return one.stat().st_size > other.stat().st_size


def remarked(report):
    return [remark["text"] for remark in report["remarks"]]


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path / "desk")
    desk.root.mkdir()
    desk.data("init", str(desk.root))
    content = json.dumps([{"text": "TODO buy milk"}, {"text": "call bob"}])
    desk.data("page", "create", "p", "--content", content)
    return desk


@pytest.fixture
def laptop(desk, tmp_path):
    (desk.root / ".stfolder").mkdir()
    laptop = Desk(tmp_path / "laptop")
    shutil.copytree(desk.root, laptop.root)
    return laptop


@pytest.mark.parametrize(
    "captured",
    ["disk is 41% full", "water", "typed at 10:01", "DONE typed at 10:02"],
    ids=["unlike", "short", "alike", "ticked"],
)
def test_a_line_captured_under_an_open_editor_survives_each_save(desk, captured):
    desk.append(captured)
    report = desk.edit("TODO buy milk", "call bob", "typed at 10:02")
    assert (report["edited"], report["trashed"], remarked(report)) == (0, [], [captured])
    desk.edit("TODO buy milk", "call bob", "typed at 10:02", "more")
    assert desk.texts == ["TODO buy milk", "call bob", "typed at 10:02", "more", captured]


def test_an_unchanged_save_is_an_earlier_version_until_forced(desk):
    desk.append("captured")
    assert desk.edit("TODO buy milk", "call bob")["status"] == "skipped"
    assert desk.complaints() == ["page.stale"]
    assert [each["text"] for each in desk.reconcile("--force")["trashed"]] == ["captured"]


def test_an_open_editor_undoes_no_update_move_or_property(desk):
    desk.data("block", "update", desk.id_of("call bob"), "--text", "call bob at noon today")
    desk.data("block", "move", desk.id_of("TODO buy milk"))
    with open_workspace(desk.root) as workspace, workspace.batch() as batch:
        batch.set_property(desk.id_of("TODO buy milk"), "shop", "corner")
    desk.edit("TODO buy milk", "DONE call bob")
    shown = "- DONE call bob at noon today\n- TODO buy milk\n  shop:: corner\n"
    assert (desk.root / FILE).read_text() == shown


def test_a_line_is_deleted_once_a_later_one_shows_that_it_was_seen(desk, laptop):
    for text in ("first capture", "second capture"):
        desk.append(text)
    desk.edit("TODO buy milk", "call bob", "second capture", "typed", "and more")
    assert "first capture" not in desk.texts


def test_the_last_line_is_deleted_once_no_editor_can_have_missed_it(desk, laptop, monkeypatch):
    now = time.time_ns
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time_ns", lambda: now() - 15 * 86400 * 10**9)
        laptop.append("long ago")
    laptop.edit("TODO buy milk", "call bob")
    assert laptop.texts == ["TODO buy milk", "call bob"]


@pytest.mark.parametrize("keeps_copies", [True, False])
@pytest.mark.parametrize("edit_is_later", [True, False])
def test_an_append_survives_a_hand_edit_on_another_device(
    desk, laptop, keeps_copies, edit_is_later
):
    sync = Sync([desk.root, laptop.root], keeps_copies=keeps_copies)
    sync.finish()
    steps = [
        lambda: laptop.append("theirs"),
        lambda: desk.save("TODO buy milk", "call bob", "mine"),
    ]
    for step in steps if edit_is_later else steps[::-1]:
        step()
        time.sleep(0.01)
    if not (keeps_copies or edit_is_later):
        desk.reconcile()  # Or sync would replace the edit before anything saw it.
    sync.finish()
    People(None, lambda *_: None).attend(desk)
    assert sorted(desk.texts) == ["TODO buy milk", "call bob", "mine", "theirs"]
    assert desk.complaints() == []


def test_one_edit_imported_on_two_devices_gives_the_same_ops(desk, laptop):
    lines = ["DONE buy milk", "call bob", "new", "new", "another"]
    desk.save(*lines)
    laptop.receive(desk, FILE)
    bodies = []
    for device in (desk, laptop):
        count = device.data("reconcile")["ops"]
        log = log_of(device.root, device.data("workspace", "info")["actor"])
        bodies.append([op.body for op in ops_in(log)[-count:]])
    assert bodies[0] == bodies[1]
    desk.receive(laptop, "ops/*.jsonl")
    assert (desk.texts, desk.complaints()) == (lines, [])


def test_a_file_that_came_before_its_log_ends_with_each_line_once(desk, laptop):
    ids = [laptop.append("twice"), laptop.append("twice")]
    desk.receive(laptop, FILE)
    assert desk.reconcile()["created"] == 2
    early = blocks_of(desk, "p")[-1].id
    desk.data("block", "append", "--parent", early, "--text", "child")
    desk.receive(laptop, "ops/*.jsonl")
    assert "page.duplicate-text" in desk.complaints()
    desk.data("reconcile")
    assert sorted(desk.texts) == ["TODO buy milk", "call bob", "child", "twice", "twice"]
    assert [each.id for each in blocks_of(desk, "p") if each.text == "twice"] == ids
    assert desk.complaints() == []


def test_so_does_one_that_outl_wrote(desk):
    peer = Peer(ms=time.time_ns() // 1_000_000 - 1000)
    peer.block(desk.data("page", "get", "p")["meta"]["id"], "from outl")
    desk.edit("TODO buy milk", "call bob", "from outl")
    peer.deliver(desk.root)
    desk.reconcile()
    assert desk.texts.count("from outl") == 1


def test_an_equal_line_that_is_added_later_is_a_block_of_its_own(desk, laptop):
    desk.edit("TODO buy milk", "call bob", "call bob", "ok")
    laptop.receive(desk, "*/*[!k]")
    laptop.append("ok")
    assert laptop.data("reconcile")["ops"] == 0
    assert laptop.texts == ["TODO buy milk", "call bob", "call bob", "ok", "ok"]


@pytest.mark.parametrize("ticked", ["DONE buy milk", "[x] buy milk", "DONE buy milk and some eggs"])
def test_a_ticked_task_keeps_its_id_beside_a_new_line(desk, ticked):
    before = desk.id_of("TODO buy milk")
    desk.edit("new", "call bob", ticked)
    assert (desk.id_of(ticked), len(desk.texts)) == (before, 3)


def test_a_text_that_is_replaced_by_place_is_printed(desk):
    report = desk.edit("something else", "call bob")
    assert (report["edited"], remarked(report)) == (1, ["TODO buy milk"])


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_line_that_is_typed_deleted_and_typed_again_comes_back(desk, request, is_shared):
    if is_shared:
        request.getfixturevalue("laptop")
    for _ in range(2):
        for lines in (["TODO buy milk", "call bob", "again"], ["TODO buy milk", "call bob"]):
            desk.edit(*lines)
            assert desk.texts == lines


def test_a_file_from_before_a_deletion_does_not_undo_it(desk, laptop):
    desk.save("TODO buy milk", "call bob", "typed")
    laptop.receive(desk, FILE)
    desk.reconcile()
    desk.data("block", "delete", desk.id_of("typed"), "--confirm")
    laptop.receive(desk, "ops/*.jsonl")
    laptop.data("reconcile")
    assert laptop.texts == ["TODO buy milk", "call bob"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (["update", "--text", "call ann"], ["TODO buy milk", "call ann", "typed"]),
        (["move"], ["TODO buy milk", "typed", "call bob"]),
        (["delete", "--confirm"], ["TODO buy milk", "typed"]),
    ],
)
def test_a_waiting_edit_is_imported_before_a_block_changes(desk, change, expected):
    desk.save("TODO buy milk", "call bob", "typed")
    [notice] = desk.data("block", change[0], desk.id_of("call bob"), *change[1:])["notices"]
    assert "imported first: 1 new" in notice
    assert (desk.root / FILE).read_text() == "".join(f"- {line}\n" for line in expected)
    assert (desk.texts, desk.complaints()) == (expected, [])


def test_that_import_does_not_trash_the_block_that_is_being_updated(desk):
    desk.save("call bob")
    desk.data("block", "update", desk.id_of("TODO buy milk"), "--text", "DONE buy milk")
    assert desk.texts == ["DONE buy milk", "call bob"]


@pytest.mark.parametrize("obstacle", ["encoding", "no backup"])
def test_if_that_import_is_refused_the_notice_says_what_will_happen(desk, obstacle, monkeypatch):
    edited = "- TODO buy milk\n- call bob\n- café\n".encode(
        "cp1252" if obstacle == "encoding" else "utf-8"
    )
    (desk.root / FILE).write_bytes(edited)
    if obstacle == "no backup":
        monkeypatch.setenv("OUTL_LOCAL_COPIES", "0")
    [notice] = desk.data("block", "update", desk.id_of("call bob"), "--text", "call ann")["notices"]
    assert "outl's apps will undo it" in notice
    assert (desk.texts, (desk.root / FILE).read_bytes()) == (["TODO buy milk", "call ann"], edited)


def test_a_batch_that_fails_after_that_import_leaves_the_edit_waiting(desk):
    desk.save("TODO buy milk", "call bob", "typed")
    with (
        open_workspace(desk.root) as workspace,
        pytest.raises(KeyError),
        workspace.batch() as batch,
    ):
        batch.delete(desk.id_of("call bob"))
        raise KeyError
    assert desk.reconcile()["created"] == 1
    assert desk.texts == ["TODO buy milk", "call bob", "typed"]


def test_a_line_is_kept_once_if_its_deleted_block_comes_back_after_it_was_imported_again(desk):
    block, page = desk.id_of("call bob"), desk.data("page", "get", "p")["meta"]["id"]
    desk.data("block", "delete", block, "--confirm")
    desk.edit("TODO buy milk", "call bob", "typed")
    desk.data("block", "move", block, "--parent", page)
    desk.data("reconcile")
    assert desk.id_of("call bob") == block


def test_a_line_that_happens_to_begin_like_a_captured_one_proves_nothing(desk):
    for text in ("pay the rent", "call ann"):
        desk.append(text)
    report = desk.edit("TODO buy milk", "call bob", "call ann and joe about the party")
    assert (report["trashed"], sorted(remarked(report))) == ([], ["call ann", "pay the rent"])


def test_equal_lines_under_different_parents_stay_apart(desk, laptop):
    for device, name in ((desk, "A"), (laptop, "B")):
        with (device.root / FILE).open("a") as file:
            file.write(f"- Meeting {name}\n  - Notes\n    - from {name}\n")
        device.reconcile()
    desk.receive(laptop, "ops/*.jsonl")
    desk.data("doctor", "--repair")
    assert desk.data("reconcile")["ops"] == 0
    for name in "AB":
        assert f"- Meeting {name}\n  - Notes\n    - from {name}\n" in (desk.root / FILE).read_text()


def test_an_equal_line_that_is_moved_in_stays(desk):
    desk.data("page", "create", "q")
    moved = desk.data("block", "append", "--page", "q", "--text", "ok")["id"]
    desk.edit("TODO buy milk", "call bob", "ok")
    desk.data("block", "move", moved, "--parent", desk.data("page", "get", "p")["meta"]["id"])
    assert (desk.data("reconcile")["ops"], desk.texts.count("ok")) == (0, 2)


def test_a_tree_that_came_before_its_log_is_kept_once(desk, laptop):
    laptop.data("block", "append", "--parent", laptop.append("top"), "--text", "child")
    desk.receive(laptop, FILE)
    desk.reconcile()
    desk.receive(laptop, "ops/*.jsonl")
    desk.reconcile()
    assert (desk.root / FILE).read_text() == (laptop.root / FILE).read_text()


def test_lines_with_different_properties_are_not_one(desk, laptop):
    with open_workspace(laptop.root) as workspace, workspace.batch() as batch:
        batch.set_property(batch.append(workspace.page("p").id, "invoice"), "amount", "100")
    desk.edit("TODO buy milk", "call bob", "invoice\n  amount:: 900")
    desk.receive(laptop, "ops/*.jsonl")
    desk.data("reconcile")
    assert desk.texts.count("invoice") == 2


def test_an_update_keeps_a_waiting_edit_of_the_same_block(desk):
    desk.save("TODO buy milk and the cake", "call bob")
    desk.data("block", "update", desk.id_of("TODO buy milk"), "--text", "DONE buy milk")
    assert desk.texts == ["DONE buy milk", "TODO buy milk and the cake", "call bob"]


def test_that_edit_stays_when_another_device_imports_it_later(desk, laptop):
    desk.save("TODO buy milk", "ring the bank")
    laptop.receive(desk, FILE)
    desk.data("block", "update", desk.id_of("call bob"), "--text", "call bob today")
    laptop.reconcile("--force")
    desk.receive(laptop, "ops/*.jsonl")
    desk.data("reconcile")
    assert desk.texts == ["TODO buy milk", "call bob today", "ring the bank"]


def test_that_edit_is_kept_once_if_two_devices_update_the_block(desk, laptop):
    desk.save("DONE buy milk", "call bob")
    laptop.receive(desk, FILE)
    for device in (desk, laptop):
        device.data("block", "update", device.id_of("TODO buy milk"), "--text", "TODO buy oat milk")
    desk.receive(laptop, "ops/*.jsonl")
    assert desk.texts == ["TODO buy oat milk", "DONE buy milk", "call bob"]


def test_a_later_update_in_a_batch_brings_back_what_the_import_trashed(desk):
    first, second = desk.id_of("TODO buy milk"), desk.id_of("call bob")
    desk.save("TODO buy milk")
    with open_workspace(desk.root) as workspace, workspace.batch() as batch:
        batch.update(first, "DONE buy milk")
        batch.update(second, "important")
    assert desk.texts == ["DONE buy milk", "important"]


def test_a_short_line_that_two_people_added_proves_nothing(desk, laptop):
    for text in ("birthday cake", "milk"):
        laptop.append(text)
    desk.save("TODO buy milk", "call bob", "milk", "eggs")
    for pattern in ("ops/*.jsonl", "pages/p.outl"):
        desk.receive(laptop, pattern)
    assert desk.reconcile()["trashed"] == []


def test_the_last_line_can_be_corrected(desk, laptop):
    desk.append("by mlik")
    desk.edit("TODO buy milk", "call bob", "buy milk", "meet at 10 on Friday")
    lines = ["TODO buy milk", "call bob", "buy milk", "meet at 11 on Friday", "new"]
    desk.edit(*lines)
    assert desk.texts == lines


def test_a_line_that_one_device_took_for_new_and_another_for_a_retyped_one_is_kept_once(
    desk, laptop
):
    desk.edit("TODO buy milk", "call bob", "something else")
    laptop.edit("something else", "call bob")
    desk.receive(laptop, "ops/*.jsonl")
    desk.data("reconcile")
    assert desk.texts == ["something else", "call bob"]


def test_a_task_that_is_ticked_to_equal_another_stays(desk, laptop):
    desk.edit("TODO buy milk", "call bob", "DONE buy milk")
    laptop.receive(desk, "*/*[!k]")
    laptop.data("reconcile")
    laptop.edit("DONE buy milk", "call bob", "DONE buy milk")
    assert (laptop.data("reconcile")["ops"], laptop.texts.count("DONE buy milk")) == (0, 2)
