"""`outl rename`: what it refuses, undoing it, and what the doctor and history make of it."""

import os
import re
import shlex

import pytest

from outl_fs.cli.main import run
from tests.rename.conftest import Notes
from tests.support.commands import data_or_code
from tests.support.vault import prose

COPY = ".sync-conflict-20260101-120000-ABCDEFG.md"
NESTED = {
    "Q: A/why?/a*.md": "[[b?]] [up](../../top.md)",
    "Q: A/b?.md": "[[Q: A/why?/a*]]",
    "Inbox/x.md": "one",
    "inbox/x.md": "two",
    "top.md": "[[Inbox/x]] [[inbox/x]] [a](Q:%20A/why%3F/a*.md)",
}


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("a.md", "b.md", "NAME_TAKEN"),
        ("a.md", "B.md", "NAME_TAKEN"),
        ("a.md", "away.md", "NAME_TAKEN"),
        ("a.md", "in", "NAME_TAKEN"),
        ("a.md", "IN/a.md", "NAME_TAKEN"),
        ("away.md", "c.md", "NOT_DOWNLOADED"),
        ("none.md", "c.md", "FILE_NOT_FOUND"),
        ("a.md", "a.md", "INVALID_ARG"),
        ("a.md", "../c.md", "INVALID_ARG"),
        ("a.md", "b.md/c.md", "INVALID_ARG"),
        ("a.md", ".git/c.md", "INVALID_ARG"),
        ("a.md", "new/" + "c" * 256, "INVALID_ARG"),
        ("in", "in/deeper", "INVALID_ARG"),
        ("a.md", "", "INVALID_ARG"),
        ("a.md", ".NET tips", "INVALID_ARG"),
    ],
    ids=lambda word: word[:16],
)
def test_a_refusal_changes_nothing(vault, old, new, code):
    vault.put({"a.md": "a", "b.md": "[[a]]", "in/a.md": "c", ".away.md.icloud": "d"})
    before = vault.files()
    assert vault.refusal("rename", old, new) == code
    assert vault.files() == before


@pytest.mark.parametrize(
    "arguments",
    [["--portable"], ["Q: A", "new/er/est"], ["top.md", "Top.md"], ["top.md", "new/"]],
    ids=" ".join,
)
def test_a_dry_run_changes_nothing_and_undo_restores_everything(vault, arguments):
    before = vault.put(NESTED).files()
    planned = vault.rename(*arguments, "--dry-run")
    assert vault.files() == before
    done = vault.rename(*arguments)
    assert (done["renames"], done["links"]) == (planned["renames"], planned["links"])
    after = vault.files()
    assert after != before
    assert vault.rename(*arguments)["renames"] == []
    assert all(each["ok"] for each in vault.data("undo", "--dry-run")["planned"])
    undone = vault.data("undo")
    assert (vault.files(), undone["skipped"]) == (before, 0)
    assert vault.data("undo")["repaired"] == 0
    vault.run("undo", undone["backup_id"])
    assert vault.files() == after


def test_a_change_of_case_and_its_undo_on_a_drive_that_ignores_case(mounts, tmp_path):
    drive = mounts.mount_device(mounts.attach(mounts.drive("exfat")), tmp_path / "usb", "exfat")
    vault = Notes(drive / "vault", {"in/plan.md": "[me](plan.md)", "n.md": "[[in/plan]]"})
    vault.run("workspace", "set", "history", "on")
    vault.report()
    before = vault.files()
    first = vault.rename("in/plan.md", "in/Plan.md")["backup_id"]
    vault.rename("in", "In")
    assert vault.files() == {"In": None, "In/Plan.md": b"[me](Plan.md)", "n.md": b"[[In/Plan]]"}
    assert vault.complaints() == []
    assert vault.data("history", "show", "In/Plan.md", "--version", "1")["text"] == "[me](plan.md)"
    vault.run("undo")
    vault.run("undo", first)
    assert vault.files() == before


