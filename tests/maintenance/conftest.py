import pytest

from tests.support.schedulers import StandIns
from tests.support.watching import Webhook


@pytest.fixture
def stand_ins(machine, monkeypatch):
    return StandIns(machine, monkeypatch)


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server
