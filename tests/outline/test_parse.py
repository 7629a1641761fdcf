"""Reading Markdown, whatever editor saved it."""

import random
import re

import pytest

from outl_fs.outline.encoding import UnsupportedEncoding, decode_markdown
from outl_fs.outline.escapes import escaped
from outl_fs.outline.parse import parse_page
from outl_fs.outline.render import block_lines, property_line

CLEAN = "title:: Café 東京\n\n- one\n  two\n  k:: v\n  - child\n    more\n    - 🚀\n-\n- last\n"
BLOCKS = [(0, "one\ntwo", {"k": "v"}), (1, "child\nmore", {}), (2, "🚀", {}), (0, "", {})]
PIECES = ["a", "b", "", " a ", "- a", "  - b", "k:: v", "```", "\ta", "-", "# h", "a\r", "\x85"]
PIECES += ["-\xa0a", "\xa0a", "\u200b- a", "k::\xa0v", "k :: v", "\u3000", "a "]
PIECES += ["\\- a", "\\k:: v", "\\```", "~~~", "| a |", "|---|"]


def reindented(unit):
    return re.sub(r"(?m)^(  )+", lambda match: unit * (len(match[0]) // 2), CLEAN)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN[:-1].encode(),
        reindented("\t").encode(),
        reindented("    ").encode(),
        reindented("\xa0\xa0").encode(),
        reindented("\xa0 \xa0 ").encode(),
        reindented("\u3000").encode(),
        *(CLEAN.replace("- ", f"-{space}").encode() for space in "\xa0\u2003\u202f\u3000"),
        CLEAN.replace(":: ", "::\xa0").encode(),
        CLEAN.replace("-", "\u200b-").encode(),
        re.sub(r"(?m)^(?= *(-|k::))", "\ufeff", CLEAN).encode(),
    ],
    ids=range(20),
)
def test_every_way_of_saving_reads_like_the_clean_file(content):
    page = parse_page(decode_markdown(content))
    assert page == ({"title": "Café 東京"}, [*BLOCKS, (0, "last", {})])


@pytest.mark.parametrize(
    ("codec", "name"),
    [("cp1252", "Windows-1252"), *((f"utf-32{end}", "UTF-32") for end in ("", "-le", "-be"))],
)
def test_another_encoding_is_refused_by_name(codec, name):
    with pytest.raises(UnsupportedEncoding, match=name):
        decode_markdown("- café au lait\n".encode(codec))


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("# h\nprose\n* x\n  1. y\n", [(0, "# h"), (0, "prose"), (0, "* x"), (1, "1. y")]),
        ("- a\n      - far\n- b\n", [(0, "a"), (1, "far"), (0, "b")]),
        ("- a\n  \n    b\n\n  c\n", [(0, "a\n\n  b"), (1, "c")]),
        ("- ```\n  - x\n\n  k:: v\n  \ty\n  ```\n", [(0, "```\n- x\n\nk:: v\n\ty\n```")]),
        ("~~~\n- x\n~~~\n- a\n", [(0, "~~~\n- x\n~~~"), (0, "a")]),
        ("- ```\n  - x\n- b\n", [(0, "```"), (1, "x"), (0, "b")]),
        ("- a\n  std::vector\nk:: v\n", [(0, "a\nstd::vector"), (0, "k:: v")]),
        ("- 5\xa0km\n  \u200fa\n-\u200bb\n", [(0, "5\xa0km\n\u200fa"), (0, "-\u200bb")]),
        ("page-slug:: other\n", [(0, "page-slug:: other")]),
    ],
)
def test_lines_outside_the_dialect_are_kept(text, blocks):
    assert parse_page(text) == ({}, [(*block, {}) for block in blocks])


def test_a_repeated_key_drops_no_line():
    page = parse_page("k:: 1\nk:: 2\n\n- a\n  k:: 3\n  k:: 4\n")
    assert page == ({"k": "1"}, [(0, "k:: 2", {}), (0, "a\nk:: 4", {"k": "3"})])


@pytest.mark.parametrize("unit", ["  ", "\t", "    "])
def test_known_text_that_looks_like_structure_survives_an_edit_nearby(unit):
    text = f"- new\n- a\n{unit}- b\n{unit}k:: v\n"
    blocks = parse_page(text, ["a", "a\n- b\nk:: v"]).blocks
    assert blocks[1:] == [(0, "a\n- b\nk:: v", {})]


def test_text_below_a_property_continues_the_block():
    assert parse_page("- a\n  k:: v\n  b\n").blocks == [(0, "a\nb", {"k": "v"})]


def test_taking_the_dash_off_a_known_block_joins_it_to_the_one_above():
    page = parse_page("- a\n  b\n  k:: v\n", ["a", "b", "k:: v"])
    assert page.blocks == [(0, "a\nb", {"k": "v"})]


def test_a_fence_that_we_imported_whole_is_read_whole_again():
    fence = "```\nx\n```"
    assert parse_page(f"{fence}\n", [fence, "```"]).blocks == [(0, fence, {})]


def test_a_known_property_may_span_lines():
    page = parse_page("- a\n  two words:: x\n- y\n", [], [("two words", "x\n- y")])
    assert page.blocks == [(0, "a", {"two words": "x\n- y"})]


@pytest.mark.parametrize("form", [str, escaped])
def test_any_rendering_reads_back_with_its_hints(form):
    for seed in range(1000):
        chance = random.Random(seed)
        blocks, depth = [], -1
        for _ in range(chance.randint(1, 6)):
            depth = chance.randint(0, depth + 1)
            text = "\n".join(chance.choices(PIECES, k=chance.randint(1, 3)))
            blocks.append((depth, text, chance.choice([{}, {"k": "v"}, {"k": " x\n- a"}])))
        rendered = "".join(
            block_lines(depth, form(text))
            + "".join(property_line(depth + 1, *p) for p in pairs.items())
            for depth, text, pairs in blocks
        )
        known = [pair for block in blocks for pair in block[2].items()]
        page = parse_page(decode_markdown(rendered.encode()), [b[1] for b in blocks], known)
        assert page.blocks == blocks, seed


def test_deep_nesting_is_read():
    page = parse_page("".join(block_lines(depth, "x") for depth in range(2000)))
    assert [block.depth for block in page.blocks] == list(range(2000))
