"""Syncthing's config.xml, as a person may have edited it."""

import pytest

from outl_fs.sync.syncthing_config import parse_config


@pytest.mark.parametrize(
    ("spelling", "is_paused"), [("true", True), ("True", True), ("1", True), ("FALSE", False)]
)
def test_a_paused_folder_is_known_in_any_spelling(spelling, is_paused):
    text = f'<folder id="w" path="/notes"><paused>{spelling}</paused></folder>'
    assert [each.is_paused for each in parse_config("config.xml", text).folders] == [is_paused]
