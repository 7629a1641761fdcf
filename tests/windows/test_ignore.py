"""Globs and Syncthing's settings, as people write them on Windows."""

import pytest

from tests.support.folders import ZEROED, PlainFolder

pytestmark = pytest.mark.usefixtures("no_children")


@pytest.mark.parametrize("glob", [r"a\b", r".\a\b", "\\a\\b\\", r"a\*\c.md", "a/b"])
def test_ignore_takes_backslashes(tmp_path, glob):
    vault = PlainFolder(tmp_path / "vault", {"a/b/c.md": ZEROED, "a/d.md": ZEROED})
    assert vault.paths("file.zeroed", "--ignore", glob) == ["a/d.md"]


def test_a_paused_folder_is_found_in_any_case(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "local"))
    vault = PlainFolder(tmp_path / "vault", {"a.md": "A note."})
    config = f'<folder id="f" path="{str(vault.root).upper()}"><paused>true</paused></folder>'
    vault.put({"../local/Syncthing/config.xml": config})
    reasons = [each["details"]["reason"] for each in vault.found("sync.stalled")]
    assert reasons == ["paused", "marker-missing"]
