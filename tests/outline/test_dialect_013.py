"""Front matter, escapes, tables and tilde fences, as the source of outl 0.13 has them."""

import random

import pytest

from outl_fs.outline.escapes import escaped, unescaped
from outl_fs.outline.model import Node
from outl_fs.outline.parse import parse_page
from outl_fs.outline.render import block_lines, render

YAML = "page-frontmatter"
TABLE = "| a | b |\n|:--|--:|\n| 1 | 2 |"


def node(text="", **properties):
    values = {key.replace("_", "-"): {"Text": value} for key, value in properties.items()}
    return Node("", "", "", text, values, False, True, False)


@pytest.mark.parametrize(
    ("text", "properties", "texts"),
    [
        ("---\na: 1\ntags:\n  - x\n---\n\n- b\n", {YAML: "a: 1\ntags:\n  - x"}, ["b"]),
        ("---\n---\n- b\n", {YAML: ""}, ["b"]),
        ("---\n: [not yaml\n\n...\nk:: v\n\n- b\n", {YAML: ": [not yaml\n", "k": "v"}, ["b"]),
        ("---\na: 1\n", {}, ["---", "a: 1"]),
        ("\n---\na: 1\n---\n", {}, ["---", "a: 1", "---"]),
        ("--- \na: 1\n---\t\n", {YAML: "a: 1"}, []),
        ("---\na: |\n--- \n---\n", {YAML: "a: |\n--- "}, []),
        (f"{YAML}:: typed\n", {}, [f"{YAML}:: typed"]),
    ],
)
def test_front_matter_is_read(text, properties, texts):
    page = parse_page(text)
    assert (page.properties, [block.text for block in page.blocks]) == (properties, texts)


@pytest.mark.parametrize(
    ("page", "written"),
    [
        (node(page_frontmatter="a: 1"), "---\na: 1\n---\n\n- x\n"),
        (node(page_frontmatter=""), "---\n---\n\n- x\n"),
        (node(page_frontmatter="a: 1", k="v"), "---\na: 1\n---\nk:: v\n\n- x\n"),
        (node(page_source="/home/me/x.md", page_slug="p", page_kind="page"), "- x\n"),
    ],
)
def test_front_matter_comes_first_and_hidden_properties_never_show(page, written):
    assert render(page, [(0, node("x"))]) == written


def test_a_block_shows_a_property_that_a_page_would_hide():
    assert render(node(), [(0, node("x", page_source="y"))]) == "- x\n  page-source:: y\n"


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("a\n- b\nk:: v", "a\n\\- b\n\\k:: v"),
        ("a\n  - b\n-\nk::", "a\n  \\- b\n\\-\n\\k::"),
        ("- a\n-b\nstd::map\ntwo words:: x", None),
        ("k:: v", None),
        ("```py", "\\```py"),
        ("a\n~~~\n```", "a\n\\~~~\n\\```"),
        ("a\n  ```", None),
        ("\\```", "\\\\```"),
        ("\\- a\n\\- b\n\\x", "\\- a\n\\\\- b\n\\x"),
        ("```\n- b\n\\- c\n```\n- d", "```\n- b\n\\- c\n```\n\\- d"),
        ("a\n~~~\n```\n- b\n~~~", None),
        ("\nb", None),
    ],
)
def test_an_escape_is_written_and_read(text, written):
    assert escaped(text) == (written or text)
    page = parse_page(render(node(), [(0, node(text)), (1, node("child"))]))
    assert page.blocks == [(0, text, {}), (1, "child", {})]


def test_unescaping_undoes_any_escaping():
    pieces = ["a", "", "- a", " -", "k:: v", ":: v", "```", "````", "  ```", "~~~", "```k:: v"]
    for seed in range(3000):
        chance = random.Random(seed)
        lines = chance.choices(pieces, k=chance.randint(1, 6))
        text = "\n".join("\\" * chance.choice([0, 0, 1, 2]) + line for line in lines)
        assert unescaped(escaped(text), lambda line: False) == text, seed


def test_a_backslash_that_outl_012_wrote_as_text_survives_an_edit():
    page = parse_page(block_lines(0, "edited\n\\- b"), ["a\n\\- b"])
    assert page.blocks == [(0, "edited\n\\- b", {})]


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        (f"{TABLE}  \n- x\n", [(0, TABLE), (0, "x")]),
        ("a | b\n--- | :-:\nprose\n", [(0, "a | b\n--- | :-:"), (0, "prose")]),
        ("- x\n\n  | a |\n  |-|\n    - y\n", [(0, "x"), (1, "| a |\n|-|"), (1, "y")]),
        ("- x\n  | a |\n  |-|\n", [(0, "x\n| a |\n|-|")]),
        ("| a |\n| b |\n", [(0, "| a |"), (0, "| b |")]),
        ("a \\| b\n|-|\n", [(0, "a \\| b"), (0, "|-|")]),
    ],
)
def test_a_table_is_one_block(text, blocks):
    assert parse_page(text).blocks == [(*block, {}) for block in blocks]


def test_rows_that_outl_012_made_blocks_of_stay_those_blocks():
    rows = TABLE.split("\n")
    assert [block.text for block in parse_page(TABLE, rows).blocks] == rows
