"""The hints about what outl's apps keep in a workspace, and this device's copy of its changes."""

import fcntl
import shutil

from outl_fs.device.store import DeviceStore
from outl_fs.doctor.kinds import all_kinds
from outl_fs.system import ulid
from tests.hints import workspaces
from tests.hints.harness import outl, scenario
from tests.hints.workspaces import IDEAS, assert_plain
from tests.support.later_outl import write_snapshot
from tests.support.logs import Peer
from tests.support.machine import age

case, notes = workspaces.case, workspaces.notes


def test_the_reference_of_workspace_findings_is_in_plain_words():
    for kind in all_kinds().values():
        if kind.id.startswith(("log.", "page.", "witness.", "workspace.")):
            assert_plain(f"{kind.many}. {kind.cause} {kind.cure} {kind.instead_of_accepting}")


@scenario("log.bad-index")
def test_an_index_that_does_not_match(case, notes):
    index = notes.root / f"ops/.ops-{notes.peer.actor}.idx"
    index.write_text("nonsense\n")
    case.see(notes.root)
    case.told("delete that `.idx` file")
    index.unlink()


@scenario("log.actor-busy")
def test_a_log_that_an_app_holds(case, notes):
    with (notes.root / f"ops/.lock-{notes.peer.actor}").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        case.see(notes.root)
        case.told("It ends when that program does")


@scenario("workspace.locked")
def test_a_workspace_that_a_program_holds(case, notes):
    with (notes.root / ".outl/.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        case.see(notes.root)
        case.told("Close the program")


@scenario("page.orphans")
def test_lines_that_an_app_set_aside(case, notes):
    file = notes.root / ".outl/orphans.log"
    file.write_text("set aside\n")
    assert case.see(notes.root)["message"].endswith(': "set aside"')
    case.told("empty the file")
    file.write_text("")


@scenario("workspace.backup-old", "--repair", "by hand")
def test_an_expired_backup(case, notes):
    backups = [notes.root / f".outl/repair-backup/202601{day}T000000" for day in range(10, 21)]
    for backup in backups:
        backup.mkdir(parents=True)
        (backup / ("a.md" if case.way == "by hand" else "a.bin")).write_text("old")
        age(backup, 15)
    case.see(notes.root)
    if case.way == "by hand":
        case.told("delete that folder")
        shutil.rmtree(backups[0])
    else:
        case.follow(case.way)


@scenario("log.no-snapshot")
def test_an_app_writes_the_first_snapshot(case, notes):
    case.see_in_json(notes.root)
    case.told("outl's apps write one")
    write_snapshot(notes.root, notes.peer.actor)


@scenario("log.snapshot-scratch")
def test_an_unfinished_snapshot(case, notes):
    file = write_snapshot(notes.root, notes.peer.actor)
    scratch = file.rename(f"{file}.tmp")
    case.see(notes.root)
    case.told("delete the file")
    scratch.unlink()


@scenario("log.snapshot-unreadable")
def test_a_snapshot_that_is_no_file(case, notes):
    folder = notes.root / f".outl/snapshots/snap-{notes.peer.actor}.bin"
    folder.mkdir(parents=True)
    case.see(notes.root)
    case.told("delete it")
    folder.rmdir()


@scenario("log.snapshot-invalid")
def test_a_damaged_snapshot(case, notes):
    write_snapshot(notes.root, notes.peer.actor).write_bytes(b"\4rubbish")
    case.see(notes.root)
    case.follow("--repair")


@scenario("log.snapshot-hides-ops")
def test_a_change_from_before_the_snapshot(case, notes):
    late = Peer(notes.peer.actor, notes.peer.ms)
    notes.peer.ms += 100
    notes.peer.block(IDEAS, "three")
    notes.deliver()
    write_snapshot(notes.root, notes.peer.actor)
    late.block(IDEAS, "unseen")
    late.deliver(notes.root)
    case.must_return("unseen")
    case.see(notes.root)
    case.follow("--repair")


@scenario("workspace.second-id")
def test_a_conflict_copy_of_the_id(case, notes):
    copy = notes.root / ".outl/workspace-id.sync-conflict-20260101-101010-ABCDEFG"
    copy.write_text(ulid.fresh())
    case.see(notes.root, "--only", case.id)
    case.told("then delete this")
    copy.unlink()


@scenario("workspace.second-id")
def test_an_id_that_was_replaced(case, notes):
    (notes.root / ".outl/workspace-id").write_text(ulid.fresh())
    notes.run("daily", "append", "--text", "under the new id")
    case.see(notes.root, "--only", case.id)
    case.follow("forget")


@scenario("workspace.config", "config.toml", "workspace-id")
def test_a_settings_file_that_never_comes(case, notes):
    (notes.root / ".outl" / case.way).unlink()
    case.see(notes.root)
    case.follow("init")


@scenario("workspace.config")
def test_a_settings_file_that_is_damaged(case, notes, tmp_path):
    config = notes.root / ".outl/config.toml"
    config.write_text("[workspace")
    case.see(notes.root)
    case.told("move it away")
    config.rename(tmp_path / "away")
    case.follow("init")


def own_copy():
    (site,) = DeviceStore().state_directory.glob("witness/*/site")
    return site.parent


@scenario("witness.damaged")
def test_this_devices_copy_is_damaged(case, notes):
    notes.run("doctor")
    for stream in own_copy().rglob("*.zst"):
        stream.write_bytes(b"rubbish" * 9)
    case.see_in_json(notes.root, "--no-cache")
    case.follow("doctor")
    notes.log.unlink()
    notes.run("salvage")
    assert notes.data("page", "get", "ideas")


@scenario("witness.unwritable")
def test_this_devices_copy_cannot_be_kept(case, notes):
    directory = own_copy()
    shutil.rmtree(directory)
    directory.write_text("in the way")
    case.see(notes.root, "--only", case.id)
    case.told("Move it away")
    directory.unlink()


@scenario("witness.expiring")
def test_the_copy_of_a_deleted_workspace_is_about_to_go(case, notes, tmp_path, days_pass):
    notes.run("doctor")
    shutil.rmtree(notes.root)
    outl("doctor")
    days_pass(80)
    case.must_return("one\ntwo")
    case.see(None, "--only", case.id)
    case.follow("--into", DIR=tmp_path / "rebuilt")
    case.folders.append(tmp_path / "rebuilt")


@scenario("witness.orphaned")
def test_a_copy_that_belongs_to_no_folder(case, notes):
    orphan = shutil.copytree(own_copy(), own_copy().with_name(ulid.fresh()))
    (orphan / "site").unlink()
    case.see(None, "--only", case.id)
    case.told("Delete the folder", instead_of="zstd")
    shutil.rmtree(orphan)
