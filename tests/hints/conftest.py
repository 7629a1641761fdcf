import ctypes
import os

import pytest

from tests.support.vault import Vault

pytest.register_assert_rewrite("tests.hints.harness")


@pytest.fixture
def case(request, tmp_path, no_children):
    from tests.hints.harness import Case

    return Case(*request.param, tmp_path)


@pytest.fixture
def vault(tmp_path, no_children):
    """Protected, in the home folder, and with a name that needs quotes."""
    return Vault(tmp_path / "home" / "My notes")


@pytest.fixture
def permissions_apply():
    """Even to root, whose capabilities this thread does without until the test ends."""
    if os.geteuid() != 0:
        yield
        return
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
    assert libc.capset(header, sets) == 0
    yield
    sets[0] = effective
    assert libc.capset(header, sets) == 0
