"""What people, apps and tools do every day raises no alarm."""

import shutil
import subprocess
import unicodedata

import pytest

from tests.support.folders import TAG
from tests.support.machine import Machine, problems
from tests.support.needs import need_programs, without_privileges
from tests.support.vault import Vault, prose


@pytest.fixture(params=[True, False], ids=["protected", "fingerprints"])
def is_protected(request):
    return request.param


@pytest.fixture
def vault(tmp_path, is_protected):
    return Vault(tmp_path / "vault", 50, is_protected=is_protected)


def test_one_note_is_deleted(vault):
    vault.notes[0].unlink()
    assert "All healthy" in vault.text()


def test_a_few_words_are_undone(vault):
    roll_back = vault.append(vault.notes[0], "- buy some milk\n")
    vault.report()
    roll_back(old_time=False)
    assert vault.problems() == []


@pytest.mark.parametrize("way", ["rename", "copy and delete", "copy, check, delete", "with edits"])
def test_folders_are_renamed(vault, way):
    for folder in list(vault.root.glob("topic-*")):
        target = folder.with_name(f"new {folder.name}")
        if way == "rename":
            folder.rename(target)
            continue
        shutil.copytree(folder, target)
        if way == "copy, check, delete":
            vault.report()
        for note in target.iterdir() if way == "with edits" else ():
            vault.append(note, "- [[moved]]\n")
        shutil.rmtree(folder)
    assert vault.problems() == []


@pytest.mark.parametrize("order", ["at once", "paste first", "cut first"])
@pytest.mark.parametrize("rest", ["", "See [[other]]\n"])
def test_text_moves_to_another_note(vault, order, rest):
    steps = [
        lambda: vault.append(vault.notes[1], prose(0)),
        lambda: vault.notes[0].write_text(rest),
    ]
    for step in reversed(steps) if order == "cut first" else steps:
        step()
        if order != "at once":
            vault.report()
    assert vault.problems() == []


def test_many_notes_are_merged_into_one(vault):
    vault.put({"all.md": "".join(note.read_text() for note in vault.notes[:30])})
    for note in vault.notes[:30]:
        note.unlink()
    assert vault.problems() == []


@pytest.mark.parametrize("ending", ["renamed", "renamed and edited", "deleted"])
def test_a_new_empty_untitled_note_is_where_an_old_one_was(vault, ending):
    vault.put(
        {"Untitled.md": prose("old"), ".stversions/Untitled~20260101-120000.md": prose("old")}
    )
    vault.report()
    old = vault.root / "Untitled.md"
    old.unlink() if ending == "deleted" else old.rename(vault.root / "Named.md")
    if ending == "renamed and edited":
        vault.append(vault.root / "Named.md", prose("more", 1))

    assert vault.put({"Untitled.md": ""}).problems() == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_note_is_saved_another_way(vault, encoding, newline):
    text = "- Café\n" + prose("saved")
    vault.put({"a.md": text}).report()
    (vault.root / "a.md").write_text(text, encoding=encoding, newline=newline)
    assert vault.problems() == []


@pytest.mark.parametrize(
    "line", ["été à côté, déjà réglé", "ガギグゲゴがぎぐげご", "한국어 공책 정리"]
)
def test_a_note_goes_to_another_unicode_form_and_back(vault, line):
    text = "".join(f"- {line} {word}\n" for word in prose("form", 1).split())
    for form in ("NFC", "NFD", "NFC", "NFD"):
        assert vault.put({"a.md": unicodedata.normalize(form, text)}).problems() == []


@pytest.mark.parametrize(
    ("plain", "other"),
    [("\n", "\r\n"), ("\n", "\r"), (" ", "\u00a0"), ("'", "\u2019"), ("- ", "\u2013 ")],
)
def test_notes_get_other_line_ends_or_punctuation_and_then_the_old_ones(vault, plain, other):
    body = prose("typeset").replace("a", "a'")
    text = f"---\nupdated: 2024-03-09T08:15\n---\n{body}"
    for saved in (text, text.replace(plain, other)) * 2:
        assert vault.put({f"{n}.md": f"{saved}{n}".encode() for n in range(3)}).problems() == []


def test_one_word_of_a_long_line_is_changed_and_changed_back(vault):
    line = prose("paragraph", 4).replace("\n", " ")
    for day in ("Monday", "Tuesday", "Monday"):
        assert vault.put({"a.md": f"{prose('rest')}{day} {line}\n"}).problems() == []


def test_a_plugin_stamps_times_on_a_note_and_takes_them_off(vault):
    stamps = "created: 2024-03-09T08:15:42\nupdated: 2025-11-27T19:36:51\n"
    for lines in ("", stamps, ""):
        text = f"---\ntags: garden\n{lines}---\n{prose('stamped')}"
        assert vault.put({"a.md": text}).problems() == []


