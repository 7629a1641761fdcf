"""The hints about page files that differ from the logs."""

import json
import os
import time

import pytest

from outl_fs.alerts.wording import alert_about
from outl_fs.outline.sidecar import file_hash
from tests.hints import workspaces
from tests.hints.harness import outl, scenario
from tests.hints.workspaces import IDEAS
from tests.support.findings import found
from tests.support.later_outl import findings_of, migrate
from tests.support.logs import Peer, append_bytes, texts

case, notes = workspaces.case, workspaces.notes


def fall_behind(notes):
    notes.peer.block(IDEAS, "three")
    notes.peer.deliver(notes.root)


@scenario("page.stale")
def test_a_page_that_is_behind(case, notes):
    fall_behind(notes)
    case.must_return("three")
    case.see(notes.root)
    case.follow("--repair")


@scenario("page.stale", "--repair", "--force")
def test_an_earlier_version_that_an_editor_saved(case, notes):
    earlier = notes.page.read_bytes()
    notes.run("block", "append", "--page", "ideas", "--text", "three")
    notes.page.write_bytes(earlier)
    case.must_return("three", unless="--force")
    case.see(notes.root)
    case.follow(case.way)


@scenario("page.missing")
def test_a_page_with_no_file(case, notes):
    notes.page.unlink()
    case.must_return("one\ntwo")
    case.see(notes.root)
    case.follow("--repair")


@scenario("page.sidecar")
def test_an_outl_file_that_is_missing(case, notes):
    notes.sidecar.unlink()
    case.see(notes.root)
    case.follow("--repair")


@scenario("page.sidecar")
def test_an_invalid_outl_file_beside_an_edit(case, notes):
    notes.sidecar.write_text("{ not json")
    notes.page.write_text("- one\n- two\n- mine\n")
    case.see(notes.root)
    case.follow("reconcile")


@scenario("page.edited")
def test_a_hand_edit(case, notes):
    notes.page.write_text("- one\n- two\n- mine\n")
    assert case.see(notes.root)["message"].endswith('at line 3: "- mine"')
    case.follow("reconcile")
    assert texts(notes.root, "ideas") == ["one", "two", "mine"]


@scenario("page.edited")
def test_a_page_file_that_was_emptied(case, notes):
    notes.page.write_text("\n")
    case.must_return("one\ntwo")
    assert 'lacks 2 lines: "- one"' in case.see(notes.root)["message"]
    case.told("Delete the file")
    notes.page.unlink()
    case.follow("--repair")


@scenario("page.edited")
def test_a_page_file_that_was_zeroed(case, notes, tmp_path):
    notes.page.write_bytes(bytes(12))
    case.must_return("one\ntwo")
    case.see(notes.root)
    case.told("move it out of the workspace")
    notes.page.rename(tmp_path / "zeroed")
    case.follow("--repair")


@scenario("page.edited")
def test_a_hand_edit_while_a_log_is_damaged(case, notes):
    append_bytes(notes.log, b"rubbish\n")
    notes.page.write_text("- one\n- two\n- mine\n")
    case.see(notes.root)
    case.follow_all()


def overwrite_a_hand_edit(notes):
    (notes.root / ".stfolder").mkdir()
    before = notes.page.read_text()
    notes.page.write_text(before + "- typed by hand\n")
    notes.run("doctor")
    notes.page.write_text(before)
    os.utime(notes.page, (time.time() - 5, time.time() - 5))


@scenario("file.overwritten", "salvage", "--accept")
def test_a_hand_edit_that_was_overwritten_before_its_import(case, notes):
    overwrite_a_hand_edit(notes)
    case.must_return("typed by hand", unless="--accept")
    assert case.see(notes.root)["message"].endswith(': "typed by hand"')
    case.follow(case.way)


