"""Servers take a second to start, so most tests share them, and use names and ids of their own."""

import pytest

from tests.support.machine import Machine
from tests.support.postgres import programs, running_postgres
from tests.support.registry import Registries


@pytest.fixture(scope="session")
def postgres():
    if programs() is None:
        pytest.skip("needs PostgreSQL")
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def three(postgres, tmp_path_factory):
    """Shared registries that allow each other. The last answers for the namespace `localhost`."""
    with Registries(postgres, Machine(tmp_path_factory.mktemp("servers"))) as started:
        yield started.new("127.0.0.1", "127.0.0.1", "localhost")


@pytest.fixture
def registry(three):
    return three[0]


@pytest.fixture
def registries(postgres, machine):
    """For a test that needs servers of its own."""
    with Registries(postgres, machine) as started:
        yield started
