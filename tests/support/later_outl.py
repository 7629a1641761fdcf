"""What outl (Rust) does to a workspace's files, composed from reading its source."""

import hashlib
import json
from collections import defaultdict
from itertools import pairwise

from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import diagnose
from outl_fs.oplog.decode import decode_line
from outl_fs.oplog.ops import CREATE, MOVE, ROOT, now_ms, stamp_parts
from outl_fs.outline.model import page_id_of, walk
from outl_fs.outline.pages import slug_of
from outl_fs.outline.tree import in_order
from outl_fs.outline.varints import varint
from outl_fs.system import ulid
from tests.support.logs import Peer, append_bytes, log_of, logs_in, ops_in, replay, replayed


def as_actor(root, actor):
    """outl (Rust) on this device, which shares our actor."""
    stamps = [stamp_parts(op.stamp)[0] for log in logs_in(root) for op in ops_in(log)]
    return Peer(actor, max(now_ms(), *stamps))


def import_block(peer, parent, text=None):
    """An import follows each Create with a Move to the same place."""
    create = peer.create(ulid.fresh(), parent)
    peer.move(create.node, parent, create.value)
    if text:
        peer.edit(create.node, text)
    return create


def compact(root, log):
    """`outl compact --apply --no-horizon`, on one log. Returns the lines that it took out."""
    ops = list(in_order(op for each in logs_in(root) for op in ops_in(each)))
    dropped = set()
    for create, move in pairwise(ops):
        of_node = [op for op in ops if op.node == move.node]
        is_pair = (create.kind, move.kind) == (CREATE, MOVE) and create.body[1:] == move.body[1:]
        is_sole = [op for op in of_node if op.kind == CREATE] == [create] == of_node[:1]
        if is_pair and is_sole and create.actor == move.actor and move.target != ROOT:
            dropped.add(move)
    lines = log.read_bytes().splitlines(keepends=True)
    removed = [line for line in lines if decode_line(line).ops[0] in dropped]
    assert removed
    backup = root / f".outl/compact-backup/20260101T000000-{ulid.fresh()}"
    append_bytes(backup / log.name, log.read_bytes())
    scratch = log.with_name(f".compact-{log.stem[4:]}-{ulid.fresh()}.tmp")
    scratch.write_bytes(b"".join(line for line in lines if line not in removed))
    scratch.replace(log)
    return removed


def migrate(root, actor):
    """`outl migrate-to-per-page-ops`."""
    log, tree, shards = log_of(root, actor), replayed(root), defaultdict(bytes)
    for line in log.read_bytes().splitlines(keepends=True):
        page = page_id_of(tree, decode_line(line).ops[0].node)
        shards[slug_of(tree.node(page)) if page else "_default"] += line
    for slug, lines in shards.items():
        append_bytes(root / "ops" / actor / f"{slug}.jsonl", lines)
    log.rename(f"{log}.v0.bak")


def texts_in_rust(root, actor, page):
    """It replays every flat log, and the shards of its own actor alone."""
    paths = [*logs_in(root), *(root / "ops" / actor).glob("*.jsonl")]
    tree = replay(op for path in paths for op in ops_in(path))
    return [node.text for _, node in walk(tree, page)]


def write_snapshot(root, actor, version=4):
    """Of all that the logs hold now."""

    def string(text):
        return varint(len(text.encode())) + text.encode()

    def items(parts):
        return varint(len(parts)) + b"".join(parts)

    ops = list(in_order(op for log in logs_in(root) for op in ops_in(log)))
    tree = replay(ops)
    nodes = [tree.node(node) for node in {op.node for op in ops}]
    cutoffs = {op.actor: stamp_parts(op.stamp) for op in ops}.values()
    body = varint(version) + string(actor)
    body += items([string(by) + varint(ms) + varint(n) + string(by) for ms, n, by in cutoffs])
    body += items([string(n.id) + string(n.parent) + string(n.position) for n in nodes])
    values = [(n.id, key, value["Text"]) for n in nodes for key, value in n.properties.items()]
    body += items([string(node) + string(key) + b"\0" + string(text) for node, key, text in values])
    body += items([]) + items([]) + items([string(n.id) + string(n.text) for n in nodes if n.text])
    path = root / f".outl/snapshots/snap-{actor}.bin"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(body + hashlib.sha256(body + bytes(32)).digest())
    return path


def newer_line(actor, ms, kind="Pin"):
    ts = {"physical_ms": ms, "logical": 0, "actor": actor}
    line = {"ts": ts, "actor": actor, "op": {kind: {"node": ulid.fresh(), "rank": 3}}}
    return json.dumps(line, separators=(",", ":")).encode() + b"\n"


def findings_of(outl):
    """Every finding of the doctor, but for those that most healthy folders have."""
    report = diagnose(DeviceStore(), Options(), outl.root)
    found = [each for folder in report.folders for area in folder.areas for each in area.findings]
    return [each for each in found if not each.kind.is_routine]


def problems(outl):
    return [each.id for each in findings_of(outl) if each.severity != "info"]
