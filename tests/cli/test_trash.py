"""`outl trash`."""

import re
import shlex
import time

import pytest

from outl_fs.cli.main import run
from outl_fs.oplog.ops import TRASH
from outl_fs.system import ulid
from tests.support.logs import Peer

CONTENT = '[{"text": "one", "children": [{"text": "below"}]}, {"text": "two"}]'


@pytest.fixture
def ids(outl):
    made = outl.data("page", "create", "ideas", "--icon=🌱", "--content", CONTENT)
    one = made["content"][0]
    return made["meta"]["id"], one["id"], one["children"][0]["id"]


def test_a_block_comes_back_last_with_its_children_after_a_waiting_edit(outl, ids):
    page, one, _ = ids
    outl.run("block", "delete", one, "--confirm")
    [entry] = outl.data("trash", "list")["entries"]
    assert abs(entry.pop("deleted_at_ms") / 1000 - time.time()) < 600
    restored = {"id": one, "preview": "one", "blocks": 2, "page": None, "parent": page}
    assert entry == {**restored, "restorable": True, "refusal": None}
    file = outl.root / "pages/ideas.md"
    file.write_text(file.read_text() + "- typed\n")
    assert restored.items() <= outl.data("trash", "restore", one).items()
    assert file.read_text() == "icon:: 🌱\n\n- two\n- typed\n- one\n  - below\n"
    assert outl.data("trash", "list")["entries"] == []
    assert outl.refusal("trash", "restore", one) == "NOT_TRASHED"


@pytest.mark.parametrize("typed", ["", "- typed\n"])
def test_a_page_comes_back_whole(outl, ids, typed):
    file = outl.root / "pages/ideas.md"
    before = file.read_text() + typed
    file.write_text(before)
    outl.run("page", "delete", "ideas", "--confirm")
    assert outl.run("trash", "list").decode() == f"{ids[0]}  page ideas (with 3 blocks)\n"
    outl.run("trash", "restore", ids[0])
    assert file.read_text() == outl.run("page", "render", "ideas").decode() == before


def test_a_deleted_parent_must_come_back_first(outl, ids):
    page, one, below = ids
    outl.run("block", "delete", below, "--confirm")
    outl.run("page", "delete", "ideas", "--confirm")
    for block in (one, below):
        assert outl.refusal("trash", "restore", block) == "TRASH_PARENT_TRASHED"
    assert f"trash restore {page}`" in outl.data("trash", "list")["entries"][0]["refusal"]
    for node in (page, below):
        outl.run("trash", "restore", node)
    assert "- one\n  - below\n" in (outl.root / "pages/ideas.md").read_text()


def follow_hint(outl, placeholder, value):
    """As it is printed, from outside the workspace."""
    [entry] = outl.data("trash", "list")["entries"]
    _, *words, last = shlex.split(re.search("`(outl .*?)`", entry["refusal"])[1])
    assert last == placeholder
    assert run([*words, value]) == 0


@pytest.mark.parametrize("slug", ["ideas", "-ideas"])
def test_a_page_does_not_come_back_onto_another(outl, slug):
    outl.run("page", "create", "--content", CONTENT, "--", slug)
    outl.run("page", "delete", "--confirm", "--", slug)
    outl.run("page", "create", "--", slug.upper())
    [entry] = outl.data("trash", "list")["entries"]
    assert outl.refusal("trash", "restore", entry["id"]) == "SLUG_CONFLICT"
    follow_hint(outl, "NEW", "other")
    outl.run("trash", "restore", entry["id"])
    assert (outl.root / f"pages/{slug}.md").read_text() == "- one\n  - below\n- two\n"


def test_a_new_page_under_its_former_slug_leaves_a_deleted_page_whole(outl, ids):
    before = (outl.root / "pages/ideas.md").read_text()
    outl.run("page", "rename", "ideas", "plans")
    outl.run("page", "delete", "plans", "--confirm")
    outl.run("page", "create", "ideas")
    outl.run("trash", "restore", ids[0])
    assert (outl.root / "pages/plans.md").read_text() == before
    assert outl.data("page", "get", "ideas")["outline"] == []


def under_a_block_that_has_not_arrived(peer, page):
    block = peer.block(ulid.fresh(), "lost")
    peer.delete(block)
    return block


def made_in_the_trash(peer, page):
    return peer.block(TRASH, "lost")


def with_its_parent_moved_under_it(peer, page):
    parent = peer.block(page, "parent")
    block = peer.block(parent, "lost")
    peer.delete(block)
    peer.move(parent, block)
    return block


@pytest.mark.parametrize(
    ("delete", "code"),
    [
        (under_a_block_that_has_not_arrived, "TRASH_PARENT_MISSING"),
        (made_in_the_trash, "TRASH_ORIGIN_UNKNOWN"),
        (with_its_parent_moved_under_it, "TRASH_ORIGIN_INSIDE_SUBTREE"),
    ],
)
def test_a_block_whose_place_is_gone_can_be_given_another(outl, delete, code):
    peer = Peer()
    page = peer.page("ideas")
    block = delete(peer, page)
    peer.deliver(outl.root)
    logs = outl.logs()
    assert outl.refusal("trash", "restore", block) == code
    assert outl.logs() == logs
    follow_hint(outl, "ID", page)
    assert (outl.root / "pages/ideas.md").read_text().startswith("- lost\n")
    assert outl.data("trash", "list")["entries"] == []
