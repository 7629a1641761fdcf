"""The `outl registry` commands that work on names."""

from typing import TYPE_CHECKING, Any

import click

from outl_fs.cli.app import App
from outl_fs.cli.output import answer, field_lines, print_json, print_table, say
from outl_fs.cli.registry import common, workspaces
from outl_fs.cli.registry.common import ExtraCommand, as_data, revision_option, server_option
from outl_fs.device.store import DeviceStore
from outl_fs.registry.address import parse_origin, parse_target

if TYPE_CHECKING:
    from outl_fs.registry.client import Client
    from outl_fs.registry.messages import NameChange

_to_option = click.option(
    "--to",
    "target",
    metavar="TARGET",
    help="An id, a URL on another server, or @namespace/name. Default: the -w workspace.",
)


def _report(app: App, outcome: "NameChange", what: str, *more: str) -> None:
    name = outcome.name
    line = (
        f"{name.url} {'now' if outcome.changed else 'already'} {what} (revision {name.revision})."
    )
    answer(app, as_data(name) | {"changed": outcome.changed}, [line, *more])


def _target(app: App, target: str | None) -> str:
    return common.workspace_id(app) if target is None else str(parse_target(target))


def _existing(server: str | None, name: str, revision: int | None) -> tuple["Client", str, int]:
    from outl_fs.registry import routes

    origin, address = common.name_on(server, name)
    client = common.signed_client(origin)
    expected = client.get(routes.NAME, address).revision if revision is None else revision
    return client, str(address), expected


@click.command(cls=ExtraCommand)
@click.argument("name")
@server_option
@_to_option
@workspaces.location_options
@click.pass_obj
def claim(
    app: App,
    name: str,
    server: str | None,
    target: str | None,
    git: str | None,
    syncthing: str | None,
) -> None:
    """Claim NAME or @namespace/NAME for the -w workspace.

    Whoever first registers an id on a server owns that workspace there.
    """
    from outl_fs.registry import messages, routes

    origin, address = common.name_on(server, name)
    location, aim = workspaces.location_from(git, syncthing), _target(app, target)
    if location and target:
        raise click.UsageError("A location belongs to the -w workspace, so it cannot go with --to.")
    client = common.signed_client(origin)
    if location and (found := client.registration(aim)) and found.owner != client.user:
        # First, so that its refusal does not come after the name has been used up.
        workspaces.publish_to(client, aim, location)
    outcome = client.send(routes.CLAIM, messages.Claim(str(address), aim))
    if location:
        workspaces.publish_to(client, aim, location)
    _report(app, outcome, f"means workspace {outcome.name.workspace_id}")


@click.command(cls=ExtraCommand)
@click.argument("name")
@server_option
@_to_option
@revision_option
@click.pass_obj
def retarget(
    app: App, name: str, server: str | None, target: str | None, revision: int | None
) -> None:
    """Point your NAME elsewhere, or bring it back into use."""
    from outl_fs.registry import messages, routes

    aim = _target(app, target)
    client, address, expected = _existing(server, name, revision)
    if target is None and (now := client.get(routes.NAME, address)).workspace_id == aim:
        # It reaches this workspace on another server, where the id alone would register it twice.
        aim = now.target or aim
    outcome = client.send(routes.RETARGET, messages.Retarget(address, aim, expected))
    if outcome.changed:
        common.forget_last_answer(f"{client.origin}/{address}")
    _report(app, outcome, f"means workspace {outcome.name.workspace_id}")


@click.command(cls=ExtraCommand)
@click.argument("name")
@click.argument("user")
@server_option
@revision_option
@click.pass_obj
def transfer(app: App, name: str, user: str, server: str | None, revision: int | None) -> None:
    """Give your NAME to USER, which is the key that their `whoami` prints.

    It goes on resolving, but is not shown as a workspace's address until they accept it.
    """
    from outl_fs.registry import messages, routes
    from outl_fs.registry.signatures import require_user

    require_user(user)
    client, address, expected = _existing(server, name, revision)
    outcome = client.send(routes.TRANSFER, messages.Transfer(address, user, expected))
    if outcome.name.accepted:
        _report(app, outcome, f"belongs to {user}")
    else:
        step = f"They can take it with `outl registry accept {outcome.name.url}`."
        _report(app, outcome, f"waits for {user} to accept it", step)


@click.command(cls=ExtraCommand)
@click.argument("name")
@server_option
@revision_option
@click.pass_obj
def accept(app: App, name: str, server: str | None, revision: int | None) -> None:
    """Keep a NAME that someone has transferred to you.

    From then on it can be shown as your workspace's address. `list` shows what is offered.
    """
    from outl_fs.registry import messages, routes

    client, address, expected = _existing(server, name, revision)
    outcome = client.send(routes.ACCEPT, messages.Reply(address, expected))
    _report(app, outcome, "belongs to you")


@click.command(cls=ExtraCommand)
@click.argument("name")
@server_option
@revision_option
@click.pass_obj
def decline(app: App, name: str, server: str | None, revision: int | None) -> None:
    """Send back a NAME that someone has transferred to you."""
    from outl_fs.registry import messages, routes

    client, address, expected = _existing(server, name, revision)
    outcome = client.send(routes.DECLINE, messages.Reply(address, expected))
    _report(app, outcome, f"belongs to {outcome.name.owner or 'the operator'}")


@click.command(cls=ExtraCommand)
@click.argument("name")
@server_option
@revision_option
@click.pass_obj
def deactivate(app: App, name: str, server: str | None, revision: int | None) -> None:
    """Stop your NAME from resolving. It stays yours."""
    from outl_fs.registry import messages, routes

    client, address, expected = _existing(server, name, revision)
    outcome = client.send(routes.DEACTIVATE, messages.Deactivate(address, expected))
    common.forget_last_answer(f"{client.origin}/{address}")
    _report(app, outcome, "leads nowhere, and stays yours")


@click.command("list", cls=ExtraCommand)
@server_option
@click.pass_obj
def list_names(app: App, server: str | None) -> None:
    """List your names on a server, and those that are offered to you."""
    found = common.signed_client(common.origin_of(server)).names(with_offers=True)
    names = [each for each in found if each.accepted]
    offers = [each for each in found if not each.accepted]
    if app.as_json:
        print_json({"names": list(map(as_data, names)), "offers": list(map(as_data, offers))})
    elif found:
        rows = [
            [each.url, common.state_of(each), str(each.revision), each.target or ""]
            for each in names + offers
        ]
        print_table(["Name", "State", "Revision", "Target"], rows)
        if offers:
            step = "`outl registry accept NAME` or `outl registry decline NAME`"
            say(f"Answer an offer with {step}.", err=True)
    else:
        say("You have no names there. Get one with `outl registry claim NAME`.", err=True)


@click.command(cls=ExtraCommand)
@server_option
@click.pass_obj
def whoami(app: App, server: str | None) -> None:
    """Show your key and, given a server, your home and namespaces there."""
    from outl_fs.registry import routes
    from outl_fs.registry.keys import key_file
    from outl_fs.registry.signatures import user_of

    data = {"user": user_of(common.users_key()), "key_file": str(key_file(DeviceStore()))}
    member: dict[str, Any] = {"server": None, "home": None, "namespaces": []}
    if server:
        member = as_data(common.signed_client(parse_origin(server)).get(routes.MEMBER))
    shown = data | member | {"namespaces": ", ".join(member["namespaces"]) or None}
    answer(app, data | member, field_lines(shown))


COMMANDS = (claim, retarget, transfer, accept, decline, deactivate, list_names, whoami)
