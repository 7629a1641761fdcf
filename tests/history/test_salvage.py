"""`outl salvage` undoes each kind of loss, and keeps what was written since."""

import base64
import json
import os
import shutil
import time

import pytest

from outl_fs.salvage.writing import Disk
from tests.promises.answers import Answers
from tests.support.vault import Vault, prose

ACCENTED = "- Café, naïve, déjà vu\n" + prose("accented", 30)
PDF = b"%PDF-1.7\n" + bytes(range(256)) * 4 + b"\n%%EOF\n"
LATER = prose("later", 1)


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "vault")


def files(vault):
    found = (path for path in vault.root.rglob("*") if path.is_file())
    return {path.relative_to(vault.root).as_posix(): path.read_bytes() for path in found}


def salvage_and_undo(vault):
    """The files after a salvage. Its dry run, its undo and a second salvage are checked too."""
    harmed, problems = files(vault), vault.problems()
    assert problems
    vault.run("salvage", "--dry-run")
    assert files(vault) == harmed
    vault.follow(vault.findings()[0], "salvage")
    salvaged = files(vault)
    assert vault.problems() == []
    assert vault.data("salvage")["files"] == []
    vault.run("undo")
    assert (files(vault), vault.problems()) == (harmed, problems)
    vault.run("salvage")
    assert (files(vault), vault.problems()) == (salvaged, [])
    return salvaged


@pytest.mark.parametrize("folders", ["topic-[01]", "topic-*"])
def test_deleted_notes_are_put_back(tmp_path, folders):
    vault = Vault(tmp_path / "vault", 30)
    healthy = files(vault)
    for folder in vault.root.glob(folders):
        shutil.rmtree(folder)

    assert salvage_and_undo(vault) == healthy


