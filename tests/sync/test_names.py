"""Which names are copies, debris or placeholders, and which only look it."""

import json
import os
import random
import unicodedata

import pytest

from outl_fs.sync.names import Recognised, classify_directory
from outl_fs.sync.providers import PROVIDERS, archives_among, is_archive
from tests.support.machine import VECTORS

CASES = json.loads((VECTORS / "conflict-names.json").read_text(encoding="utf-8"))
LOG = "ops-01KB5D7F9H2J4M6N8Q0R3T5VWY"
STRONG_TAGS = [
    ("syncthing", ".sync-conflict-20250709-235959-ABCDE27"),
    ("nextcloud", " (conflicted copy 2025-07-09 101112)"),
    ("obsidian", " (Conflicted copy Tablet (2) 202507091011)"),
    ("dropbox", " (Laptop (2)'s conflicted copy 2025-07-09 (1))"),
    ("dropbox", " (conflicted copy 2025-07-09) (3)"),
    ("dropbox", " (PC in Konflikt stehende Kopie 2025-07-09)"),
    ("dropbox", " (Copia in conflitto di PC 2025-07-09)"),
    ("dropbox", unicodedata.normalize("NFD", " (Cópia em conflito de PC 2025-07-09)")),
    ("dropbox", unicodedata.normalize("NFD", " (PC の競合コピー 2025-07-09)")),
    ("dropbox", " (PC 的冲突副本 2025-07-09)"),
    ("dropbox", " (PC의 충돌된 사본 2025-07-09)"),
    ("dropbox", unicodedata.normalize("NFD", " (PC의 충돌된 사본 2025-07-09)")),
    ("syncthing", ".sync-conflict-20250709-235959-"),
    (None, " (conflict 2025-07-09-10-21-38)"),
    (None, "_冲突文件_Li_Wei_20250709141138"),
    ("seafile", " (SFConflict 2025-07-09-10-11-12)"),
    ("proton", " (# Name clash 2025-07-09 a1b2c3C #)"),
    ("synology", "_PC_Jul-09-101112-2025_Conflict"),
    ("unison", " (conflict #2_on_2025-07-09_was_deleted)"),
]
LOOK_ALIKES = [
    *(" 0", " 1", " 02", " 100", " (0)", " (01)", " (100)", " v2", "-2", "_2", " copy"),
    *(".sync-conflict-2025-07-09", ".sync-conflict-20251399-101010", ".conflict", "_LOCAL"),
    *(" (conflicted copy of a poem)", " (my conflicted copy)", "-DESKTOP-setup", "-Macro"),
    *(" (1984)", " (2025-2026)", " (v1.2.3)", " (ISBN 9782020101011)", " 2025-07-09", ".duplex"),
]
WEAK_TAGS = [
    *(" 2", "(1)", " (1)", "-OAK", "-iMac-3", ".Conflict2", "_BASE_7", ".dup", " (2025-07-09)"),
    *(" (Конфликтующая копия PC (2) 2025-07-09)", " [kopie 9.7.2025]"),
    *("\uff08副本 2025年7月9日\uff09", "【20250709】", " (사본 2025. 7. 9.)"),
    *(" (copy of July 9, 2025)", " (copia del 9 de julio de 2025)", "(kopia 07-09-2025 10.11)"),
]


def classified(name, *siblings):
    return classify_directory([name, *siblings], host="oak").get(name)


