import sys
from pathlib import Path

import pytest

from outl_fs.device import locations
from outl_fs.device.machine import device_actor, machine_id
from outl_fs.device.store import DeviceStore
from outl_fs.system import host, ulid

HERE = host.host_from("0123456789abcdef0123456789abcdef")


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr(host, "this_host", lambda: HERE)
    return DeviceStore()


def test_the_machine_id_is_minted_once_with_the_fingerprint(store):
    minted = machine_id(store)
    assert store.read("machine-id") == f"id={minted}\nhost={HERE.fingerprint}\n".encode()
    assert machine_id(store) == minted == ulid.parse(minted)


def test_a_bare_legacy_id_is_kept_and_gains_the_fingerprint(store):
    store.replace("machine-id", b"legacy\n")
    assert machine_id(store) == "legacy"
    assert store.read("machine-id") == f"id=legacy\nhost={HERE.fingerprint}\n".encode()


def test_a_store_from_another_machine_is_reminted(store):
    store.replace("machine-id", b"id=theirs\nhost=" + b"a" * 32 + b"\n")
    assert machine_id(store) != "theirs"


def test_without_a_fingerprint_the_id_is_kept(store, monkeypatch):
    minted = machine_id(store)
    monkeypatch.setattr(host, "this_host", lambda: host.host_from(""))
    assert machine_id(store) == minted


def test_the_device_actor_is_stamped_kept_or_minted_anew(store):
    legacy = ulid.fresh()
    store.replace("actor", legacy.encode())
    assert device_actor(store) == device_actor(store) == legacy
    assert store.read("actor") == f"actor={legacy}\nmachine={machine_id(store)}\n".encode()

    store.replace("actor", f"actor={legacy}\nmachine=another\n".encode())
    assert device_actor(store) != legacy


@pytest.mark.parametrize(
    ("platform", "environment", "expected"),
    [
        ("linux", {"OUTL_DEVICE_DIR": "/d", "XDG_CONFIG_HOME": "/x"}, "/d"),
        ("linux", {"XDG_CONFIG_HOME": "/x"}, "/x/outl"),
        ("linux", {}, "/h/.config/outl"),
        ("darwin", {}, "/h/.config/outl"),
        ("win32", {"APPDATA": "/roaming"}, "/roaming/outl"),
    ],
)
def test_the_store_is_where_outl_looks(monkeypatch, platform, environment, expected):
    blank = {"OUTL_DEVICE_DIR": "", "XDG_CONFIG_HOME": "", "HOME": "/h"}
    with monkeypatch.context() as patched:
        for name, value in (blank | environment).items():
            patched.setenv(name, value)
        patched.setattr(sys, "platform", platform)
        found = locations.store_directory()
    assert found == Path(expected)
