"""Properties, tasks and inserted blocks."""

import pytest

from outl_fs import OutlError, open_workspace
from outl_fs.outline.pages import FRONT_MATTER, HIDDEN, SOURCE


@pytest.fixture
def block(outl):
    return outl.data("page", "create", "ideas", '--content={"text": "one"}')["content"][0]["id"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("page update ideas --title=Plans", "title:: Plans\n\n- one more\n- typed\n"),
        ("page create ideas --icon=x", "icon:: x\n\n- one more\n- typed\n"),
        ("page prop set ideas k::=v", "k:: v\n\n- one more\n- typed\n"),
        ("block prop set ID k=a::b", "- one more\n  k:: a::b\n- typed\n"),
        ("block toggle-todo ID", "- TODO one more\n- typed\n"),
        ("block insert --after ID --text=new", "- one more\n- new\n- typed\n"),
        ('block append-tree --page=ideas --tree={"text":"new"}', "- one more\n- typed\n- new\n"),
    ],
)
def test_a_waiting_edit_is_imported_first(outl, block, command, expected):
    file = outl.root / "pages/ideas.md"
    file.write_text("- one more\n- typed\n")
    outl.run(*command.replace("ID", block).split())
    assert file.read_text() == outl.run("page", "render", "ideas").decode() == expected


def test_a_task_marker_goes_before_a_quote_and_replaces_a_checkbox(outl, block):
    for before, after in (("> a", "TODO > a"), ("> TODO a", "DOING > a"), ("[x] a", "a")):
        outl.run("block", "update", block, "--text", before)
        outl.run("block", "toggle-todo", block)
        assert outl.data("block", "get", block)["raw_text"] == after


def test_a_blank_value_removes_a_property(outl, block):
    for group, owner, reported in (("page", "ideas", ""), ("block", block, None)):
        outl.run(group, "prop", "set", owner, "k=v")
        assert outl.run(group, "prop", "get", owner, "k") == b"v\n"
        assert outl.data(group, "prop", "set", owner, "k= ")["value"] == reported
        assert outl.refusal(group, "prop", "get", owner, "k") == "PROP_NOT_FOUND"
    outl.run("page", "prop", "delete", "ideas", "k")
    assert outl.refusal("block", "prop", "delete", block, "k") == "PROP_NOT_FOUND"


def test_bad_input_writes_nothing(outl, block):
    for command in (
        ["page", "update", "ideas"],
        ["page", "update", "ideas", "--title= ", "--icon=x"],
        ["page", "prop", "set", "ideas", "k=a\nb"],
        ["page", "prop", "set", "ideas", "page-slug=other"],
        ["block", "prop", "set", block, "two words=v"],
        ["block", "append-tree", "--page=ideas", "--tree=[]"],
        ["block", "insert", "--text=x", "--after", outl.data("page", "get", "ideas")["meta"]["id"]],
        *(["page", "prop", "delete", "ideas", key] for key in HIDDEN),
        *(["block", "prop", "set", block, f"{key}=v"] for key in HIDDEN),
    ):
        assert outl.refusal(*command) == "INVALID_ARG", command
    with open_workspace(outl.root) as workspace, workspace.batch() as batch:
        with pytest.raises(OutlError, match="Pass a dict"):
            batch.append_tree(block, {"text": "half", "children": ["made"]})
        assert workspace.block(block).children == []
    outl.run("block", "delete", block, "--confirm")
    assert outl.refusal("block", "insert", "--after", block, "--text=x") == "BLOCK_NOT_FOUND"


def test_hidden_properties_are_neither_shown_nor_copied_from_a_template(outl):
    template = outl.data("page", "get", "templates-journal")
    page, first = template["meta"]["id"], template["outline"][0]["id"]
    with open_workspace(outl.root) as workspace, workspace.batch() as batch:
        for key in (SOURCE, FRONT_MATTER):
            batch.set_property(page, key, "private")
            batch.set_property(first, key, "private")
        assert list(workspace.page("templates-journal").properties) == ["template", "title"]
        assert list(workspace.block(page).properties) == ["template", "title"]
    assert b"private" not in outl.run("page", "prop", "list", "templates-journal", "--json")
    assert b"private" not in outl.run("daily", "get", "2026-03-14", "--json")


@pytest.mark.parametrize("key", ["page-frontmatter", "page-source"])
def test_setting_a_property_cannot_replace_the_front_matter(outl, key):
    file, text = outl.root / "pages/yaml.md", "---\na: 1\n---\n\n- x\n"
    file.write_text(text)
    outl.run("reconcile")
    assert outl.refusal("page", "prop", "set", "yaml", f"{key}=oops") == "INVALID_ARG"
    assert file.read_text() == text
