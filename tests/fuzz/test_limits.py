import json
import subprocess
import sys

import pycrdt
import pytest

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.transfer import import_document
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.oplog.decode import BAD, decode_line, ops_inside
from outl_fs.outline.parse import parse_page
from outl_fs.outline.sidecar import SidecarError, read_sidecar
from outl_fs.outline.text import merge_updates
from tests.fuzz.targets import SEEDS, UPDATES, op_line, sidecar

HUGE = b"\xff\xff\xff\xff\x0f"
IN_ROOT = b"\x01\x07content"
DEEP = b"\x75\x01" * 100_000 + b"\x7e"
MERGE_IN_ONE_GIGABYTE = """
import resource, sys
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
from outl_fs.outline.text import Document, merge_updates
for update in map(bytes.fromhex, sys.stdin):
    print(merge_updates([update]), Document().awaits(update))
"""


def test_updates_that_claim_huge_lengths_or_nest_deeply_are_skipped():
    updates = [
        HUGE,
        b"\1" + HUGE + b"\1\0",
        b"\0\1\1" + HUGE,
        b"\1\1\1\0\4" + IN_ROOT + HUGE,
        b"\1\1\1\0\x08" + IN_ROOT + b"\1" + DEEP + b"\0",
        b"\1\1\1\0\x09" + IN_ROOT + b"\1a" + DEEP + b"\0",
    ]
    command = [sys.executable, "-c", MERGE_IN_ONE_GIGABYTE]
    printed = subprocess.check_output(command, input="\n".join(map(bytes.hex, updates)), text=True)
    assert printed.splitlines() == ["('', False, True) False"] * len(updates)


def test_an_update_with_formatting_keeps_its_text():
    document = pycrdt.Doc()
    text = document.get("content", type=pycrdt.Text)
    text.insert(0, "ferns")
    text.format(1, 3, {"bold": True})
    assert merge_updates([document.get_update()]) == ("ferns", False, False)


def test_deep_json_is_refused_by_each_reader():
    deep = b"[" * 100_000
    assert decode_line(b'{"ts":{"physical_ms":1,"x":' + deep + b"]" * len(deep) + b"}}") == (
        [],
        BAD,
    )
    with pytest.raises(SidecarError, match="is not valid"):
        read_sidecar(deep)
    with pytest.raises(OutlError, match="is not JSON"):
        import_document(Catalog(DeviceStore()), deep, "file", len, force=False)


@pytest.mark.parametrize("before", [b'"text": "', b'"content_hash": "', b'"last_synced_hash": "'])
def test_a_sidecar_with_half_a_surrogate_pair_is_refused(before):
    with pytest.raises(SidecarError, match="is not valid"):
        read_sidecar(SEEDS[sidecar][0].replace(before, before + b"\\ud800"))


@pytest.mark.parametrize("key", ["workspace_id", "root"])
def test_an_import_names_its_workspaces_with_printable_text(key):
    def imported(value):
        content = json.dumps({"version": 1, "workspaces": [{key: value}]}).encode()
        return import_document(Catalog(DeviceStore()), content, "file", len, force=False)[1]

    assert imported("a\ud800") == ["a\\ud800"]
    with pytest.raises(OutlError, match="is not an exported catalog"):
        imported(["a"])


def test_thousands_of_unclosed_fences_stay_text_and_a_later_fence_still_closes():
    page = parse_page("- a\n" + "  ```a\n" * 20_000 + "- ```a\n  - b\n  ```\n")
    assert [block.text for block in page.blocks] == ["a" + "\n```a" * 20_000, "```a\n- b\n```"]


def test_an_op_is_found_behind_thousands_of_torn_ones():
    line = SEEDS[op_line][0]
    assert list(ops_inside(line[:25] * 50_000 + line)) == decode_line(line).ops


def test_an_item_of_no_length_is_skipped_and_the_text_is_kept():
    assert merge_updates([UPDATES[0], b"\1\1\7\0\0\0\0"]) == ("ferns é 🌿", False, True)


def test_a_first_update_that_ends_at_its_length_is_skipped():
    assert merge_updates([b"\1\1\7\0\4" + IN_ROOT + b"\0"]) == ("", False, True)


def test_an_item_inside_another_item_is_skipped_in_either_order():
    inside_client_seven = b"\1\1\x09\0\4\0\7\3\1x\0"
    for updates in ([UPDATES[0], inside_client_seven], [inside_client_seven, UPDATES[0]]):
        assert merge_updates(updates) == ("ferns é 🌿", False, True)
