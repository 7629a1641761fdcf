"""`outl salvage` where no versions were kept: from archives, git and backups."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import time

import pytest

from tests.support.folders import PlainFolder
from tests.support.vault import Vault, prose

NOTES = {f"topic-{n % 5}/note-{n}.md": prose(n) for n in range(30)}
GONE = list(NOTES)[:12]
LATER = prose("later", 2)
PDF = b"%PDF-1.7\n" + bytes(range(256)) * 4 + b"\n%%EOF\n"


def git(root, *words):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    subprocess.run(["git", "-C", root, *identity, *words], check=True, capture_output=True)


def commit(root):
    git(root, "init")
    git(root, "add", "-A")
    git(root, "commit", "-m", "Notes")


def tilde(name, days=0):
    stem, ending = os.path.splitext(name)
    stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(time.time() - days * 86400))
    return f"{stem}~{stamp}{ending}"


def lose(folder, names, way):
    """Delete notes so that one source has them. Returns the arguments that salvage then needs."""
    root = folder.root
    places = {
        "tilde": lambda name: f".stversions/{tilde(name)}",
        "trashcan": lambda name: f".stversions/{name}",
        "trash": lambda name: f".trash/{name}",
        "logseq": lambda name: f"logseq/bak/{name[:-3]}/2026-03-14T09_12_05.123Z.Desktop.md",
        "custom": lambda name: f"../versions & more/{tilde(name)}",
        "from": lambda name: f"../backup/vault/{name}",
    }
    if way in ("git", "git commit"):
        commit(root)
    for name in names:
        if way in places:
            folder.put({places[way](name): (root / name).read_bytes()})
        (root / name).unlink()
    if way == "git commit":
        commit(root)
    if way == "custom":
        config = f"""<configuration><folder id="a" path="{root}"><versioning type="simple">
            <fsPath>../versions &amp; more</fsPath></versioning></folder></configuration>"""
        folder.put({"../home/.local/state/syncthing/config.xml": config})
    return ["--from", str(root.parent / "backup")] if way == "from" else []


def notes_in(folder):
    return {
        path.relative_to(folder.root).as_posix(): path.read_text()
        for path in folder.root.glob("topic-*/*")
    }


WAYS = ["tilde", "trashcan", "trash", "logseq", "custom", "git", "from"]


@pytest.mark.parametrize(
    ("way", "is_checked_before"),
    [*itertools.product(WAYS, [True, False]), ("git commit", False)],
)
def test_many_deleted_notes_come_back_from_any_source(tmp_path, way, is_checked_before):
    folder = PlainFolder(tmp_path / "vault", {**NOTES, ".stfolder/": ""})
    if is_checked_before:
        folder.report()
    arguments = lose(folder, GONE, way)

    result = folder.data("salvage", *arguments)

    assert notes_in(folder) == NOTES
    assert (len(result["files"]), result["available"]) == (12, [])
    assert [each for each, _ in folder.complaints() if each.startswith("file.")] == []
    folder.run("undo")
    assert len(notes_in(folder)) == 18


def test_the_exact_version_is_preferred_under_any_name(tmp_path):
    vault = Vault(tmp_path / "vault", is_protected=False)
    roll_back = vault.append(vault.notes[0], LATER)
    vault.report()
    other = f".stversions/{tilde('topic-0/note-0.md')}"
    vault.put({".trash/note-0 2.md": prose(0) + LATER, other: prose(0, 3)})
    roll_back()

    [entry] = vault.data("salvage")["files"]

    assert entry["sources"] == [".trash/note-0 2.md"]
    assert vault.notes[0].read_text() == prose(0) + LATER


def test_an_edit_just_before_the_deletion_is_taken_from_the_trash(tmp_path):
    vault = Vault(tmp_path / "vault", 30)
    vault.append(vault.notes[0], LATER)
    (vault.root / ".trash").mkdir()
    for note in vault.notes[:12]:
        note.rename(vault.root / ".trash" / note.name)

    result = vault.data("salvage", "--path", "*")

    assert notes_in(vault) == NOTES | {GONE[0]: prose(0) + LATER}
    assert len(result["files"]) == 12


def test_what_no_source_has_is_listed_and_still_stands(tmp_path):
    vault = Vault(tmp_path / "vault", 30, is_protected=False)
    backup = shutil.copytree(vault.root, tmp_path / "backup")
    lose(vault, GONE[2:], "tilde")
    vault.put({f".stversions/{tilde(GONE[1], 3)}": prose(1, 2)})
    for note in vault.notes[:2]:
        note.unlink()

    result = vault.data("salvage", status=1)

    assert [each["path"] for each in result["unrecovered"]] == GONE[:2]
    assert "--from" in result["unrecovered"][0]["hint"]
    assert vault.notes[1].read_text() == prose(1, 2)
    assert vault.one("file.deleted")["details"]["count"] == 2
    vault.run("salvage", "--from", str(backup))
    assert (notes_in(vault), vault.problems()) == (NOTES, [])


def test_a_trash_that_filled_over_months_is_only_listed(tmp_path):
    folder = PlainFolder(tmp_path / "vault", NOTES)
    for number in range(40):
        folder.put({f".trash/old {number}.md": prose(f"old {number}")})
        os.utime(folder.root / f".trash/old {number}.md", (time.time() - number * 200_000,) * 2)

    said = folder.run("salvage").decode()

    assert list(folder.root.glob("*.md")) == []
    one, every = re.findall(r"`outl ([^`]+)`", said)
    folder.run(*shlex.split(one))
    assert [path.name for path in folder.root.glob("*.md")] == ["old 0.md"]
    folder.run(*shlex.split(every))
    assert len(list(folder.root.glob("*.md"))) == 40


def test_notes_that_were_only_moved_are_not_put_back(tmp_path):
    folder = PlainFolder(tmp_path / "vault", NOTES)
    folder.put({f".stversions/old/{tilde(name)}": text for name, text in NOTES.items()})
    folder.put({GONE[0]: prose(0) + LATER})

    result = folder.data("salvage")

    assert (result["files"], result["available"]) == ([], [])


@pytest.mark.parametrize("way", ["archive", "git"])
def test_damage_on_a_first_look_is_mended_from_a_sound_version(tmp_path, way):
    good = {"a.md": prose("a").encode(), "b.md": prose("b").encode(), "c.pdf": PDF}
    page = b"<html><head><title>502 Bad Gateway</title></head></html>\n"
    harmed = {"a.md": b"", "b.md": bytes(200), "c.pdf": page}
    folder = PlainFolder(tmp_path / "vault", good)
    if way == "git":
        commit(folder.root)
        commit(folder.put(harmed).root)
    else:
        folder.put({f".stversions/{tilde(name, 2)}": content for name, content in good.items()})
        folder.put({f".stversions/{tilde('c.pdf', 1)}": page + b"\n", **harmed})

    folder.run("salvage")

    assert {name: (folder.root / name).read_bytes() for name in good} == good
    assert [each for each, _ in folder.complaints() if each.startswith("file.")] == []


def test_a_note_that_is_named_gets_the_text_that_its_archived_version_has(tmp_path):
    folder = PlainFolder(tmp_path / "vault", {"a.md": prose("a") + "- new\n"})
    folder.put({f".stversions/{tilde('a.md')}": prose("a") + LATER})

    assert folder.data("salvage")["files"] == []
    folder.run("salvage", str(folder.root / "a.md"))

    assert (folder.root / "a.md").read_text() == prose("a") + LATER + "- new\n"


def test_with_local_copies_off_the_backup_needs_a_place(tmp_path, monkeypatch):
    folder = PlainFolder(tmp_path / "vault", {"a.md": "", ".stversions/a.md": prose("a")})
    folder.run("workspace", "set", "local-copies", "off")

    assert folder.refusal("salvage") == "BACKUP_DIR_NEEDED"
    monkeypatch.setenv("OUTL_BACKUP_DIR", str(tmp_path / "backups"))
    folder.run("salvage")

    assert (folder.root / "a.md").read_text() == prose("a")


def test_an_emptied_page_with_no_logs_is_taken_from_its_sidecar(tmp_path, outl):
    outl.run("page", "create", "ideas")
    outl.run("block", "append", "--page", "ideas", "--text", "Ferns")
    sidecar = (outl.root / "pages/ideas.outl").read_bytes()
    folder = PlainFolder(tmp_path / "vault", {"ideas.md": "", "ideas.outl": sidecar})

    folder.run("salvage")

    assert (folder.root / "ideas.md").read_text() == "- Ferns\n"


def test_a_later_copy_that_lacks_much_does_not_hide_the_recorded_text(tmp_path):
    vault = Vault(tmp_path / "vault", 30)
    vault.notes[0].unlink()
    lose(vault, GONE[1:], "tilde")

    vault.put({".trash/note-0.md": prose(0, 3) + LATER}).run("salvage")

    assert notes_in(vault) == NOTES | {GONE[0]: prose(0) + LATER}


def test_a_large_file_in_the_trash_is_listed_and_can_be_taken(tmp_path):
    video = b"\1\2" * (3 << 20)
    folder = PlainFolder(tmp_path / "vault", {**NOTES, ".trash/talk.mp4": video})

    assert [each["path"] for each in folder.data("salvage")["available"]] == ["talk.mp4"]
    folder.run("salvage", "--path", "*.mp4")

    assert (folder.root / "talk.mp4").read_bytes() == video
