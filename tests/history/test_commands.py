"""`outl history`: getting at earlier versions, putting them back, and erasing them."""

import base64
import json
import os
import re
import shlex
import shutil
import sqlite3
import time
import unicodedata
import zipfile
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest
import zstandard

from outl_fs.backup.model import digest
from outl_fs.errors import OutlError
from outl_fs.history.model import content_hash
from outl_fs.history.text import line_fingerprints
from outl_fs.workspace.dates import parse_period
from tests.support.commands import data_or_code, on_a_terminal
from tests.support.folders import TAG
from tests.support.vault import Vault, prose

NOTE = "topic-0/note-0.md"
SECRET = "hunter2-correct-horse"


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "my vault")


def now():
    return datetime.now(UTC).isoformat()


def edit(vault, name, content):
    vault.put({name: content})
    vault.run("history", "list")


def failure(vault, *arguments):
    return json.loads(vault.run("history", *arguments, "--json", status=1))["error"]


def files_in(root):
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_list_gives_versions_through_a_rename_and_a_deletion(vault):
    start = now()
    edit(vault, NOTE, prose(0) + "more\n")
    vault.notes[0].rename(vault.root / "plan.md")
    vault.notes[1].unlink()
    for name in (NOTE, "plan.md"):
        [file] = vault.data("history", "list", name)["files"]
        assert [(each["version"], each["event"]) for each in file["versions"]] == [
            (3, "moved"),
            (2, "changed"),
            (1, "added"),
        ]

    def paths(*options):
        return [each["path"] for each in vault.data("history", "list", *options)["files"]]

    assert paths("--since", start) == ["plan.md", "topic-1/note-1.md"]
    assert paths("--deleted") == ["topic-1/note-1.md"]
    assert paths("topic-0", "--at", start) == [NOTE, "topic-0/note-5.md"]
    assert vault.run("history", "list", "--deleted").endswith(b"deleted\t-\ttopic-1/note-1.md\n")


@pytest.mark.parametrize(
    "content",
    [
        "Café crème\r\nsecond\r\n".encode("utf-8-sig"),
        "Café crème\r\nsecond".encode("utf-16"),
        "Café crème\rsecond\r".encode("cp1252"),
        unicodedata.normalize("NFD", "Café crème\nsecond\n").encode(),
        "Café\N{NO-BREAK SPACE}crème\nsecond\n".encode(),
        "Café\n  crème\nsecond\n".encode(),
    ],
)
def test_a_note_is_found_and_comes_back_exactly_however_it_was_saved(vault, content):
    edit(vault, "menu.md", content)
    edit(vault, "menu.md", "Tea\nsecond\n")
    [match] = vault.data("history", "search", "CAFÉ CRÈME")["matches"]
    assert (match["path"], match["state"], match["version"]) == ("menu.md", "earlier", 1)
    assert vault.data("history", "diff", "menu.md")["diff"][-2:] == ["+Tea", " second"]
    assert vault.run("history", "show", "menu.md", "--version", "1") == content
    shown = vault.data("history", "show", "menu.md", "--version", "1")
    assert base64.b64decode(shown["base64"]) == content
    vault.run("history", "restore", "menu.md", "--version", "1")
    assert (vault.root / "menu.md").read_bytes() == content


def test_a_terminal_is_shown_text_that_it_cannot_act_on(vault, machine):
    edit(vault, "trap.md", "a\x1b[2Jb\n")
    for command in (["show"], ["search", "2J"]):
        assert "a\\x1b[2Jb" in on_a_terminal(machine, "history", *command, vault.root / "trap.md")


def test_a_long_restore_shows_its_progress(tmp_path, machine):
    vault = Vault(tmp_path / "vault", 60)
    machine.environment["TERM"] = "xterm"
    assert "Restoring" in on_a_terminal(machine, "history", "restore", vault.root, "--into", "out")
    assert files_in(tmp_path / "out") == files_in(vault.root)


def test_search_finds_deleted_text_with_its_lines(vault):
    edit(vault, "gone.md", "one\nthe heron\nthree\nheron, heron\n")
    (vault.root / "gone.md").unlink()
    [match] = vault.data("history", "search", "heron")["matches"]
    assert (match["state"], [each["line"] for each in match["lines"]]) == ("deleted", [2, 4])
    assert vault.data("history", "search", "heron", "topic-0")["matches"] == []