def test_the_job_tells_of_an_overwritten_hand_edit_and_prints_no_text_for_cron_to_mail(notes):
    overwrite_a_hand_edit(notes)
    notes.page.with_name("draft.md").write_text('- a "secret" plan\n')
    status, printed, errors = outl("maintenance", "run")
    assert (status, errors) == (0, "")
    assert "pages/ideas.md was overwritten" in printed
    assert "pages/draft.md is of no page in the logs, at line 1  [" in printed
    assert "typed by hand" not in printed and "secret" not in printed


@scenario("page.dialect")
def test_a_line_that_is_no_bullet(case, notes):
    notes.page.write_text("- one\n- two\nprose\n")
    assert case.see(notes.root)["message"].endswith(': "prose"')
    case.follow("reconcile")


@scenario("page.unlogged", "--ahead-of-log", "waiting")
def test_a_page_that_came_before_its_log(case, notes):
    notes.peer.block(IDEAS, "three")
    notes.peer.deliver_page_files(notes.root, "ideas")
    assert case.see(notes.root)["message"].endswith('at line 3: "- three"')
    if case.way == "waiting":
        case.told("wait for it")
        notes.deliver()
    else:
        case.follow(case.way)


@scenario("page.unlogged")
def test_a_page_whose_log_was_lost(case, notes):
    notes.run("doctor")
    notes.log.unlink()
    case.see(notes.root, "--only", case.id)
    case.follow("salvage")
    assert texts(notes.root, "ideas") == ["one", "two"]


@scenario("page.unlogged")
def test_a_line_that_its_outl_file_does_not_list(case, notes):
    notes.page.write_text("- one\n- two\n- three\n")
    listed = json.loads(notes.sidecar.read_text())
    listed["last_synced_hash"] = file_hash(notes.page.read_bytes())
    notes.sidecar.write_text(json.dumps(listed))
    case.see(notes.root)
    case.follow("reconcile")


@scenario("page.unlogged")
def test_an_outl_file_that_came_alone(case, notes):
    before = notes.page.read_bytes()
    notes.peer.block(IDEAS, "three")
    notes.peer.deliver_page_files(notes.root, "ideas")
    notes.page.write_bytes(before)
    assert case.see(notes.root)["message"].endswith(': "three"')
    case.follow("--force")


@scenario("page.unlogged")
def test_such_a_file_whose_page_file_is_gone(case, notes, tmp_path):
    notes.peer.block(IDEAS, "three")
    notes.peer.deliver_page_files(notes.root, "ideas")
    notes.page.unlink()
    case.must_return("one")
    assert case.see(notes.root)["message"].endswith(': "three"')
    case.told("move that out of the workspace")
    notes.sidecar.rename(tmp_path / "kept")
    case.follow("--repair")


@scenario("page.unlogged")
def test_a_new_file_whose_name_looks_like_an_option(case, notes):
    notes.page.with_name("-draft.md").write_text("- typed in an editor\n")
    case.see(notes.root)
    case.follow("reconcile")


def deliver_without_log(notes):
    peer = Peer()
    peer.block(peer.page("theirs"), "far away")
    peer.deliver_page_files(notes.root, "theirs")


@scenario("page.unlogged")
def test_a_new_page_whose_log_never_comes(case, notes):
    deliver_without_log(notes)
    case.see(notes.root)
    case.follow("reconcile")


@scenario("page.unlogged", "--force", "deleting")
def test_the_file_of_a_deleted_page(case, notes):
    notes.peer.delete(IDEAS)
    notes.peer.deliver(notes.root)
    case.see(notes.root)
    if case.way == "deleting":
        case.told("delete it and its .outl file")
        case.may_lose("one\ntwo")
        notes.page.unlink()
        notes.sidecar.unlink()
    else:
        case.follow(case.way)
    notes.run("doctor", "--strict")


@scenario("page.orphan-sidecar")
def test_an_outl_file_whose_page_never_comes(case, notes):
    deliver_without_log(notes)
    notes.page.with_name("theirs.md").unlink()
    assert case.see(notes.root)["message"].endswith(': "far away"')
    case.told("delete it")
    notes.page.with_name("theirs.outl").unlink()


