"""Page files in a workspace that outl 0.12 and 0.13 share."""

import fcntl
import json
import os
import shutil
import time
import unicodedata

import pytest

from outl_fs import open_workspace
from outl_fs.outline.pages import page_id
from outl_fs.outline.sidecar import file_hash
from outl_fs.workspace import page_files as page_files_module
from tests.support.later_outl import problems
from tests.support.logs import Peer, add, logged_texts, page_files, replayed
from tests.workspace.test_kept_edits import sync_brings
from tests.workspace.test_untidy_files import import_as_rust, page_findings

YAML = "page-frontmatter"
TRICKY = "a\n- b\nk:: v"


def front_matter(outl):
    return replayed(outl.root).node(page_id("p")).text_property(YAML)


def as_written_by_012(outl, markdown):
    file = outl.root / "pages/p.md"
    file.write_text(markdown)
    sidecar = json.loads(file.with_suffix(".outl").read_text())
    sidecar.update(pipeline_version=4, last_synced_hash=file_hash(markdown.encode()))
    file.with_suffix(".outl").write_text(json.dumps(sidecar))


def edit(outl, old, new):
    file = outl.root / "pages/p.md"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))
    [report] = outl.data("reconcile")["pages"]
    return report


@pytest.fixture
def page(outl):
    (outl.root / ".stfolder").mkdir()
    file = outl.root / "pages/p.md"
    file.write_bytes(b"\xef\xbb\xbf---\r\nstate: new\r\ntags:\r\n  - a\r\n---\r\n- one\r\n")
    outl.run("reconcile")
    return file


def test_front_matter_survives_writes_and_edits(outl, page):
    outl.run("block", "append", "--page", "p", "--text", "two")
    assert page.read_text() == "---\nstate: new\ntags:\n  - a\n---\n\n- one\n- two\n"
    assert json.loads(page_files(outl.root, "p")[1])["pipeline_version"] == 5
    for old, new in [("new", "open"), ("open", "done"), ("done", "open")]:
        page.write_text(f"{page.read_text()}- now {new} after {old}\n")
        assert page_findings(outl) == {("page.edited", "pages/p.md")}
        assert edit(outl, f"state: {old}", f"state: {new}")["remarks"] == []
        assert front_matter(outl) == f"state: {new}\ntags:\n  - a"
    edit(outl, f"---\n{front_matter(outl)}\n---\n", "")
    assert (front_matter(outl), len(logged_texts(outl.root, "p"))) == (None, 5)


@pytest.mark.parametrize(
    ("typed", "merged", "blocks"),
    [
        (("  - a", "  - a\n  - b"), "state: done\ntags:\n  - a\n  - b", []),
        (("new", "open"), "state: done\ntags:\n  - a", ["```yaml\nstate: open\ntags:\n  - a\n```"]),
    ],
)
def test_front_matter_that_two_devices_changed_keeps_both(outl, page, typed, merged, blocks):
    peer = Peer(ms=int(time.time() * 1000) + 50)
    peer.set_property(page_id("p"), YAML, "state: done\ntags:\n  - a")
    peer.deliver(outl.root)
    time.sleep(0.06)
    edit(outl, *typed)
    assert (front_matter(outl), logged_texts(outl.root, "p")) == (merged, [*blocks, "one"])


def set_elsewhere(outl, yaml):
    """Another device's change, with the page's files as that device wrote them."""
    peer = Peer(ms=int(time.time() * 1000) + 5)
    peer.set_property(page_id("p"), YAML, yaml)
    peer.deliver(outl.root)
    time.sleep(0.01)
    outl.run("doctor", "--repair")


def test_an_open_editor_never_undoes_front_matter_that_was_merged_in(outl, page):
    in_editor = page.read_text()
    set_elsewhere(outl, "state: done\ntags:\n  - a\nowner: bob")
    for number in range(3):
        page.write_text(in_editor.replace("tags:", f"saves: {number}\ntags:"))
        outl.run("reconcile")
        assert {"state: done", "owner: bob"} < set(front_matter(outl).split("\n"))
        assert f"saves: {number}" in page.read_text()


def test_front_matter_that_two_devices_began_keeps_both(outl):
    add(outl.root, "p", "one")
    set_elsewhere(outl, "owner: bob")
    (outl.root / "pages/p.md").write_text("---\nstate: new\n---\n- one\n")
    outl.run("reconcile")
    assert sorted(front_matter(outl).split("\n")) == ["owner: bob", "state: new"]


def test_a_key_that_the_file_may_never_have_had_is_kept(outl, page):
    in_editor = page.read_text()
    edit(outl, "tags:", "due: friday\ntags:")
    page.write_text(f"{in_editor}- two\n")
    assert b"kept: due: friday" in outl.run("reconcile")
    assert "due: friday" in front_matter(outl)


