import random

import pytest

from tests.fuzz.targets import SEEDS, TARGETS, WORDS


def mutated(chance, seeds):
    data = bytearray(chance.choice(seeds))
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(data))
        other = chance.choice(seeds)
        piece = other[chance.randrange(len(other)) :][: chance.randint(0, 20)]
        choices = [b"", chance.randbytes(1), chance.choice(WORDS), piece]
        data[at : at + chance.choice([0, 0, 1, 1, 4])] = chance.choice(choices)
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_keeps_its_promise_on_damaged_input(name):
    target, chance = TARGETS[name], random.Random(name)
    for data in [*SEEDS[target], *(mutated(chance, SEEDS[target]) for _ in range(1000))]:
        try:
            target(data)
        except BaseException as error:
            error.add_note(f"input: {data!r}")
            raise
