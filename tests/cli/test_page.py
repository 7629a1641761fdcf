"""`outl page`."""

import json
import subprocess
import sys

import pytest

from outl_fs.workspace.limits import MAX_DEPTH
from tests.support.commands import on_a_terminal
from tests.support.machine import REPOSITORY

IDEAS = "6HXFT7VTMB7MKYETRFRZF4P9Z2"


def nested(levels):
    return '{"text":"x","children":[' * levels + "]}" * levels


def test_a_page_is_created_with_its_content_and_read_back(outl):
    content = json.dumps([{"text": "TODO one", "children": [{"text": "two"}]}, {"text": "three"}])
    made = outl.data("page", "create", "ideas", "--title=Ideas", "--icon=🌱", "--content", content)
    meta = {"id": IDEAS, "slug": "ideas", "title": "Ideas", "kind": "page", "icon": "🌱"}
    read = outl.data("page", "get", "ideas")
    assert made["meta"] == read["meta"] == meta
    first = read["outline"][0]
    assert (first["text"], first["todo"]) == ("one", "TODO")
    child = {"id": first["children"][0]["id"], "children": []}
    assert made["content"][0] == {"id": first["id"], "children": [child]}
    markdown = "icon:: 🌱\ntitle:: Ideas\n\n- TODO one\n  - two\n- three\n".encode()
    assert outl.run("page", "render", "ideas") == markdown
    assert (outl.root / "pages/ideas.md").read_bytes() == markdown


def test_creating_a_page_again_writes_nothing(outl):
    made, logs = outl.data("page", "create", "My Café!", "--slugify"), outl.logs()
    assert outl.data("page", "create", "my-cafe", "--title", "Other") == made
    assert outl.logs() == logs


@pytest.mark.parametrize(
    "content",
    ["", "{", "3", '["x"]', '{"text":1}', '{"text":"a","children":{}}', '{"text":"\\ud800"}'],
)
def test_bad_content_creates_no_page(outl, content):
    assert outl.refusal("page", "create", "ideas", "--content", content) == "INVALID_ARG"


def test_content_may_come_from_stdin_as_utf_16(outl):
    outl.run("page", "create", "ideas", "--content", "-", stdin='{"text":"é"}\r\n'.encode("utf-16"))
    assert outl.run("page", "render", "ideas") == "- é\n".encode()


def test_nesting_works_up_to_the_limit_and_is_refused_beyond(outl):
    outl.run("page", "create", "deep", "--content", nested(MAX_DEPTH))
    assert outl.run("page", "get", "deep", "--json").count(b'"text":"x"') == MAX_DEPTH
    for levels in (MAX_DEPTH + 1, 2000):
        assert outl.refusal("page", "create", "b", "--content", nested(levels)) == "LIMIT_EXCEEDED"


@pytest.mark.parametrize("slug", ["", "..", "../out", "a\nb", " a", "caf\udce9"], ids=ascii)
def test_a_slug_that_cannot_be_a_file_name_is_refused(outl, slug):
    assert outl.refusal("page", "create", slug) == "INVALID_ARG"


def test_a_slug_that_differs_only_by_case_is_refused(outl):
    outl.run("page", "create", "ideas")
    assert outl.refusal("page", "create", "Ideas") == "SLUG_CONFLICT"


def test_list_filters_by_kind_and_tag(outl):
    outl.run("page", "create", "ideas", "--content", '{"text":"ferns #garden"}')
    listed = outl.run("page", "list", "--filter", "kind:page")
    assert listed == b"ideas\tpage\tideas\ntemplates-journal\tpage\ttemplates/journal\n"
    tagged = outl.data("page", "list", "--filter", "tag:garden")["pages"]
    assert [each["slug"] for each in tagged] == ["ideas"]
    for wanted in ("journal", "colour:red"):
        assert outl.refusal("page", "list", "--filter", wanted) == "INVALID_ARG"


def test_a_deleted_page_is_gone_and_starts_empty_when_made_again(outl):
    outl.run("page", "create", "ideas", "--content", '{"text":"old"}')
    assert outl.refusal("page", "delete", "ideas") == "CONFIRM_REQUIRED"
    assert outl.data("page", "delete", "ideas", "--confirm") == {"slug": "ideas", "id": IDEAS}
    assert not list(outl.root.glob("pages/ideas.*"))
    for command in (["get"], ["render"], ["delete", "--confirm"]):
        assert outl.refusal("page", *command, "ideas") == "PAGE_NOT_FOUND"
    outl.run("page", "create", "ideas")
    assert outl.data("page", "get", "ideas")["outline"] == []


def test_text_is_inert_on_a_terminal_and_exact_in_a_pipe(outl, machine):
    text = "[red]a\x1b]0;title\x07\u202eb"
    outl.run("page", "create", "ideas", "--title", text, "--content", json.dumps({"text": text}))
    for command in (["get", "ideas"], ["render", "ideas"], ["list"]):
        shown = on_a_terminal(machine, "-w", outl.root, "page", *command)
        assert r"[red]a\x1b]0;title\x07\u202eb" in shown
    piped = machine.run(
        "-w", outl.root, "page", "render", "ideas", env={"PYTHONIOENCODING": "ascii"}
    )
    assert piped.stdout == f"title:: {text}\n\n- {text}\n"


def test_only_the_first_open_of_a_large_workspace_shows_progress(machine, tmp_path):
    maker = REPOSITORY / "benchmarks/make_workspace.py"
    subprocess.run([sys.executable, maker, tmp_path / "large", "--pages", "200"], check=True)
    machine.environment["TERM"] = "xterm"
    command = ("-w", tmp_path / "large", "page", "get", "page-00001")
    assert "Reading the logs" in on_a_terminal(machine, *command)
    assert on_a_terminal(machine, *command).startswith("page-00001\n")
