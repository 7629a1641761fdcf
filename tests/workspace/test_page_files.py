"""A page file is replaced only if it holds nothing that the logs lack, and only in its place."""

import json

import pytest

from outl_fs import OutlError, open_workspace
from outl_fs.oplog.ops import encode_op, now_ms
from outl_fs.outline.pages import page_id
from outl_fs.outline.sidecar import file_hash
from tests.support.logs import Peer, add, log_of, logs_in, ops_in, page_files, texts
from tests.support.machine import snapshot


@pytest.fixture
def page(notes):
    add(notes, "ideas", "first")
    return notes / "pages/ideas.md"


def peer_who_knows(root):
    peer = Peer(ms=now_ms())
    peer.hear(op for log in logs_in(root) for op in ops_in(log))
    return peer


def first_block(root):
    with open_workspace(root) as workspace:
        return workspace.outline("ideas")[0]


def change_sidecar(page, **fields):
    sidecar = page.with_suffix(".outl")
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | fields))


def edited_by_hand(root, page):
    page.write_text("- first\n- typed by hand\n")


def edited_without_a_sidecar(root, page):
    edited_by_hand(root, page)
    page.with_suffix(".outl").unlink()


def edited_with_a_corrupt_sidecar(root, page):
    edited_by_hand(root, page)
    page.with_suffix(".outl").write_text("{")


def line_hashed_but_never_logged(root, page):
    edited_by_hand(root, page)
    change_sidecar(page, last_synced_hash=file_hash(page.read_bytes()))


def repeated_key_with_one_value_logged(root, page):
    peer = Peer()
    peer.set_property(first_block(root).id, "phone", "home")
    peer.deliver(root)
    page.write_text("- first\n  phone:: work\n  phone:: home\n")
    change_sidecar(page, last_synced_hash=file_hash(page.read_bytes()))


def newer_sidecar_format(root, page):
    change_sidecar(page, version=3)


def not_downloaded(root, page):
    page.rename(page.with_name(".ideas.md.icloud"))


def block_ahead_of_its_ops(root, page):
    peer = Peer()
    peer.block(page_id("ideas"), "on its way")
    peer.deliver_page_files(root, "ideas")


def text_ahead_of_its_ops(root, page):
    peer = peer_who_knows(root)
    peer.edit(first_block(root).id, "reworded")
    peer.deliver_page_files(root, "ideas")


def property_ahead_of_its_ops(root, page):
    peer = Peer()
    peer.set_property(first_block(root).id, "phone", "555 0100")
    peer.deliver_page_files(root, "ideas")


def page_property_ahead_of_its_ops(root, page):
    peer = Peer()
    peer.set_property(page_id("ideas"), "phone", "555 0100")
    peer.deliver_page_files(root, "ideas")


ACCIDENTS = [
    edited_by_hand,
    edited_without_a_sidecar,
    edited_with_a_corrupt_sidecar,
    line_hashed_but_never_logged,
    repeated_key_with_one_value_logged,
    newer_sidecar_format,
    not_downloaded,
    block_ahead_of_its_ops,
    text_ahead_of_its_ops,
    property_ahead_of_its_ops,
    page_property_ahead_of_its_ops,
]


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_an_append_is_logged_and_leaves_unlogged_files_alone(notes, page, accident):
    accident(notes, page)
    before = page_files(notes, "ideas")
    notices = add(notes, "ideas", "second").notices
    assert page_files(notes, "ideas") == before
    assert texts(notes, "ideas") == ["first", "second"]
    assert "ideas" in " ".join(notices)


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_a_page_delete_is_logged_and_leaves_unlogged_files_alone(notes, page, accident):
    accident(notes, page)
    before = page_files(notes, "ideas")
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        batch.delete_page("ideas")
    assert page_files(notes, "ideas") == before
    assert "ideas" in " ".join(workspace.notices)
    with pytest.raises(OutlError, match="ideas"):
        texts(notes, "ideas")


def test_an_edit_saved_during_a_batch_is_kept_and_the_next_step_is_named(notes, page):
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        batch.append(page_id("ideas"), "second")
        edited_by_hand(notes, page)
    assert page.read_text() == "- first\n- typed by hand\n"
    assert f"`outl -w {workspace.root} reconcile " in " ".join(workspace.notices)


def test_a_new_page_does_not_replace_a_file_of_its_name(notes):
    (notes / "pages/draft.md").write_text("# Written in an editor\n")
    add(notes, "draft", "first")
    assert page_files(notes, "draft") == [b"# Written in an editor\n", None]


@pytest.mark.parametrize("lost", [[".md"], [".outl"], [".md", ".outl"]])
def test_a_missing_file_is_written_again(notes, page, lost):
    for ending in lost:
        page.with_suffix(ending).unlink()
    assert add(notes, "ideas", "second").notices == []
    markdown, sidecar = page_files(notes, "ideas")
    assert markdown == b"- first\n- second\n"
    assert json.loads(sidecar)["last_synced_hash"] == file_hash(markdown)


