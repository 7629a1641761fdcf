"""What outl 0.12 (Rust) would make of a device store. Writes nothing, and uses none of our code."""

import hashlib
import os
import re
import tomllib
from pathlib import Path

_WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


def _trim(text):
    return text.strip(_WHITESPACE)


def _h16(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _ulid(text):
    if not re.fullmatch(f"[{_DIGITS}{_DIGITS.lower()}]{{26}}", text or ""):
        return None
    text = text.upper()
    return _DIGITS[_DIGITS.index(text[0]) % 8] + text[1:]  # 26 digits hold two bits too many.


def read_record(path):
    """A record's keys. Like Rust, this fails on a file that is unreadable or not UTF-8."""
    try:
        text = path.read_bytes().decode()
    except FileNotFoundError:
        return {}
    values = {}
    for line in filter(None, map(_trim, text.split("\n"))):
        key, equals, value = line.partition("=")
        if equals:
            values.setdefault(_trim(key), _trim(value))
        else:
            values = {"actor": line, "id": line} | values
    return values


def machine_id(store, raw_host):
    """The id that Rust would keep on this host, or None if it would mint one."""
    record = read_record(store / "machine-id")
    raw_host = _trim(raw_host)
    if raw_host and record.get("host") not in (None, _h16(raw_host)):
        return None
    return record.get("id")


def actor(store, root, raw_host):
    """The actor that Rust would write under at `root`, or None if it would mint one."""
    ours = machine_id(store, raw_host)
    root = Path(os.path.realpath(root))
    root_text = os.fsencode(root).decode(errors="replace")
    workspace_id = _workspace_id(root)
    plain = re.fullmatch("[A-Za-z0-9_-]{1,64}", workspace_id)
    key = workspace_id if plain else f"h-{_h16(workspace_id)}"

    instance = read_record(store / "actors" / f"{key}.{_h16(root_text)}")
    if found := _usable_actor(instance, ours):
        return found
    primary = read_record(store / "actors" / key)
    found = _usable_actor(primary, ours)
    if found is None:
        return _claimed_actor(root, ours)
    if primary.get("root") in (None, root_text) or _has_left(primary["root"], workspace_id):
        return found
    return None


def _workspace_id(root):
    return _trim(Path(root, ".outl", "workspace-id").read_bytes().decode())


def _usable_actor(binding, ours):
    return _ulid(binding.get("actor")) if binding.get("machine") in (None, ours) else None


def _claimed_actor(root, ours):
    config = tomllib.loads((root / ".outl" / "config.toml").read_bytes().decode())
    settings = config.get("workspace", {})
    claimed = ours is not None and settings.get("actor_claimed_by") == ours
    return _ulid(settings.get("actor_id")) if claimed else None


def _has_left(old_root, workspace_id):
    try:
        return _workspace_id(old_root) != workspace_id
    except FileNotFoundError:
        return True
    except (OSError, ValueError):
        return False
