"""Seeded histories: devices agree with each other, and the index agrees with a plain replay."""

import random
import shutil

import pytest

from outl_fs import OutlError, init_workspace, open_workspace
from outl_fs.oplog.ops import ROOT, encode_op
from outl_fs.outline.model import walk
from outl_fs.outline.pages import page_id, slug_of
from outl_fs.outline.render import render
from tests.support.logs import add, append_bytes, log_of, logs_in, replayed, tangled_ops


def assert_index_agrees(root, nodes=()):
    """Returns every page's rendering."""
    tree = replayed(root)
    pages = [node for node in tree.children(ROOT) if slug_of(node)]
    expected = {slug_of(page): render(page, walk(tree, page.id)) for page in pages}
    with open_workspace(root) as workspace:
        assert {page.slug: workspace.render(page.slug) for page in workspace.pages()} == expected
        for node in filter(None, map(tree.node, nodes)):
            if node.edited:
                block = workspace.block(node.id)
                found = block.parent, block.raw_text, block.collapsed, block.incomplete
                assert found == (node.parent, node.text, node.collapsed, node.incomplete)
    return expected


@pytest.mark.parametrize("seed", range(12))
def test_the_index_agrees_with_replay_after_every_delivery(tmp_path, seed):
    chance, root = random.Random(seed), tmp_path / "notes"
    with init_workspace(root):
        pass
    ops, nodes = tangled_ops(chance, ["one", "two"])
    ops += chance.choices(ops, k=20)
    ops += [op._replace(node=chance.choice(nodes)) for op in chance.choices(ops[10:], k=3)]
    # From nearly in order, with a few late ops, to no order at all.
    disorder = chance.choice([2, 10, 1000])
    ops = sorted(ops, key=lambda op: int(op.stamp[:16], 16) + chance.uniform(0, disorder))
    paths = set()
    for op in ops:
        shard = root / "ops" / op.actor / f"{chance.choice(['one', 'two'])}.jsonl"
        path = shard if chance.random() < 0.2 else log_of(root, op.actor)
        paths.add(path)
        append_bytes(path, encode_op(op))
        if chance.random() < 0.01:
            victim = chance.choice(sorted(paths))
            victim.write_bytes(victim.read_bytes()[: chance.randrange(2000)])
        if chance.random() < 0.12:
            assert_index_agrees(root, nodes)
    assert_index_agrees(root, nodes)


def change_something(root, chance, word):
    with open_workspace(root) as workspace, workspace.batch() as batch:
        page = page_id("shared")
        blocks = [node.id for _, node in walk(replayed(root), page)]
        roll = chance.random()
        if roll < 0.45 or not blocks:
            batch.append(chance.choice([page, *blocks]), word)
        elif roll < 0.7:
            batch.move(chance.choice(blocks), parent=chance.choice([page, *blocks]))
        elif roll < 0.9:
            batch.update(chance.choice(blocks), word)
        elif roll < 0.95:
            batch.set_property(chance.choice(blocks), "key", word)
        else:
            batch.delete(chance.choice(blocks))


def send(log, root, share=1.0):
    """Deliver some of what a copy of the log lacks, perhaps stopping inside a line."""
    copy = root / "ops" / log.name
    missing = log.read_bytes()[copy.stat().st_size if copy.exists() else 0 :]
    append_bytes(copy, missing[: round(len(missing) * share)])


@pytest.mark.parametrize("seed", range(4))
def test_devices_converge_whatever_the_delivery_order(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    roots = [tmp_path / name for name in ("laptop", "phone", "server")]

    def on(root):
        monkeypatch.setenv("OUTL_DEVICE_DIR", f"{root}-store")
        return root

    with init_workspace(on(roots[0])):
        pass
    for root in roots[1:]:
        shutil.copytree(roots[0], root)
    logs = [log_of(root, add(on(root), "shared", root.name).actor) for root in roots]
    for step in range(40):
        root = on(chance.choice(roots))
        try:
            change_something(root, chance, f"word {step}")
        except OutlError as refusal:
            assert refusal.code in ("CYCLE_REJECTED", "BLOCK_INCOMPLETE")
        send(chance.choice(logs), chance.choice(roots), chance.choice([1, chance.random()]))
    for root in roots:
        for log in chance.sample(logs, 3):
            send(log, root)
    first, *others = [assert_index_agrees(on(root)) for root in roots]
    assert others == [first, first]
    for root in roots:
        assert len(logs_in(root)) == 3
        assert add(on(root), "shared", "the end").notices == []
        assert (root / "pages/shared.md").read_text() == first["shared"] + "- the end\n"
