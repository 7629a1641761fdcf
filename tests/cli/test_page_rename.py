"""`outl page rename`."""

import json
import re
import shlex
import shutil

import pytest

from outl_fs import open_workspace
from outl_fs.outline.pages import SLUG
from tests.support.logs import add, logged_texts
from tests.support.machine import Machine

ANYWHERE = ("--skip", "device.no-fingerprint")


def create(outl, slug, *texts, title=""):
    content = json.dumps([{"text": text} for text in texts])
    options = ["--json", "--title", title, "--content", content]
    return json.loads(outl.run("page", "create", *options, "--", slug))["data"]


def files(root):
    found = root.glob("pages/*.md")
    return {file.stem: file.read_text() for file in found if file.stem != "templates-journal"}


def problems(outl, status=0):
    findings = outl.data("doctor", *ANYWHERE, status=status)["findings"]
    return [each for each in findings if each["severity"] in ("warn", "error")]


def test_links_and_tags_follow_but_not_code_urls_or_other_names(outl):
    kept = [
        "`[[old]]` [see #old](x) https://a.example/#old [[older]] #old-two [[@old]]",
        "code\n```\n[[old]]\n```",
        "[[old/child]]",
    ]
    create(outl, "old", "I am [[old]]")
    made = create(outl, "other", "[[Old]], ![[old]] and **#old**.", *kept)["content"]
    renamed = outl.data("page", "rename", "old", "new")
    texts = [block["text"] for block in outl.data("page", "get", "other")["outline"]]
    assert texts == ["[[new]], ![[new]] and **#new**.", *kept]
    assert renamed["skipped_namespace_refs"] == [{"block_id": made[3]["id"], "name": "old/child"}]
    assert files(outl.root)["new"] == "- I am [[new]]\n"
    assert not list(outl.root.glob("pages/old.*"))
    assert problems(outl) == []


def test_a_link_gives_the_title_unless_that_leads_elsewhere(outl):
    create(outl, "ann", title="Ann Lee")
    outl.run("page", "prop", "set", "ann", "type=person")
    create(outl, "shed", title="Other")
    create(outl, "other", "[[@ann]] #ann [[shed]] [[Other]]")
    outl.run("page", "rename", "ann", "a lee")
    outl.run("page", "rename", "shed", "hut")
    assert files(outl.root)["other"] == "- [[@Ann Lee]] [[Ann Lee]] [[hut]] [[Other]]\n"


@pytest.mark.parametrize("new", ["new", "OLD"])
def test_waiting_edits_are_kept(outl, new):
    create(outl, "old", "one")
    create(outl, "other", "[[old]]")
    (outl.root / "pages/old.md").write_text("- one\n- typed [[old]]\n")
    (outl.root / "pages/other.md").write_text("- [[old]]\n- typed [[old]] too\n")
    outl.run("page", "rename", "old", new)
    assert files(outl.root) == {
        new: f"- one\n- typed [[{new}]]\n",
        "other": f"- [[{new}]]\n- typed [[{new}]] too\n",
    }
    assert problems(outl) == []


def test_what_would_lose_text_is_refused(outl):
    create(outl, "old", "one")
    (outl.root / "pages/new.md").write_text("- not imported yet\n")
    assert outl.refusal("page", "rename", "old", "new") == "SLUG_CONFLICT"
    assert outl.refusal("page", "rename", "old", "Templates-Journal") == "SLUG_CONFLICT"
    assert outl.refusal("page", "rename", "old", "../out") == "INVALID_ARG"
    assert outl.refusal("page", "rename", outl.data("daily", "today")["date"], "x") == "INVALID_ARG"
    (outl.root / "pages/old.md").write_bytes(b"- one\n- damaged \0\n")
    assert outl.refusal("page", "rename", "old", "free") == "PAGE_MARKDOWN_AHEAD_OF_LOG"
    assert "saved" not in outl.stderr
    assert files(outl.root) == {"old": "- one\n- damaged \0\n", "new": "- not imported yet\n"}


@pytest.mark.parametrize("typed", ["", "- typed there\n"])
def test_a_second_device_loses_nothing_that_it_wrote_meanwhile(outl, tmp_path, typed):
    create(outl, "old", "one")
    there, laptop = shutil.copytree(outl.root, tmp_path / "there"), Machine(tmp_path / "laptop")
    laptop.run("-w", there, "block", "append", "--page=old", "--text=two")
    (there / "pages/old.md").write_text(f"- one\n- two\n{typed}")
    outl.run("page", "rename", "old", "new")
    for name, content in outl.logs().items():
        (there / "ops" / name).write_bytes(content)
    # The same command finishes a rename of which only the logs have arrived.
    laptop.run("-w", there, "page", "rename", "old", "new")
    left = {"old": f"- one\n- two\n{typed}"} if typed else {}
    assert files(there) == {"new": "- one\n- two\n", **left}
    laptop.run("-w", there, "reconcile")
    assert len(laptop.data("-w", there, "search", "typed there")["blocks"]) == len(left)


