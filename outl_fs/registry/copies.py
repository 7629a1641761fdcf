"""From a URL to this device's copy of that workspace."""

from collections.abc import Callable

from outl_fs.catalog.entries import Entry
from outl_fs.catalog.refs import look_up_checked
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.registry import last_answers
from outl_fs.registry.address import Url, parse_url
from outl_fs.registry.client import PATIENCE_SECONDS, Client
from outl_fs.registry.keys import signing_key
from outl_fs.registry.messages import Location, Resolution
from outl_fs.system.text import shell_word
from outl_fs.system.times import local_text

Notify = Callable[[list[str]], None]

# The second is what a proxy in front of a stopped registry says. Any other refusal is an answer.
_OUTAGES = ("UNAVAILABLE", "BAD_ANSWER")
_SECONDS_WITH_A_LAST_ANSWER = 5


def ask(
    store: DeviceStore, url: Url, notify: Notify, seconds: float = PATIENCE_SECONDS
) -> Resolution:
    """What the registry says now, which becomes its last answer."""
    # Only the empty path depends on who asks, so no other lookup says who does.
    key = None if url.address.subject else signing_key(store, notify)
    try:
        found = Client(url.origin, key, seconds).resolve(url.address)
    except OutlError as error:
        if error.code not in _OUTAGES:
            last_answers.forget(store, url)
        raise
    last_answers.remember(store, url, found)
    return found


def resolve_url(store: DeviceStore, text: str, notify: Notify) -> Resolution:
    """What the registry says now or, in an outage, what it said last."""
    url = parse_url(text)
    last = last_answers.recall(store, url)
    if last is None:
        return ask(store, url, notify)
    try:
        return ask(store, url, notify, _SECONDS_WITH_A_LAST_ANSWER)
    except OutlError as error:
        if error.code not in _OUTAGES:
            raise
        cause = error.message.removeprefix("temporarily unavailable: ")
    when = local_text(last.seconds)
    notify([f"{cause}. Using the registry's last answer for {url}, from {when}."])
    return last.resolution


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
