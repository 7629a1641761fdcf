import pytest

from tests.support.schedulers import StandIns


@pytest.fixture
def stand_ins(machine, monkeypatch):
    return StandIns(machine, monkeypatch)
