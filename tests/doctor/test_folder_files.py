"""The `file.*` findings: text that was zeroed, emptied or left half merged."""

import os

import pytest

from tests.support.folders import MARKERS, ZEROED, PlainFolder
from tests.support.logs import add

LINE = b"a line of text.\n"


@pytest.mark.parametrize(
    "before, length, after",
    [
        (b"", 64, LINE),
        (b"", 4096, b""),
        (b"", 5, b""),
        (LINE, 64, b""),
        (LINE * 256, 4096, LINE),
        ("日本語のノート\n".encode()[:-2], 512, LINE),
        ("un café très serré\n".encode("latin-1"), 512, LINE),
        (LINE * 4095, 64, LINE),
        (LINE * 20000, 200_000, LINE),
    ],
    ids=["head", "all", "tiny", "tail", "middle", "mid-letter", "latin-1", "at-64k", "long"],
)
def test_a_run_of_nuls_is_given_with_its_offset_and_length(vault, before, length, after):
    vault.put({"notes/a.md": before + bytes(length) + after})
    for _ in range(2):
        finding = vault.one("file.zeroed")
        assert (finding["severity"], finding["path"]) == ("error", "notes/a.md")
        assert (finding["details"]["offset"], finding["details"]["length"]) == (len(before), length)
    assert vault.put({"notes/a.md": LINE}).complaints() == []


@pytest.mark.parametrize(
    "name", ["A.MD", "a.txt", "a.org", "a.canvas", "a.csv", "logseq/config.edn", ".obsidian/a.json"]
)
def test_every_kind_of_note_can_be_zeroed(vault, name):
    assert vault.put({name: ZEROED}).complaints() == [("file.zeroed", name)]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_wide_encodings_are_not_damage(vault, encoding):
    assert vault.put({"a.txt": "A note: Ā 一 🚀\n".encode(encoding) * 50}).complaints() == []


def test_a_zeroed_utf16_note_is_still_damage(vault):
    assert vault.put({"a.txt": "A note\n".encode("utf-16") + bytes(4096)}).paths("file.zeroed") == [
        "a.txt"
    ]


@pytest.mark.parametrize(
    "note, earlier",
    [
        ("a.md", ".stversions/a~20260301-101500.md"),
        ("a.md", ".stversions/a.md"),
        ("in/[deep] a.b.md", ".stversions/in/[deep] a.b~20260301-101500.md"),
        ("pages/a.md", "logseq/bak/pages/a/2026-03-01T10_15_00.000Z.Desktop.md"),
        ("graph/pages/a.md", "graph/logseq/bak/pages/a/2026-03-01T10_15_00.000Z.Desktop.md"),
    ],
)
def test_an_emptied_note_names_where_its_text_is(vault, days_pass, note, earlier):
    vault.put({note: "", earlier: LINE})
    for days in (0, 30):
        days_pass(days)
        finding = vault.one("file.emptied")
        assert (finding["severity"], finding["path"]) == ("error", note)
        assert finding["details"]["source"].endswith(earlier)
        assert earlier in finding["message"] + finding["hint"]


def test_the_newest_version_with_text_is_named(vault):
    for day, text in ((1, LINE), (2, LINE), (3, b"")):
        version = f".stversions/a~2026030{day}-101500.md"
        os.utime(vault.put({version: text}).root / version, (day * 86400, day * 86400))
    source = vault.put({"a.md": ""}).one("file.emptied")["details"]["source"]
    assert source.endswith("a~20260302-101500.md")


def test_versions_are_found_when_the_vault_is_part_of_a_synced_folder(tmp_path):
    earlier = ".stversions/vault/a~20260301-101500.md"
    PlainFolder(tmp_path / "Sync", {".stfolder/": "", earlier: LINE})
    vault = PlainFolder(tmp_path / "Sync/vault", {"a.md": ""})
    assert vault.one("file.emptied")["details"]["source"].endswith(earlier)


def test_a_sidecar_is_evidence_of_text(notes):
    add(notes, "ideas", "one")
    finding = PlainFolder(notes, {"pages/ideas.md": ""}).one("file.emptied")
    assert (finding["severity"], finding["path"]) == ("error", "pages/ideas.md")
    assert finding["details"]["source"].endswith("pages/ideas.outl")


def test_a_page_whose_last_block_was_deleted_is_not_emptied(notes):
    folder = PlainFolder(notes, {})
    folder.data("daily", "append", "--text", "one")
    assert folder.complaints() == []
    (block,) = folder.data("daily", "today")["outline"][-1:]
    folder.data("block", "delete", block["id"], "--confirm")
    assert folder.complaints() == []


def test_an_empty_note_without_evidence_is_fine(vault):
    others = [".stversions/ab~20260301-101500.md", ".stversions/in/a~20260301-101500.md"]
    vault.put({"a.md": "", ".stversions/a~20260301-101500.md": ""} | dict.fromkeys(others, LINE))
    assert vault.complaints() == vault.complaints() == []


