"""Another device's ops, delivered as sync would, and what the logs of a workspace add up to."""

import itertools
from collections import defaultdict

from outl_fs import open_workspace
from outl_fs.oplog.decode import decode_line
from outl_fs.oplog.ops import (
    CREATE,
    EDIT,
    MOVE,
    ROOT,
    SET_COLLAPSED,
    SET_PROPERTY,
    TRASH,
    Op,
    compact_json,
    encode_op,
    make_stamp,
)
from outl_fs.outline.model import walk
from outl_fs.outline.pages import KIND, SLUG, page_id
from outl_fs.outline.render import render
from outl_fs.outline.sidecar import write_sidecar
from outl_fs.outline.tree import Tree, in_order
from outl_fs.system import ulid

LONG_AGO = 1_700_000_000_000


def replay(ops):
    tree = Tree()
    for op in in_order(ops):
        tree.apply(op)
    return tree


def log_of(root, actor):
    return root / "ops" / f"ops-{actor}.jsonl"


def logs_in(root):
    return sorted((root / "ops").glob("ops-*.jsonl"))


def append_bytes(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content)


def ops_in(path):
    return [op for line in path.read_bytes().split(b"\n") for op in decode_line(line).ops]


def replayed(root):
    """The tree that the logs and shards give, worked out without the index."""
    paths = [*logs_in(root), *(root / "ops").glob("*/*.jsonl")]
    return replay(op for path in paths for op in ops_in(path))


def logged_texts(root, slug):
    return [node.text for _, node in walk(replayed(root), page_id(slug))]


def texts(root, slug):
    """A page's top-level blocks, as the library reads them."""
    with open_workspace(root) as workspace:
        return [block.raw_text for block in workspace.outline(slug)]


def add(root, slug, *new_texts):
    """Append to a page, made if need be. Returns the closed workspace, for its notices."""
    with open_workspace(root) as workspace, workspace.batch() as batch:
        page = batch.create_page(slug)
        for text in new_texts:
            batch.append(page.id, text)
    return workspace


def page_files(root, slug):
    paths = (root / "pages" / f"{slug}{ending}" for ending in (".md", ".outl"))
    return [path.read_bytes() if path.exists() else None for path in paths]


def write_as_rust(earlier, text):
    """Under a random client id, delete all and insert all."""
    from pycrdt import Doc, Text

    document = Doc()
    content = document.get("content", type=Text)
    for update in earlier:
        document.apply_update(update)
    before = document.get_state()
    with document.transaction():
        content.clear()
        if text:
            content.insert(0, text)
    return document.get_update(before)


class Peer:
    """A device whose ops reach a workspace only when delivered. Each takes one millisecond.

    It edits text as Rust does, or with `write=write_text` as we do.
    """

    def __init__(self, actor=None, ms=LONG_AGO, write=write_as_rust):
        self._write = write
        self.actor = actor or ulid.fresh()
        self.ms = ms
        self.ops = []
        self._delivered = 0
        self._updates = defaultdict(list)
        self._numbers = itertools.count()

    def op(self, kind, node, target, value, old=None):
        self.ms += 1
        self.ops.append(Op(make_stamp(self.ms, 0, self.actor), kind, node, target, value, old))
        return self.ops[-1]

    def _position(self):
        return "n" + f"{next(self._numbers):05}".translate(
            str.maketrans("0123456789", "bcdefghijk")
        )

    def create(self, node, parent, position=None):
        return self.op(CREATE, node, parent, position or self._position())

    def move(self, node, parent, position=None):
        return self.op(MOVE, node, parent, position or self._position(), (ROOT, "a"))

    def delete(self, node):
        return self.move(node, TRASH, "a")

    def set_property(self, node, key, text):
        value = None if text is None else compact_json({"Text": text})
        return self.op(SET_PROPERTY, node, key, value)

    def edit(self, node, text):
        self._updates[node].append(self._write(self._updates[node], text))
        return self.op(EDIT, node, "", self._updates[node][-1])

    def hear(self, ops):
        """Learn others' text updates, so that later edits build on them."""
        for op in ops:
            if op.kind == EDIT:
                self._updates[op.node].append(op.value)

    def page(self, slug, kind="page"):
        node = page_id(slug)
        self.create(node, ROOT)
        self.set_property(node, SLUG, slug)
        self.set_property(node, KIND, kind)
        return node

    def block(self, parent, text):
        node = ulid.fresh()
        self.create(node, parent)
        self.edit(node, text)
        return node

    def deliver(self, root, shard=None):
        """Append the ops made since the last delivery, and return the log."""
        path = root / "ops" / self.actor / f"{shard}.jsonl" if shard else log_of(root, self.actor)
        append_bytes(path, b"".join(map(encode_op, self.ops[self._delivered :])))
        self._delivered = len(self.ops)
        return path

    def deliver_page_files(self, root, slug):
        """Write a page and its sidecar as they would be with all of this peer's ops in."""
        tree = replay([*self.ops, *(op for path in logs_in(root) for op in ops_in(path))])
        node = page_id(slug)
        rows = walk(tree, node)
        markdown = render(tree.node(node), rows).encode()
        sidecar = write_sidecar(node, markdown, rows, "2026-01-01T00:00:00+00:00")
        (root / "pages" / f"{slug}.md").write_bytes(markdown)
        (root / "pages" / f"{slug}.outl").write_bytes(sidecar)


def tangled_ops(random, slugs, count=120):
    """Three peers' ops over a few nodes: cycles, ties, repeated Creates and rival edits."""
    peers = [Peer(ulid.encode(random.getrandbits(128))) for _ in range(3)]
    pages = [random.choice(peers).page(slug) for slug in slugs]
    nodes = [ulid.encode(random.getrandbits(128)) for _ in range(10)]
    for _ in range(count):
        peer, node = random.choice(peers), random.choice(nodes)
        parent = random.choice([*nodes, *pages, *pages, TRASH])
        position, roll = random.choice(["a", "g", "n", "nm"]), random.random()
        if roll < 0.25:
            peer.create(node, parent, position)
        elif roll < 0.55:
            peer.move(node, parent, position)
        elif roll < 0.6:
            peer.move(random.choice(pages), random.choice([ROOT, ROOT, TRASH, node]), position)
        elif roll < 0.8:
            peer.edit(node, f"text {random.randrange(100)} é🚀")
        elif roll < 0.85:
            peer.op(SET_COLLAPSED, node, "", random.random() < 0.5, False)
        else:
            peer.set_property(node, random.choice("kl"), random.choice([None, "x", "y"]))
    return [op for peer in peers for op in peer.ops], nodes
