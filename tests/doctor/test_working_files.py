"""The indexes, locks and scratch files of outl 0.13 are no notes and no problems."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from outl_fs.conflicts.judge import is_app_state
from outl_fs.device.store import DeviceStore
from outl_fs.history.scope import is_recorded
from outl_fs.oplog.decode import decode_line
from outl_fs.oplog.ops import stamp_parts
from outl_fs.watch.polling import noise_filter
from tests.support.later_outl import findings_of, problems
from tests.support.logs import add, append_bytes, log_of

ID = "01J9ZQ4T6B8W3N5K7M2P4R6S8V"
LOCKS = [
    f"ops/.idx-lock-ops-{ID}",
    "pages/.ideas.md.lock",
    "pages/.Ideas.md.lock",
    "pages/.what?.md.lock",
    "journals/.2026-01-01.md.lock",
]
SCRATCH = [
    f"ops/.compact-{ID}-{ID}.tmp",
    f"ops/.ops-{ID}.nodes.idx.tmp.{ID}",
    "pages/.ideas.md.tmp",
    "pages/.ideas.outl.tmp",
]
BACKUP = f".outl/compact-backup/20260101T000000-{ID}/ops-{ID}.jsonl"
CAPTURE = f".outl/captures/{ID}.json"


def test_they_get_no_finding_and_outlast_a_repair_and_a_move(machine, outl, tmp_path):
    add(outl.root, "ideas", "first")
    for path in (*LOCKS, *SCRATCH, BACKUP):
        append_bytes(outl.root / path, b"" if path in LOCKS else bytes(300))
    append_bytes(outl.root / CAPTURE, b'{"text": "ring the dentist"}')
    beside = [machine.store / "run/.actor.7.1.tmp", machine.store / "themes/dusk.toml"]
    for path in beside:
        append_bytes(path, b"x")
        os.utime(path, (1e9, 1e9))
    assert [each.message for each in findings_of(outl)] == []
    outl.run("doctor", "--repair")
    outl.run("workspace", "move", str(outl.root), str(tmp_path / "moved"))
    assert all((tmp_path / "moved" / path).exists() for path in (*LOCKS, BACKUP, CAPTURE))
    assert all(path.exists() for path in beside)


@pytest.mark.parametrize("path", [*LOCKS, *SCRATCH, BACKUP])
def test_they_are_not_recorded_and_wake_no_watcher(tmp_path, path):
    assert not is_recorded(path)
    assert noise_filter(DeviceStore(), tmp_path / "notes", ())(path)
    assert is_app_state(path) or path == BACKUP


def test_a_note_with_a_like_name_is_still_a_note():
    assert all(map(is_recorded, ["pages/ideas.md.lock", "pages/.hidden.md", "mypages/.a.md.lock"]))


def test_the_manuals_lines_keep_them_out_of_git_but_not_captures(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/reference/providers.md").read_text()
    lines = re.search(r"(?s)\.gitignore <<'END'\n(.*?)END", manual)[1]
    (tmp_path / ".gitignore").write_text(lines)
    subprocess.run(["git", "init", "-q"], check=True)
    paths = [*LOCKS, *SCRATCH, BACKUP]
    asked = ["git", "check-ignore", *paths, CAPTURE, "pages/ideas.md"]
    assert subprocess.run(asked, capture_output=True, text=True).stdout.splitlines() == paths


def test_an_unfinished_snapshot_is_info(outl):
    append_bytes(outl.root / f".outl/snapshots/snap-{ID}.bin.tmp.{ID}", b"\4")
    found = [(each.id, each.severity) for each in findings_of(outl)]
    assert found == [("log.snapshot-scratch", "info")]


@pytest.mark.parametrize(("ending", "node"), [(".idx", b""), (".nodes.idx", b"n" * 16)])
def test_a_binary_index_is_checked_against_its_log(outl, ending, node):
    log = log_of(outl.root, add(outl.root, "ideas", "first").actor)
    records, offset = b"", 0
    for line in log.read_bytes().splitlines(keepends=True):
        ms, counter, _ = stamp_parts(decode_line(line).ops[0].stamp)
        records += node + struct.pack("<QI16sQ", ms, counter, b"a" * 16, offset)
        offset += len(line)
    index = log.with_name(f".{log.stem}{ending}")
    for sound in (b"outlidx1" + records, b"outlidx1" + records[:-5], b"outlidx2 anything"):
        index.write_bytes(sound)
        assert problems(outl) == []
    index.write_bytes(b"outlidx1" + records[:-8] + struct.pack("<Q", 7))
    assert problems(outl) == ["log.bad-index"]
