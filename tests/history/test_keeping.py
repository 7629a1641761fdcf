"""What a history keeps and lets go, and how it bears damage and a full disk."""

import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from outl_fs.history.model import content_hash
from outl_fs.history.opening import open_history
from tests.support.mounts import wait_until
from tests.support.needs import need_programs
from tests.support.vault import Vault, prose
from tests.support.watching import Watcher

MANUAL = Path(__file__).parents[2] / "docs/reference/history.md"


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "vault")


def noise(seed, size):
    """Text that takes about `size` bytes when compressed."""
    return random.Random(seed).randbytes(size).hex("\n", 40)


def picture(seed, size):
    return b"\x89PNG\r\n\x1a\n" + random.Random(seed).randbytes(size)


def test_versions_thin_with_age_to_the_last_of_each_day(vault, days_pass):
    note, texts = vault.notes[0], [vault.notes[0].read_bytes()]
    for number in range(12):
        days_pass(number // 4)
        vault.append(note, prose(f"edit {number}", 1))
        texts.append(note.read_bytes())
        vault.report()
    assert vault.kept(note)[-5:] == texts[-5:]
    days_pass(30)
    vault.report()
    assert vault.kept(note) == [texts[0], texts[4], texts[8], texts[12]]


def test_a_deleted_note_stays_ninety_days(vault, days_pass):
    text = vault.notes[0].read_bytes()
    vault.notes[0].unlink()
    for days, expected in ((0, [text]), (89, [text]), (91, [])):
        days_pass(days)
        vault.report()
        assert vault.kept(vault.notes[0]) == expected
    with open_history(vault.state) as history:
        assert not history.has_content(content_hash(text))


def test_what_a_standing_finding_needs_outlasts_years_and_a_flood(vault, days_pass):
    vault.run("workspace", "set", "history-budget", "1MB")
    texts = [note.read_bytes() for note in vault.notes[:6]]
    for note in vault.notes[:6]:
        note.unlink()
    for number, days in enumerate((0, 100, 400, 800)):
        days_pass(days)
        vault.put({f"flood/{number}-{n}.md": noise(f"{number} {n}", 60_000) for n in range(10)})
        assert ("file.deleted", "error") in vault.problems()
    assert [vault.kept(note) for note in vault.notes[:6]] == [[text] for text in texts]


def test_a_flood_of_rewrites_leaves_the_versions_from_before_it(vault):
    vault.run("workspace", "set", "history-budget", "1MB")
    texts = [note.read_bytes() for note in vault.notes]
    for flood in range(3):
        for note in vault.notes:
            note.write_text(noise(f"{flood} {note}", 60_000))
        report = vault.report()
    assert [vault.kept(note)[0] for note in vault.notes] == texts
    assert report["history"]["bytes"] < 1_200_000


def test_text_takes_the_place_of_pictures_and_the_report_says_what_is_left_out(vault):
    vault.run("workspace", "set", "history-budget", "1MB")
    vault.put({f"{n}.png": picture(n, 300_000) for n in range(2)})
    vault.put({"film.bin": b"\1" * (26 << 20)})
    assert vault.problems() == []
    assert "not covered: 1 file over 25" in vault.text()
    vault.put({"long.md": noise("long", 450_000)})
    assert vault.problems() == []
    assert len(vault.kept(vault.root / "long.md")) == 1
    assert "1 file beyond the budget" in vault.text()


def test_a_full_history_is_a_finding_whose_hint_ends_it(vault):
    vault.run("workspace", "set", "history-budget", "1MB")
    vault.put({"long.md": noise("long", 1_200_000)})
    [finding] = vault.findings()
    assert finding["id"] == "history.full"
    vault.follow(finding, "history-budget")
    assert vault.problems() == []
    assert vault.kept(vault.root / "long.md") == [(vault.root / "long.md").read_bytes()]


def test_without_protect_no_text_is_kept_and_one_line_says_so(tmp_path):
    vault = Vault(tmp_path / "vault", is_protected=False)
    assert vault.text().count("outl protect") == 1
    assert vault.kept(vault.notes[0]) == []
    word = max(vault.notes[0].read_bytes().split(), key=len)
    assert not any(word in file.read_bytes() for file in vault.state.iterdir())


def test_ignored_files_are_not_kept(vault):
    vault.run("workspace", "set", "ignore", "private")
    vault.put({"private/keys.md": prose("keys"), "public.md": prose("public")}).report()
    assert vault.kept(vault.root / "private/keys.md") == []
    assert vault.kept(vault.root / "public.md") == [prose("public").encode()]


@pytest.mark.parametrize("harm", ["garbage", "half", "a page", "emptied"])
def test_a_damaged_history_invents_no_loss_and_recording_goes_on(tmp_path, harm):
    vault = Vault(tmp_path / "vault", 300)
    file = vault.state / "history.sqlite"
    sound = file.read_bytes()
    middle = len(sound) // 16384 * 8192
    file.write_bytes(
        {
            "garbage": b"?" * len(sound),
            "half": sound[:middle],
            "a page": sound[:middle] + bytes(8192) + sound[middle + 8192 :],
            "emptied": b"",
        }[harm]
    )
    assert vault.problems("--no-cache") == [("history.damaged", "warn")]
    vault.notes[0].write_text("-")
    assert ("file.truncated", "warn") in vault.problems()
    assert vault.kept(vault.notes[0])[0] == prose(0).encode()


def test_a_flipped_bit_is_found_within_a_day_and_the_note_is_kept_anew(vault, days_pass):
    with open_history(vault.state) as history:
        packed = history.compress(vault.notes[0].read_bytes())
    file = vault.state / "history.sqlite"
    sound = file.read_bytes()
    assert sound.count(packed) == 1
    file.write_bytes(sound.replace(packed, packed[:-9] + bytes([packed[-9] ^ 1]) + packed[-8:]))
    days_pass(1.1)
    [finding] = vault.findings()
    assert finding["id"] == "history.damaged"
    assert vault.kept(vault.notes[0]) == [vault.notes[0].read_bytes()]
    vault.follow(finding, "--accept")
    assert vault.problems() == []


def test_a_full_disk_blocks_no_check_and_the_next_one_catches_up(tmp_path, mounts, monkeypatch):
    disk = mounts.tmpfs(tmp_path / "disk", "2m")
    monkeypatch.setenv("OUTL_DEVICE_DIR", str(disk / "store"))
    vault = Vault(tmp_path / "vault")
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(2 << 20))
    vault.notes[0].write_text("-")
    vault.notes[1].write_bytes(bytes(500))
    assert {"history.unwritable", "file.zeroed"} <= {name for name, _ in vault.problems()}
    (disk / "filler").unlink()
    assert vault.problems() == [("file.truncated", "warn"), ("file.zeroed", "error")]