def originals(count):
    rng = random.Random(6)
    words = ["plan", "Café", "日記", "a_b", "x-y", "v1.2 notes", "(old)", "[draft]", "new\nline"]
    for _ in range(count):
        yield " ".join(rng.sample(words, 2)), rng.choice([".md", ".kdbx", ".JPG"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_vector_passes(case):
    found = classified(case["name"], *case["siblings"]) or ("ordinary", None, None)
    assert found[:3] == (case["kind"], case["provider"], case["original"])


@pytest.mark.parametrize(("provider", "tag"), STRONG_TAGS)
def test_a_strong_tag_is_found_on_any_name_with_its_date(provider, tag):
    for stem, extension in (*originals(40), ("folder", "")):
        original = stem + extension
        expected = Recognised("conflict", provider, original, False, "2025-07-09", original)
        assert classified(stem + tag + extension, original)[:6] == expected[:6]
    assert classified(f"gone{tag}.md")[2:6] == ("gone.md", False, "2025-07-09", None)


@pytest.mark.parametrize("tag", LOOK_ALIKES)
def test_a_look_alike_is_ordinary_even_beside_its_stem(tag):
    for stem, extension in originals(40):
        assert classified(stem + tag + extension, stem + extension) is None


@pytest.mark.parametrize("tag", WEAK_TAGS)
def test_a_weak_tag_counts_only_beside_the_original(tag):
    for stem, extension in originals(40):
        found = classified(stem + tag + extension, stem + extension)
        assert (found.kind, found.original, found.is_probable) == (
            "conflict",
            stem + extension,
            True,
        )
        assert classified(stem + tag + extension) is None


@pytest.mark.parametrize(
    ("name", "device"),
    [
        ("a.sync-conflict-20250709-235959-ABCDE27.md", "ABCDE27"),
        ("a.sync-conflict-20250709-235959-.md", None),
        ("a (Laptop (2)'s conflicted copy 2025-07-09).md", "Laptop (2)"),
        ("a (PC 的冲突副本 2025-07-09).md", "PC"),
        ("a (Copie en conflit de Mon PC 2025-07-09).md", "Mon PC"),
        ("a (conflicted copy 2025-07-09 101112).md", None),
        ("a (conflicted copy mo 2025-07-09 101112).md", "mo"),
        ("a (Conflicted copy My Phone 202507091011).md", "My Phone"),
        ("a (SFConflict mo@example.com 2025-07-09-10-11-12).md", "mo@example.com"),
        ("a-my-pc-safeBackup-0001.md", "my-pc"),
        ("gone-my-pc-safeBackup-0001.md", None),
        ("a-MacBook Pro-2.md", "MacBook Pro"),
    ],
)
def test_the_device_is_read_from_the_name(name, device):
    assert classified(name, "a.md").device == device


@pytest.mark.parametrize(
    "name", ["a.md.tacitpart", "a.md.baiduyun.uploading.cfg", ".a.md.baiduyun.uploading.cfg"]
)
def test_an_upload_leaves_a_temporary(name):
    assert classified(name)[:3] == ("temp", None, "a.md")


def test_the_companion_of_a_copy_is_no_second_conflict():
    names = ["a.md", "a (conflicted copy).md", "a 2.md"]
    assert list(classify_directory(names + [f"._{name}" for name in names])) == names[1:]


def test_numbered_copies_of_one_host_form_one_group():
    found = classify_directory(["a.md", "a-MacBook Pro.md", "a-MacBook Pro-2.md"])
    assert [each.original for each in found.values()] == ["a.md", "a.md"]


def test_the_sibling_is_spelt_as_it_is_on_disk():
    assert classified("Café 2.md", "cafe\u0301.md").sibling == "cafe\u0301.md"
    assert classified("a 2.md", "A.md", "a.md").sibling == "a.md"


def test_an_original_that_is_not_downloaded_still_counts():
    assert classified("a 2.md", ".a.md.icloud")[:6] == (
        "conflict",
        "icloud",
        "a.md",
        True,
        None,
        None,
    )


@pytest.mark.parametrize(("suffix", "provider"), [(" 7", "icloud"), (" copy", None), ("(4)", None)])
def test_any_suffix_on_a_log_is_certain(suffix, provider):
    assert classified(f"{LOG}{suffix}.jsonl") == Recognised("conflict", provider, f"{LOG}.jsonl")


def test_a_tag_alone_has_no_original_and_is_ordinary():
    assert classify_directory([" (conflicted copy)", ".conflict1", "..conflict1", ".icloud"]) == {}


def test_every_copy_in_a_large_directory_is_found():
    names = [f"N{n}{tag}.md" for n in range(10_000) for tag in ("", " 2")]
    assert len(classify_directory(names)) == 10_000


def test_archives_are_known_at_any_depth_and_ordinary_folders_are_not():
    own = [".stversions", "a/.trash/b.md", "g/logseq/bak", ".sync_1f.db-wal", ".bak.0.a.md"]
    ordinary = [".git", "bak", "logseq/bakery", "trash", ".obsidian", ".syncopation", ".bak.x.md"]
    assert list(filter(is_archive, own + ordinary)) == own
    assert archives_among("vault/logseq/", ["bak", ".trash", "pages"]) == {"bak", ".trash"}
    assert max(glob.count("/") for each in PROVIDERS.values() for glob in each.archives) < 2


def test_every_provider_says_how_to_exclude_a_path():
    for provider in PROVIDERS.values():
        assert ".obsidian/workspace.json" in provider.exclude_advice(".obsidian/workspace.json")
    rule = "`/a[[]1].md`" if os.name == "nt" else r"`/a\[1\].md`"
    assert rule in PROVIDERS["syncthing"].exclude_advice("a[1].md")
