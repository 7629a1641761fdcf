import random

import pytest

from outl_fs.oplog.ops import make_stamp, next_stamp, stamp_parts
from outl_fs.system import ulid

ACTOR = ulid.encode(7)


def test_stamps_sort_by_time_then_counter_then_actor():
    chance = random.Random(1)
    parts = [
        (
            chance.getrandbits(bits),
            chance.getrandbits(bits // 2),
            ulid.encode(chance.getrandbits(9)),
        )
        for bits in [2, 8, 42, 64] * 50
    ]
    assert [stamp_parts(each) for each in sorted(make_stamp(*p) for p in parts)] == sorted(parts)


@pytest.mark.parametrize(
    ("last", "now", "expected"),
    [((5, 3), 6, (6, 0)), ((5, 3), 5, (5, 4)), ((5, 3), 1, (5, 4)), ((5, 2**32 - 1), 1, (6, 0))],
)
def test_the_next_stamp_is_later_whatever_the_clock_says(last, now, expected):
    assert stamp_parts(next_stamp(make_stamp(*last, ACTOR), now)) == (*expected, ACTOR)