def test_values_that_another_device_keeps_changing_follow_its_file(outl, page):
    for old, new in [("new", "open"), ("open", "done"), ("done", "archived")]:
        sync_brings(page, page.read_text().replace(old, new))
        [report] = outl.data("reconcile")["pages"]
        assert [remark["text"] for remark in report["remarks"]] == [f"state: {old}"]
        assert page.read_text() == f"---\nstate: {new}\ntags:\n  - a\n---\n\n- one\n"


def test_a_tag_that_may_be_unseen_stays_beside_a_new_value(outl, page):
    sync_brings(page, "---\nstate: open\ntags:\n  - b\n---\n- one\n")
    outl.run("reconcile")
    assert sorted(front_matter(outl).split("\n")) == ["  - a", "  - b", "state: open", "tags:"]


def test_a_line_that_leaves_the_front_matter_is_printed(outl, page):
    [remark] = edit(outl, "state: new\n", "")["remarks"]
    assert (remark["text"], front_matter(outl)) == ("state: new", "tags:\n  - a")


def test_blocks_that_012_made_of_front_matter_become_it_again(outl):
    keys = [f"key{number}: 1" for number in range(30)]
    yaml = "\n".join(keys)
    blocks = [(0, text) for text in ("---", *keys, "---", "one")]
    import_as_rust(outl.root, "p", f"---\n{yaml}\n---\n- one\n", blocks)
    assert page_findings(outl) == set()
    edit(outl, "- one\n", "- one\n- two\n")
    assert (front_matter(outl), logged_texts(outl.root, "p")) == (yaml, ["one", "two"])


def test_a_write_puts_no_bullets_in_place_of_front_matter_that_012_imported(outl):
    markdown = "---\ntags:\n  - a\n---\n\n- one\n"
    blocks = [(0, "---"), (0, "tags:"), (1, "a"), (0, "---"), (0, "one")]
    import_as_rust(outl.root, "p", markdown, blocks)
    assert outl.data("reconcile")["ops"] == 0
    outl.run("block", "append", "--page", "p", "--text", "two")
    assert "reconcile p" in outl.stderr
    outl.run("doctor", "--repair")
    assert page_files(outl.root, "p")[0].decode() == markdown
    outl.run("reconcile", "p")
    assert page_files(outl.root, "p")[0].decode() == f"{markdown}- two\n"
    assert page_findings(outl) == set()


