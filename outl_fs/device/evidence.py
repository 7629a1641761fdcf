"""What is recorded about a directory, so that it can be recognised later."""

import os
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from outl_fs.system.volumes import Evidence, Volume


class RecordedPlace(NamedTuple):
    root: str | None
    root_is_exact: bool  # False if the record's format may have mangled the path.
    device: str | None  # `st_dev` as it was written, which is all that outl (Rust) records.
    evidence: Evidence | None


def encode_path(path: str) -> str:
    return quote(os.fsencode(path), safe="/:\\")


def decode_path(text: str) -> str:
    return os.fsdecode(unquote_to_bytes(text)) if "%" in text else text


def evidence_values(evidence: Evidence) -> dict[str, str]:
    volume = evidence.volume
    values = {
        "fs_volume": volume.id,
        "fs_type": encode_path(volume.type),
        "fs_mount": encode_path(volume.mount),
        "fs_subtree": encode_path(volume.subtree),
        "fs_inode": evidence.inode,
        "fs_birth": evidence.birth,
        "fs_inode_hint": evidence.hint,
    }
    return {key: str(value) for key, value in values.items() if value is not None}


def evidence_from(values: Mapping[str, str]) -> Evidence | None:
    try:
        volume = Volume(
            values.get("fs_volume"),
            decode_path(values["fs_type"]),
            decode_path(values["fs_mount"]),
            decode_path(values["fs_subtree"]),
        )
        return Evidence(
            volume,
            inode=_number(values, "fs_inode"),
            birth=_number(values, "fs_birth"),
            hint=_number(values, "fs_inode_hint"),
        )
    except (KeyError, ValueError):
        return None


def _number(values: Mapping[str, str], key: str) -> int | None:
    return int(values[key]) if key in values else None