@scenario("page.blocked")
def test_a_slug_that_cannot_be_a_file_name(case, notes):
    notes.peer.block(notes.peer.page("../outside"), "inside")
    notes.peer.deliver(notes.root)
    case.must_return("inside")
    case.see(notes.root)
    case.follow("page rename", NEW="renamed")


@scenario("page.blocked")
def test_a_page_file_that_is_a_link(case, notes, tmp_path):
    target = notes.page.rename(tmp_path / "target")
    notes.page.symlink_to(target)
    case.see(notes.root)
    case.told("Replace the link")
    target.replace(notes.page)


@scenario("page.repairs-held")
def test_repairs_behind_a_damaged_line(case, notes):
    fall_behind(notes)
    append_bytes(notes.log, b"rubbish\n")
    case.must_return("three")
    case.see(notes.root)
    case.follow_all()


@scenario("page.repairs-held")
def test_repairs_behind_a_loss(case, notes):
    fall_behind(notes)
    other = Peer()
    other.block(other.page("theirs"), "lost")
    log = other.deliver(notes.root)
    notes.run("doctor")
    log.unlink()
    case.must_return("three\nlost")
    case.see(notes.root)
    case.follow_all()


@scenario("page.repairs-held")
def test_repairs_beside_logs_for_each_page(case, notes):
    fall_behind(notes)
    migrate(notes.root, notes.peer.actor)
    case.see(notes.root)
    case.follow("--accept")


@pytest.mark.parametrize("count", [1, 101])
@scenario("page.repair-size")
def test_a_repair_that_removes_lines(case, notes, count):
    blocks = [notes.peer.block(IDEAS, "deleted there") for _ in range(count)]
    notes.deliver()
    for block in blocks:
        notes.peer.delete(block)
    notes.peer.deliver(notes.root)
    case.may_lose("deleted there")
    case.see(notes.root)
    case.follow("--repair")


@scenario("page.not-imported")
def test_a_note_of_another_kind(case, notes):
    note = notes.page.with_name("agenda.org")
    note.write_text("* call\n")
    case.see(notes.root)
    case.told("keeps its versions", instead_of="protect")
    case.follow("--accept")
    note.write_text("* call\n* write\n")


@scenario("page.not-imported")
def test_a_journal_that_is_no_date(case, notes):
    note = notes.root / "journals/someday.md"
    note.write_text("- plans\n")
    case.see(notes.root)
    case.told("move it to pages/")
    note.rename(notes.page.with_name(note.name))


@scenario("page.not-imported")
def test_a_file_whose_name_can_be_no_slug(case, notes):
    note = notes.page.with_name("plans .md")
    note.write_text("- plans\n")
    case.see(notes.root)
    case.told("Rename the file")
    note.rename(note.with_name("plans.md"))


def test_evidence_is_inert_and_stays_out_of_alerts(notes):
    notes.page.with_name("draft.md").write_text("- secret \x1b[2J\u202e" + "x" * 500)
    (finding,) = findings_of(notes)
    assert "secret" in finding.message
    assert finding.message.isprintable() and len(finding.message) < 200
    assert "secret" not in str(alert_about([(str(notes.root), finding)]))


def test_evidence_is_what_was_typed_and_not_what_another_device_changed(notes):
    notes.peer.edit(notes.blocks[0], "one, revised")
    notes.peer.deliver(notes.root)
    notes.page.write_text("- one\n- two\n- mine\n")
    (finding,) = found(notes, "page.edited")
    assert finding["message"].endswith('at line 3: "- mine"')


def test_with_local_copies_off_evidence_is_only_a_line_number(notes, monkeypatch):
    monkeypatch.setenv("OUTL_LOCAL_COPIES", "0")
    notes.page.write_text("- one\n- two\n- mine\n")
    (finding,) = found(notes, "page.edited")
    assert finding["message"].endswith("at line 3")