def test_the_doctors_hint_fixes_forty_names_and_keeps_forty_links(vault, capfd):
    names = [f"Question {n}{'?:*|<'[n % 5]} why" for n in range(40)]
    vault.put({f"{name}.md": f"{n}" for n, name in enumerate(names)})
    vault.put({"index.md": "".join(f"- [[{name}]]\n" for name in names)})
    assert vault.text().count("refused by Windows") == 3
    [command] = re.findall(r"`outl (doctor [^`]+)` lists them all", vault.text())
    capfd.readouterr()
    assert run(shlex.split(command)) == 0
    listed = capfd.readouterr().out
    assert all(name in listed for name in names)
    [command] = re.findall(r"`outl (rename [^`]+)`", listed)
    vault.run(*shlex.split(command))
    targets = re.findall(r"\[\[(.*)\]\]", vault.read("index.md"))
    assert [vault.read(f"{target}.md") for target in targets] == [f"{n}" for n in range(40)]
    assert "All healthy" in vault.text()


def test_the_hint_for_a_collision_keeps_each_link_with_its_note(vault):
    vault.put({"caf\u00e9.md": "1", "cafe\u0301.md": "2", "n.md": "[[caf\u00e9]] [[cafe\u0301]]"})
    [command] = re.findall(r"`outl (rename [^`]+)`", vault.one("name.collision")["hint"])
    vault.run(*shlex.split(command))
    assert vault.read("n.md") == "[[caf\u00e9]] [[cafe\u0301-2]]"
    assert (vault.read("caf\u00e9.md"), vault.complaints()) == ("1", [])


def test_two_devices_choose_the_same_names(vault, tmp_path):
    files = NESTED | {"Why?.md": "1", "why??.md": "2", "WHY.md": "3", "why.md": "4"}
    other = Notes(tmp_path / "other", {".obsidian/": "", **dict(reversed(files.items()))})
    for each in (vault.put(files), other):
        each.rename("--portable")
        assert each.complaints() == []
    assert vault.files() == other.files()
    assert vault.read("top.md") == "[[Inbox/x]] [[inbox-2/x]] [a](Q%20-%20A/why/a.md)"


def test_portable_leaves_what_is_ignored_accepted_or_elsewhere(vault):
    vault.put(dict.fromkeys(["in/a?.md", "in/b?.md", "in/c?.md", "in/d?.md", "e?.md"], "[[d?]]"))
    vault.run("workspace", "set", "ignore", "a*")
    vault.report("--accept", "name.unportable", "--path", "b*")
    result = vault.rename("--portable", "in", "--ignore", "c*")
    assert result["renames"] == [{"old": "in/d?.md", "new": "in/d.md"}]
    assert vault.read("e?.md") == vault.read("in/a?.md") == "[[d]]"


def test_what_is_not_downloaded_is_reported(vault):
    vault.put({"a?.md": "x", ".b?.md.icloud": "", ".n.md.icloud": ""})
    text = vault.run("rename", "--portable", status=1).decode()
    assert "n.md is not downloaded, so links in it do not follow" in text
    assert "b?.md is not downloaded. Have your sync tool keep the folder downloaded." in text
    assert vault.read("a.md") == "x"


@pytest.mark.parametrize("marker", [".obsidian/", "logseq/config.edn", ".stfolder/", ".git/"])
def test_links_are_found_in_the_whole_vault(tmp_path, monkeypatch, capfd, marker):
    vault = Notes(tmp_path / "vault", {marker: "", "in/a.md": "x", "n.md": "[[a]]"})
    monkeypatch.chdir(vault.root / "in")
    assert data_or_code(capfd, "rename", "a.md", "b.md")["root"] == str(vault.root)
    assert vault.read("n.md") == "[[b]]"


def test_conflict_copies_follow_their_note(vault):
    vault.put({"a.md": "[[a]] ours", f"a{COPY}": "[[a]] theirs", "a.md..path2": "[[a]] third"})
    vault.put({"a 2.md": "a sequel"}).rename("a.md", "in/b.md")
    assert "a 2.md keeps its name" in vault.stderr
    assert sorted(os.listdir(vault.root / "in")) == ["b.md", "b.md..path2", f"b{COPY}"]
    assert vault.read(f"in/b{COPY}") == "[[b]] theirs"
    assert vault.read("in/b.md..path2") == "[[b]] third"


