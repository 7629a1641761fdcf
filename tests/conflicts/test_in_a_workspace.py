"""`outl conflicts` where the logs decide."""

import pytest

from outl_fs.oplog.ops import encode_op
from outl_fs.outline.pages import page_id
from outl_fs.system.text import shell_word
from tests.support.logs import Peer
from tests.support.machine import snapshot

TAG = ".sync-conflict-20260102-030405-ABCDEFG"
IDEAS = page_id("ideas")


@pytest.fixture
def pages(outl):
    return outl.root / "pages"


@pytest.fixture
def peer(outl, pages):
    """Two devices added to one page while apart. The first one's files became the copies."""
    first, second = Peer(), Peer()
    for peer, text in ((first, "left"), (second, "right")):
        peer.block(peer.page("ideas"), text)
        peer.deliver_page_files(outl.root, "ideas")
        for ending in ("md", "outl") if peer is first else ():
            (pages / f"ideas.{ending}").rename(pages / f"ideas{TAG}.{ending}")
    second.deliver(outl.root)
    first.log = first.deliver(outl.root)
    return first


def relations(outl):
    groups = outl.data("conflicts", "list")["groups"]
    return {group["original"]: group["copies"][0]["relation"] for group in groups}


def lines(path):
    return sorted(path.read_text().splitlines())


@pytest.mark.parametrize("crossed", [False, True])
def test_retiring_copies_that_the_logs_hold_renders_the_page(outl, pages, peer, crossed):
    if crossed:
        ours, theirs = pages / "ideas.outl", pages / f"ideas{TAG}.outl"
        saved = ours.read_bytes()
        ours.write_bytes(theirs.read_bytes())
        theirs.write_bytes(saved)
    before = snapshot(pages)
    assert relations(outl) == {"pages/ideas.md": "contained", "pages/ideas.outl": "contained"}
    assert outl.data("conflicts", "resolve", "--redundant")["repaired"] == 3
    assert sorted(path.name for path in pages.glob("ideas*")) == ["ideas.md", "ideas.outl"]
    assert lines(pages / "ideas.md") == ["- left", "- right"]
    outl.run("restore")
    assert snapshot(pages) == before


def test_a_workspace_below_the_named_folder_is_still_judged_by_its_logs(outl, pages, peer):
    outl.run("conflicts", "resolve", "--redundant", str(outl.root.parent))
    assert lines(pages / "ideas.md") == ["- left", "- right"]


def test_copies_stay_until_their_ops_arrive(outl, peer):
    peer.log.unlink()
    assert set(relations(outl).values()) == {"diverged"}
    assert outl.data("conflicts", "resolve", "--redundant")["repaired"] == 0


def test_an_original_with_an_edit_is_not_rendered(outl, pages, peer):
    (pages / "ideas.md").write_text("- right\n- typed\n")
    assert outl.data("conflicts", "resolve", "--redundant")["repaired"] == 2
    assert lines(pages / "ideas.md") == ["- right", "- typed"]


def test_a_log_copy_goes_only_after_salvage_and_never_by_choice(outl, pages, peer):
    peer.block(IDEAS, "forked")
    copy = peer.log.with_name(f"{peer.log.stem}{TAG}.jsonl")
    copy.write_bytes(b"".join(map(encode_op, peer.ops)))
    for choice in (["--keep", "copy"], ["--keep", "original"], ["--keep", "both"], ["--merge"]):
        assert outl.refusal("conflicts", "resolve", str(copy), *choice) == "INVALID_ARG"
    outl.run("conflicts", "resolve", "--redundant")
    assert copy.exists()
    assert lines(pages / "ideas.md") == ["- right"]
    outl.run("salvage")
    outl.run("conflicts", "resolve", "--redundant")
    assert not copy.exists()


def test_a_log_copy_with_undecodable_text_is_never_contained(outl, peer):
    copy = peer.log.with_name(f"{peer.log.stem}{TAG}.jsonl")
    copy.write_bytes(encode_op(peer.ops[0]) + b"not an op\n")
    assert relations(outl)[f"ops/{peer.log.name}"] == "diverged"


def test_a_page_named_like_a_copy_is_left_alone(outl, pages):
    peer = Peer()
    for slug in ("plan", "plan 2"):
        peer.block(peer.page(slug), "same")
        peer.deliver_page_files(outl.root, slug)
    peer.deliver(outl.root)
    before = snapshot(pages)
    outl.run("conflicts", "resolve", "--redundant", "--probable", "--confirm")
    assert snapshot(pages) == before


def test_auto_renders_a_page_whose_sides_are_both_in_the_logs(outl, pages, peer):
    assert outl.data("conflicts", "resolve", "--auto")["left"] == []
    assert sorted(path.name for path in pages.glob("ideas*")) == ["ideas.md", "ideas.outl"]
    assert lines(pages / "ideas.md") == ["- left", "- right"]


def test_auto_keeps_a_hand_edit_and_what_the_other_device_logged(outl, pages, peer):
    (pages / "ideas.md").write_text("- right\n- typed\n")
    assert outl.data("conflicts", "resolve", "--auto")["left"] == []
    outl.run("reconcile")
    assert lines(pages / "ideas.md") == ["- left", "- right", "- typed"]
    assert len(outl.data("page", "get", "ideas")["outline"]) == 3


def test_the_logs_give_the_base_of_two_hand_edits(outl, pages):
    outl.run("page", "create", "ideas")
    for text in ("one", "the quick brown fox jumps", "three", "four"):
        outl.run("block", "append", "--page", "ideas", "--text", text)
    base = (pages / "ideas.md").read_text()
    (pages / "ideas.md").write_text(base.replace("quick", "swift"))
    (pages / f"ideas{TAG}.md").write_text(base.replace("jumps", "sleeps").replace("- one\n", ""))
    assert outl.data("conflicts", "resolve", "--auto")["merges"][0]["base"] == "the logs"
    assert lines(pages / "ideas.md")[:3] == ["- four", "- the swift brown fox sleeps", "- three"]


def test_a_new_page_named_like_a_copy_is_imported_when_it_is_named(outl, pages):
    (pages / "rocky.md").write_text("- a boxer gets his chance\n")
    (pages / "rocky 2.md").write_text("- the rematch\n")
    assert f" reconcile {shell_word('rocky 2')}`".encode() in outl.run("reconcile")
    outl.run("reconcile", "rocky 2")
    assert outl.data("page", "get", "rocky 2")["outline"][0]["text"] == "the rematch"
    assert outl.data("conflicts", "list")["count"] == 0
