"""`outl trash`."""

import time

import pytest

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
    assert f"outl trash restore {page}" in outl.data("trash", "list")["entries"][0]["refusal"]
    for node in (page, below):
        outl.run("trash", "restore", node)
    assert "- one\n  - below\n" in (outl.root / "pages/ideas.md").read_text()


def test_a_page_does_not_come_back_onto_another(outl, ids):
    outl.run("page", "delete", "ideas", "--confirm")
    outl.run("page", "create", "Ideas")
    assert outl.refusal("trash", "restore", ids[0]) == "SLUG_CONFLICT"