@pytest.mark.parametrize("is_protected", [True, False])
def test_history_follows_and_the_doctor_sees_no_loss(vault, is_protected):
    vault.put({f"n{n}?.md": f"[[n{(n + 1) % 25}?]]\n{prose(n, n % 2)}" for n in range(25)})
    if is_protected:
        vault.run("workspace", "set", "history", "on")
    vault.report()
    vault.rename("--portable")
    assert vault.complaints() == []
    if is_protected:
        assert vault.data("history", "show", "n4.md", "--version", "1")["text"] == "[[n5?]]\n"
    vault.run("undo")
    assert {finding_id for finding_id, _ in vault.complaints()} == {"name.unportable"}
    if is_protected:
        assert vault.data("history", "show", "n4?.md", "--version", "2")["text"] == "[[n5]]\n"


def test_with_local_copies_off_links_need_a_place_for_the_backup(vault, monkeypatch, tmp_path):
    monkeypatch.setenv("OUTL_LOCAL_COPIES", "0")
    before = vault.put({"a.md": "x", "n.md": "[[a]]"}).files()
    assert vault.refusal("rename", "a.md", "b.md") == "BACKUP_DIR_NEEDED"
    assert vault.files() == before
    vault.rename("n.md", "m.md")
    monkeypatch.setenv("OUTL_BACKUP_DIR", str(tmp_path / "backups"))
    vault.rename("a.md", "b.md")
    assert vault.read("m.md") == "[[b]]"


@pytest.mark.parametrize(
    ("old", "typed", "new", "notice"),
    [
        ("a.md", "b", "b.md", ""),
        ("a.md", "St.Ives", "St.Ives.md", "keeps its extension"),
        ("a.md", "Notes on package.json", "Notes on package.json.md", "keeps its extension"),
        ("a.md", "About emacs.org", "About emacs.org.md", "keeps its extension"),
        ("a.pdf", "From J.Smith", "From J.Smith.pdf", "keeps its extension"),
        ("Fig.png", "Fig.2a", "Fig.2a.png", "keeps its extension"),
        ("a.md", "b.txt", "b.txt", "changes from .md to .txt"),
        ("a b.txt", "a b.csv", "a b.csv", "changes from .txt to .csv"),
        ("a.jpeg", "My cat.jpg", "My cat.jpg", "changes from .jpeg to .jpg"),
    ],
)
def test_a_file_keeps_its_extension_unless_another_is_meant(vault, old, typed, new, notice):
    vault.put({old: "x", "n.md": f"[[{old}]]"}).rename(old, typed)
    assert (vault.read(new), vault.read("n.md")) == ("x", f"[[{new}]]")
    assert notice in vault.stderr


def test_old_may_omit_md_and_a_slash_means_into_a_folder(vault):
    vault.put({"proj/a.md": "x"}).rename("proj/a", "proj/b")
    assert vault.rename("proj/a", "proj/b")["renames"] == []
    vault.rename("proj/", "Proj/")
    vault.rename("Proj", "archive/")
    assert vault.read("archive/Proj/b.md") == "x"


@pytest.mark.parametrize("first", [["a?.md", "a.md"], ["--portable"]], ids=" ".join)
def test_a_guessed_root_is_warned_of_and_does_not_stick(tmp_path, monkeypatch, capfd, first):
    notes = Notes(tmp_path / "notes", {"in/a?.md": "x"})
    monkeypatch.chdir(notes.root / "in")
    assert run(["rename", *first]) == 0
    assert "name the whole vault with -w" in capfd.readouterr().err
    assert data_or_code(capfd, "rename", "a.md", "b.md")["root_is_guessed"]
    data_or_code(capfd, "doctor", ".")
    assert data_or_code(capfd, "rename", "b.md", "c.md")["root_found_by"] == "checked before"
    monkeypatch.chdir(notes.put({"n.md": "[c](in/c.md)"}).root)
    data_or_code(capfd, "rename", "in/c.md", "in/d.md")
    assert notes.read("n.md") == "[c](in/d.md)"


