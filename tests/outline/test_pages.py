import hashlib

import pytest

from outl_fs.oplog.ops import ROOT
from outl_fs.outline.model import Node
from outl_fs.outline.pages import page_id, preferred, slug_for_name, slug_problem, slugify, title_of
from outl_fs.system.text import folded


def page(node_id="1", text="", **properties):
    values = {key: {"Text": value} for key, value in (properties | {"page-slug": "ideas"}).items()}
    return Node(node_id, ROOT, "a", text, values, False, False, False)


def test_page_ids_are_those_of_rust():
    assert page_id("ideas") == "6HXFT7VTMB7MKYETRFRZF4P9Z2"
    assert page_id("2026-07-03") == "3NJDQ4MMH20P0G6TA9SAV118EM"


def test_the_title_is_the_property_then_the_text_then_the_slug():
    assert title_of(page(text="Text", title=" Title ")) == "Title"
    assert title_of(page(text="Text", title=" ")) == "Text"
    assert title_of(page()) == "ideas"


def test_a_shared_slug_belongs_to_the_derived_id_or_else_the_smallest():
    assert preferred("ideas", [page("2"), page(page_id("ideas"))]).id == page_id("ideas")
    assert preferred("ideas", [page("3"), page("2")]).id == "2"


@pytest.mark.parametrize(
    "slug", ["", ".", "..", "a/b", "a\\b", " a", "a\u3000", "a\nb", "a\0", "a\udcff", "é" * 128]
)
def test_a_slug_that_cannot_be_a_file_name_is_refused(slug):
    assert slug_problem(slug)


@pytest.mark.parametrize("slug", ["a", "Two Words", "café", "日本語", "...", "x" * 255])
def test_any_other_slug_is_accepted(slug):
    assert slug_problem(slug) is None


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        (" Trip -- 2026! ", "trip-2026"),
        ("ÉCOLE Œuvre Straße", "ecole-ouvre-strase"),
        ("cafe\u0301s", "cafes"),
        ("\u1112\u1161\u11ab", "한"),
        ("日本語", "日本語"),
        ("Мир, Café", "мир-cafe"),
        ("ΟΔΟΣ", "οδοσ"),
        ("οδος", "οδοσ"),
        ("हिन्दी", "हिन-दी"),
        ("Łódź", "łodź"),
        ("GROẞ", "gros"),
        ("İzmir \u0131\u017f \ufb01n", "izmir-is-fin"),
        ("Ⓐ ½ Ⅷ", "ⓐ-½-ⅷ"),
        ("a_b 🚀 c\udcff", "a-b-c"),
        ("🚀", "untitled"),
        ("x" * 245, "x" * 245),
    ],
)
def test_names_are_slugified_as_by_rust(name, slug):
    assert slugify(name) == slug


@pytest.mark.parametrize(
    ("uncut", "kept"),
    [
        ("x" * 246, "x" * 228),
        ("x" + "語" * 90, "x" + "語" * 75),
        ("x" * 227 + "-y" * 20, "x" * 227),
    ],
    ids=["one byte over", "within a character", "after a hyphen"],
)
def test_a_long_slug_is_cut_and_ends_in_its_hash(uncut, kept):
    slug = slugify(uncut.upper())
    assert slug == f"{kept}-{hashlib.sha256(uncut.encode()).hexdigest()[:16]}"
    assert (slug_problem(slug), slugify(slug)) == (None, slug)


def test_a_page_under_its_slug_of_outl_0_12_is_found_by_its_own_name_only():
    titles = {"od": "Łódź", "untitled": "你好", "rust": "Rust"}
    names = ("ŁÓDŹ", "你好", "世界", "Rust 笔记")
    slugs = [slug_for_name(name, titles) for name in names]
    assert slugs == ["od", "untitled", "世界", "rust-笔记"]
    assert slug_for_name("你好", titles | {"你好": "Hello"}) == "你好"


def test_names_in_another_script_become_pages_of_their_own(outl):
    for name in ("你好", "世界"):
        assert outl.data("page", "create", name, "--slugify")["meta"]["slug"] == name
        assert (outl.root / "pages" / f"{name}.md").exists()


def test_case_and_unicode_form_are_folded_but_accents_are_not():
    assert folded("CAFÉ") == folded("cafe\u0301") != folded("cafe")


def test_commands_find_a_page_under_its_slug_of_outl_0_12(outl):
    outl.run("page", "create", "od", "--title", "Łódź")
    assert outl.data("page", "create", "Łódź", "--slugify")["meta"]["slug"] == "od"
    outl.run("daily", "append", "--date=2026-01-02", "--text", "to #Łódź")
    outl.run("page", "rename", "od", "trip")
    assert "to #trip" in outl.data("daily", "get", "2026-01-02")["md"]