def test_the_folder_is_found_from_the_current_directory_and_after_a_rename(vault, capfd, tmp_path):
    os.chdir(vault.root / "topic-0")
    assert data_or_code(capfd, "history", "show", "note-0.md")["text"] == prose(0)
    assert len(data_or_code(capfd, "history", "list", ".")["files"]) == 2
    assert len(data_or_code(capfd, "history", "list")["files"]) == 11
    os.chdir(tmp_path)
    vault.root.rename("renamed")
    for root in ("my vault", "renamed"):
        assert data_or_code(capfd, "history", "show", f"{root}/{NOTE}")["text"] == prose(0)
    assert data_or_code(capfd, "history", "list")["root"] == str(tmp_path / "renamed")
    Vault(tmp_path / "second")
    assert data_or_code(capfd, "history", "list", status=1) == "NO_HISTORY"


def test_a_deleted_note_is_found_by_either_spelling_of_its_accents(vault):
    name = unicodedata.normalize("NFD", "café.md")
    edit(vault, name, "Tea\n")
    (vault.root / name).unlink()
    assert vault.run("history", "show", unicodedata.normalize("NFC", name)) == b"Tea\n"


def test_a_restore_wins_against_sync_raises_no_alarm_and_can_be_undone(vault):
    note, newer = vault.notes[0], prose(0) + prose("typed since the last check")
    note.write_text(newer)
    note.chmod(0o640)
    ahead = time.time_ns() + 600 * 10**9
    os.utime(note, ns=(ahead, ahead))
    assert b"would    replace" in vault.run("history", "restore", NOTE, "--version=1", "--dry-run")
    assert note.read_text() == newer

    vault.run("history", "restore", NOTE, "--version", "1")
    assert (note.read_text(), note.stat().st_mode & 0o777) == (prose(0), 0o640)
    assert note.stat().st_mtime_ns > ahead
    assert vault.problems() == []
    assert vault.run("history", "show", NOTE, "--version", "2").decode() == newer

    vault.run("undo")
    assert (note.read_text(), vault.problems()) == (newer, [])


def test_a_folder_goes_back_in_time_and_keeps_newer_files(vault):
    before, then = files_in(vault.root), now()
    for name in ("topic-1", "topic-2", "topic-3"):
        shutil.rmtree(vault.root / name)
    vault.put({NOTE: "-\n", "new.md": prose("new")})
    vault.notes[4].rename(vault.root / "moved.md")
    assert [each for each, _ in vault.problems()] == ["file.deleted", "file.truncated"]
    damaged = files_in(vault.root)

    assert vault.data("history", "restore", ".", "--at", then)["repaired"] == 7
    before["moved.md"] = before.pop("topic-4/note-4.md")
    assert files_in(vault.root) == before | {"new.md": prose("new").encode()}
    assert vault.problems() == []
    assert vault.data("history", "restore", ".", "--at", then)["repaired"] == 0

    vault.run("undo")
    assert (files_in(vault.root), (vault.root / "topic-1").exists()) == (damaged, False)


def test_with_no_time_only_what_was_deleted_comes_back(vault):
    vault.notes[0].unlink()
    vault.notes[5].write_text(prose(5) + "more\n")
    assert vault.data("history", "restore", "topic-0")["repaired"] == 1
    assert (vault.notes[0].read_text(), vault.notes[5].read_text()[-5:]) == (prose(0), "more\n")
    assert "say which version" in failure(vault, "restore", NOTE)["message"]


@pytest.mark.parametrize("name", ["rescued/notes", "my vault"])
def test_a_deleted_folder_comes_back_by_the_doctors_hint(vault, tmp_path, name):
    before = files_in(vault.root)
    shutil.rmtree(vault.root)
    assert "--into DIR" in failure(vault, "restore", str(vault.root))["message"]
    [finding] = vault.findings()
    hint = re.sub("--into [^`]+", f"--into {shlex.quote(name)}", finding["hint"])
    vault.follow({"hint": hint}, "restore")
    assert files_in(tmp_path / name) == before


