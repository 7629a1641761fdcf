"""The hints about blocks that the logs leave in an odd state."""

from outl_fs.oplog.ops import EDIT, ROOT, now_ms
from outl_fs.system import ulid
from tests.hints import workspaces
from tests.hints.harness import scenario
from tests.hints.workspaces import IDEAS
from tests.support.logs import Peer, texts

case, notes = workspaces.case, workspaces.notes


@scenario("log.trash")
def test_restoring_empties_the_trash(case, notes):
    notes.run("block", "delete", notes.blocks[0], "--confirm")
    case.must_return("one")
    case.see_in_json(notes.root)
    case.follow("restore", ID=notes.blocks[0])


@scenario("log.unknown-node", "--accept", "waiting")
def test_a_change_to_a_block_that_was_never_made(case, notes):
    block = ulid.fresh()
    notes.peer.edit(block, "early")
    notes.deliver()
    assert case.see(notes.root)["message"].endswith(': "early"')
    if case.way == "waiting":
        case.told("wait for it")
        notes.peer.create(block, IDEAS)
        notes.deliver()
    else:
        case.follow(case.way)


@scenario("log.unknown-parent", "move", "delete")
def test_a_block_whose_parent_never_comes(case, notes):
    notes.peer.block(ulid.fresh(), "adrift")
    notes.deliver()
    case.must_return("adrift", unless="delete")
    assert case.see(notes.root)["message"].endswith(': "adrift"')
    case.follow(f"block {case.way}")


@scenario("log.unknown-parent", "salvage", "move", "delete")
def test_a_block_whose_parent_was_lost(case, notes):
    other = Peer()
    notes.peer.block(other.block(IDEAS, "parent"), "child")
    log = other.deliver(notes.root)
    notes.peer.deliver(notes.root)
    notes.run("doctor")
    log.unlink()
    case.must_return("child", unless="delete")
    case.see(notes.root, "--only", case.id)
    case.follow(case.way)


@scenario("log.bad-position")
def test_a_block_at_an_invalid_position(case, notes):
    notes.peer.move(notes.blocks[1], IDEAS, "~")
    notes.deliver()
    case.see(notes.root)
    case.follow("block move")


@scenario("log.bad-position")
def test_a_page_at_an_invalid_position(case, notes):
    notes.peer.move(IDEAS, ROOT, "A")
    notes.deliver()
    case.see(notes.root)
    case.follow("--accept")


@scenario("log.bad-edit", "update", "delete", "--accept")
def test_an_edit_that_cannot_be_decoded(case, notes):
    notes.peer.op(EDIT, notes.blocks[1], "", b"\xff\xff\xff")
    notes.deliver()
    case.see(notes.root)
    if case.way == "update":
        case.follow("block update", TEXT="two, retyped")
    else:
        case.follow(case.way)
    if case.way != "--accept":
        case.may_lose("two")


def miss_an_edit(notes):
    notes.peer.edit(notes.blocks[1], "two, revised")
    notes.peer.ops.pop()
    notes.peer.edit(notes.blocks[1], "two, revised again")
    notes.peer.deliver(notes.root)


@scenario("log.incomplete-block")
def test_an_edit_whose_base_never_comes(case, notes):
    miss_an_edit(notes)
    case.see(notes.root)
    case.follow("block insert", TEXT="two")
    case.follow("block delete")
    notes.run("doctor", "--strict")


@scenario("page.blocked")
def test_a_page_with_such_an_edit(case, notes):
    miss_an_edit(notes)
    notes.peer.block(IDEAS, "three")
    notes.peer.deliver(notes.root)
    case.must_return("three")
    case.see(notes.root)
    case.hint = case.follow("log.incomplete-block")
    case.follow("block insert", TEXT="two")
    case.follow("block delete")


@scenario("log.tied-position")
def test_blocks_that_share_a_position(case, notes):
    for block in notes.blocks:
        notes.peer.move(block, IDEAS, "n")
    notes.deliver()
    before = texts(notes.root, "ideas")
    case.see(notes.root)
    case.follow("salvage")
    assert texts(notes.root, "ideas") == before


@scenario("page.duplicate-slug")
def test_a_second_page_with_one_slug(case, notes):
    second = ulid.fresh()
    notes.peer.create(second, ROOT)
    notes.peer.set_property(second, "page-slug", "ideas")
    for text in ("hidden", "also hidden"):
        notes.peer.block(second, text)
        case.must_return(text)
    notes.deliver()
    for step in ("block move", "block move", "--accept"):
        case.see(notes.root)
        case.follow(step)


@scenario("page.broken-ref")
def test_a_reference_to_nothing(case, notes):
    notes.peer.block(IDEAS, "see ((blk-zzzzzz))")
    notes.deliver()
    case.may_lose("see ((blk-zzzzzz))")
    case.see(notes.root)
    case.follow("block update", TEXT="see above")


@scenario("page.duplicate-text")
def test_a_line_that_was_imported_before_its_log_came(case, notes):
    notes.peer.block(IDEAS, "late")
    notes.page.write_text("- one\n- two\n- late\n")
    notes.run("reconcile")
    notes.peer.deliver(notes.root)
    case.see(notes.root, "--only", case.id)
    case.follow("reconcile")
    assert texts(notes.root, "ideas") == ["one", "two", "late"]


@scenario("page.bad-reminder")
def test_a_reminder_that_never_fires(case, notes):
    notes.peer.set_property(notes.blocks[0], "remind", "whenever")
    notes.deliver()
    case.may_lose("remind:: whenever")
    case.see(notes.root)
    case.follow("prop set")


@scenario("page.concurrent-edit")
def test_two_devices_edit_one_block(case, notes):
    notes.run("block", "update", notes.blocks[0], "--text", "written here")
    notes.peer.edit(notes.blocks[0], "typed there")
    notes.peer.deliver(notes.root)
    case.may_lose("written here")  # As a line. Its words must stay.
    case.see(notes.root)
    case.follow("--auto")
    assert {"written", "here", "typed", "there"} <= set(notes.page.read_text().split())


@scenario("page.edited-in-trash", "--auto", "--accept")
def test_one_device_deletes_what_another_edits(case, notes):
    notes.run("block", "delete", notes.blocks[0], "--confirm")
    notes.peer.ms = now_ms()
    notes.peer.edit(notes.blocks[0], "one, with more")
    notes.peer.deliver(notes.root)
    case.must_return("one, with more", unless="--accept")
    case.see(notes.root, "--only", case.id)
    case.follow(case.way)