def test_with_only_a_fingerprint_as_evidence_the_warning_stands(vault, days_pass):
    assert vault.put({"a.md": LINE}).complaints() == []
    vault.put({"a.md": ""})
    for days, flags in ((0, []), (0, ["--no-cache"]), (3, []), (8, []), (100, [])):
        days_pass(days)
        (finding,) = vault.found("file.emptied", *flags)
        assert (finding["severity"], finding["path"]) == ("warn", "a.md")


@pytest.mark.parametrize("flags", [["--only", "name"], ["--ignore", "in"], ["--repair"]])
def test_a_run_in_between_does_not_erase_the_last_scan(vault, flags):
    vault.put({"in/a.md": LINE}).report()
    vault.put({"in/a.md": ""}).report(*flags)
    assert vault.complaints() == [("file.emptied", "in/a.md")]
    assert vault.put({"in/a.md": LINE}).complaints() == []


@pytest.mark.parametrize("name", ["app.log", "index.db-wal", "app.lock"])
def test_files_that_programs_truncate_are_not_emptied(vault, name):
    vault.put({name: LINE}).report()
    assert vault.put({name: ""}).complaints() == []


@pytest.mark.parametrize(
    "name, text, lines",
    [
        (".obsidian/workspace.json", "{\n" + MARKERS + "}\n", [2, 4, 6]),
        ("a.md", MARKERS.rstrip(), [1, 3, 5]),
        ("a.md", "\ufeff" + MARKERS, [1, 3, 5]),
        ("a.md", MARKERS.replace("\n", "\r\n"), [1, 3, 5]),
        ("a.md", "<<<<<<<\n=======\n>>>>>>>\n", [1, 2, 3]),
        ("a.md", "<<<<<<< a\n1\n||||||| base\n2\n=======\n3\n>>>>>>> b\n", [1, 5, 7]),
        ("a.md", "Title\n=======\n```\ncode\n```\n" + MARKERS, [6, 8, 10]),
        ("a.md", "```inline``` code\n" + MARKERS, [2, 4, 6]),
        ("a.md", "- ```\n  code\n  ```\n" + MARKERS, [4, 6, 8]),
        ("a.md", "<<<<<<< a\n```py\n=======\n```js\n>>>>>>> b\ncode\n```\n", [1, 3, 5]),
        ("a.md", "1. ```\n   code\n   ```\n" + MARKERS, [4, 6, 8]),
        (".gitignore", MARKERS, [1, 3, 5]),
        ("a.rst", "Title\n~~~~~\n" + MARKERS, [3, 5, 7]),
    ],
)
def test_merge_markers_are_given_with_their_lines(vault, name, text, lines):
    vault.put({name: text})
    for _ in range(2):
        finding = vault.one("file.merge-markers")
        assert (finding["severity"], finding["path"]) == ("error", name)
        assert finding["details"]["lines"] == lines


@pytest.mark.parametrize(
    "text",
    [
        f"```\n{MARKERS}```\n",
        f"~~~text\n{MARKERS}~~~\n",
        f"````\n```\n{MARKERS}```\n````\n",
        f"```\n~~~\n{MARKERS}```\n",
        f"```\n{MARKERS}```\n".replace("\n", "\r\n"),
        f"\ufeff```\n{MARKERS}```\n",
        "Title\n=======\n",
        ">>>>>>> b\n=======\n<<<<<<< a\n",
        "<<<<<<< a\n>>>>>>> b\n",
        "<<<<<<<<<<<<\n============\n>>>>>>>>>>>>\n",
        "Git writes <<<<<<< first,\n=======\nand then >>>>>>> last.\n",
    ],
)
def test_writing_about_markers_is_fine(vault, text):
    assert vault.put({"a.md": text}).complaints() == []


def test_an_org_source_block_is_a_code_fence(vault):
    assert vault.put({"a.org": f"#+BEGIN_SRC diff\n{MARKERS}#+END_SRC\n"}).complaints() == []


def test_a_zeroed_utf16_note_in_cyrillic_is_damage(vault):
    vault.put({"a.txt": "Заметка\n".encode("utf-16") * 20 + bytes(4096)})
    assert vault.paths("file.zeroed") == ["a.txt"]


def test_a_long_run_of_nuls_has_its_true_length(vault):
    assert vault.put({"a.csv": bytes(6 << 20)}).one("file.zeroed")["details"]["length"] == 6 << 20


def test_a_note_that_comes_back_empty_from_the_cloud_is_emptied(vault):
    vault.put({"a.md": LINE}).report()
    (vault.root / "a.md").rename(vault.root / ".a.md.icloud")
    vault.report()
    (vault.root / ".a.md.icloud").unlink()
    assert vault.put({"a.md": ""}).complaints() == [("file.emptied", "a.md")]
