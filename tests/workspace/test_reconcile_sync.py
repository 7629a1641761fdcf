"""Half-arrived sync is not an edit."""

import shutil

import pytest

from outl_fs import open_workspace
from tests.support.logs import Peer, add, append_bytes, logged_texts, page_files
from tests.support.machine import VECTORS


def reconcile(root, *slugs, **options):
    with open_workspace(root) as workspace:
        return workspace.reconcile(*slugs, **options)


def skip_reason(root, slug="p", **options):
    before = page_files(root, slug)
    report = reconcile(root, slug, **options)
    assert (report.ops, report.pages[0].status, page_files(root, slug)) == (0, "skipped", before)
    return report.pages[0].reason


@pytest.fixture
def peer(notes):
    peer = Peer()
    peer.top = peer.page("p")
    peer.block(peer.top, "one")
    peer.last = peer.block(peer.top, "two")
    peer.deliver(notes)
    peer.deliver_page_files(notes, "p")
    return peer


@pytest.fixture
def page(notes):
    return notes / "pages" / "p.md"


def test_what_outl_wrote_needs_no_import(tmp_path):
    root = shutil.copytree(VECTORS / "rust-workspace" / "workspace", tmp_path / "rust")
    assert reconcile(root) == ([], 8, 0, None)


def test_an_earlier_rendering_is_skipped_until_forced(notes, peer, page):
    page.write_text("- one\n")
    assert "earlier version" in skip_reason(notes)
    reconcile(notes, force=True)
    assert logged_texts(notes, "p") == ["one"]


def test_it_is_an_edit_once_the_newer_file_was_seen(notes, peer, page):
    reconcile(notes)
    page.write_text("- one\n")
    reconcile(notes)
    assert logged_texts(notes, "p") == ["one"]


def test_a_file_between_its_sidecar_and_the_logs_is_skipped(notes, peer, page):
    reconcile(notes)
    peer.edit(peer.last, "second draft")
    peer.edit(peer.last, "final")
    peer.deliver(notes)
    page.write_text("- one\n- second draft\n")
    assert "earlier version" in skip_reason(notes)


def test_files_that_are_ahead_of_the_logs_are_skipped(notes, peer):
    peer.block(peer.top, "three")
    peer.deliver_page_files(notes, "p")
    assert "no log here" in skip_reason(notes)


def test_a_damaged_log_stops_every_page(notes, peer, page):
    append_bytes(peer.deliver(notes), b"rubbish\n")
    page.write_text("- one\n- two\n- three\n")
    assert "damaged" in skip_reason(notes)


def test_the_file_of_a_deleted_page_returns_only_if_edited(notes, peer, page):
    peer.delete(peer.top)
    peer.deliver(notes)
    assert "deleted" in skip_reason(notes)
    page.write_text("- one\n- mine\n")
    reconcile(notes)
    assert logged_texts(notes, "p") == ["one", "mine"]


def test_an_absent_file_is_no_deletion_even_when_forced(notes, peer, page):
    page.write_text("\n")
    assert "empty" in skip_reason(notes, force=True)
    page.unlink()
    assert "missing" in skip_reason(notes, force=True)
    page.with_name(".p.md.icloud").touch()
    assert "not downloaded" in skip_reason(notes, force=True)


def test_conflict_copies_and_temporaries_never_become_pages(notes, page):
    add(notes, "p", "one")
    copies = [
        "p.sync-conflict-20260101-101010-ABCDEFG",
        "p (conflicted copy)",
        "p 2",
        "p (1)",
        ".#p",
    ]
    for slug in (*copies, "chapter 2", "conflict (notes)"):
        page.with_name(f"{slug}.md").write_text("- text\n")
    imported = [each.slug for each in reconcile(notes, force=True).pages if each.created]
    assert imported == ["chapter 2", "conflict (notes)"]


@pytest.mark.parametrize(
    ("force", "expected"),
    [(False, ["one, checked", "two", "theirs", "typed"]), (True, ["one", "two", "typed"])],
)
def test_a_sidecar_that_describes_a_conflict_copy_undoes_nothing(
    notes, peer, page, force, expected
):
    winner = page.read_text()
    peer.edit(next(op.node for op in peer.ops if op.target == peer.top), "one, checked")
    peer.block(peer.top, "theirs")
    peer.deliver(notes)
    peer.deliver_page_files(notes, "p")
    copy = page.rename(page.with_name("p.sync-conflict-20260101-120000-ABCDEFG.md"))
    page.write_text(f"{winner}- typed\n")
    [report] = reconcile(notes, "p", force=force).pages
    assert set(expected) <= set(logged_texts(notes, "p"))
    assert ("theirs" in logged_texts(notes, "p")) is not force
    assert (copy.name in [remark.text for remark in report.remarks]) is not force
