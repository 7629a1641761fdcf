"""The hints about a workspace's logs."""

import json
import shutil

import outl_fs
from outl_fs.doctor.checks.logs import witness
from outl_fs.oplog.ops import encode_op, now_ms
from outl_fs.outline import sidecar
from outl_fs.system import ulid
from tests.hints import workspaces
from tests.hints.harness import outl, scenario
from tests.hints.workspaces import IDEAS
from tests.support.later_outl import write_snapshot
from tests.support.logs import append_bytes, log_of, logs_in

case, notes = workspaces.case, workspaces.notes

DAY_MS = 86_400_000


def unseen_line(notes):
    return encode_op(notes.peer.set_property(IDEAS, "list", None))


def copy_without_logs(notes, tmp_path):
    ignore = shutil.ignore_patterns("*.jsonl")
    return shutil.copytree(notes.root, tmp_path / "copy", ignore=ignore)


@scenario("log.missing", "--ahead-of-log", "--from")
def test_logs_that_never_come(case, notes, tmp_path):
    copy = copy_without_logs(notes, tmp_path)
    outl("-w", copy, "page", "list")
    case.see(copy, "--only", case.id)
    if case.way == "--from":
        case.follow(case.way, BACKUP=notes.root)
    else:
        case.follow(case.way)
    assert outl("doctor", copy, "--strict")[0] == 0


@scenario("log.missing")
def test_logs_that_were_seen_here(case, notes):
    notes.run("doctor")
    for log in logs_in(notes.root):
        log.unlink()
    case.see(notes.root)
    case.follow("salvage")
    notes.run("doctor", "--strict")


@scenario("log.none")
def test_the_first_note_ends_having_no_changes(case, tmp_path):
    root = tmp_path / "bare"
    (root / ".outl").mkdir(parents=True)
    outl("init", root)
    for name in ("ops", "pages", "journals"):
        shutil.rmtree(root / name)
    other = shutil.copytree(root, tmp_path / "other")
    case.see_in_json(other)
    assert outl("-w", other, "daily", "append", "--text", "first")[0] == 0


@scenario("log.unreadable")
def test_a_log_that_is_no_file(case, notes, tmp_path):
    kept = notes.log.rename(tmp_path / "kept")
    notes.log.mkdir()
    case.see(notes.root)
    case.told("Make it a plain file")
    notes.log.rmdir()
    kept.rename(notes.log)


def zero_last_line(notes):
    *lines, last = notes.log.read_bytes().splitlines(keepends=True)
    notes.log.write_bytes(b"".join(lines) + bytes(len(last) - 1) + b"\n")


@scenario("log.bad-line", "salvage", "--accept")
def test_a_damaged_line_that_was_seen_whole(case, notes):
    notes.run("doctor")
    zero_last_line(notes)
    assert "nothing but zero bytes" in case.see(notes.root)["message"]
    case.follow(case.way, status=None)
    case.may_remain_as_info()


@scenario("log.bad-line", "--from", "--accept")
def test_a_damaged_line_that_never_was(case, notes, tmp_path):
    backup = shutil.copytree(notes.root, tmp_path / "backup")
    size = len(notes.log.read_bytes().splitlines()[-1])
    notes.drop_last_lines(1)
    append_bytes(notes.log, b"\x1b[2J rubbish".ljust(size) + b"\n")
    assert r'is not a change: "\x1b[2J rubbish"' in case.see(notes.root)["message"]
    if case.way == "--from":
        case.follow(case.way, BACKUP=backup)
        case.may_remain_as_info()
    else:
        case.follow(case.way)


@scenario("log.torn-tail", "--accept", "waiting")
def test_a_line_that_was_cut_short(case, notes):
    line = unseen_line(notes)
    append_bytes(notes.log, line[:70])
    case.see(notes.root)
    if case.way == "waiting":
        case.told("may be on its way")
        append_bytes(notes.log, line[70:])
    else:
        case.follow(case.way)


@scenario("log.glued")
def test_two_changes_on_one_line(case, notes):
    append_bytes(notes.log, unseen_line(notes).rstrip() + unseen_line(notes))
    case.see(notes.root)
    case.follow("--accept")


@scenario("log.foreign-op")
def test_a_change_in_the_wrong_log(case, notes):
    log_of(notes.root, ulid.fresh()).write_bytes(unseen_line(notes))
    case.see(notes.root)
    case.follow("--accept")


@scenario("log.crlf")
def test_line_endings_from_git(case, notes):
    notes.log.write_bytes(notes.log.read_bytes().replace(b"\n", b"\r\n"))
    case.see(notes.root)
    case.follow("--accept")


