import pytest

from tests.support.folders import PlainFolder


@pytest.fixture
def vault(tmp_path):
    return PlainFolder(tmp_path / "vault")
