"""What outl 0.12 (Rust) answered for the same input."""

import json
import os
from pathlib import Path

import pytest

from outl_fs.device import bindings, gc, records
from outl_fs.device.store import DeviceStore
from outl_fs.system.host import host_from
from outl_fs.system.times import DAY
from tests.support.machine import VECTORS, age

RECORDED = json.loads((VECTORS / "device-store.json").read_text())
VERDICTS = {
    "Live": {"live"},
    "Stale": {"stale"},
    "Inconclusive": {"inconclusive"},
    "RecentlyGone": {"recently-gone", "inconclusive"},
}


def cases(section):
    return pytest.mark.parametrize("case", RECORDED[section], ids=lambda case: case.get("name"))


def raw(case, field):
    return case[field].encode() if field in case else bytes.fromhex(case[f"{field}_hex"])


@cases("workspace_keys")
def test_workspace_keys(case):
    assert bindings.workspace_key(case["workspace_id"]) == case["key"]


@cases("instance_keys")
def test_instance_keys(case):
    name = bindings.instance_name(case["workspace_id"], os.fsdecode(raw(case, "root")))
    assert name == f"actors/{case['key']}"


@cases("host_fingerprints")
def test_host_fingerprints(case):
    assert host_from(case["raw"]).fingerprint == case["fingerprint"]


@cases("records")
def test_records(case):
    if case["result"] == "error":
        with pytest.raises(UnicodeDecodeError):
            records.parse(raw(case, "text"))
    elif case["result"] == "absent":
        assert records.parse(raw(case, "text")) is None
    else:
        record = records.parse(raw(case, "text"))
        assert record == (dict(reversed(case["pairs"])), case["lossy"])


@cases("gc")
def test_verdicts(case, machine, tmp_path, monkeypatch):
    base = tmp_path / "base"
    base.mkdir()
    monkeypatch.chdir(base)
    device = base.stat().st_dev

    def filled(text):
        return text.format(base=base, dev=device, other_dev=device + 1)

    for name in case["dirs"]:
        Path(filled(name)).mkdir()
    for name in case.get("files", []):
        Path(filled(name)).touch()
    for link, target in case.get("symlinks", {}).items():
        Path(filled(link)).symlink_to(filled(target))
    file = machine.store / "actors" / "binding"
    file.parent.mkdir(parents=True)
    file.write_bytes(filled(case["record"]).encode() if "record" in case else raw(case, "record"))
    age(file, case["age_days"])

    [(_, judgement)] = gc.survey(DeviceStore(), case.get("ttl_days", 30) * DAY)

    allowed = {"inconclusive", "live"} if "may_keep" in case else VERDICTS[case["verdict"]]
    assert judgement.verdict in allowed
    assert judgement.reason


@cases("scratch")
def test_scratch(case, machine):
    file = machine.store / "actors" / case["name"]
    file.parent.mkdir(parents=True)
    file.touch()
    age(file, case["age_hours"] / 24)

    collected = case["stale_scratch"] and "may_keep" not in case
    assert gc.stale_scratch(DeviceStore()) == ([file] if collected else [])
    assert bool(DeviceStore().bindings()) == case["listed_as_binding"]
