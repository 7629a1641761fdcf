"""Whether Syncthing still carries a folder, and how carefully it is asked."""

import os
import time
from contextlib import suppress

import pytest

from outl_fs.sync import syncthing_api
from tests.support.folders import PlainFolder
from tests.support.mounts import wait_until
from tests.support.syncthing import SyncthingGroup
from tests.support.syncthing_mock import ANSWERS, answering, server
from tests.support.vault import Vault

KEY = "k3y-that-must-stay-secret"


def stalls(folder, *arguments):
    found = folder.found("sync.stalled", *arguments)
    return {each["details"]["reason"]: each for each in found if each["severity"] == "warn"}


def test_each_way_in_which_real_syncthing_stalls(tmp_path, days_pass):
    laptop, phone = Vault(tmp_path / "laptop", 3), tmp_path / "phone"
    inner = PlainFolder(laptop.root / "topic-1", {})
    inner.run("workspace", "add")  # Or all of the protected vault would be checked for it.
    group = SyncthingGroup(tmp_path / "syncthing", [laptop.root, phone])
    here = group[0]
    here.belong_to(tmp_path / "home")
    with group:
        group.sync()
        assert "Syncthing is running, with 1 of 1 other device connected" in laptop.text(status=0)

        (laptop.root / ".stfolder").rmdir()
        assert list(stalls(laptop)) == list(stalls(inner)) == ["marker-missing"]
        assert "All healthy" not in laptop.text()
        os.mkdir(stalls(laptop)["marker-missing"]["details"]["marker"])

        (laptop.root / ".stignore").write_text("#include missing\n")
        with suppress(ConnectionError):
            here.scan()
        assert "missing" in stalls(laptop)["stopped"]["message"]
        (laptop.root / ".stignore").unlink()
        here.scan()
        assert stalls(laptop) == {}

        unsendable = laptop.root / os.fsdecode(b"topic-2/\xff.md")
        unsendable.write_text("Syncthing refuses a name that is not UTF-8.")
        here.scan()
        assert stalls(laptop, "--all")["failing"]["details"]["count"] == 1
        assert stalls(inner) == stalls(laptop, "--ignore", "topic-2") == {}
        unsendable.unlink()
        here.scan()

        days_pass(8)
        assert stalls(laptop) == {}
        group[1].call("POST", f"system/pause?device={here.id}")
        wait_until(lambda: stalls(laptop), "the phone to be missed")
        assert "has not seen the device phone" in stalls(laptop)["peer-unseen"]["message"]
        laptop.follow(stalls(laptop)["peer-unseen"], "--accept")
        assert stalls(laptop) == {}

        here.set_paused(True)
        wait_until(lambda: "paused" in stalls(laptop), "the settings to be saved")
        here.set_paused(False)
        wait_until(lambda: not stalls(laptop), "the folder to resume")

        # Another certificate is what a stranger on that port would have.
        pem = here.home / "https-cert.pem"
        pem.write_bytes((group[1].home / pem.name).read_bytes())
        assert "is not that Syncthing" in laptop.text(status=0)
    assert "it is not running" in laptop.text(status=0)
    days_pass(10)
    laptop.follow(stalls(laptop)["not-running"], "ask-syncthing")
    assert "Syncthing was not asked" in laptop.text(status=0)


@pytest.fixture
def vault(tmp_path):
    return PlainFolder(tmp_path / "vault", {".stfolder/": "", "a.md": "A note."})


def configure(vault, address, *, gui="", folder="", home="../home/.config/syncthing"):
    config = f"""<configuration>
        <folder id="f" path="{vault.root}">
            <device id="AAAAAAA-1"/><device id="BBBBBBB-2"/>{folder}
        </folder>
        <gui {gui}><address>{address}</address><apikey>{KEY}</apikey></gui>
    </configuration>"""
    vault.put({f"{home}/config.xml": config})


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0.0.0.0", ""])
def test_it_is_asked_on_loopback_with_get_and_no_proxy(vault, host, monkeypatch):
    with server() as (port, requests), server() as (proxy, proxied):
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy}")
        configure(vault, f"{host}:{port}")
        assert "30 items to fetch and 0 of 1 other device connected" in vault.text(status=0)
    assert ({each.split()[0] for each in requests}, proxied) == ({"GET"}, [])