def test_a_restore_replaces_nothing_elsewhere_and_follows_no_link(vault, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/note-0.md").write_text("mine\n")
    vault.run("history", "restore", "topic-0", "--into", "out", status=1)
    assert files_in(tmp_path / "out") == {"note-0.md": b"mine\n", "note-5.md": prose(5).encode()}

    shutil.rmtree(vault.root / "topic-1")
    vault.run("history", "list")
    (vault.root / "topic-1").symlink_to(tmp_path / "out")
    assert b"is not followed" in vault.run("history", "restore", ".", status=1)
    assert len(files_in(tmp_path / "out")) == 2


def test_what_cannot_be_had_is_explained(vault):
    vault.notes[1].unlink()
    for arguments, words in {
        ("show", "typo.md"): "no version of",
        ("show", "topic-0"): "is a folder",
        ("show", NOTE, "--version", "9"): "has no version 9",
        ("show", "topic-1/note-1.md", "--version", "2"): "is its deletion",
        ("diff", NOTE, "--at", "2001-01-01"): "no record of",
        ("diff", NOTE, "--at", "teatime"): "no known time",
        ("restore", "topic-0", "--version", "1"): "Use --at",
        ("search", " "): "no text",
        ("forget", NOTE): "add --confirm",
        ("forget", "typo.md", "--confirm"): "no version of",
    }.items():
        assert words in failure(vault, *arguments)["message"]


def test_fingerprints_alone_point_at_protect(tmp_path):
    vault = Vault(tmp_path / "vault", is_protected=False)
    for arguments in (["show", NOTE], ["diff", NOTE], ["search", "x"], ["restore", "."]):
        error = failure(vault, *arguments)
        assert error["code"] == "NOT_KEPT"
        assert f"`outl protect {vault.root}`" in error["message"]


def everything_kept(home):
    """Every byte of this device's files, with archives and contents also unpacked."""
    for path in filter(lambda each: each.is_file(), home.rglob("*")):
        raw = path.read_bytes()
        yield raw
        for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), raw):
            with suppress(zstandard.ZstdError):
                yield zstandard.ZstdDecompressor().decompressobj().decompress(raw[frame.start() :])
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())
        elif path.name.startswith("history") and path.suffix == ".sqlite":
            with closing(sqlite3.connect(path)) as database:
                for (data,) in database.execute("SELECT data FROM contents"):
                    yield zstandard.decompress(data)


def test_forget_leaves_no_trace_of_a_secret(tmp_path, machine):
    vault = Vault(tmp_path / "vault", 60, is_protected=False)
    texts = [f"{SECRET}\n{prose(('keys', n))}" for n in range(4)]
    edit(vault, "private/passwords.md", texts[0])
    vault.run("doctor", str(vault.root / "private"))
    vault.run("protect", "--no-schedule")
    then = now()
    vault.put({NOTE: prose(0) + "more\n", f"private/passwords{TAG}.md": texts[1]})
    edit(vault, "private/passwords.md", texts[0] + texts[2])
    vault.run("history", "restore", ".", "--at", then)
    copy = str(vault.root / f"private/passwords{TAG}.md")
    vault.run("conflicts", "resolve", copy, "--keep", "original")
    (vault.root / "private/passwords.md").unlink()
    for store in list(machine.home.rglob("history.sqlite")):
        shutil.copy(store, store.with_name("history.damaged-1.sqlite"))

    traces = [SECRET.encode(), b"passwords", line_fingerprints(texts[0])]
    for text in (texts[0], texts[1], texts[0] + texts[2]):
        traces += [content_hash(text.encode()), digest(text.encode()).encode()]

    def found():
        return {t for kept in everything_kept(machine.home) for t in traces if t in kept}

    vault.run("history", "forget", "private/passwords.md", "--dry-run")
    assert found() == set(traces)
    vault.run("history", "forget", "private/passwords.md", "--confirm")
    assert found() == set()
    assert vault.problems() == []
    vault.run("undo")
    assert vault.notes[0].read_text() == prose(0) + "more\n"


