"""A device store that would travel to other machines."""

import subprocess

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.doctor.checks.device.store_location import check_location
from outl_fs.doctor.context import DeviceContext, Options
from outl_fs.doctor.findings import Finding
from outl_fs.system import mounts as mount_table
from tests.support.machine import with_id
from tests.support.needs import need_programs


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def git(folder, *words):
    need_programs("git")
    subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def store(machine, monkeypatch):
    monkeypatch.delenv("OUTL_DEVICE_DIR")
    put(machine.home / ".config/outl/machine-id")
    return machine.home / ".config/outl"


def verdicts():
    findings = check_location(DeviceContext(DeviceStore(), Options()))
    return [
        (each.severity, each.details.get("provider") or each.details["manager"])
        for each in findings
        if isinstance(each, Finding)
    ]


def test_a_store_under_syncthing_is_an_error_until_the_advice_is_followed(machine):
    (machine.home / ".stfolder").mkdir()
    [finding] = with_id(machine.doctor(status=1), "device.on-sync-surface")
    assert (finding["path"], finding["details"]["root"]) == (str(machine.store), str(machine.home))
    assert "`/store` to .stignore" in finding["hint"]
    put(machine.home / ".stignore", "/store\n")
    assert with_id(machine.doctor(status=0), "device.on-sync-surface") == []


def test_the_state_folder_is_checked_too(machine, store):
    assert verdicts() == []
    put(machine.home / ".local/.dropbox")
    assert verdicts() == [("error", "dropbox")]


def test_one_record_linked_into_a_synced_folder_is_found(machine, store):
    put(machine.home / "Cloud/.dropbox")
    (store / "actors").symlink_to(machine.home / "Cloud/actors")
    assert verdicts() == [("error", "dropbox")]


def test_git_carries_a_store_unless_it_is_ignored_and_untracked(store):
    git(store.parent, "init")
    assert verdicts() == [("error", "git")]
    put(store.parent / ".gitignore", "outl/\n")
    assert verdicts() == []
    git(store.parent, "add", "-f", "outl")
    assert verdicts() == [("error", "git")]


def test_chezmoi_may_hold_the_settings_but_not_the_identity(machine, store):
    source = machine.home / ".local/share/chezmoi/private_dot_config/outl"
    put(source / "config.toml")
    assert verdicts() == []
    put(source / "private_machine-id")
    assert verdicts() == [("warn", "chezmoi")]


def test_yadm_counts_once_it_tracks_the_store(machine, store):
    repository = machine.home / ".local/share/yadm/repo.git"
    git(machine.home, "init", "--bare", repository)
    assert verdicts() == []
    git(machine.home, f"--git-dir={repository}", "--work-tree=.", "add", ".config/outl")
    assert verdicts() == [("warn", "yadm")]


def test_stow_counts_once_the_store_is_a_link_into_it(machine, store):
    put(machine.home / ".stowrc")
    put(machine.home / "dotfiles/.stow")
    assert verdicts() == []
    store.symlink_to(store.rename(machine.home / "dotfiles/outl"))
    assert verdicts() == [("warn", "GNU Stow")]


def test_a_network_home_is_only_mentioned(store, monkeypatch):
    share = mount_table.Mount(str(store.parent), "nfs", "server:/home")
    monkeypatch.setattr(mount_table, "_from_mountinfo", lambda: [share])
    monkeypatch.setattr(mount_table, "_from_psutil", lambda: [share])
    assert verdicts() == [("info", "nfs")]
