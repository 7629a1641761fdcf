"""The `name.*` findings: names that another system would merge or refuse."""

import os

import pytest


@pytest.mark.parametrize(
    "paths",
    [
        ["Inbox/a.md", "inbox/b.md"],
        ["Inbox/a.md", "inbox"],
        ["a.md", "A.md", "a.MD"],
        ["caf\u00e9.md", "cafe\u0301.md"],
        ["CAF\u00c9.md", "cafe\u0301.md"],
        ["\ud55c.md", "\u1112\u1161\u11ab.md"],
    ],
    ids=ascii,
)
def test_names_that_fold_together_are_one_collision(vault, paths):
    finding = vault.put({f"in/{path}": "text\n" for path in paths}).one("name.collision")
    assert finding["severity"] == "error"
    assert sorted(finding["details"]["names"]) == sorted(path.split("/")[0] for path in paths)
    assert (vault.root / finding["path"]).exists()


def test_names_that_look_the_same_are_told_apart_by_code_points(vault):
    text = vault.put({"caf\u00e9.md": "a", "cafe\u0301.md": "b"}).text(status=1)
    assert "U+00E9" in text
    assert "U+0301" in text


def test_a_placeholder_collides_as_the_file_it_stands_for(vault):
    assert len(vault.put({"a.md": "a", ".A.md.icloud": "b"}).found("name.collision")) == 1


def test_names_that_only_resemble_each_other_are_fine(vault):
    names = ["cafe\u0301.md", "cafe.md", "one/a.md", "two/A.md", "x2.md", "x².md", "What\uff1f.md"]
    names += ["CONTACTS.md", "COM10.md", "null.md", "my.con.md", "a #1 [b] 50% & c.md"]
    assert vault.put(dict.fromkeys(names, "text\n")).complaints() == []


def test_an_unportable_name_says_what_who_and_what_instead(vault):
    finding = vault.put({"What is it?.md": "text\n"}).one("name.unportable")
    assert (finding["severity"], finding["path"]) == ("warn", "What is it?.md")
    said = finding["message"] + finding["hint"]
    assert "?" in said.replace("What is it?.md", "")
    assert "Windows" in said
    assert finding["details"]["suggestion"] in said
    assert finding["details"]["suggestion"].startswith("What is it")
    assert finding["details"]["suggestion"].endswith(".md")
    vault.report("--repair", "--force", status=0)
    assert sorted(os.listdir(vault.root)) == ["Welcome.md", "What is it?.md"]


@pytest.mark.parametrize(
    "name",
    [f"a{character}b.md" for character in '<>:"\\|*\t']
    + ["etc.", "end ", "CON", "nul.md", "Com1.tar.gz", "LPT9.txt", "???", "...", "CON?.md", "a.?"]
    + [os.fsdecode(b"caf\xe9.md")],
    ids=ascii,
)
def test_taking_the_suggestion_settles_an_unportable_name(vault, name):
    suggestion = vault.put({name: "text\n"}).one("name.unportable")["details"]["suggestion"]
    (vault.root / name).rename(vault.root / suggestion)
    assert vault.complaints() == []


def test_a_suggestion_is_never_a_name_in_use(vault):
    taken = vault.put({"Why?.md": "a"}).one("name.unportable")["details"]["suggestion"]
    vault.put({taken.upper(): "b", "Why??.md": "c"})
    names = [each["details"]["suggestion"] for each in vault.found("name.unportable")]
    assert len({name.casefold() for name in [taken, *names]}) == 3


def test_an_unportable_directory_is_reported_once(vault):
    vault.put({"Q: A/a.md": "a", "Q: A/b.md": "b"})
    assert vault.complaints() == [("name.unportable", "Q: A")]


def test_every_name_of_a_numbered_series_is_checked(vault):
    names = ["Q: part 1.md", "Q: part 2.md", "Q: part.md"]
    assert vault.put({name: name for name in names}).paths("name.unportable") == names
