"""Whatever sync does to witnessed logs, salvage ends at the state of the undamaged ones."""

from random import Random

import pytest

from outl_fs.oplog.ops import ROOT, TRASH
from outl_fs.outline.model import walk
from outl_fs.outline.render import render
from outl_fs.system import ulid
from tests.support.commands import Commands
from tests.support.logs import LONG_AGO, Peer, logs_in, ops_in, page_files, replay, replayed
from tests.support.machine import with_id

SLUGS = ("alpha", "beta")


class UntiedPeer(Peer):
    """Its positions are its own, so that salvage has no tie to part."""

    def _position(self):
        return super()._position() + "".join(filter(str.isalpha, self.actor)).lower()


class Team:
    """Three peers that hear each other at once, and one offline that edits only its own text."""

    def __init__(self, random):
        self.random, self.ms = random, LONG_AGO
        self.peers = [UntiedPeer(self._new_id()) for _ in range(4)]
        *self.online, self.offline = self.peers
        self.pages = [self.online[0].page(slug) for slug in SLUGS]
        self.blocks, self.editors = [], {}

    def _new_id(self):
        return ulid.encode(self.random.getrandbits(128))

    def work(self, steps):
        for _ in range(steps):
            peer = self.random.choice(self.peers)
            peer.ms = max(peer.ms, self.ms) + 10
            self._step(peer)
            self.ms = peer.ms

    def _step(self, peer):
        pick, roll = self.random.choice, self.random.random()
        parent = pick([*self.pages, *self.pages, *self.blocks])
        if roll < 0.35 or not self.blocks:
            self.blocks.append(block := self._new_id())
            self.editors[block] = [peer] if peer is self.offline else self.online
            peer.create(block, parent)
            self._edit(peer, block)
        elif roll < 0.65 and peer in self.editors[block := pick(self.blocks)]:
            self._edit(peer, block)
        elif roll < 0.8:
            peer.move(pick(self.blocks), parent)
        elif roll < 0.87:
            peer.delete(pick(self.blocks))
        else:
            peer.set_property(pick(self.blocks), "status", pick([None, "open", "done"]))

    def _edit(self, peer, block):
        op = peer.edit(block, f"text {self.random.randrange(1000)} é🚀")
        for other in self.editors[block]:
            if other is not peer:
                other.hear([op])


def truncate(random, log):
    log.write_bytes(log.read_bytes()[: random.randrange(log.stat().st_size)])


def roll_back(random, log):
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(lines[: random.randrange(len(lines))]))


def fork(random, log):
    lines = log.read_bytes().splitlines(keepends=True)
    shared = random.randrange(len(lines) - 1)
    copy = log.with_name(f"{log.name}.conflict1")
    for side, path in enumerate((log, copy)):
        path.write_bytes(b"".join(lines[:shared] + lines[shared + side :: 2]))


def delete(random, log):
    log.unlink()


def state(tree):
    return walk(tree, ROOT), walk(tree, TRASH)


@pytest.mark.parametrize("seed", range(20))
def test_the_salvaged_state_equals_the_undamaged_one(tmp_path, seed):
    random, outl = Random(seed), Commands(tmp_path / "notes")
    (own,) = logs_in(outl.root)
    seeds, team = ops_in(own), Team(random)
    for _ in range(2):
        team.work(30)
        for peer in team.online:
            peer.deliver(outl.root)
        outl.run(*random.choice([["doctor"], ["page", "list"]]))
    whole = {log: log.read_bytes() for log in logs_in(outl.root)}
    for log in random.sample(list(whole), random.randint(1, len(whole))):
        random.choice([truncate, roll_back, fork, delete])(random, log)

    is_late = random.random() < 0.5
    if not is_late:
        team.offline.deliver(outl.root)
    damaged = outl.logs()
    outl.run("doctor", "--repair", "--force", status=1)
    assert outl.data("salvage")["superseded"] == []
    assert damaged.items() <= outl.logs().items()
    team.offline.deliver(outl.root)

    undamaged = replay([*seeds, *(op for peer in team.peers for op in peer.ops)])
    assert state(replayed(outl.root)) == state(undamaged)
    assert outl.data("salvage")["ops"] == 0
    assert with_id(outl.data("doctor", "--repair", "--force"), "page.repairs-held") == []
    for slug, page in zip(SLUGS, team.pages, strict=True):
        expected = render(undamaged.node(page), walk(undamaged, page))
        assert page_files(outl.root, slug)[0] == expected.encode()

    for log, content in whole.items():
        log.write_bytes(content)
    assert state(replayed(outl.root)) == state(undamaged)