def test_a_section_is_cut_soon_after_a_line_was_added_to_it(vault):
    kept, section = prose("kept", 30), prose("section", 10)
    for text in (kept + section, kept + section + prose("late", 1), kept):
        assert vault.put({"a.md": text}).problems() == []


def test_a_new_sentence_is_put_in_another_order(vault):
    words = prose("sentence", 1).split()
    for ending in ([], words, words[::-1]):
        assert vault.put({"a.md": prose("start") + " ".join(ending)}).problems() == []


def test_all_notes_but_two_are_merged_and_those_two_deleted(vault):
    vault.put({"all.md": "".join(note.read_text() for note in vault.notes[2:])})
    for note in vault.notes:
        note.unlink()
    assert vault.problems() == []


def git(vault, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.invalid"]
    subprocess.run(
        ["git", "-C", vault.root, *identity, *arguments], check=True, capture_output=True
    )


def test_git_checks_out_another_branch_but_explains_nothing_else(vault):
    need_programs("git")
    (vault.root / ".stfolder").rmdir()
    git(vault, "init", "-b", "old")
    git(vault, "add", "topic-0")
    git(vault, "commit", "-m", "old")
    git(vault, "checkout", "-b", "new")
    vault.append(vault.notes[0], prose("new", 30))
    vault.put({f"pictures/{n}.bin": bytes([n]) * 9 for n in range(25)})
    git(vault, "add", ".")
    git(vault, "commit", "-m", "new")
    vault.report()

    for branch in ("old", "new"):
        git(vault, "checkout", branch)
        assert vault.problems() == []
    vault.append(vault.notes[1], prose("draft", 4))
    vault.report()
    git(vault, "stash")
    assert vault.problems() == []

    for note in vault.notes[:25]:
        note.unlink()
    assert vault.problems() == [("file.deleted", "error")]


def test_a_drive_is_unplugged(tmp_path, mounts, machine, is_protected):
    image = mounts.drive()
    Vault(mounts.plug(image, tmp_path / "drive") / "vault", is_protected=is_protected)
    machine.run("workspace", "add", tmp_path / "drive/vault")
    mounts.unplug(tmp_path / "drive")
    assert problems(machine.doctor("--all")) == []
    mounts.plug(image, tmp_path / "drive")
    assert problems(machine.doctor("--all")) == []


def test_a_drive_inside_the_folder_is_unplugged(vault, mounts):
    point = mounts.plug(mounts.drive(), vault.root / "drive")
    vault.put({f"drive/{n}.md": prose(f"on the drive {n}") for n in range(30)}).report()
    mounts.unplug(point)
    assert vault.problems() == []


def test_a_transfer_is_under_way(vault):
    for note in vault.notes[:30]:
        note.rename(note.with_name(f".syncthing.{note.name}.tmp"))
    assert vault.problems() == []
    assert "30 files still being sent" in vault.text()

    for note in vault.notes[:30]:
        note.with_name(f".syncthing.{note.name}.tmp").unlink()
    assert vault.problems() == [("file.deleted", "error")]


def test_files_are_evicted_ignored_or_denied(vault, machine):
    for note in vault.root.glob("topic-[01]/*"):
        note.rename(note.with_name(f".{note.name}.icloud"))
    for folder in ("topic-2", "topic-3"):
        (vault.root / folder).chmod(0)
    limited = Machine(machine.home, without_privileges())

    found = problems(limited.doctor(vault.root, "--ignore", "topic-4"))

    assert set(found) == {"sync.placeholder", "file.unreadable"}


def test_settling_conflicts_and_undoing_that_is_no_loss(vault):
    for note in vault.notes[1:30]:
        shutil.copy(note, note.with_stem(note.stem + TAG))
    copy = vault.notes[0].with_stem(vault.notes[0].stem + TAG)
    copy.write_text(prose("theirs", 1))
    vault.report()

    vault.run("conflicts", "resolve", "--redundant")
    vault.run("conflicts", "resolve", str(copy), "--keep", "copy")
    assert vault.problems() == []
    vault.run("undo")
    assert vault.problems() == [("sync.conflict", "error")]


def test_in_a_workspace_only_text_that_the_logs_lack_is_historys_concern(outl):
    outl.run("workspace", "set", "history", "on")
    outl.run("page", "create", "ideas")
    block = outl.data("block", "append", "--page", "ideas", "--text", prose("block", 1) * 5)["id"]
    outl.run("doctor")
    outl.run("block", "delete", block, "--confirm")
    assert problems(outl.data("doctor")) == []

    page = outl.root / "pages/ideas.md"
    rendered = page.read_text()
    page.write_text(rendered + prose("typed in an editor"))
    outl.run("doctor")
    page.write_text(rendered)
    assert problems(outl.data("doctor", status=1)) == ["file.emptied"]
