"""A binding ties one copy of a workspace to the actor that this device writes under there."""

import os
import re
from typing import NamedTuple

from outl_fs.device import records
from outl_fs.system import ulid
from outl_fs.system.text import short_hash

_ROOT_AS_WRITTEN = re.compile(r"\Aactor=[^\r\n]*\nroot=(.*)\nmachine=", re.DOTALL)


def workspace_key(workspace_id: str) -> str:
    if re.fullmatch("[A-Za-z0-9_-]{1,64}", workspace_id):
        return workspace_id
    return "h-" + short_hash(workspace_id)


def lossy_text(root: str) -> str:
    """A path as Rust turns it into text: bytes that are not UTF-8 become U+FFFD."""
    return os.fsencode(root).decode(errors="replace")


def primary_name(workspace_id: str) -> str:
    return f"actors/{workspace_key(workspace_id)}"


def instance_name(workspace_id: str, root: str) -> str:
    return f"{primary_name(workspace_id)}.{short_hash(lossy_text(root))}"


class Binding(NamedTuple):
    name: str  # The file, relative to the store.
    content: bytes
    mtime_ns: int | None  # None if the file could not be read.
    record: records.Record
    damage: str | None
    actor: str | None
    root: str | None
    root_is_exact: bool  # False if the format may have mangled the path.

    @property
    def machine(self) -> str | None:
        return self.record.values.get("machine")

    @property
    def workspace_key(self) -> str:
        return self.name.rpartition("/")[2].partition(".")[0]

    def usable_by(self, machine_id: str | None) -> bool:
        return self.damage is None and self.machine in (None, machine_id)


def parse_binding(name: str, content: bytes, mtime_ns: int) -> Binding:
    record, damage = records.inspect(content)
    actor = ulid.parse(record.values.get("actor"))
    if damage is None and actor is None:
        damage = "names no valid actor"
    root = record.values.get("root") or None
    exact = root is not None and "\ufffd" not in root and b"\r" not in content
    if root and (written := _root_as_written(content.decode())) not in (None, root):
        root, exact = written, False
    return Binding(name, content, mtime_ns, record, damage, actor, root, exact)


def unreadable_binding(name: str, cause: str) -> Binding:
    nothing = records.Record({}, lossy=True)
    return Binding(name, b"", None, nothing, f"cannot be read ({cause})", None, None, False)


def _root_as_written(text: str) -> str | None:
    """outl escapes nothing, so a root with a newline in it runs on up to the `machine` line."""
    match = _ROOT_AS_WRITTEN.match(text)
    return None if match is None or "\ndev=" in match[1] else match[1]
