"""From a URL to this device's copy of that workspace."""

from collections.abc import Callable

from outl_fs.catalog.entries import Entry
from outl_fs.catalog.refs import look_up_checked
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.registry.address import parse_url
from outl_fs.registry.client import Client
from outl_fs.registry.keys import signing_key
from outl_fs.registry.messages import Location, Resolution
from outl_fs.system.text import shell_word


def resolve_url(store: DeviceStore, url: str, notify: Callable[[list[str]], None]) -> Resolution:
    origin, address = parse_url(url)
    # Only the empty path depends on who asks, so no other lookup says who does.
    client = Client(origin) if address.subject else Client(origin, signing_key(store, notify))
    return client.resolve(address)


def how_to_get(location: Location | None) -> str:
    if location is None:
        return "Its owner has published no location, so ask them for a copy"
    if location.kind == "git":
        return f"Get a copy with `git clone -- {shell_word(location.value)}`"
    return f"Ask a member to share the Syncthing folder {shell_word(location.value)} with you"


def local_copy(store: DeviceStore, url: str, resolution: Resolution) -> Entry:
    if entry := look_up_checked(store, resolution.workspace_id):
        return entry
    raise OutlError(
        "NO_WORKSPACE",
        f"{url} is workspace {resolution.workspace_id}, and this device knows no copy of it",
        f"{how_to_get(resolution.location)}. Once you have one, run `outl workspace add PATH`.",
    )
