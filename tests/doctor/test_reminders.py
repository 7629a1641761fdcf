"""`remind::` rules that outl's apps cannot follow."""

import shlex

import pytest

from outl_fs.doctor.checks.logs import reminders
from outl_fs.outline.pages import page_id
from outl_fs.outline.reminders import rule_problem
from tests.support.findings import found
from tests.support.logs import Peer

BAD = "page.bad-reminder"


@pytest.mark.parametrize(
    "rule",
    [
        "now",
        "12am",
        "4:15pm",
        "0:00",
        "  3PM  EVERY 1H UNTIL DONE ",
        "16:15 every 999d until 2028-02-29 max 10",
        "now every 30min until 1am",
        "11am until 12pm",
        "9am max 2 until 2026-1-2 every 5m",
        "09:5 max +03",
    ],
)
def test_a_sound_rule_has_no_problem(rule):
    assert rule_problem(rule) is None


@pytest.mark.parametrize(
    ("rule", "still_fires", "corrected"),
    [
        ("", False, "9am"),
        ("every 1h", False, "9am every 1h"),
        *((time, False, "9am") for time in ("15", "24:00", "10:60", "13am", "0pm", "\u0663pm")),
        ("3pm every 30s max 2", False, "3pm max 2"),
        ("3pm every 0h", False, "3pm"),
        ("3pm every 1000min", False, "3pm"),
        ("3pm every", False, "3pm"),
        ("3pm daily until done", False, "3pm until done"),
        ("3pm until 2026-02-30", False, "3pm"),
        ("3pm until now", False, "3pm"),
        ("3pm max 0", False, "3pm"),
        ("3pm max 1000", False, "3pm"),
        ("3pm every 1h max 11", True, "3pm every 1h max 10"),
        ("3pm every 1h until 15:00", True, "3pm every 1h"),
        ("1am until 12am", True, "1am"),
    ],
)
def test_a_faulty_rule_is_corrected_to_a_sound_one(rule, still_fires, corrected):
    assert rule_problem(rule)[1:] == (still_fires, corrected)
    assert rule_problem(corrected) is None


@pytest.fixture
def peer():
    peer = Peer()
    peer.page("ideas")
    peer.call = peer.block(page_id("ideas"), "TODO call")
    peer.set_property(peer.block(page_id("ideas"), "TODO write"), "remind", "9am")
    return peer


def test_the_doctor_follows_a_rule_as_it_changes(outl, peer):
    peer.deliver(outl.root)
    assert found(outl, BAD) == []
    peer.set_property(peer.call, "remind", "3pm every 30s")
    peer.deliver(outl.root)
    [finding] = found(outl, BAD)
    assert (finding["path"], finding["details"]["block"]) == ("pages/ideas.md", peer.call)
    assert "will never fire: every takes an interval" in finding["message"]
    peer.delete(page_id("ideas"))
    peer.deliver(outl.root)
    assert found(outl, BAD) == []


def test_a_repeated_check_reads_no_sound_rule_again(outl, peer, monkeypatch):
    peer.deliver(outl.root)
    assert found(outl, BAD) == []
    read = []
    monkeypatch.setattr(reminders, "rule_problem", read.append)
    peer.set_property(peer.call, "remind", "now")
    peer.deliver(outl.root)
    assert (found(outl, BAD), found(outl, BAD), read) == ([], [], ["now"])


@pytest.mark.parametrize("slug", [None, "my plans", "-plans"])
def test_the_hint_clears_the_finding(outl, peer, slug):
    if slug:
        peer.page(slug)
    peer.set_property(page_id(slug) if slug else peer.call, "remind", "3pm every 1h max 50")
    peer.deliver(outl.root)
    peer.deliver_page_files(outl.root, slug or "ideas")
    [finding] = found(outl, BAD)
    outl.run(*shlex.split(finding["hint"].split("`")[1])[1:])
    assert found(outl, BAD) == []
    assert "remind:: 3pm every 1h max 10\n" in (outl.root / finding["path"]).read_text()


@pytest.mark.parametrize("beside", [None, "now"])
def test_a_key_in_another_case_never_fires_until_the_hint_is_followed(outl, peer, beside):
    peer.set_property(peer.call, "Remind", "9am until DONE")
    peer.set_property(peer.call, "remind", beside)
    peer.deliver(outl.root)
    [finding] = found(outl, BAD)
    assert "will never fire: its key is Remind" in finding["message"]
    for quoted in finding["hint"].split("`"):
        if quoted.startswith("outl "):
            outl.run(*shlex.split(quoted)[1:])
    assert found(outl, BAD) == []
    properties = outl.data("block", "prop", "list", peer.call)["properties"]
    assert properties == [{"key": "remind", "value": beside or "9am until DONE"}]
