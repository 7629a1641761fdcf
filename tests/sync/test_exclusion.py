"""Whether a provider leaves a path alone."""

import os
import subprocess

import pytest

from outl_fs.sync.detect import Detected
from outl_fs.sync.exclusion import is_excluded
from tests.support.needs import need_programs


def excluded(provider, root, path="conf/outl/id"):
    return is_excluded(Detected(provider, str(root), ""), root / path)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("outl", True),
        ("/outl", False),
        ("/conf/outl/", True),
        ("(?d)(?i)OUTL", True),
        ("OUTL", False),
        ("!outl\n*", False),
        ("*\n!outl", True),
        ("/c*id", False),
        ("/c**id", True),
        ("{a,ou[s-u]?}", True),
        ("// outl\n[z-a]", False),
        ("#include .stignore\n#include more", True),
    ],
)
def test_stignore(tmp_path, lines, expected):
    (tmp_path / ".stignore").write_text(lines)
    (tmp_path / "more").write_text("conf\n")
    assert excluded("syncthing", tmp_path) is expected


def test_dropboxs_attribute_covers_what_is_below(tmp_path):
    (tmp_path / "conf").mkdir()
    assert not excluded("dropbox", tmp_path)
    os.setxattr(tmp_path / "conf", "user.com.dropbox.ignored", b"1")
    assert excluded("dropbox", tmp_path)


def test_other_providers_each_have_their_own_way(tmp_path):
    (tmp_path / ".sync-exclude.lst").write_text("# conf\nou*\n")
    assert excluded("nextcloud", tmp_path)
    assert not excluded("nextcloud", tmp_path, "conf/id")
    assert excluded("icloud", tmp_path, "conf.nosync/id")
    assert not excluded("gdrive", tmp_path, "conf.nosync/id")
    assert excluded("mega", tmp_path, ".config/id")


def test_git_is_asked_without_running_the_repositorys_monitor(tmp_path):
    need_programs("git")
    assert excluded("git", tmp_path) is None
    (tmp_path / ".gitignore").write_text("outl/\n")
    for words in (["init"], ["add", ".gitignore"], ["config", "core.fsmonitor", "touch ran #"]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True, capture_output=True)
    assert (excluded("git", tmp_path), excluded("git", tmp_path, "conf/id")) == (True, False)
    assert not (tmp_path / "ran").exists()
