"""What the registry's commands share: their options, the user's key, and resolving a URL."""

from typing import TYPE_CHECKING, Any

import click

from outl_fs.cli.app import App, Command
from outl_fs.cli.output import notify
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.registry import require_extra
from outl_fs.registry.address import Url, is_id, parse_address, parse_name, parse_origin, parse_url
from outl_fs.workspace.layout import Layout

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    from outl_fs.registry.client import Client
    from outl_fs.registry.messages import Name, Resolution

server_option = click.option(
    "--server", metavar="URL", envvar="OUTL_REGISTRY", help="The registry. Default: $OUTL_REGISTRY."
)
revision_option = click.option(
    "--revision",
    type=click.IntRange(0),
    metavar="N",
    help="Refuse unless it is at this revision. Default: the one that it has now.",
)


class ExtraCommand(Command):
    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        try:
            return super().make_context(*args, **kwargs)
        except click.UsageError:
            require_extra()  # It is the first thing to mend.
            raise

    def invoke(self, ctx: click.Context) -> Any:
        require_extra()
        return super().invoke(ctx)


def as_data(message: object) -> dict[str, Any]:
    import msgspec

    return dict(msgspec.to_builtins(message))


def users_key() -> "Ed25519PrivateKey":
    from outl_fs.registry.keys import signing_key

    return signing_key(DeviceStore(), notify)


def origin_of(server: str | None) -> str:
    if not server:
        raise OutlError(
            "INVALID_ARG", "no registry is named", "Pass --server, or set OUTL_REGISTRY."
        )
    return parse_origin(server)


def signed_client(origin: str) -> "Client":
    from outl_fs.registry.client import Client

    return Client(origin, users_key())


def name_on(server: str | None, name: str) -> Url:
    """A name, or its whole URL."""
    if "://" not in name:
        return Url(origin_of(server), parse_name(name))
    origin, address = parse_url(name)
    return Url(origin, parse_name(str(address)))


def resolved(server: str | None, text: str) -> "Resolution":
    """A whole URL, or its path on `server`."""
    from outl_fs.registry.copies import ask

    if "://" in text or not text:
        url = parse_url(text)
    else:
        url = Url(origin_of(server), parse_address(text.removeprefix("/")))
    return ask(DeviceStore(), url, notify)


def forget_last_answer(url: str) -> None:
    """After changing what it means, so that an outage does not bring back the old meaning."""
    from outl_fs.registry import last_answers

    last_answers.forget(DeviceStore(), parse_url(url))


def state_of(name: "Name") -> str:
    if not name.accepted:
        return "offered"
    if name.active:
        return "active"
    return "deactivated" if name.target else "reserved"


def workspace_id(app: App) -> str:
    """Of the -w workspace. An id needs no copy on this device."""
    if app.workspace and is_id(app.workspace):
        return app.workspace
    layout = Layout(app.require_folder())
    layout.require_workspace()
    found = layout.read_id()
    if found is None or not is_id(found):
        message = f"{layout.id_file} is missing or is not a ULID, so a registry cannot name it"
        raise OutlError("INVALID_ARG", message, "Wait for sync, or run `outl doctor`.")
    return found
