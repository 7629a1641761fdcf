"""What a protected folder's history notices."""

import pytest

from tests.hints.harness import scenario
from tests.support.vault import Vault


@pytest.fixture
def vault(tmp_path, no_children):
    return Vault(tmp_path / "home" / "My notes")


@scenario("file.deleted", "salvage", "--accept")
def test_deleted_notes(case, vault):
    for note in vault.notes[:6]:
        case.must_return(note.read_text(), unless="--accept")
        note.unlink()
    case.see(vault.root)
    case.follow(case.way)