def test_a_file_that_is_only_behind_the_logs_is_replaced(notes, page):
    peer = peer_who_knows(notes)
    peer.edit(first_block(notes).id, "reworded")
    peer.deliver(notes)
    assert add(notes, "ideas", "second").notices == []
    assert page.read_text() == "- reworded\n- second\n"


def test_a_file_held_back_is_replaced_once_its_ops_arrive(notes, page):
    peer = Peer()
    peer.block(page_id("ideas"), "on its way")
    peer.deliver_page_files(notes, "ideas")
    add(notes, "ideas", "second")
    peer.deliver(notes)
    assert add(notes, "ideas", "third").notices == []
    assert sorted(page.read_text().splitlines()) == [
        "- first",
        "- on its way",
        "- second",
        "- third",
    ]


@pytest.mark.parametrize(
    "text", ["a\n- b", "a\nk:: v", "k:: v", "a\n\n  b", "```\n- b", "a\r\nb", "a\n\tb", "- a"]
)
def test_text_that_looks_like_structure_survives_later_writes(notes, text):
    add(notes, "ideas", text)
    assert add(notes, "ideas", "second").notices == []
    assert texts(notes, "ideas") == [text, "second"]
    assert page_files(notes, "ideas")[0].endswith(b"\n- second\n")


def test_an_incomplete_block_is_protected_until_its_predecessor_arrives(notes, page):
    slow, fast = peer_who_knows(notes), peer_who_knows(notes)
    block = first_block(notes).id
    fast.hear([slow.edit(block, "slow")])
    fast.edit(block, "fast")
    fast.deliver(notes)
    before = page_files(notes, "ideas")
    assert first_block(notes).incomplete
    assert "incomplete" in " ".join(add(notes, "ideas", "second").notices)
    assert page_files(notes, "ideas") == before
    with (
        open_workspace(notes) as workspace,
        pytest.raises(OutlError) as refusal,
        workspace.batch() as batch,
    ):
        batch.update(block, "retyped")
    assert refusal.value.code == "BLOCK_INCOMPLETE"
    slow.deliver(notes)
    add(notes, "ideas", "third")
    assert page.read_text() == "- fast\n- second\n- third\n"


def test_force_changes_an_incomplete_block(notes, page):
    peer, block = peer_who_knows(notes), first_block(notes).id
    peer.edit(block, "lost")
    log_of(notes, peer.actor).write_bytes(encode_op(peer.edit(block, "waiting")))
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        batch.update(block, "retyped", force=True)
    assert first_block(notes).raw_text == "retyped"


@pytest.mark.parametrize("slug", ["../../outside/victim", "{outside}/victim", "../victim", "a\0b"])
def test_a_synced_slug_is_never_used_as_a_path(notes, tmp_path, slug):
    outside = tmp_path / "outside"
    outside.mkdir()
    peer = Peer()
    node = peer.page(slug.format(outside=outside))
    peer.deliver(notes)
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        block = batch.append(node, "kept")
    assert list(tmp_path.rglob("victim*")) == []
    assert workspace.notices
    with open_workspace(notes) as workspace:
        assert workspace.block(block).text == "kept"


@pytest.mark.parametrize(
    "name", [".outl", "pages", "pages/ideas.md", "pages/ideas.outl", "ops", "ops/ops-{actor}.jsonl"]
)
def test_a_symlink_never_leads_a_write_outside(machine, notes, tmp_path, name):
    link = notes / name.format(actor=add(notes, "ideas", "first").actor)
    outside = tmp_path / "outside"
    outside.mkdir()
    link.symlink_to(link.rename(outside / link.name))
    (notes / ".outl/.lock").unlink()
    before = snapshot(outside)
    try:
        add(notes, "ideas", "second")
    except OutlError as refusal:
        assert refusal.code == "UNSAFE_PATH"
    else:
        assert "second" in texts(notes, "ideas")
    assert snapshot(outside) == before


@pytest.mark.parametrize("twin", ["Café", "cafe\u0301"])
def test_a_slug_that_differs_only_by_case_or_form_is_refused(notes, twin):
    add(notes, "café", "first")
    with pytest.raises(OutlError) as refusal:
        add(notes, twin, "second")
    assert refusal.value.code == "SLUG_CONFLICT"


@pytest.mark.parametrize("twin", ["Café", "cafe\u0301"])
def test_a_synced_twin_gets_no_file_that_another_system_would_merge(notes, twin):
    add(notes, "café", "first")
    before = snapshot(notes / "pages")
    peer = Peer()
    peer.page(twin)
    peer.deliver(notes)
    assert add(notes, twin, "second").notices
    assert snapshot(notes / "pages") == before
    assert (texts(notes, "café"), texts(notes, twin)) == (["first"], ["second"])
