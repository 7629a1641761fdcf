"""However the work is shared out, the index comes out the same."""

import random
import shutil
import zlib

import pytest

from outl_fs import open_workspace
from outl_fs.device.store import DeviceStore
from outl_fs.oplog.decode import decode_line
from outl_fs.oplog.listing import list_logs
from outl_fs.oplog.ops import EDIT, ROOT, encode_op
from outl_fs.system import workers
from outl_fs.workspace.index import building, replaying
from outl_fs.workspace.index.cache import IndexCache
from tests.support.logs import Peer, append_bytes, log_of, replayed, tangled_ops
from tests.support.machine import problems

TABLES = ("logs", "flaws", "ops", "ignored", "nodes")


def contents(root, directory=None):
    cache = IndexCache(directory)
    with cache.locked():
        database = cache.current(list_logs(root / "ops").logs).database
        found = {name: sorted(database.execute(f"SELECT * FROM {name}")) for name in TABLES}
    cache.close()
    return found


def write_damaged_logs(root, seed):
    chance = random.Random(seed)
    ops, _ = tangled_ops(chance, ["one", "two"], 300)
    for op in ops:
        line, other = encode_op(op), encode_op(chance.choice(ops))
        damaged = [b"junk\n", line[:50] + b"\n", line[:-1] + other, other, line[:-1] + b"\r\n"]
        append_bytes(log_of(root, op.actor), chance.choice([line] * 20 + damaged))
    append_bytes(log_of(root, ops[0].actor), encode_op(ops[0])[:70])
    append_bytes(log_of(root, ops[-1].actor), encode_op(ops[-1])[:-1])
    log_of(root, Peer().actor).touch()


def share_finely(monkeypatch, length):
    monkeypatch.setattr(building, "CHUNK_BYTES", length)
    monkeypatch.setattr(replaying, "NODES_PER_PART", 3)
    monkeypatch.setattr(workers, "worker_count", lambda: 3)


@pytest.mark.parametrize("on_disk", [True, False], ids=["on disk", "in memory"])
@pytest.mark.parametrize("length", [100, 1000, 7000])
def test_a_parallel_build_equals_a_serial_one(tmp_path, monkeypatch, length, on_disk):
    write_damaged_logs(tmp_path, length)
    serial = contents(tmp_path)
    assert {flaw[4] for flaw in serial["flaws"]} == {"bad", "torn", "glued", "foreign"}
    share_finely(monkeypatch, length)
    assert contents(tmp_path, tmp_path / "cache" if on_disk else None) == serial
    assert bool(list(tmp_path.glob("cache/*.sqlite"))) == on_disk
    for name, _, size, crc, *_ in serial["logs"]:
        assert crc == zlib.crc32((tmp_path / "ops" / name).read_bytes()[:size])


@pytest.mark.parametrize(
    "rewrite",
    [lambda content: b"junk\n" + content, lambda content: content.replace(b"{", b"[", 1)],
    ids=["lines shift", "same length"],
)
def test_a_log_rewritten_after_it_was_cut_is_read_whole(tmp_path, monkeypatch, rewrite):
    write_damaged_logs(tmp_path, 1)
    cut = building.cut

    def cut_and_rewrite(log, length):
        chunks, path = cut(log, length), tmp_path / "ops" / log.name
        path.write_bytes(rewrite(path.read_bytes()))
        return chunks

    with monkeypatch.context() as patch:
        share_finely(patch, 1000)
        patch.setattr(building, "cut", cut_and_rewrite)
        disturbed = contents(tmp_path)
    calm = contents(tmp_path)
    assert [log[2:] for log in disturbed.pop("logs")] == [log[2:] for log in calm.pop("logs")]
    assert disturbed == calm


def test_a_property_with_a_repeated_field_is_refused():
    line = encode_op(Peer().set_property(ROOT, "key", "text"))
    repeated = line.replace(b'"value":{"Text":"text"}', b'"key":"k","key":"l"')
    assert [decode_line(each).flaw for each in (line, repeated)] == [None, "bad"]


def test_odd_nodes_are_listed_after_a_build_and_after_catching_up(tmp_path):
    peer, cache = Peer(), IndexCache(tmp_path / "cache")
    page, odd = peer.page("ideas"), []
    for _ in range(2):
        _, garbled, misplaced, incomplete = (peer.block(page, "plain") for _ in range(4))
        peer.op(EDIT, garbled, "", b"\xff")
        peer.move(misplaced, page, "A1")
        peer.ops.remove(peer.edit(incomplete, "lost"))
        peer.edit(incomplete, "kept")
        odd += [garbled, misplaced, incomplete, peer.block(page, "see ((blk-abcdef))")]
        peer.deliver(tmp_path)
        with cache.locked():
            nodes = cache.current(list_logs(tmp_path / "ops").logs).odd_nodes()
        assert nodes == list(map(replayed(tmp_path).node, sorted(odd)))
        assert {node.id for node in nodes if node.garbled} == set(odd[::4])


def test_a_memo_is_kept_until_an_op_is_added(tmp_path):
    peer = Peer()

    def memo(value):
        cache = IndexCache(tmp_path / "cache")
        with cache.locked():
            index = cache.current(list_logs(tmp_path / "ops").logs)
            return index.memo("name", index.version, lambda: value)

    peer.page("one")
    peer.deliver(tmp_path)
    assert memo((1, 2)) == memo("other") == [1, 2]
    peer.page("two")
    peer.deliver(tmp_path)
    assert memo("other") == "other"


@pytest.mark.parametrize("on_disk", [True, False], ids=["on disk", "in memory"])
def test_a_build_without_fork_equals_a_serial_one(tmp_path, monkeypatch, on_disk):
    write_damaged_logs(tmp_path, 1000)
    serial = contents(tmp_path)
    share_finely(monkeypatch, 1000)
    monkeypatch.setenv("OUTL_NO_FORK", "1")
    assert contents(tmp_path, tmp_path / "cache" if on_disk else None) == serial


@pytest.mark.usefixtures("either_way")
def test_a_first_doctor_compares_many_pages(machine, notes):
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        for number in range(450):
            batch.create_page(f"page-{number}")
    (notes / "pages/page-7.md").unlink()
    shutil.rmtree(DeviceStore().cache_directory)
    assert problems(machine.doctor(notes)) == ["page.missing"]
