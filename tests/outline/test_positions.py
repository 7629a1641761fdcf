import itertools
import random
import re

from outl_fs.outline.positions import after, between, make_room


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
    for _ in range(20_000):
        last, before = after(last), last
        assert before is None or before < last
        assert len(last) <= 32


def test_random_insertions_stay_in_order():
    chance, positions = random.Random(3), ["a"]
    for _ in range(500):
        index = chance.choice([0, 1, chance.randrange(len(positions))])
        position, shifted = make_room(positions, index)
        positions = [shifted.get(number, each) for number, each in enumerate(positions)]
        positions.insert(index, position)
    assert positions == sorted(set(positions))