def follow_hint(outl, finding, command="page rename"):
    _, *words = shlex.split(re.search(rf"`(outl .* {command} .*?)`", finding["hint"])[1])
    outl.run(*words)


@pytest.mark.parametrize("with_sidecar", [False, True])
def test_an_edit_of_the_old_file_becomes_a_page_of_its_own(outl, with_sidecar):
    """An open editor saves only the page; another device's sidecar comes along."""
    create(outl, "old", "one", "two")
    sidecar = (outl.root / "pages/old.outl").read_bytes()
    outl.run("page", "rename", "old", "new")
    (outl.root / "pages/old.md").write_text("- one changed\n- two\n- typed\n")
    if with_sidecar:
        (outl.root / "pages/old.outl").write_bytes(sidecar)
    [finding] = problems(outl)
    assert (finding["id"], finding["path"]) == ("page.unlogged", "pages/old.md")
    follow_hint(outl, finding, "reconcile")
    assert files(outl.root) == {"new": "- one\n- two\n", "old": "- one changed\n- two\n- typed\n"}
    assert problems(outl) == []

    typed = outl.data("page", "get", "old")["outline"][-1]["id"]
    outl.run("block", "move", typed, "--parent", outl.data("page", "get", "new")["meta"]["id"])
    outl.run("page", "delete", "old", "--confirm")
    assert files(outl.root) == {"new": "- one\n- two\n- typed\n"}
    assert problems(outl) == []


@pytest.mark.parametrize("slug", ["what? now", "-a:b", "con"])
def test_the_hint_cures_an_unportable_slug(outl, slug):
    create(outl, slug, "one")
    create(outl, "what now", "two")
    follow_hint(outl, problems(outl)[0])
    assert problems(outl) == []
    assert sorted(files(outl.root).values()) == ["- one\n", "- two\n"]


def collide(outl, *, with_file):
    """Pages `plan` and `Plan`, as two devices can make them."""
    create(outl, "plan", "lower")
    page = create(outl, "spare", "upper")["meta"]["id"]
    with open_workspace(outl.root) as workspace, workspace._editing() as (editor, _):
        editor.set_property(page, SLUG, "Plan")
        editor.touched.clear()
    for file in list(outl.root.glob("pages/spare.*")):
        if with_file:
            shutil.copy(file, file.with_stem("Plan"))
        file.unlink()


def test_the_hint_cures_a_collision(outl):
    collide(outl, with_file=True)
    follow_hint(outl, next(each for each in problems(outl, 1) if each["id"] == "name.collision"))
    assert files(outl.root) == {"plan": "- lower\n", "Plan-2": "- upper\n"}
    assert problems(outl) == []


@pytest.mark.parametrize("with_file", [True, False])
@pytest.mark.parametrize("slug", ["plan", "Plan"])
def test_either_of_two_colliding_pages_can_be_renamed(outl, slug, with_file):
    collide(outl, with_file=with_file)
    expected = {"plan": "- lower\n- typed\n", "Plan": "- upper\n"}
    (outl.root / "pages/plan.md").write_text(expected["plan"])
    outl.run("page", "rename", slug, "new")
    expected["new"] = expected.pop(slug)
    assert files(outl.root) == expected
    outl.run("reconcile")
    assert problems(outl) == []


@pytest.mark.parametrize("slug", ["plan", "Plan"])
def test_a_file_with_a_like_pages_sidecar_is_not_mixed_into_that_page(outl, tmp_path, slug):
    collide(outl, with_file=True)
    pages = outl.root / "pages"
    (pages / "Plan.outl").replace(pages / "plan.outl")  # As on a disk that ignores case.
    (pages / "Plan.md").unlink()
    (pages / "plan.md").write_text("- lower\n- typed\n")
    assert outl.refusal("page", "rename", slug, "new") == "SLUG_CONFLICT"
    for name in ("plan.md", "plan.outl"):
        (pages / name).rename(tmp_path / name)
    outl.run("page", "rename", slug, "new")
    expected = {"plan": "- lower\n", "Plan": "- upper\n"}
    expected["new"] = expected.pop(slug)
    assert files(outl.root) == expected


def test_names_without_letters_are_no_links_to_untitled(outl):
    add(outl.root, "untitled", "[[🚀]] #--- [[Untitled]]")
    outl.run("page", "rename", "UNTITLED", "plans")
    assert logged_texts(outl.root, "untitled") == ["[[🚀]] #--- [[plans]]"]
