from dataclasses import dataclass
from typing import Literal

import pytest

from outl_fs.errors import OutlError
from outl_fs.system.documents import DamagedDocument, decode_document, encode_document


@dataclass
class Listing:
    root: str
    sizes: dict[str, int]
    kind: Literal["notes"] = "notes"


def decode(content):
    return decode_document(content, Listing, version=2, source="listing.json")


def test_names_that_are_not_utf8_come_back_as_they_were():
    listing = Listing("/notes/\udcff", {"caf\udce9.md": 3})
    content = encode_document(listing, version=2)
    assert content.startswith(b'{"version": 2, "root": "/notes/\\udcff"')
    assert decode(content) == listing


def test_an_older_version_is_read_and_unknown_keys_are_ignored():
    assert decode(b'{"version": 1, "root": "/", "sizes": {}, "more": 1}') == Listing("/", {})


def test_a_newer_version_is_refused_whatever_else_it_holds():
    with pytest.raises(OutlError, match=r"listing\.json is from a newer outl-fs"):
        decode(b'{"version": 3, "root": []}')


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b'{"root": "\xff"}', "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        (b"null", "not a JSON object"),
        (b'{"root": "/", "sizes": {}}', "`version` is missing"),
        (b'{"version": "2"}', "no number"),
        (b'{"version": 2, "sizes": {}}', "root"),
        (b'{"version": 2, "root": "/", "sizes": {"a": "big"}}', "sizes"),
        (b'{"version": 2, "root": "/", "sizes": {}, "kind": "\\udcff"}', "surrogate"),
    ],
)
def test_any_other_fault_is_damage_and_says_what_is_wrong(content, cause):
    with pytest.raises(DamagedDocument, match=cause):
        decode(content)
