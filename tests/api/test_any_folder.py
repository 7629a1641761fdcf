"""The functions for any folder, on real files."""

import dataclasses
import pickle
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

import outl_fs
from tests.support.folders import TAG, PlainFolder
from tests.support.vault import Vault, prose


@pytest.fixture(autouse=True)
def nothing_is_printed(capfd):
    yield
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.fixture
def vault():
    return Vault(Path.home() / "vault")


def plain(value):
    """Hands a result back, having seen that it pickles and holds no internal type."""
    assert pickle.loads(pickle.dumps(value)) == value
    if dataclasses.is_dataclass(value):
        assert getattr(outl_fs, type(value).__name__) is type(value)
        plain(vars(value))
    elif type(value) in (list, dict):
        for each in value.values() if isinstance(value, dict) else value:
            plain(each)
    else:
        assert type(value) in (str, int, float, bool, type(None), type(Path()), datetime)
    return value


def statuses(outcome):
    return [(each.status, each.path) for each in plain(outcome).actions]


def test_a_loss_is_found_salvaged_and_undone(vault):
    lost = sorted(vault.notes[:6])
    contents = [note.read_bytes() for note in lost]
    for note in lost:
        note.unlink()
    vault.run("name", "set", "garden")
    report = plain(outl_fs.check("garden"))
    assert (report.root, report.is_healthy, report.is_complete) == (vault.root, False, True)
    [finding] = [dataclasses.asdict(each) for each in report.findings if each.severity != "info"]
    assert [finding] == [each | {"repair": None} for each in vault.findings()]
    assert finding["id"] == "file.deleted"
    assert outl_fs.check("~/vault", skip="file.deleted").is_healthy

    planned = outl_fs.salvage_folder("garden", dry_run=True)
    assert sorted(statuses(planned)) == [("planned", note) for note in lost]
    assert not lost[0].exists()
    outcome = outl_fs.salvage_folder(Path("~/vault"))
    assert outcome.ok
    assert sorted(statuses(outcome)) == [("done", note) for note in lost]
    assert [note.read_bytes() for note in lost] == contents
    [backup] = plain(outl_fs.list_backups("garden"))
    assert (backup.id, backup.folders) == (outcome.backup_id, [vault.root])

    assert ("planned", lost[0]) in statuses(outl_fs.undo(backup.id, dry_run=True))
    assert lost[0].exists()
    assert ("done", lost[0]) in statuses(outl_fs.undo(backup.id))
    assert not lost[0].exists()


def test_what_cannot_be_salvaged_is_a_failed_action(tmp_path):
    folder = PlainFolder(tmp_path / "plain", {"a.md": bytes(200), "b.md": "fine\n"})
    outcome = outl_fs.salvage_folder(folder.root)
    assert (outcome.ok, statuses(outcome)) == (False, [("failed", folder.root / "a.md")])
    PlainFolder(tmp_path / "backup", {"a.md": prose("a")})
    assert outl_fs.salvage_folder(folder.root, sources=tmp_path / "backup").ok
    assert (folder.root / "a.md").read_text() == prose("a")


def test_a_workspace_is_salvaged_and_repaired(outl):
    outl.run("page", "create", "garden")
    older = outl.logs()
    outl.run("block", "append", "--page", "garden", "--text", "Ferns")
    for name, content in older.items():
        (outl.root / "ops" / name).write_bytes(content)
    assert statuses(outl_fs.salvage_folder("notes")) == [("done", outl.root / "ops")]
    page = outl.root / "pages/garden.md"
    page.unlink()
    assert any(each.repair for each in plain(outl_fs.check("notes")).findings)
    outcome = outl_fs.repair_folder("notes")
    assert outcome.ok
    assert outcome.report.is_healthy
    assert ("done", page) in statuses(outcome)
    assert "Ferns" in page.read_text()


