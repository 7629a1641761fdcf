import itertools
import random
import re
from types import SimpleNamespace

from outl_fs.outline.positions import between, choose, make_room


def test_the_first_positions_are_those_of_rust():
    positions = [between(None, None)]
    for _ in range(5):
        positions.append(between(positions[-1], None))
    assert positions == ["a", "n", "t", "w", "y", "z"]
    assert (between("a", "n"), between("a", "b")) == ("g", "am")


def test_an_empty_gap_has_no_position():
    for left, right in [(None, "a"), ("a", "aa"), ("n", "n"), ("n", "na"), ("t", "n")]:
        assert between(left, right) is None


def test_a_position_lies_strictly_between_its_neighbours():
    words = sorted("".join(w) for n in (1, 2, 3) for w in itertools.product("abnyz", repeat=n))
    for left, right in itertools.combinations(words, 2):
        middle = between(left, right)
        if middle is None:
            assert re.fullmatch(f"{left}a+", right)
        else:
            assert left < middle < right
            assert re.fullmatch("[a-z]+", middle)


def test_an_invalid_neighbour_never_gives_a_position_out_of_order():
    for left, right in itertools.product([None, "", "A", "9", "n{", "~", "é", "z~", "n"], repeat=2):
        if (middle := between(left, right)) is not None:
            assert re.fullmatch("[a-z]+", middle)
            assert left is None or left < middle
            assert right is None or middle < right


def test_appending_keeps_positions_short():
    last = None
    for number in range(20_000):
        last, before = choose(str(number), last, None), last
        assert before is None or before < last
        assert len(last) <= 20


def test_different_nodes_get_different_positions_in_one_gap():
    for left, right in [(None, None), ("n", None), (None, "n"), ("a", "b"), ("n", "nb")]:
        chosen = {choose(str(number), left, right) for number in range(100)}
        assert len(chosen) == 100
        assert all((left or "") < each < (right or "~") for each in chosen)


def test_random_insertions_stay_in_order():
    chance, siblings = random.Random(3), [SimpleNamespace(id="first", position="a")]
    for number in range(1000):
        index = chance.choice([0, 1, chance.randrange(len(siblings))])
        position, shifted = make_room(str(number), siblings, index)
        for moved, new in shifted.items():
            siblings[moved].position = new
        siblings.insert(index, SimpleNamespace(id=str(number), position=position))
    positions = [sibling.position for sibling in siblings]
    assert positions == sorted(set(positions))
