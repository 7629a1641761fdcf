"""`outl search`."""

import unicodedata

import pytest

from outl_fs import OutlError, open_workspace
from tests.support.logs import add


def write(outl, *texts):
    with open_workspace(outl.root) as workspace, workspace.batch() as batch:
        page = batch.create_page("ideas", title="Bright Élan")
        return [batch.append(page.id, text) for text in texts]


def found(outl, query, *options):
    return [hit["text"] for hit in outl.data("search", query, *options)["blocks"]]


def test_case_and_unicode_form_do_not_matter(outl):
    words = ["Café", "Élan", "МИР", "Йод", "Straße", "οδός", "東京", "한글", "がっこう", "5 µm"]
    texts = [unicodedata.normalize(form, word) for word in words for form in ("NFC", "NFD")]
    write(outl, *texts, "cafe")
    with open_workspace(outl.root) as workspace:
        for word in words:
            forms = sorted(unicodedata.normalize(form, word) for form in ("NFC", "NFD"))
            for query in (*forms, word.upper(), word.lower()):
                assert sorted(hit.raw_text for hit in workspace.search_blocks(query)) == forms
    assert found(outl, "CAFE") == ["cafe"]
    assert [page["slug"] for page in outl.data("search", "e\u0301lan")["pages"]] == ["ideas"]


def test_a_phrase_and_a_title_are_found_in_either_form(outl):
    texts = [unicodedata.normalize(form, "the Résumé call, 100%") for form in ("NFD", "NFC")]
    write(outl, *texts, "the resume call, 100%", "a présumé call, 1000")
    assert sorted(found(outl, "THE RÉSUMÉ call, 100%")) == texts
    outl.run("page", "create", "peace", "--title", "Мир")
    outl.run("page", "create", "мирный")
    assert [page["slug"] for page in outl.data("search", "МИР")["pages"]] == ["peace", "мирный"]


def test_a_query_is_only_text(outl):
    texts = ["100%", "a_b", "it's", 'a "b"', "a\\b", "é*", "[é]", "é?"]
    write(outl, *texts, "100 axb éx")
    for text in texts:
        assert found(outl, text) == [text]
    assert found(outl, "%") == ["100%"]
    assert found(outl, "") == found(outl, "x" * 60_000) == []


def test_the_trash_is_not_searched_and_takes_none_of_the_limit(outl):
    gone, *_ = write(outl, "fern", "a fern", "ferns grow", "ferns")
    outl.run("block", "append", "--parent", gone, "--text", "fern")
    outl.run("block", "delete", gone, "--confirm")
    assert found(outl, "fern", "--limit=2") == ["ferns", "ferns grow"]
    outl.run("page", "delete", "ideas", "--confirm")
    assert outl.run("search", "fern") == b""
    assert "Nothing matches" in outl.stderr


def test_hits_are_found_behind_any_number_of_deleted_ones(outl):
    *gone, _ = write(outl, "fern", "fern", "fern", "a fern")
    for block in gone:
        outl.run("block", "delete", block, "--confirm")
    assert found(outl, "fern", "--limit=1") == ["a fern"]


def test_people_see_the_line_that_matches_with_controls_spelled_out(outl):
    [block] = write(outl, "first\nthe \x1b[2J fern")
    assert outl.run("search", "fern").decode() == f"{block}  ideas: the \\x1b[2J fern\n"


def test_the_api_refuses_a_bad_query_or_limit(outl):
    with open_workspace(outl.root) as workspace:
        for query, limit in (("\ud800", 1), (None, 1), ("a", -1), ("a", "1")):
            with pytest.raises(OutlError, match=r"Pass|Convert"):
                workspace.search_blocks(query, limit=limit)


def test_only_some_double_s_may_be_a_sharp_one(outl):
    add(outl.root, "lake", "Großes Wasser")
    assert len(outl.data("search", "GROSSES WASSER")["blocks"]) == 1
