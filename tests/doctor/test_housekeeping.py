"""What the doctor says about outl's indexes, locks and backups, and about a second id."""

import fcntl
import os
import shutil

import pytest

from outl_fs.system import ulid
from tests.support.commands import Commands
from tests.support.findings import found
from tests.support.machine import VECTORS, age, snapshot


@pytest.fixture
def outl(tmp_path):
    return Commands(shutil.copytree(VECTORS / "rust-workspace/workspace", tmp_path / "copy"))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b"nonsense", "not an entry"),
        (b'{"offset":99999999}', "past the end"),
        (b'{"offset":7}', "no line of its log starts"),
        (b'{"offset":0}', "more entries"),
    ],
)
def test_a_wrong_index_warns_and_is_never_repaired(outl, line, problem):
    assert found(outl, "log.bad-index") == []
    file = min(outl.root.glob("ops/.ops-*.idx"))
    file.write_bytes(file.read_bytes() + line + b"\n")
    before = snapshot(outl.root / "ops")
    outl.run("doctor", "--repair", "--force", "--only", "log.bad-index")
    assert snapshot(outl.root / "ops") == before
    (finding,) = found(outl, "log.bad-index")
    assert (finding["severity"], finding["path"]) == ("warn", f"ops/{file.name}")
    assert problem in finding["message"]
    file.unlink()
    assert found(outl, "log.bad-index") == []


def test_a_held_actor_lock_names_its_process(outl):
    with min(outl.root.glob("ops/.lock-*")).open() as lock:
        assert found(outl, "log.actor-busy") == []
        fcntl.flock(lock, fcntl.LOCK_EX)
        (finding,) = found(outl, "log.actor-busy")
    assert (finding["severity"], finding["details"]["pid"]) == ("info", os.getpid())


def test_the_shared_lock_warns_only_when_held_exclusively(outl):
    path = outl.root / ".outl/.lock"
    with path.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert found(outl, "workspace.locked") == []
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert [each["severity"] for each in found(outl, "workspace.locked")] == ["warn"]
    path.unlink()
    assert found(outl, "workspace.locked") == []
    assert not path.exists()


@pytest.mark.parametrize(("content", "expected"), [("", []), ("a line\n", ["info"])])
def test_entries_in_the_orphans_log_are_info(outl, content, expected):
    (outl.root / ".outl/orphans.log").write_text(content)
    assert [each["severity"] for each in found(outl, "page.orphans")] == expected


def test_only_old_backups_without_pages_are_pruned(outl):
    names = ["a.bin", "a.md", "a.outl", "recent.bin", *["a.bin"] * 10]
    generations = [outl.root / f".outl/repair-backup/202601{10 + n}T000000" for n in range(14)]
    for generation, name in zip(generations, names, strict=True):
        (generation / "inner").mkdir(parents=True)
        (generation / "inner" / name).touch()
        age(generation, 13 if name == "recent.bin" else 15)
    assert len(found(outl, "workspace.backup-old")) == 3
    outl.run("doctor", "--repair", "--force", "--only", "workspace.backup-old")
    assert [each for each in generations if not each.exists()] == generations[:1]


@pytest.mark.parametrize(
    "name",
    [
        ".outl/workspace-id.sync-conflict-20260101-101010-ABCDEFG",
        ".outl/workspace-id (conflicted copy)",
        ".outl 2/workspace-id",
    ],
)
def test_a_conflict_copy_warns_only_with_another_id(outl, name):
    copy = outl.root / name
    copy.parent.mkdir(exist_ok=True)
    shutil.copy(outl.root / ".outl/workspace-id", copy)
    assert found(outl, "workspace.second-id") == []
    copy.write_text(other := ulid.fresh())
    (finding,) = found(outl, "workspace.second-id")
    assert (finding["path"], finding["details"]["other_id"]) == (name, other)


def test_a_replaced_id_warns_until_the_old_binding_is_forgotten(outl):
    file = outl.root / ".outl/workspace-id"
    old = file.read_text().strip()
    file.write_text(ulid.fresh())
    outl.run("daily", "append", "--text", "under the new id")
    (finding,) = found(outl, "workspace.second-id")
    assert finding["details"]["other_id"] == old
    outl.run("device", "forget", finding["details"]["binding"])
    assert found(outl, "workspace.second-id") == []


def test_a_new_workspace_at_an_old_path_is_no_second_id(outl):
    outl.root.rename(outl.root.with_name("old"))
    assert found(Commands(outl.root), "workspace.second-id") == []
