"""A write is refused whole, or is acknowledged. Either way, what is said about it is true."""

import errno
import json
import os
import shutil

import pytest

from outl_fs import OutlError, init_workspace, open_workspace
from outl_fs.oplog import appending
from outl_fs.oplog.ops import CREATE, ROOT, SET_PROPERTY, Op, make_stamp
from outl_fs.outline.pages import page_id
from outl_fs.system import space, ulid
from tests.support.commands import Commands
from tests.support.logs import add, logged_texts, texts

IDEAS = page_id("ideas")
TWENTY = [f"line {number} " + "x" * 300 for number in range(20)]


def fill(disk, leaving=0):
    filler = disk / "filler"
    filler.unlink(missing_ok=True)
    filler.write_bytes(bytes(shutil.disk_usage(disk).free - leaving))
    return filler


@pytest.mark.parametrize("can_allocate", [True, False])
def test_a_batch_that_does_not_fit_leaves_nothing(mounts, tmp_path, monkeypatch, can_allocate):
    if not can_allocate:
        monkeypatch.setattr(space, "_allocate", lambda *arguments: False)
    disk = mounts.tmpfs(tmp_path / "disk")
    outl = Commands(disk / "notes")
    filler = fill(disk, leaving=8192)
    content = json.dumps([{"text": text} for text in TWENTY])
    assert outl.refusal("page", "create", "ideas", "--content", content) == "IO_ERROR"
    filler.unlink()
    outl.run("page", "create", "ideas", "--content", content)
    assert texts(outl.root, "ideas") == TWENTY