@scenario("log.future-stamp")
def test_a_clock_that_ran_ahead(case, notes):
    notes.peer.ms = now_ms() + 2 * DAY_MS
    append_bytes(notes.log, unseen_line(notes))
    assert " is dated in the future" in case.see(notes.root)["message"]
    case.follow("--accept")


@scenario("log.forked", "salvage", "--accept")
def test_a_conflict_copy_of_a_log(case, notes, tmp_path):
    copy = notes.log.with_suffix(".sync-conflict-20260101-101010-ABCDEFG.jsonl")
    notes.peer.block(IDEAS, "only in the copy")
    copy.write_bytes(b"".join(map(encode_op, notes.peer.ops)))
    case.must_return("only in the copy", unless="--accept")
    case.see(notes.root)
    case.follow(case.way, status=None)
    if case.way == "--accept":
        case.told("move the copy out")
        copy.rename(tmp_path / "copy")
        notes.run("doctor", "--strict")


def roll_back(notes, tmp_path):
    """Lose a block that was written here. Returns a copy of the folder that has it."""
    notes.run("block", "append", "--page", "ideas", "--text", "kept")
    older = shutil.copytree(notes.root, tmp_path / "older")
    notes.run("block", "append", "--page", "ideas", "--text", "rolled back")
    newer = shutil.copytree(notes.root, tmp_path / "newer")
    shutil.copytree(older, notes.root, dirs_exist_ok=True)
    return newer


@scenario("log.lost-ops", "salvage", "--accept")
def test_a_folder_that_was_rolled_back(case, notes, tmp_path):
    roll_back(notes, tmp_path)
    case.must_return("rolled back", unless="--accept")
    finding = case.see(notes.root)
    assert finding["message"].startswith("2 changes made on this device on ")
    assert "rolled back" not in finding["message"] + finding["hint"]  # Alerts repeat both.
    case.follow(case.way)
    if case.way == "--accept":
        said = notes.run("salvage").decode()
        assert "2 changes" in said and "hold every change" not in said


@scenario("log.lost-ops", "--from", "--accept")
def test_a_loss_with_local_copies_off(case, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTL_LOCAL_COPIES", "0")
    notes = workspaces.Notes(tmp_path / "private")
    newer = roll_back(notes, tmp_path)
    case.must_return("rolled back", unless="--accept")
    case.see(notes.root)
    assert b"Nothing to salvage" not in notes.run("salvage", status=1)
    if case.way == "--from":
        case.follow(case.way, BACKUP=newer)
    else:
        case.follow(case.way)


@scenario("log.lost-ops", "--from", "--accept")
def test_a_snapshot_whose_log_never_comes(case, notes, tmp_path, days_pass):
    notes.peer.block(IDEAS, "only in the snapshot")
    notes.peer.deliver(notes.root)
    write_snapshot(notes.root, notes.peer.actor)
    backup = shutil.copytree(notes.root, tmp_path / "backup")
    notes.drop_last_lines(2)
    days_pass(1)
    case.must_return("only in the snapshot", unless="--accept")
    case.see(notes.root)
    assert b"only in the snapshot" in notes.run("salvage", status=1)
    if case.way == "--from":
        case.follow(case.way, BACKUP=backup)
    else:
        case.follow(case.way)


@scenario("log.lost-ops", "--into", "--discard")
def test_a_workspace_that_another_has_replaced(case, notes, tmp_path):
    notes.run("doctor")
    shutil.rmtree(notes.root)
    notes.run("init")
    case.must_return("one\ntwo", unless="--discard")
    case.see(notes.root)
    said = outl("salvage", notes.root)[1]
    assert "Nothing to salvage" not in said and "--into" in said
    [left] = outl_fs.salvage_folder(notes.root).actions
    assert left.status == "skipped" and "--into" in left.detail
    if case.way == "--into":
        case.follow(case.way, DIR=tmp_path / "rebuilt")
        case.folders.append(tmp_path / "rebuilt")
    else:
        case.follow(case.way)


@scenario("log.changed")
def test_a_log_that_grows_during_the_check(case, notes, monkeypatch):
    list_logs = witness.list_logs

    def sync_delivers(ops):
        append_bytes(notes.log, unseen_line(notes))
        return list_logs(ops)

    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(witness, "list_logs", sync_delivers)
        case.see(notes.root)
    case.follow("doctor")


@scenario("workspace.newer-outl")
def test_a_page_from_a_newer_outl(case, notes, monkeypatch):
    later = sidecar.PIPELINE_VERSION + 1
    notes.sidecar.write_text(
        json.dumps(json.loads(notes.sidecar.read_text()) | {"pipeline_version": later})
    )
    case.see(notes.root)
    case.told("Upgrade outl-fs")
    monkeypatch.setattr(sidecar, "PIPELINE_VERSION", later)
