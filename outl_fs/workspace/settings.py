"""The two TOML files that outl reads: a workspace's config.toml, and the user's global one."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from outl_fs.device.locations import global_config_directory
from outl_fs.device.resolve import Claim
from outl_fs.errors import OutlError
from outl_fs.system import ulid
from outl_fs.system.files import read_file
from outl_fs.system.text import decode_saved_text, shell_word

_SIZE_LIMIT = 1 << 20


def _load(path: Path) -> dict[str, Any] | None:
    content = read_file(path, _SIZE_LIMIT, follow=True)
    if content is None:
        return None
    import tomllib  # Imported late: a plain folder has no such file.

    return tomllib.loads(decode_saved_text(content))


def global_setting(table: str, key: str) -> str | None:
    """As in outl, a global config that cannot be read counts as empty."""
    try:
        document = _load(global_config_directory() / "config.toml") or {}
        value = document[table][key]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return value if isinstance(value, str) else None


def now() -> datetime:
    """The time in outl's `[calendar] timezone`, else local time."""
    if name := global_setting("calendar", "timezone"):
        from zoneinfo import ZoneInfo  # Imported late: it would add 4% to `page get`.

        with suppress(KeyError, ValueError, OSError):
            return datetime.now(ZoneInfo(name))
    return datetime.now()


def read_claim(config: Path) -> Claim | None:
    """The legacy actor that a workspace's config names, or None if there is no config."""
    try:
        document = _load(config)
    except ValueError as error:
        raise _unusable(config, f"is not valid TOML ({error})") from error
    if document is None:
        return None
    table = document.get("workspace")
    for key in ("actor_id", "created_at"):
        if not isinstance(table, dict) or not isinstance(table.get(key), str):
            raise _unusable(config, f"has no quoted string `{key}` under [workspace]")
    fields = document["workspace"]
    machine = fields.get("actor_claimed_by")
    return Claim(ulid.parse(fields["actor_id"]), machine if isinstance(machine, str) else None)


def _unusable(config: Path, problem: str) -> OutlError:
    init = f"`outl init {shell_word(config.parent.parent)}`"
    hint = f"Correct it, or move it away and {init} writes a fresh one. It holds no notes."
    return OutlError("NO_WORKSPACE", f"{config} {problem}", hint)


def fresh_config(machine_id: str) -> bytes:
    return (
        "[workspace]\n"
        f"actor_claimed_by = {json.dumps(machine_id, ensure_ascii=False)}\n"
        f'actor_id = "{ulid.fresh()}"\n'
        f'created_at = "{datetime.now().astimezone().isoformat()}"\n'
    ).encode()