def test_a_unix_socket_and_a_device_that_never_came(vault, days_pass, tmp_path_factory):
    file = str(tmp_path_factory.mktemp("s") / "gui")
    with server(socket_file=file):
        configure(vault, file)
        assert stalls(vault) == {}
        days_pass(8)
        assert "never seen the device BBBBBBB" in stalls(vault)["peer-unseen"]["message"]


@pytest.mark.parametrize(
    "address", ["192.0.2.1:1", "nas.invalid:1", "[2001:db8::1]:1", "127.0.0.1", "127.0.0.1:70000"]
)
def test_no_other_address_is_accepted(address):
    with pytest.raises(syncthing_api.NoAnswer, match="not a loopback address"):
        syncthing_api._local_address(address)


def test_every_ipv6_address_means_its_loopback():
    assert syncthing_api._local_address("[::]:5")[1] == ("::1", 5)


@pytest.mark.parametrize("why", ["setting", "off", "no certificate", "synced settings"])
def test_when_it_is_not_asked_at_all(vault, why, monkeypatch):
    with server() as (port, requests):
        options = {"off": {"gui": 'enabled="false"'}, "no certificate": {"gui": 'tls="true"'}}
        options["synced settings"] = {"home": "syncthing"}
        monkeypatch.setenv("STHOMEDIR", str(vault.root / "syncthing"))
        if why == "setting":
            vault.run("workspace", "set", "ask-syncthing", "off")
        configure(vault, f"127.0.0.1:{port}", **options.get(why, {}))
        assert "Syncthing is running," not in vault.text(status=0)
    assert requests == []


def drip(request, send):
    send(b"HTTP/1.1 200 OK\r\nX: ")
    while True:
        send(b"x")
        time.sleep(0.02)


def sending(text):
    return lambda request, send: send(text.encode())


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (drip, "did not answer in time"),
        (lambda request, send: time.sleep(0.6), "did not answer in time"),
        (sending(f"{KEY}\r\n"), "not that Syncthing"),
        (sending("HTTP/1.0 307 Moved\r\nLocation: /elsewhere\r\n\r\n"), "not that Syncthing"),
        (sending(f"HTTP/1.0 403 No\r\n\r\n{KEY}"), "refused the key"),
        (sending("HTTP/1.0 200 OK\r\n\r\n[1]"), "made no sense"),
        (answering(ANSWERS | {"system/status": {"myID": "C"}}), "another Syncthing"),
        (answering(ANSWERS | {"db/status": {"state": "error", "error": f"\33{KEY}"}}), "stopped"),
    ],
)
def test_a_bad_answer_is_said_without_the_key(vault, reply, said, monkeypatch):
    if "in time" in said:
        monkeypatch.setattr(syncthing_api, "PATIENCE_SECONDS", 0.3)
    with server(reply) as (port, requests):
        configure(vault, f"127.0.0.1:{port}")
        text = vault.text()
    assert said in text
    assert KEY not in text
    assert "\33" not in text
    assert not any("elsewhere" in each for each in requests)


def test_a_renamed_marker_and_a_subfolder_that_is_left_out(vault):
    configure(vault, "", folder="<markerName>a.md</markerName>")
    (vault.root / ".stfolder").rmdir()
    assert stalls(vault) == {}
    configure(vault, "", folder="<paused>true</paused>")
    assert list(stalls(vault)) == ["paused", "marker-missing"]
    vault.put({".stignore": "/own", "own/b.md": "Mine."})
    assert stalls(PlainFolder(vault.root / "own", {})) == {}


@pytest.mark.parametrize("home", ["Library/Application Support", "AppData/Local"])
def test_its_settings_are_found_on_macos_and_windows(vault, home, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "home/AppData/Local"))
    configure(vault, "", folder="<paused>true</paused>", home=f"../home/{home}/Syncthing")
    assert list(stalls(vault)) == ["paused"]


def test_the_summary_claims_nothing_of_a_tool_that_cannot_be_asked(tmp_path):
    text = PlainFolder(tmp_path / "box", {".dropbox": "", "a.md": "A note."}).text(status=0)
    assert "not checked: whether Dropbox is running" in text
    assert "downloaded" not in text