def test_the_manuals_lines_get_a_deleted_note_out_with_stock_tools(vault):
    need_programs("sqlite3", "zstd")
    vault.put({"Projects/plan.md": prose("plan")}).report()
    os.unlink(vault.root / "Projects/plan.md")
    vault.report()
    [lines] = re.findall(r"```sh\n(sqlite3 .*?)```", MANUAL.read_text(), re.DOTALL)
    subprocess.run(["sh", "-ec", lines], cwd=vault.state, check=True, capture_output=True)
    assert (vault.state / "note.md").read_text() == prose("plan")


def test_the_watcher_keeps_each_save_and_tells_of_one_event_once(machine, tmp_path):
    vault = Vault(tmp_path / "vault", 60)
    with Watcher(machine, vault.root) as watcher:
        watcher.wait_for("watching")
        for number in range(2):
            vault.append(vault.notes[0], prose(f"typed {number}", 2))
            text = vault.notes[0].read_bytes()
            wait_until(lambda text=text: text in vault.kept(vault.notes[0]), "the save to be kept")
        for note in vault.notes[20:]:
            note.unlink()
        watcher.wait_for("finding")
        vault.notes[0].write_text("-")
        watcher.wait_for("finding", 2)
    assert [name for name, _ in watcher.found()] == ["file.deleted", "file.truncated"]


def test_a_scheduled_run_keeps_versions_and_tells_of_a_loss_once(vault):
    roll_back = vault.append(vault.notes[0], prose("typed", 2))
    text = vault.notes[0].read_bytes()
    assert vault.data("maintenance", "run")["news"] == []
    roll_back()
    assert [each["id"] for each in vault.data("maintenance", "run", status=1)["news"]] == [
        "file.rolled-back"
    ]
    assert vault.data("maintenance", "run", status=1)["news"] == []
    assert text in vault.kept(vault.notes[0])
