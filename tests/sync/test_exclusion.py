"""Whether a provider leaves a path alone."""

import os
import re
import subprocess
import sys

import pytest

from outl_fs.errors import download_advice
from outl_fs.sync.detect import Detected
from outl_fs.sync.exclusion import is_excluded
from outl_fs.sync.providers import PROVIDERS
from tests.support.folders import PlainFolder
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


@pytest.mark.parametrize(
    ("platform", "lines", "expected"),
    [
        ("darwin", "OUTL", True),
        ("darwin", "!OUTL\n*", False),
        ("win32", "/Conf\\OUTL", True),
        ("win32", "ou|*", False),
        ("win32", "#escape=\\\nou\\tl", True),
        ("linux", "conf\\outl", False),
    ],
)
def test_stignore_on_each_system(tmp_path, monkeypatch, platform, lines, expected):
    (tmp_path / ".stignore").write_text(lines)
    monkeypatch.setattr(sys, "platform", platform)
    assert excluded("syncthing", tmp_path) is expected


def line_in(advice):
    return re.search("`(.+?)`", advice)[1]


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_the_advice_for_syncthing_covers_a_name_with_brackets(tmp_path, monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    (tmp_path / ".stignore").write_text(line_in(PROVIDERS["syncthing"].exclude_advice("[a]/{b}")))
    assert excluded("syncthing", tmp_path, "[a]/{b}")


def test_real_rclone_leaves_out_a_folder_as_advised(tmp_path):
    need_programs("rclone")
    vault = PlainFolder(tmp_path / "vault", {"RCLONE_TEST": "", "[a]/.git/HEAD": "ref"})
    rule = line_in(vault.one("sync.nested")["hint"])
    command = ["rclone", "--config", os.devnull, "lsf", "-R", "--files-only", "--filter", rule]
    assert subprocess.check_output([*command, vault.root], text=True) == "RCLONE_TEST\n"


def test_seafile_needs_a_folders_whole_path_and_a_slash(tmp_path):
    vault = PlainFolder(tmp_path / "vault", {"[a]/.git/HEAD": "ref"})
    vault.put({"seafile-ignore.txt": "[a]/.git\n.git/\n"})
    vault.put({"seafile-ignore.txt": line_in(vault.one("sync.nested")["hint"])})
    assert vault.found("sync.nested") == []
    assert excluded("seafile", vault.root, "[a]/.git/HEAD")


@pytest.mark.parametrize(
    ("platform", "words"), [("darwin", "Keep Downloaded"), ("win32", "Always keep on this device")]
)
def test_the_advice_for_a_placeholder_has_its_systems_words(monkeypatch, platform, words):
    monkeypatch.setattr(sys, "platform", platform)
    assert words in download_advice()
