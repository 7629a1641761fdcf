"""The `outl registry` commands that work on a workspace."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from outl_fs.cli.app import App
from outl_fs.cli.output import answer, field_lines
from outl_fs.cli.registry import common
from outl_fs.cli.registry.common import ExtraCommand, as_data, revision_option, server_option
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.registry.address import Address, parse_origin, require_id

if TYPE_CHECKING:
    from msgspec import UnsetType

    from outl_fs.registry.client import Client
    from outl_fs.registry.messages import Location, RegistrationChange


def location_options(command: Callable[..., Any]) -> Callable[..., Any]:
    git = click.option("--git", metavar="URL", help="Publish where members can clone it.")
    syncthing = click.option("--syncthing", metavar="FOLDER_ID", help="Publish its folder id.")
    return git(syncthing(command))


def location_from(git: str | None, syncthing: str | None) -> "Location | None":
    import msgspec

    from outl_fs.registry.messages import Location

    if git is not None and syncthing is not None:
        raise click.UsageError("Give --git or --syncthing, not both.")
    kind, value = ("git", git) if syncthing is None else ("syncthing", syncthing)
    try:
        return None if value is None else msgspec.convert({"kind": kind, "value": value}, Location)
    except msgspec.ValidationError as error:
        raise OutlError("INVALID_ARG", f"--{kind} is refused: {error}", "Give another.") from error


def publish_to(
    client: "Client",
    workspace_id: str,
    location: "Location | UnsetType | None",
    revision: int | None = None,
    *,
    home: bool = False,
) -> "RegistrationChange":
    from outl_fs.registry import messages, routes

    if revision is None:
        found = client.registration(workspace_id)
        revision = found.revision if found else 0
    return client.send(routes.PUBLISH, messages.Publish(workspace_id, revision, location, home))


def _shown(location: "Location | None") -> str | None:
    return f"{location.kind} {location.value}" if location else None


@click.command(cls=ExtraCommand)
@click.argument("url")
@server_option
@click.pass_obj
def resolve(app: App, url: str, server: str | None) -> None:
    """Show which workspace URL means, which server has it, and where to get a copy.

    With --server or $OUTL_REGISTRY, a name or an id is enough.
    """
    found = common.resolved(server, url)
    fields = {
        "workspace": found.workspace_id,
        "block": found.block_id,
        "server": found.server,
        "owner": found.owner,
        "location": _shown(found.location),
        "via": " -> ".join(found.via),
    }
    answer(app, as_data(found), field_lines(fields))


@click.command(cls=ExtraCommand)
@server_option
@location_options
@click.option("--no-location", is_flag=True, help="Withdraw the location.")
@click.option("--home", is_flag=True, help="Make it what the server's empty path means for you.")
@revision_option
@click.pass_obj
def publish(
    app: App,
    server: str | None,
    git: str | None,
    syncthing: str | None,
    no_location: bool,
    home: bool,
    revision: int | None,
) -> None:
    """Register the -w workspace's id, and say where to get a copy."""
    from msgspec import UNSET

    origin, location = common.origin_of(server), location_from(git, syncthing)
    if location and no_location:
        raise click.UsageError("Give a location or --no-location, not both.")
    workspace_id, wanted = common.workspace_id(app), None if no_location else location or UNSET
    outcome = publish_to(common.signed_client(origin), workspace_id, wanted, revision, home=home)
    found = outcome.registration
    assert found is not None
    if home and outcome.changed:
        common.forget_last_answer(origin)
    fields = {
        "url": f"{found.server}/{workspace_id}",
        "owner": found.owner,
        "location": _shown(found.location),
        "revision": found.revision,
    }
    answer(app, as_data(found) | {"changed": outcome.changed}, field_lines(fields))


@click.command(cls=ExtraCommand)
@server_option
@click.option("--block", metavar="ID", help="Address one block in it.")
@click.pass_obj
def url(app: App, server: str | None, block: str | None) -> None:
    """Print the best address of the -w workspace."""
    from outl_fs.registry.client import Client
    from outl_fs.registry.keys import key_file, read_key

    workspace = Address(common.workspace_id(app), "", None if block is None else require_id(block))
    best = Client(common.origin_of(server), read_key(key_file(DeviceStore()))).best_url(workspace)
    answer(app, {"url": best, "workspace_id": workspace.subject}, [best])


@click.command(cls=ExtraCommand)
@server_option
@click.option("--to", "destination", metavar="URL", required=True, help="The other registry.")
@click.option("--cancel", is_flag=True, help="End a move that has not been committed.")
@revision_option
@click.pass_obj
def move(
    app: App, server: str | None, destination: str, cancel: bool, revision: int | None
) -> None:
    """Move your -w workspace to another registry. Its old addresses keep working.

    If it is interrupted, run it again.
    """
    from outl_fs.registry.mover import Mover

    source, destination = common.origin_of(server), parse_origin(destination)
    workspace_id = common.workspace_id(app)
    mover = Mover(workspace_id, source, destination, common.users_key())
    if cancel:
        changed = mover.cancel(revision)
        line = f"{'Cancelled the' if changed else 'There is no'} move to {destination}."
    else:
        changed = mover.move(revision)
        line = f"{'Moved' if changed else 'Had already moved'} to {destination}/{workspace_id}."
    data = {"workspace_id": workspace_id, "source": source, "destination": destination}
    answer(app, data | {"cancelled": cancel, "changed": changed}, [line])


COMMANDS = (resolve, publish, url, move)