def test_forget_says_what_it_cannot_erase_and_its_hints_finish_the_job(vault, machine):
    vault.run("workspace", "set", "ignore", "drafts")
    vault.put({"twin.md": SECRET})
    edit(vault, "keys, [old].md", SECRET)
    (vault.root / "twin.md").unlink()
    text = vault.run("history", "forget", "keys, [old].md", "--confirm").decode()
    vault.follow({"hint": text}, "ignore")
    vault.follow({"hint": text}, "forget")
    assert vault.problems() == []
    assert not any(SECRET.encode() in kept for kept in everything_kept(machine.home))
    assert vault.data("protect", "--no-schedule")["ignored"][0] == "drafts"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_forget_can_take_one_version_and_leave_the_rest(vault, machine, is_deleted):
    edit(vault, NOTE, prose(0) + SECRET)
    assert "holds now" in failure(vault, "forget", NOTE, "--version", "2", "--confirm")["message"]
    if is_deleted:
        vault.notes[0].unlink()
    else:
        vault.run("history", "restore", NOTE, "--version", "1")
    assert vault.data("history", "forget", NOTE, "--version", "2", "--confirm")["versions"] == 1
    assert not any(SECRET.encode() in kept for kept in everything_kept(machine.home))
    [file] = vault.data("history", "list", NOTE)["files"]
    assert [each["version"] for each in file["versions"]] == [3, 1]
    assert (vault.run("history", "show", NOTE).decode(), vault.problems()) == (prose(0), [])


def test_forget_spares_a_note_that_once_had_the_name(vault):
    edit(vault, "Untitled.md", prose("first"))
    (vault.root / "Untitled.md").rename(vault.root / "first.md")
    vault.run("history", "list")
    edit(vault, "Untitled.md", SECRET)
    data = vault.data("history", "forget", "Untitled.md", "--confirm")
    assert data["files"] == [str(vault.root / "Untitled.md")]


def test_forget_in_a_workspace_names_its_logs(outl):
    outl.run("page", "create", "keys")
    outl.run("protect", "--no-schedule")
    assert b"own copies" in outl.run("history", "forget", "pages/keys.md", "--confirm")


def test_turning_local_copies_off_says_what_a_loss_still_needs(vault, machine):
    edit(vault, NOTE, SECRET + prose(0))
    edit(vault, NOTE, "-\n")
    vault.run("workspace", "set", "local-copies", "off")
    vault.follow({"hint": vault.stderr}, "forget")
    assert not any(SECRET.encode() in kept for kept in everything_kept(machine.home))
    vault.run("workspace", "set", "local-copies", "off")
    assert "no longer protected" in vault.stderr and "history.sqlite" not in vault.stderr


NOON = datetime(2026, 4, 22, 12)


@pytest.mark.parametrize(
    ("text", "start", "seconds"),
    [
        ("2h", "2026-04-22 10:00", 0),
        ("90 Minutes ago", "2026-04-22 10:30", 0),
        ("1w", "2026-04-15 12:00", 0),
        ("yesterday", "2026-04-21", 86400),
        ("yesterday 9:05", "2026-04-21 09:05", 60),
        ("11:30", "2026-04-22 11:30", 60),
        ("April 20th, 2026, 14:30:05", "2026-04-20 14:30:05", 1),
        ("2026-04-20T14:30:05Z", "2026-04-20 14:30:05+00:00", 1),
        ("2026-04-20 14:30 +0200", "2026-04-20 12:30+00:00", 60),
    ],
)
def test_a_time_is_the_whole_period_that_was_named(text, start, seconds):
    period = parse_period(text, NOON.timestamp())
    assert period.start == datetime.fromisoformat(start).timestamp()
    assert round(period.end - period.start) == seconds


@pytest.mark.parametrize("text", ["", "2", "2 months", "25:00", "2026-02-30", "tomorrow", "13:00"])
def test_what_is_no_time_in_the_past_is_refused(text):
    with pytest.raises(OutlError, match="Use 30m"):
        parse_period(text, NOON.timestamp())


def test_undoing_a_restore_makes_the_loss_stand_again(tmp_path):
    vault = Vault(tmp_path / "vault")
    for note in vault.notes[:5]:
        note.unlink()
    vault.run("history", "restore", str(vault.root))
    assert vault.problems() == []
    vault.run("undo")
    assert vault.problems() == [("file.deleted", "error")]