def test_a_write_that_fails_halfway_does_not_advise_repeating_it(outl, monkeypatch):
    def write_half(descriptor, content):
        os.write(descriptor, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(appending, "write_all", write_half)
    with pytest.raises(OutlError, match=r"some or all.*repeat only what is missing"):
        add(outl.root, "ideas", *TWENTY)


@pytest.mark.parametrize("folder", ["notes/pages", "home/store/fs/marks"])
def test_a_note_is_saved_though_its_page_or_the_store_is_full(mounts, tmp_path, folder):
    disk = mounts.tmpfs(tmp_path / folder)
    outl = Commands(tmp_path / "notes")
    add(outl.root, "ideas", "first")
    filler = fill(disk)
    [notice] = outl.data("block", "append", "--page", "ideas", "--text", "second")["notices"]
    assert "is saved" in notice
    assert "No space" in notice
    assert "again" not in notice
    filler.unlink()
    outl.run("doctor", "--repair")
    assert (outl.root / "pages/ideas.md").read_text() == "- first\n- second\n"


def test_notes_are_read_and_added_however_little_room_the_cache_has(mounts, machine, tmp_path):
    cache = mounts.tmpfs(machine.store / "fs/cache")
    root = Commands(tmp_path / "notes").root
    expected = []
    for leaving in range(0, 49152, 8192):
        (cache / "filler").unlink(missing_ok=True)
        assert add(root, "ideas").notices == []
        fill(cache, leaving)
        for _ in range(2):
            expected.append(f"note {len(expected)}")
            assert add(root, "ideas", expected[-1]).notices == []
            assert texts(root, "ideas") == expected


def broken_output(kind):
    if kind == "full":
        return os.open("/dev/full", os.O_WRONLY)
    reading, writing = os.pipe()
    os.close(reading)
    return writing


@pytest.mark.parametrize(("kind", "flags"), [("full", []), ("full", ["--json"]), ("pipe", [])])
def test_a_note_is_acknowledged_though_stdout_is_broken(outl, machine, kind, flags):
    add(outl.root, "ideas")
    stdout = broken_output(kind)
    command = ["block", "append", "-w", outl.root, "--page", "ideas", "--text", "once", *flags]
    process = machine.start(*command, stdout=stdout)
    _, said = process.communicate()
    assert process.returncode == 0
    assert said.startswith("note: the change is saved, but the result could not be printed")
    assert machine.start(*command, stdout=stdout, stderr=stdout).wait() == 0
    os.close(stdout)
    assert logged_texts(outl.root, "ideas") == ["once", "once"]


def test_a_read_fails_plainly_if_stdout_is_full(outl, machine):
    with open("/dev/full", "wb") as full:
        process = machine.start("page", "list", "-w", outl.root, "--json", stdout=full)
    _, said = process.communicate()
    assert process.returncode == 1
    assert said.startswith("error (IO_ERROR): No space")
    assert "Exception" not in said


def test_arguments_of_the_wrong_type_are_refused(outl):
    add(outl.root, "ideas", "first")
    before = outl.logs()
    with open_workspace(outl.root) as notes, notes.batch() as batch:
        block = notes.outline("ideas")[0].id
        for call in (
            lambda: batch.set_property(block, "k", 3),
            lambda: batch.set_property(block, "k", {"Text": 3}),
            lambda: batch.set_property(block, "k", "\ud800"),
            lambda: batch.set_property(block, 3, "v"),
            lambda: batch.create_page("new", title=3),
            lambda: batch.create_page(None),
            lambda: batch.delete_page(notes.page("ideas")),
            lambda: batch.journal("2026-03-01"),
            lambda: batch.append(IDEAS, b"bytes"),
            lambda: batch.append(None, "text"),
            lambda: batch.update(block, None),
            lambda: batch.update(block, "text", force="no"),
            lambda: batch.move(block, after=3),
            lambda: batch.delete(3),
            lambda: notes.pages(kind="jornal"),
            lambda: notes.pages(tag=3),
            lambda: notes.page(3),
            lambda: notes.outline(None),
            lambda: notes.render(b"ideas"),
            lambda: notes.block(3),
            lambda: notes.reconcile(["ideas"]),
            lambda: open_workspace(None),
            lambda: open_workspace(outl.root, progress=True),
            lambda: init_workspace("a\0b"),
            notes.close,
        ):
            with pytest.raises(OutlError) as refusal:
                call()
            assert refusal.value.code == "INVALID_ARG"
    assert outl.logs() == before
    assert outl.refusal("page", "list", "--filter", "kind:jornal") == "INVALID_ARG"


def test_a_closed_workspace_is_not_used(outl):
    closed = add(outl.root, "ideas")
    closed.close()
    for call in (closed.batch().__enter__, closed.reconcile, closed.pages):
        with pytest.raises(OutlError, match="is closed"):
            call()


@pytest.mark.parametrize(
    "body",
    [
        (SET_PROPERTY, IDEAS, "k", "3"),
        (SET_PROPERTY, IDEAS, "\ud800", None),
        (CREATE, "no id", ROOT, "a"),
        (CREATE, IDEAS, ROOT, None),
    ],
)
def test_no_op_is_appended_beside_one_that_cannot_be_read_back(tmp_path, body):
    actor = ulid.fresh()
    good = Op(make_stamp(1, 0, actor), CREATE, IDEAS, ROOT, "a")
    with pytest.raises(OutlError, match="Nothing was written"):
        appending.append_ops(tmp_path / "log", [good, Op(make_stamp(2, 0, actor), *body)], list)
    assert not (tmp_path / "log").exists()


@pytest.mark.parametrize("is_replaced", [True, False])
def test_a_log_that_sync_takes_away_during_a_write_gives_no_oserror(tmp_path, is_replaced):
    log, copy = tmp_path / "log", tmp_path / "conflict copy"
    log.touch()

    def take_away():
        log.rename(copy)
        if is_replaced:
            log.touch()

    op = Op(make_stamp(1, 0, ulid.fresh()), CREATE, IDEAS, ROOT, "a")
    with pytest.raises(OutlError, match="may or may not be in it"):
        appending.append_ops(log, [op], take_away)
    assert IDEAS in copy.read_text()
