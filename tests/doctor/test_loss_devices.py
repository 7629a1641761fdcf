"""A loss names the device that caused it, and never another."""

import os
import shutil
import time

import pytest

from outl_fs.sync.syncthing_authors import Change, IndexEntry, Stamp, explains
from tests.support.machine import with_id
from tests.support.syncthing import SyncthingGroup
from tests.support.vault import Vault, prose


def devices(vault):
    losses = [each for each in vault.findings() if each["id"].startswith("file.")]
    for each in losses:
        assert each["details"].get("device", "") in each["message"]
    return {each["id"]: each["details"].get("device") for each in losses}


def test_real_syncthing_names_the_device_and_the_name_lasts(tmp_path):
    laptop = Vault(tmp_path / "laptop/my notes", 30)
    shutil.rmtree(laptop.root / ".stfolder")
    phone = tmp_path / "phone/my notes"
    group = SyncthingGroup(tmp_path / "syncthing", [laptop.root.parent, phone.parent])
    group[0].belong_to(tmp_path / "home")
    with group:
        laptop.append(laptop.notes[0], prose("typed on the laptop"))
        assert devices(laptop) == {}
        group.sync()
        (phone / "topic-0/note-0.md").write_text(prose(0) + prose("typed on the phone", 2))
        (phone / "topic-2/note-2.md").write_text(prose(2) + prose("from the phone"))
        (phone / "topic-3/note-3.md").write_text("")
        (phone / "topic-4/note-4.md").write_bytes(bytes(300))
        for number in range(10, 30):
            (phone / f"topic-{number % 5}/note-{number}.md").unlink()
        group.sync()
        expected = {f"file.{x}": "phone" for x in ("overwritten", "deleted", "emptied", "zeroed")}
        assert devices(laptop) == expected

        # Syncthing sees neither change, so its index still describes the phone's version.
        time.sleep(1.1)
        roll_back = laptop.append(laptop.notes[2], prose("typed here"))
        os.utime(laptop.notes[2])
        assert devices(laptop) == expected
        roll_back()
        laptop.append(laptop.notes[0], "- more\n")
        laptop.notes[1].write_text(prose(1) * 2)
        expected |= {"file.rolled-back": None, "file.doubled": None}
        assert devices(laptop) == expected

        group[0].scan()
        laptop.run("workspace", "set", "ask-syncthing", "off")
        assert devices(laptop) == expected
        laptop.run("workspace", "set", "ask-syncthing", "on")
        expected["file.doubled"] = "laptop"
        assert devices(laptop) == expected
    assert devices(laptop) == expected


def test_the_device_that_rolled_a_log_back_is_named(tmp_path, outl):
    def lost():
        [finding] = with_id(outl.data("doctor", status=1), "log.lost-ops")
        return finding["details"].get("device")

    outl.run("daily", "append", "--text", "first")
    [log] = outl.root.glob("ops/*.jsonl")
    earlier = log.read_bytes()
    outl.run("daily", "append", "--text", "second")
    group = SyncthingGroup(tmp_path / "syncthing", [outl.root, tmp_path / "phone"])
    group[0].belong_to(tmp_path / "home")
    with group:
        group.sync()
        (tmp_path / "phone/ops" / log.name).write_bytes(earlier)
        group.sync()
        assert lost() == "phone"
    assert lost() == "phone"


WHOLE, BROKEN = Stamp(900, 1000 * 10**9 + 5000), Stamp(2, 5000 * 10**9 + 5000)
CUT = Change("a.md", WHOLE, BROKEN, not_before=1000, whole_at=2000, seen_at=6000)


@pytest.mark.parametrize(
    ("version", "change", "expected"),
    [
        (["LAPTOP:1010", "PHONE:5010"], CUT, True),
        (["LAPTOP:2010", "PHONE:5010"], CUT, True),
        pytest.param(["TABLET:3000", "PHONE:5010"], CUT, False, id="another came between"),
        pytest.param(["LAPTOP:3000", "PHONE:5010"], CUT, False, id="this one came between"),
        pytest.param(["PHONE:9000"], CUT, False, id="it only changed the mode later"),
        pytest.param(["PHONE:7"], CUT, False, id="the counter is no time"),
        pytest.param(["PHONE:5010"], CUT._replace(before=BROKEN), False, id="a failing disk"),
        pytest.param(["PHONE:5010"], CUT._replace(after=WHOLE), False, id="another version"),
        pytest.param(["PHONE:5010"], CUT._replace(after=None), False, id="not yet deleted"),
        pytest.param(["PHONE:5010"], CUT._replace(after=Stamp(2, 5001 * 10**9)), True, id="FAT"),
    ],
)
def test_an_entry_explains_only_its_own_change(version, change, expected):
    entry = IndexEntry("PHONE", "1970-01-01T02:23:20.000005001+01:00", 2, version=version)
    assert explains(entry, change, "LAPTOP") is expected
