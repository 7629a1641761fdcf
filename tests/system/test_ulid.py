"""Derived ids are stored, so every release must work out the same ones."""

import hashlib

from outl_fs.system import ulid


def test_a_derived_id_is_the_hash_of_its_parts_as_documented():
    digest = hashlib.sha256(rb'["page", "caf\u00e9", 0]').digest()
    assert ulid.derived("page", "café", 0) == ulid.encode(int.from_bytes(digest[:16]))
