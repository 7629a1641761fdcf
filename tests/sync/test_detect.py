"""Finding who syncs a folder."""

import ntpath
import os
import subprocess
from pathlib import Path

import pytest
from pyfakefs.fake_filesystem import OSType

from outl_fs.sync import detect as detection
from outl_fs.sync.detect import detect, roots_over
from outl_fs.system import mounts as mount_table
from tests.support.needs import need_programs


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def found(path):
    return [(each.provider, each.root) for each in detect(path)]


@pytest.mark.parametrize(
    ("marker", "provider"),
    [
        (".stfolder/x", "syncthing"),
        (".dropbox", "dropbox"),
        (".tmp.driveupload/x", "gdrive"),
        (".sync_0a1b.db", "nextcloud"),
        ("seafile-ignore.txt", "seafile"),
        (".sync/ID", "resilio"),
        (".megaignore", "mega"),
        (".SynologyWorkingDirectory/x", "synology"),
        ("RCLONE_TEST", "rclone"),
        (".git/HEAD", "git"),
    ],
)
def test_a_marker_is_found_above_a_path_reached_by_a_link(tmp_path, marker, provider):
    put(tmp_path / "root" / marker)
    put(tmp_path / "root/a/b/note.md")
    (tmp_path / "link").symlink_to("root/a/b")
    assert found(tmp_path / "link") == [(provider, str(tmp_path / "root"))]


@pytest.mark.parametrize(
    ("settings", "text", "provider"),
    [
        (
            ".local/state/syncthing/config.xml",
            '<folder id="n" path="~/A&amp;B"></folder><defaults><folder id="" path="~">',
            "syncthing",
        ),
        (".dropbox/info.json", '{"personal": {"path": "HOME/A&B"}}', "dropbox"),
        (".config/onedrive/config", '# sync_dir = "~"\nsync_dir = "~/A&B"\n', "onedrive"),
        (".config/Nextcloud/nextcloud.cfg", "0\\Folders\\1\\localPath=HOME/A&B/\n", "nextcloud"),
        (".ccnet/seafile.ini", "HOME/A&B/.seafile-data\n", "seafile"),
        (".unison/n.prf", "root = HOME\nroot = ssh://host/x\npath = A&B\n", "unison"),
    ],
)
def test_a_clients_settings_name_its_root_and_nothing_else(machine, settings, text, provider):
    put(machine.home / settings, text.replace("HOME", str(machine.home)))
    assert found(machine.home / "A&B/vault") == [(provider, str(machine.home / "A&B"))]
    assert found(machine.home / "A&B2") == []


def test_a_real_bisync_is_found_from_its_cache(tmp_path):
    need_programs("rclone")
    sides = [tmp_path / "my left", tmp_path / "right"]
    for side in sides:
        put(side / "a.md", "a")
    subprocess.run(["rclone", "bisync", "--resync", *sides], check=True, capture_output=True)
    assert [found(side) for side in sides] == [[("rclone", str(side))] for side in sides]


@pytest.mark.parametrize("text", ["", "[1]", '{"a": 1}', '{"a": {"path": "\\u0000"}}', "{"])
def test_app_folders_and_broken_settings_are_not_sync(machine, text):
    put(machine.home / ".dropbox/info.json", text)
    put(machine.home / "vault/.obsidian/app.json")
    os.mkfifo(machine.home / "vault/.dropbox")
    assert roots_over(str(machine.home / "vault")) == []


def test_two_providers_are_both_found_nearest_first(tmp_path):
    for marker in ("a/.dropbox", "a/b/.dropbox", "a/b/c/.stfolder"):
        put(tmp_path / marker)
    expected = [("syncthing", str(tmp_path / "a/b/c")), ("dropbox", str(tmp_path / "a/b"))]
    assert found(tmp_path / "a/b/c") == expected


def test_a_silent_share_is_known_from_the_mount_table(monkeypatch):
    share = mount_table.Mount("/net/home", "nfs4", "server:/home")
    monkeypatch.setattr(mount_table, "_from_mountinfo", lambda: [share])
    monkeypatch.setattr(mount_table, "_from_psutil", lambda: [share])
    monkeypatch.setattr(detection, "probe", lambda look, paths: {})
    assert found(Path("/net/home/vault")) == [("nfs", "/net/home")]


@pytest.mark.parametrize(
    ("folder", "providers"),
    [
        ("Library/Mobile Documents/iCloud~md~obsidian/Documents", ["icloud"]),
        ("Library/CloudStorage/Dropbox-Personal", ["dropbox"]),
        ("Library/CloudStorage/OneDrive-Work", ["onedrive"]),
        ("Library/CloudStorage/ProtonDrive-x", ["proton"]),
        ("Documents", ["icloud"]),
        ("Desktop", []),
        ("pCloudDrive", ["pcloud"]),
        ("code/OneDrive", []),
    ],
)
def test_macos_layouts(fs, monkeypatch, folder, providers):
    fs.os = OSType.MACOS
    monkeypatch.setenv("HOME", "/Users/me")
    fs.create_dir(f"/Users/me/{folder}/vault")
    cloud = "/Users/me/Library/Mobile Documents/com~apple~CloudDocs"
    fs.create_symlink(f"{cloud}/Documents", "/Users/me/Documents")
    assert [each.provider for each in roots_over(f"/Users/me/{folder}/vault")] == providers


@pytest.mark.parametrize(
    ("root", "provider"),
    [
        (r"C:\Cloud", "onedrive"),
        (r"C:\Users\me\OneDrive - Work", "onedrive"),
        (r"C:\Users\me\iCloudDrive", "icloud"),
        (r"G:\My Drive", "gdrive"),
    ],
)
def test_windows_layouts(fs, monkeypatch, root, provider):
    fs.os = OSType.WINDOWS
    monkeypatch.setenv("USERPROFILE", r"C:\Users\me")
    monkeypatch.setattr(os.path, "expanduser", ntpath.expanduser)
    monkeypatch.setenv("OneDrive", r"C:\Cloud")
    fs.create_dir(rf"{root}\vault")
    assert [each[:2] for each in roots_over(rf"{root}\vault")] == [(provider, root)]