def test_symbolic_links_are_reported_and_never_lead_out(vault, monkeypatch, capfd):
    vault.put({"in/a.md": "x", "b.md": "x", "../elsewhere/s.md": "[[a]]"})
    targets = {"to a.md": "in/a.md", "in/near.md": "a.md", "in/far.md": "../b.md"}
    targets |= {"shared": "../elsewhere", "s.md": "../elsewhere/s.md"}
    for name, target in targets.items():
        (vault.root / name).symlink_to(target)
    monkeypatch.chdir(vault.root)
    for paths in (["shared/s.md", "shared/t.md"], ["--portable", "shared"], ["b.md", "shared/"]):
        assert data_or_code(capfd, "rename", *paths, status=1) == "INVALID_ARG"
    result = vault.rename("in", "deep/")
    assert sorted(each["path"] for each in result["broken_symlinks"]) == ["in/far.md", "to a.md"]
    assert [each["path"] for each in result["unread"]] == ["s.md", "shared"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Plan.md", "Goals.md", [".obsidian/bookmarks.json", "b.base", "cover.md", "url.md"]),
        ("Plan.md", "in/", [".obsidian/bookmarks.json", "cover.md"]),
        ("Daily", "Journal", [".obsidian/daily-notes.json"]),
        ("Trip to Lisbon.md", "Porto.md", ["prose.md"]),
    ],
)
def test_what_still_has_the_old_name_is_listed(vault, old, new, expected):
    files = {
        ".obsidian/bookmarks.json": '{"path": "Plan.md"}',
        ".obsidian/daily-notes.json": '{"folder": "Daily", "plan": true}',
        ".obsidian/workspace.json": '{"file": "Plan.md"}',
        "b.base": 'filters: file.hasLink("Plan")',
        "cover.md": "---\ncover: Plan.md\n---\n",
        "url.md": "[x](obsidian://open?file=Plan)",
        "prose.md": 'A daily "Plan" for the trip to Lisbon',
        "links.md": "[[Plan.md]] [[Trip to Lisbon]] [[Daily/d]]",
    }
    vault.put(files | dict.fromkeys(["Plan.md", "Daily/d.md", "Trip to Lisbon.md"], "x"))
    assert sorted(each["path"] for each in vault.rename(old, new)["mentions"]) == expected


@pytest.mark.parametrize(
    ("note", "content", "new", "cause"),
    [
        ("n.org", b"file:a.md", "b c.md", "cannot hold a space"),
        ("n.md", b"[[a]]", "b#c.md", "cannot hold #"),
        ("n.md", b"caf\xe9 [[a]]", "\u65e5\u8a18.md", "Save it as UTF-8"),
    ],
)
def test_the_hint_names_what_would_break_a_link(vault, note, content, new, cause):
    vault.put({"a.md": "x", note: content}).run("rename", "a.md", new, status=1)
    assert cause in vault.stderr


def test_a_workspaces_pages_are_neither_renamed_nor_edited(outl):
    outl.run("page", "create", "ideas")
    outl.run("block", "append", "--page", "ideas", "--text", "![](../assets/a?.png)")
    (outl.root / "assets").mkdir(exist_ok=True)
    for name in ("assets/a?.png", "assets/b?.png", "loose.md"):
        (outl.root / name).write_text("x")
    assert outl.refusal("rename", "pages/ideas.md", "pages/plans.md") == "OWNED_BY_LOGS"
    assert outl.refusal("rename", "loose.md", "journals/") == "OWNED_BY_LOGS"
    assert outl.refusal("rename", "assets/a?.png", "assets/c.png") == "LINK_WOULD_BREAK"
    [refused] = outl.data("rename", "--portable", status=1)["refused"]
    assert refused["code"] == "LINK_WOULD_BREAK"
    assert sorted(os.listdir(outl.root / "assets")) == ["a?.png", "b.png"]
