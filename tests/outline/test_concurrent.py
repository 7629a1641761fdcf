"""Writers edit one block and settle its conflicts at any moment, with any part of the ops."""

import os
import random
from collections import Counter

import pytest

from outl_fs.oplog.ops import CREATE, EDIT, ROOT, Op, make_stamp
from outl_fs.outline.concurrent import find_concurrent_edit, settling_ops
from outl_fs.outline.model import walk
from outl_fs.outline.text import write_text
from outl_fs.system import ulid
from tests.support.logs import replay, write_as_rust

PAGE, BLOCK = ulid.encode(100), ulid.encode(101)
SEEDS = int(os.environ.get("SEEDS", "20"))


class Writer:
    def __init__(self, number, write, clock):
        self.actor, self.write, self.clock = ulid.encode(number + 1 << 100), write, clock
        self.ops = set()

    def emit(self, op):
        self.ops.add(op._replace(stamp=make_stamp(next(self.clock), 0, self.actor)))

    def ops_of(self, node):
        return sorted((op for op in self.ops if op.node == node), key=lambda op: op.stamp)

    @property
    def updates(self):
        return [op.value for op in self.ops_of(BLOCK) if op.kind == EDIT]

    @property
    def texts(self):
        return [node.text for _, node in walk(replay(self.ops), PAGE)]

    def conflict(self):
        tree = replay(self.ops)
        return find_concurrent_edit(tree, tree.node(BLOCK), self.updates)

    def settle(self):
        if conflict := self.conflict():
            for op in settling_ops(replay(self.ops), self.ops_of, conflict):
                self.emit(op)
        assert self.conflict() is None

    def type(self, chance, word):
        words = replay(self.ops).node(BLOCK).text.split(" ")
        words.insert(chance.randint(0, len(words)), word)
        self.emit(Op("", EDIT, BLOCK, "", self.write(self.updates, " ".join(words))))


def start(chance):
    clock = iter(range(1, 10**6))
    kinds = chance.choices([write_text, write_as_rust], k=chance.randint(2, 3))
    writers = [Writer(number, write, clock) for number, write in enumerate(kinds)]
    first = writers[0]
    first.emit(Op("", CREATE, PAGE, ROOT, "a"))
    first.emit(Op("", CREATE, BLOCK, PAGE, "a"))
    first.emit(Op("", EDIT, BLOCK, "", first.write([], "ab cd ef gh ij kl é 🚀")))
    share(writers)
    return writers


def share(writers):
    everything = set().union(*(writer.ops for writer in writers))
    for writer in writers:
        writer.ops = set(everything)


def finish(chance, writers):
    """The texts that all agree on, once some have settled what they now all know."""
    share(writers)
    for writer in chance.sample(writers, chance.randint(1, len(writers))):
        writer.settle()
    share(writers)
    assert [writer.conflict() for writer in writers] == [None] * len(writers)
    (texts,) = {tuple(writer.texts) for writer in writers}
    positions = [node.position for node in replay(writers[0].ops).children(PAGE)]
    assert len(set(positions)) == len(positions)
    return texts


def new_words():
    return (f"W{chr(97 + number)}w" for number in range(26))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_word_typed_apart_is_there_once_whoever_settles_when(seed):
    chance = random.Random(seed)
    writers, words, typed = start(chance), new_words(), []
    # A settler hears of the edits in any order, and the writers hear nothing yet.
    settlers = [Writer(5 + number, write_text, writers[0].clock) for number in range(2)]
    for _ in range(chance.randint(3, 14)):
        writer, settler = chance.choice(writers), chance.choice(settlers)
        if chance.random() < 0.5:
            typed.append(next(words))
            writer.type(chance, typed[-1])
        settler.ops |= chance.choice([writer, writer, *settlers]).ops
        if settler.ops:
            settler.settle()
    counts = Counter(" ".join(finish(chance, writers + settlers)).split())
    assert {word: counts[word] for word in typed} == dict.fromkeys(typed, 1)


@pytest.mark.parametrize("seed", [*range(SEEDS), 187])
def test_no_word_is_lost_when_writers_go_on_from_what_they_settled(seed):
    chance = random.Random(seed)
    writers, words, typed = start(chance), new_words(), []
    for _ in range(chance.randint(4, 16)):
        writer = chance.choice(writers)
        if chance.random() < 0.6:
            typed.append(next(words))
            writer.type(chance, typed[-1])
        else:
            writer.ops |= chance.choice(writers).ops
            writer.settle()
    texts = finish(chance, writers)
    assert set(typed) <= set(" ".join(texts).split())
    for text in texts:
        assert max(Counter(text.split()).values()) == 1
