"""`-w URL` when the registry cannot be asked."""

import json

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.registry.copies import resolve_url
from outl_fs.system import ulid
from scripts.manual.scratch import outl
from tests.support.registry import Person, claim, new_name, refusal
from tests.support.registry_stand_in import ID, listening, resolution

OUTAGE = 502, b"Bad Gateway", {}


@pytest.fixture
def server():
    with listening() as stand_in:
        yield stand_in


def look_up(url):
    """The workspace's id, and the notices."""
    notices = []
    return resolve_url(DeviceStore(), url, notices.extend).workspace_id, notices


def test_a_url_opens_the_same_copy_with_a_notice_while_the_server_is_down(
    registries, machine, notes
):
    [registry] = registries.new("127.0.0.1")
    url = machine.data("registry", "claim", f"{registry.url}/handbook", "-w", notes)["url"]
    assert machine.run("-w", url, "page", "list").stderr.count("last answer") == 0
    registry.server.kill()
    done = machine.run("-w", f"{url}/{ulid.fresh()}", "daily", "append", "--text", "on a train")
    assert "did not answer" in done.stderr and "last answer" in done.stderr
    assert any("on a train" in page.read_text() for page in notes.rglob("*.md"))
    assert machine.error("registry", "resolve", url)["code"] == "UNAVAILABLE"
    assert refusal(look_up, f"{registry.url}/never-asked") == "UNAVAILABLE"


@pytest.mark.parametrize("outage", [OUTAGE, (404, b"<html>No such site", {})], ids=["502", "proxy"])
def test_the_newest_answer_is_the_one_that_is_used(server, outage):
    url, newer = f"{server.url}/book", ulid.fresh()
    assert look_up(url) == (ID, [])
    server.answer = 200, resolution(server, workspace_id=newer), {}
    assert look_up(url) == (newer, [])
    server.answer = outage
    found, [notice] = look_up(url)
    assert found == newer and "last answer" in notice


@pytest.mark.parametrize("code", ["REF_NOT_FOUND", "NAME_DEACTIVATED", "TARGET_CHANGED"])
def test_a_definite_refusal_is_no_outage_and_ends_the_last_answer(server, code):
    url = f"{server.url}/book"
    look_up(url)
    server.answer = 404, json.dumps({"code": code, "message": "no"}).encode(), {}
    assert refusal(look_up, url) == code
    server.answer = OUTAGE
    assert refusal(look_up, url) == "UNAVAILABLE"


def test_an_answer_that_is_damaged_or_cannot_be_stored_stops_nothing(server):
    url, good = f"{server.url}/book", server.answer
    look_up(url)
    [file] = DeviceStore().state_directory.glob("registry/answers-1/*")
    file.write_bytes(b"\xff{")
    server.answer = OUTAGE
    assert refusal(look_up, url) == "UNAVAILABLE"
    file.unlink()
    file.mkdir()
    server.answer = good
    assert look_up(url) == (ID, [])


@pytest.mark.parametrize("change", [["deactivate"], ["retarget", "--to", ID]], ids=["off", "to"])
def test_changing_a_name_on_this_device_ends_its_last_answer(registry, change):
    url, state = f"{registry.url}/{new_name()}", DeviceStore().state_directory
    outl("registry", "claim", url, "--to", ulid.fresh())
    look_up(url)
    assert len(list(state.glob("registry/answers-1/*"))) == 1
    outl("registry", *change, url)
    assert list(state.glob("registry/answers-1/*")) == []


def test_resolve_takes_a_bare_name_on_the_usual_registry(registry, monkeypatch):
    name, block = claim(Person().at(registry)), ulid.fresh()
    assert "OUTL_REGISTRY" in outl("registry", "resolve", name.name, "--json", status=1)
    monkeypatch.setenv("OUTL_REGISTRY", registry.url)
    for text in name.name, f"/{name.name}/{block}", name.workspace_id:
        assert name.workspace_id in outl("registry", "resolve", text)
    monkeypatch.setenv("OUTL_REGISTRY", "not even a URL")
    assert name.workspace_id in outl("registry", "resolve", name.url)