@pytest.mark.parametrize("yaml", ["a: 1", "a: 1\nb: 2"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_hidden_properties_that_012_printed_are_hidden_again(outl, yaml, is_edited):
    add(outl.root, "p", "one")
    with open_workspace(outl.root) as workspace, workspace.batch() as batch:
        batch.set_property(page_id("p"), YAML, yaml)
        batch.set_property(page_id("p"), "page-source", "/home/me/private.md")
    clean = f"---\n{yaml}\n---\n\n- one\n"
    assert (outl.root / "pages/p.md").read_text() == clean
    as_written_by_012(outl, f"{YAML}:: {yaml}\npage-source:: /home/me/private.md\n\n- one\n")
    if is_edited:
        assert edit(outl, "- one\n", "- one\n\n")["status"] == "rewritten"
    else:
        outl.run("doctor", "--repair")
    assert (outl.root / "pages/p.md").read_text() == clean


def test_an_escaped_block_can_be_edited(outl):
    add(outl.root, "p", TRICKY)
    assert page_files(outl.root, "p")[0] == b"- a\n  \\- b\n  \\k:: v\n"
    assert edit(outl, "\\- b", "\\- b and c")["edited"] == 1
    assert logged_texts(outl.root, "p") == ["a\n- b and c\nk:: v"]


def test_nothing_is_escaped_while_012_writes_here(outl):
    add(outl.root, "p", TRICKY)
    as_written_by_012(outl, "- a\n  - b\n  k:: v\n")
    assert (page_findings(outl), outl.data("reconcile")["pages"]) == (set(), [])
    add(outl.root, "q", TRICKY)
    assert page_files(outl.root, "q")[0] == b"- a\n  - b\n  k:: v\n"
    assert page_findings(outl) == set()

    os.utime(outl.root / "pages/p.outl", (0, time.time() - 91 * 86400))
    add(outl.root, "q", "later")
    assert page_files(outl.root, "q")[0] == b"- a\n  \\- b\n  \\k:: v\n- later\n"
    assert edit(outl, "- a", "- new\n- a")["created"] == 1
    assert logged_texts(outl.root, "p") == ["new", TRICKY]


def test_012_is_remembered_once_its_last_sidecar_is_replaced(outl):
    add(outl.root, "p", "one")
    as_written_by_012(outl, "- one\n")
    add(outl.root, "p", "two")
    add(outl.root, "p", TRICKY)
    assert b"\\" not in page_files(outl.root, "p")[0]


def test_a_tilde_fence_that_013_closed_is_up_to_date(outl):
    import_as_rust(outl.root, "p", "- ~~~\n  - x\n- b\n", [(0, "~~~\n- x\n~~~"), (0, "b")])
    assert page_findings(outl) == set()
    edit(outl, "- b\n", "- b\n- c\n")
    assert logged_texts(outl.root, "p") == ["~~~\n- x\n~~~", "b", "c"]


def test_a_table_is_no_odd_line(outl, page):
    page.write_text(f"{page.read_text()}| a |\n|---|\n")
    assert page_findings(outl) == {("page.edited", "pages/p.md")}


def test_a_page_is_not_written_while_013_holds_its_lock(outl, page, monkeypatch):
    monkeypatch.setattr(page_files_module, "_LOCK_PATIENCE_SECONDS", 0.05)
    with page.with_name(".p.md.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        outl.run("block", "append", "--page", "p", "--text", "two")
        assert "two" not in page.read_text()
        assert ".p.md.lock" in outl.stderr
    outl.run("doctor", "--repair")
    assert page.read_text().endswith("- two\n")


@pytest.mark.parametrize("name", [unicodedata.normalize("NFD", "café"), "CAFÉ"])
@pytest.mark.parametrize("endings", [(".md",), (".md", ".outl")])
def test_a_file_that_is_spelled_otherwise_is_the_pages_file(outl, name, endings):
    add(outl.root, "café", "one")
    pages = outl.root / "pages"
    for ending in endings:
        (pages / f"café{ending}").rename(pages / f"{name}{ending}")
    names = sorted(os.listdir(pages))
    assert page_findings(outl) == set()
    add(outl.root, "café", "two")
    with (pages / f"{name}.md").open("a") as file:
        file.write("- three\n")
    assert outl.data("reconcile")["pages"][0]["created"] == 1
    assert logged_texts(outl.root, "café") == ["one", "two", "three"]
    assert sorted(os.listdir(pages)) == names
    outl.run("page", "delete", "café", "--confirm")
    assert not (pages / f"{name}.md").exists()


def test_a_second_spelling_beside_the_pages_file_is_left_alone(outl):
    add(outl.root, "p", "one")
    shutil.copy(outl.root / "pages/p.md", outl.root / "pages/P.md")
    [finding] = outl.data("doctor", "--only", "page")["findings"]
    assert (finding["path"], finding["hint"]) == ("pages/P.md", "Rename this file.")


@pytest.fixture
def respelled(outl):
    add(outl.root, "p", "one", "two")
    return (outl.root / "pages/p.md").rename(outl.root / "pages/P.md")


def test_nothing_is_trashed_beside_a_copy_of_a_file_that_is_spelled_otherwise(outl, respelled):
    shutil.copy(respelled, respelled.with_name("P.sync-conflict-20260101-101010-ABCDEFG.md"))
    respelled.write_text("- two\n- three\n")
    outl.run("reconcile")
    assert logged_texts(outl.root, "p") == ["one", "two", "three"]


def test_the_logs_vouch_for_a_copy_of_a_file_that_is_spelled_otherwise(outl, respelled):
    copy = respelled.with_name("P.sync-conflict-20260101-101010-ABCDEFG.md")
    shutil.copy(respelled, copy)
    first = outl.data("page", "get", "p")["outline"][0]["id"]
    outl.run("block", "update", first, "--text", "quite another line")
    outl.run("conflicts", "resolve", "--redundant")
    assert (copy.exists(), respelled.read_text()) == (False, "- quite another line\n- two\n")


def test_a_newer_sidecar_without_a_page_has_only_the_one_finding(outl, page):
    sidecar = json.loads(page.with_suffix(".outl").read_text()) | {"pipeline_version": 6}
    page.with_name("q.outl").write_text(json.dumps(sidecar))
    shutil.copy(page, page.with_name("q.md"))
    assert problems(outl) == ["workspace.newer-outl"]


def test_front_matter_that_was_written_as_bullets_can_be_put_right(outl):
    add(outl.root, "p", "---", "a: 1", "---", "one")
    edit(outl, "- ---\n- a: 1\n- ---\n", "---\na: 1\n---\n")
    assert (front_matter(outl), logged_texts(outl.root, "p")) == ("a: 1", ["one"])