HARMS = {
    "emptied": lambda text: b"",
    "a dash": lambda text: b"-\n",
    "cut": lambda text: text[:300],
    "zeroed": lambda text: text[:100] + bytes(200) + text[300:-1] + b"\n",
    "all zeroed": lambda text: bytes(len(text)),
    "error page": lambda text: b"<html><head><title>502 Bad Gateway</title></head></html>\n",
    "doubled": lambda text: text + text,
    "doubled with a gap": lambda text: text + b"\n" + text,
    "base64": base64.encodebytes,
    "encoded twice": lambda text: text.decode("latin-1").encode(),
    "cp1252": lambda text: text.decode().encode("cp1252"),
    "old tail": lambda text: text + text[6:],
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("since", ["", LATER], ids=["untouched", "edited since"])
def test_a_harmed_note_is_mended(vault, harm, since):
    vault.put({"a.md": ACCENTED}).report()
    vault.put({"a.md": HARMS[harm](ACCENTED.encode())}).report()
    if since:
        vault.append(vault.root / "a.md", "\n" + since if harm == "cut" else since)

    assert salvage_and_undo(vault)["a.md"].decode() == ACCENTED + since


@pytest.mark.parametrize("harm", ["doubled", "doubled with a gap", "base64", "encoded twice"])
def test_fingerprints_are_enough_where_the_file_still_holds_its_text(tmp_path, harm):
    vault = Vault(tmp_path / "vault", is_protected=False)
    vault.put({"a.md": ACCENTED}).report()
    vault.put({"a.md": HARMS[harm](ACCENTED.encode())})

    assert salvage_and_undo(vault)["a.md"].decode() == ACCENTED


def test_a_rollback_is_undone_with_a_time_that_wins(vault):
    note = vault.notes[0]
    roll_back = vault.append(note, LATER)
    vault.report()
    roll_back(old_time=False)
    os.utime(note, (time.time() + 600,) * 2)
    note.chmod(0o640)
    replaced = note.stat()

    assert f"+ {LATER}" in vault.run("salvage", "--dry-run").decode()
    [entry] = vault.data("salvage")["files"]

    assert (entry["ids"], entry["sources"]) == (["file.rolled-back"], ["history"])
    assert note.read_text() == prose(0) + LATER
    assert note.stat().st_mtime > replaced.st_mtime + 1
    assert note.stat().st_mode == replaced.st_mode


def test_several_losses_of_one_note_end_in_all_its_text(vault):
    note = vault.notes[0]
    roll_back = vault.append(note, prose("lost", 4))
    vault.report()
    roll_back(old_time=False)
    vault.append(note, prose("overwriting", 2))
    vault.report()
    note.write_text("")
    vault.report()
    note.write_text(LATER)

    expected = prose(0) + prose("lost", 4) + prose("overwriting", 2) + LATER
    assert salvage_and_undo(vault)["topic-0/note-0.md"].decode() == expected


def test_a_contradiction_keeps_both_visibly(vault):
    note = vault.notes[0]
    vault.put({"topic-0/note-0.md": "Meet on Monday\n" + prose(0)}).report()
    vault.put({"topic-0/note-0.md": "Meet on Friday\n" + prose(0) + LATER}).report()
    vault.put({"topic-0/note-0.md": "Meet on Monday\n" + prose(0)}).report()
    note.write_text("Meet on Sunday\n" + prose(0))

    assert b"topic-0/note-0-recovered.md" in vault.run("salvage", "--dry-run")
    salvaged = salvage_and_undo(vault)

    assert salvaged["topic-0/note-0.md"].decode() == "Meet on Sunday\n" + prose(0)
    assert salvaged["topic-0/note-0-recovered.md"].decode() == "Meet on Friday\n" + prose(0) + LATER


def test_a_new_note_in_a_deleted_ones_place_is_kept(vault):
    for folder in vault.root.glob("topic-*"):
        shutil.rmtree(folder)
    vault.report()
    vault.put({"topic-0/note-0.md": LATER})

    assert salvage_and_undo(vault)["topic-0/note-0.md"].decode() == prose(0) + LATER


@pytest.mark.parametrize("harmed", [b"", bytes(len(PDF))], ids=["empty", "wiped"])
def test_an_attachment_comes_back_byte_for_byte(vault, harmed):
    vault.put({"a.pdf": PDF}).report()
    vault.put({"a.pdf": harmed})

    assert salvage_and_undo(vault)["a.pdf"] == PDF


@pytest.mark.parametrize("is_protected", [True, False])
def test_a_stranded_edit_joins_its_note(tmp_path, is_protected):
    vault = Vault(tmp_path / "vault", is_protected=is_protected)
    (vault.root / "topic-0").rename(vault.root / "renamed")
    vault.report()
    vault.put({"renamed/note-0.md": "# Top\n" + prose(0), "topic-0/note-0.md": prose(0) + LATER})

    salvaged = salvage_and_undo(vault)

    assert salvaged["renamed/note-0.md"].decode() == "# Top\n" + prose(0) + LATER
    assert "topic-0/note-0.md" not in salvaged


def test_returned_and_accepted_files_are_left(tmp_path):
    vault = Vault(tmp_path / "vault", 30)
    aside = shutil.move(vault.root / "topic-0", tmp_path)
    shutil.rmtree(vault.root / "topic-1")
    vault.report("--accept", "file.deleted")
    shutil.move(aside, vault.root)
    before = files(vault)

    assert b"--accept file.returned" in vault.run("salvage")
    assert files(vault) == before


def test_an_id_a_glob_a_subfolder_or_a_note_narrows_it(vault):
    vault.notes[0].write_text("")
    for note in vault.notes[1:5]:
        note.write_text(note.read_text() * 2)

    def salvaged(*arguments):
        return [each["path"] for each in vault.data("salvage", *map(str, arguments))["files"]]

    assert salvaged("--only", "file.emptied") == ["topic-0/note-0.md"]
    assert salvaged("--path", "*-1.md") == ["topic-1/note-1.md"]
    assert salvaged(vault.root / "topic-2") == ["topic-2/note-2.md"]
    assert salvaged(vault.notes[3]) == ["topic-3/note-3.md"]
    assert vault.paths("file.doubled") == ["topic-4/note-4.md"]
    assert vault.refusal("salvage", "--only", "sync.conflict") == "INVALID_ARG"


def test_one_deleted_note_comes_back_only_if_it_is_named(vault):
    vault.notes[0].unlink()

    assert vault.data("salvage")["files"] == []
    vault.run("salvage", str(vault.notes[0]))

    assert vault.notes[0].read_text() == prose(0)


def test_a_note_that_changes_meanwhile_is_left_for_the_next_run(vault, monkeypatch):
    note, repairs = vault.notes[0], Disk.repairs
    note.write_text("")

    def type_first(*arguments, **options):
        note.write_text(LATER)
        return repairs(*arguments, **options)

    with monkeypatch.context() as patched:
        patched.setattr(Disk, "repairs", type_first)
        [left] = vault.data("salvage", status=1)["unrecovered"]

    assert "changed just now" in left["reason"]
    vault.run("salvage")
    assert note.read_text() == prose(0) + LATER


def test_nothing_is_written_through_a_link(vault, tmp_path):
    for folder in vault.root.glob("topic-*"):
        shutil.rmtree(folder)
    vault.report()
    (tmp_path / "outside").mkdir()
    (vault.root / "topic-0").symlink_to(tmp_path / "outside")

    result = vault.data("salvage", status=1)

    assert (len(result["files"]), len(result["unrecovered"])) == (8, 2)
    assert os.listdir(tmp_path / "outside") == []


@pytest.mark.parametrize("point", ["vault", "vault/topic-0"])
def test_the_mount_point_of_an_unplugged_drive_is_not_written_into(tmp_path, mounts, point):
    (tmp_path / point).mkdir(parents=True)
    mounts.tmpfs(tmp_path / point)
    vault = Vault(tmp_path / "vault", 30)
    for note in vault.notes[1:]:
        note.unlink()
    assert vault.one("file.deleted")
    mounts.unplug(tmp_path / point)

    said = vault.run("salvage", status=1).decode() + vault.stderr

    assert "mount" in said
    assert os.listdir(tmp_path / point) == []


def test_no_message_suggests_init_for_a_vault(vault, tmp_path, machine):
    said = [vault.run("salvage").decode()]
    for words in (["--discard", "--confirm"], ["--into", "new"], ["nowhere/"], ["vault/none.md"]):
        vault.run("salvage", *words, status=1)
        said.append(vault.stderr)
    said.append(machine.run("salvage", cwd=tmp_path, status=1).stderr)
    said.append(machine.run("salvage", cwd=vault.root / "topic-0").stdout)
    shutil.rmtree(vault.root)
    vault.run("salvage", status=1)

    assert "outl history restore" in vault.stderr
    assert all(text and "outl init" not in text for text in said)


def test_a_workspace_gets_back_both_ops_and_files(outl):
    outl.run("workspace", "set", "history", "on")
    outl.run("page", "create", "ideas")
    logs = outl.logs()
    outl.run("block", "append", "--page", "ideas", "--text", "Ferns")
    (outl.root / "scan.pdf").write_bytes(PDF)
    outl.run("doctor")
    (outl.root / "scan.pdf").write_bytes(b"")
    for name, content in logs.items():
        (outl.root / "ops" / name).write_bytes(content)

    result = outl.data("salvage")

    assert result["ops"] > 0
    assert (outl.root / "scan.pdf").read_bytes() == PDF
    outl.run("doctor")


def test_a_word_typed_since_is_kept_even_if_the_lost_text_has_it(vault):
    vault.put({"a.md": prose("a") + "- buy milk and eggs today\n"}).report()
    vault.put({"a.md": ""}).report()

    vault.put({"a.md": "milk\n"}).run("salvage")

    assert (vault.root / "a.md").read_text().endswith("eggs today\nmilk\n")


def test_a_canvas_is_restored_whole_or_kept_beside_a_newer_one(vault):
    def canvas(text):
        return json.dumps({"nodes": [{"text": text}] if text else []})

    names = ["blank.canvas", "used.canvas"]
    vault.put({name: canvas(prose(name)) for name in names}).report()
    vault.put(dict.fromkeys(names, canvas(""))).report()

    vault.put({"used.canvas": canvas("new")}).run("salvage")

    assert {path.name: path.read_text() for path in vault.root.glob("*.canvas")} == {
        "blank.canvas": canvas(prose("blank.canvas")),
        "used.canvas": canvas("new"),
        "used-recovered.canvas": canvas(prose("used.canvas")),
    }


def test_the_keys_of_the_answer_stay(tmp_path):
    vault, answers = Vault(tmp_path / "vault", is_protected=False), Answers()
    vault.notes[0].write_text(prose(0) * 2)
    vault.notes[1].write_text("")
    vault.put({".trash/old.md": LATER})

    answers.ask("salvage", vault.root, status=1)

    answers.hold_to("salvage-files")
