"""How a running Syncthing says that one of its folders is doing."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from outl_fs.sync.syncthing_api import Api, NoAnswer
from outl_fs.sync.syncthing_share import Share

_MOST_FAILURES = 10_000


class Peer(NamedTuple):
    id: str
    is_connected: bool
    last_seen: float | None  # None if it never was.


class Health(NamedTuple):
    error: str  # Why the folder has stopped, if it has.
    waiting: int  # Items that it has yet to fetch or delete, in all of its folder.
    failures: dict[str, str]  # The cause for each item that fails, by its path in that folder.
    peers: list[Peer]


class _FolderStatus(msgspec.Struct, rename="camel"):
    state: str
    error: str = ""
    errors: int = 0
    need_total_items: int = 0


class _Failure(msgspec.Struct):
    path: str
    error: str


class _Failures(msgspec.Struct):
    errors: list[_Failure] | None


class _Statistics(msgspec.Struct, rename="camel"):
    last_seen: datetime


class _Connection(msgspec.Struct):
    connected: bool


class _Connections(msgspec.Struct):
    connections: dict[str, _Connection]


def health_of(share: Share) -> Health:
    """Raises NoAnswer."""
    folder = share.folder.id
    with Api(share.config) as api:
        own_id = api.own_id()
        if own_id not in share.folder.device_ids:
            raise NoAnswer("another Syncthing answers at its address")
        status = api.get("db/status", _FolderStatus, folder=folder)
        failures = {}
        if status.errors and not status.error:
            page = api.get("folder/errors", _Failures, folder=folder, perpage=str(_MOST_FAILURES))
            failures = {each.path: each.error for each in page.errors or ()}
        connections = api.get("system/connections", _Connections).connections
        statistics = api.get("stats/device", dict[str, _Statistics])
    peers = []
    for device in share.folder.device_ids:
        if device != own_id:
            seen = statistics.get(device)
            last_seen = seen.last_seen.timestamp() if seen and seen.last_seen.year > 1971 else None
            is_connected = device in connections and connections[device].connected
            peers.append(Peer(device, is_connected, last_seen))
    error = status.error
    if not error and status.state in ("", "error", "stopped"):
        error = "it gives no reason"
    return Health(error, status.need_total_items, failures, peers)
