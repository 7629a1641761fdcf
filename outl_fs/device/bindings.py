"""A binding ties one copy of a workspace to the actor that this device writes under there."""

import os
import re
from enum import StrEnum
from typing import NamedTuple

from outl_fs.device import records
from outl_fs.device.evidence import (
    RecordedPlace,
    decode_path,
    encode_path,
    evidence_from,
    evidence_values,
)
from outl_fs.system import ulid
from outl_fs.system.files import plain_path
from outl_fs.system.text import short_hash, trim
from outl_fs.system.volumes import Evidence, Place

VERSION = "1"
_ROOT_AS_WRITTEN = re.compile(r"\Aactor=[^\r\n]*\nroot=(.*)\nmachine=", re.DOTALL)


class Origin(StrEnum):
    """How a directory got its actor."""

    NEW = "new"
    ADOPTED = "adopted"
    FORKED = "forked"
    MOVED = "moved"
    REPLACED = "replaced"
    ROLLED_BACK = "rolled-back"
    DATED_AHEAD = "dated-ahead"
    UNKNOWN = "unknown"


def workspace_key(workspace_id: str) -> str:
    if re.fullmatch("[A-Za-z0-9_-]{1,64}", workspace_id):
        return workspace_id
    return "h-" + short_hash(workspace_id)


def lossy_text(root: str) -> str:
    """A path as Rust turns it into text: bytes that are not UTF-8 become U+FFFD."""
    return os.fsencode(root).decode(errors="replace")


def root_as_value(root: str) -> str:
    """A root as the format can hold it. U+FFFD marks a loss, and stops outl from collecting it."""
    text = re.sub("[\r\n]", "\ufffd", lossy_text(root))
    if os.name == "nt" and not text.startswith("\\\\?\\"):
        text = _extended_windows_path(text)
    if trim(text) != text:
        return trim(text) + "\ufffd"
    return text


def _extended_windows_path(path: str) -> str:
    if path.startswith("\\\\"):
        return "\\\\?\\UNC" + path[1:]
    return "\\\\?\\" + path


def fits_the_format(root: str) -> bool:
    return "\ufffd" not in root_as_value(root)


def primary_name(workspace_id: str) -> str:
    return f"actors/{workspace_key(workspace_id)}"


def instance_name(workspace_id: str, root: str) -> str:
    text = root_as_value(root) if os.name == "nt" else lossy_text(root)
    return f"{primary_name(workspace_id)}.{short_hash(text)}"


class Binding(NamedTuple):
    name: str  # The file, relative to the store.
    content: bytes
    mtime_ns: int | None  # None if the file could not be read.
    record: records.Record
    damage: str | None
    actor: str | None
    root: str | None
    root_is_exact: bool  # False if the record's format may have mangled the path.

    @property
    def evidence(self) -> Evidence | None:
        values = self.record.values
        return evidence_from(values) if "fs_origin" in values else None

    @property
    def site(self) -> RecordedPlace:
        device = self.record.values.get("dev")
        return RecordedPlace(self.root, self.root_is_exact, device, self.evidence)

    @property
    def machine(self) -> str | None:
        return self.record.values.get("machine")

    @property
    def workspace_key(self) -> str:
        return self.name.rpartition("/")[2].partition(".")[0]

    @property
    def is_newer(self) -> bool:
        return self.record.values.get("fs_version", VERSION) != VERSION and not self.damage

    @property
    def origin(self) -> tuple[Origin, str | None]:
        """How the copy got its actor, and the root that it was moved or forked from."""
        values = self.record.values
        try:
            origin = Origin(values.get("fs_origin", ""))
        except ValueError:
            origin = Origin.UNKNOWN
        if "fs_from" in values:
            return origin, decode_path(values["fs_from"])
        return origin, None

    def usable_by(self, machine_id: str | None) -> bool:
        return self.damage is None and self.machine in (None, machine_id)


def binding_content(
    actor: str, machine: str, place: Place, origin: Origin, source: str | None
) -> bytes:
    """outl's four keys in its order, then ours, which it ignores."""
    root = root_as_value(place.path)
    return records.serialise(
        {
            "actor": actor,
            "root": root,
            "machine": machine,
            "dev": str(place.device) if os.name == "posix" else None,
            "fs_version": VERSION,
            "fs_root": None if root == place.path else encode_path(place.path),
            **evidence_values(place.evidence),
            "fs_origin": origin,
            "fs_from": None if source is None else encode_path(source),
        }
    )


def parse_binding(name: str, content: bytes, mtime_ns: int) -> Binding:
    record, damage = records.inspect(content)
    values = record.values
    actor = ulid.parse(values.get("actor"))
    if damage is None and actor is None:
        damage = "names no valid actor"
    root = values.get("root") or None
    exact = root is not None and "\ufffd" not in root and b"\r" not in content
    if "fs_root" in values:
        root, exact = decode_path(values["fs_root"]), True
    elif root and (written := _root_as_written(content.decode())) not in (None, root):
        root, exact = written, False
    if root:
        root = plain_path(root)
    return Binding(name, content, mtime_ns, record, damage, actor, root, exact)


def unreadable_binding(name: str, cause: str) -> Binding:
    nothing = records.Record({}, lossy=True)
    return Binding(name, b"", None, nothing, f"cannot be read ({cause})", None, None, False)


def _root_as_written(text: str) -> str | None:
    """outl escapes nothing, so a root with a newline in it runs on up to the `machine` line."""
    match = _ROOT_AS_WRITTEN.match(text)
    if match is None or "\ndev=" in match[1]:
        return None
    return match[1]
