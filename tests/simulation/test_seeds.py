"""A sample of the simulation. `scripts/simulate` runs thousands of seeds."""

import pytest

from tests.simulation.run import attempt


@pytest.mark.parametrize("seed", range(30))
def test_no_line_is_lost_or_doubled(seed):
    result = attempt(seed)
    assert not isinstance(result, str), result
    assert result["words kept"] + result["words deleted"] >= 3