def test_conflicts_are_listed_and_settled(tmp_path):
    files = {"a.md": "a\n", f"a{TAG}.md": "a\n", "b.bin": b"\0one", f"b{TAG}.bin": b"\0two"}
    root = PlainFolder(tmp_path / "plain", files).root
    same, other = root / f"a{TAG}.md", root / f"b{TAG}.bin"
    found = plain(outl_fs.list_conflicts("plain")).conflicts
    assert [(each.path, each.original.name, each.relation) for each in found] == [
        (same, "a.md", "identical"),
        (other, "b.bin", "diverged"),
    ]
    planned = outl_fs.resolve_conflicts(root, dry_run=True)
    assert statuses(planned) == [("planned", same), ("skipped", other)]
    assert statuses(outl_fs.resolve_conflicts(root)) == [("done", same), ("skipped", other)]
    assert not outl_fs.resolve_conflicts(other).ok
    assert outl_fs.resolve_conflicts(other, keep="copy").ok
    assert (root / "b.bin").read_bytes() == b"\0two"
    assert outl_fs.list_conflicts(root).conflicts == []


def test_versions_are_listed_read_and_restored(vault, tmp_path):
    note = vault.notes[0]
    first = note.read_bytes()
    vault.append(note, "- later\n")
    new, old = plain(outl_fs.list_versions(note)).versions
    assert (new.number, new.event, old.number, old.is_kept) == (2, "changed", 1, True)
    assert outl_fs.list_versions("~/vault").versions[0] == new
    assert outl_fs.read_version(note, number=1) == outl_fs.read_version(note, at=old.at) == first
    assert statuses(outl_fs.restore_version(note, number=1, dry_run=True)) == [("planned", note)]
    assert outl_fs.restore_version(note, number=1, into="~/old").ok
    assert (Path.home() / "old" / note.name).read_bytes() == first != note.read_bytes()
    assert statuses(outl_fs.restore_version(note, number=1)) == [("done", note)]
    assert note.read_bytes() == first


@pytest.mark.parametrize(
    "call",
    [
        lambda: outl_fs.check(None),
        lambda: outl_fs.check(""),
        lambda: outl_fs.check("a\0b"),
        lambda: outl_fs.check(".", only=["no.such-id"]),
        lambda: outl_fs.check(".", ignore=[3]),
        lambda: outl_fs.undo(None),
        lambda: outl_fs.salvage_folder(".", dry_run="no"),
        lambda: outl_fs.resolve_conflicts(".", keep="merge"),
        lambda: outl_fs.read_version("a.md", at="yesterday"),
        lambda: outl_fs.restore_version("a.md", number=1, at=datetime.now()),
    ],
)
def test_a_wrong_argument_is_refused(call):
    with pytest.raises(outl_fs.OutlError) as refusal:
        call()
    assert refusal.value.code == "INVALID_ARG"


def test_a_missing_folder_is_never_healthy_and_raises_only_our_error(vault):
    assert not outl_fs.check("nowhere").is_healthy
    with pytest.raises(outl_fs.OutlError, match="nowhere"):
        outl_fs.salvage_folder(vault.root, sources=["nowhere"])


SCRIPT = """
import sys
from concurrent.futures import ThreadPoolExecutor
import outl_fs.salvage, outl_fs.history, outl_fs.repair, outl_fs.conflicts
from outl_fs import *

print("started")
def mend(root):
    return check(root).is_healthy, salvage_folder(root).ok, check(root).is_healthy
with ThreadPoolExecutor() as pool:
    print(*pool.map(mend, sys.argv[1:]))
"""


def test_a_script_with_threads_needs_no_main_guard(machine, tmp_path):
    vaults = [Vault(tmp_path / name) for name in ("one", "two")]
    for vault in vaults:
        vault.notes[0].write_bytes(bytes(300))
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py", "one", "two"]
    done = subprocess.run(command, env=machine.environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\n(False, True, True) (False, True, True)\n", "")
    assert [vault.notes[0].read_text() for vault in vaults] == [prose(0)] * 2
