"""The `outl registry` commands of the operator, who has the database."""

import sys
from pathlib import Path

import click

from outl_fs.cli.app import App
from outl_fs.cli.output import answer, field_lines, notify, print_json, print_table, say
from outl_fs.cli.registry.common import ExtraCommand, as_data, state_of
from outl_fs.registry.address import Address, is_id, parse_name, parse_origin, require_namespace
from outl_fs.system.text import counted

_database_option = click.option(
    "--database",
    "dsn",
    metavar="DSN",
    required=True,
    envvar="OUTL_REGISTRY_DATABASE",
    help="PostgreSQL's connection string. Default: $OUTL_REGISTRY_DATABASE.",
)
_revoke_option = click.option("--revoke", is_flag=True, help="Take it back instead.")
_FILE = click.Path(exists=True, dir_okay=False)


def _report(app: App, data: dict[str, object], changed: bool, line: str) -> None:
    answer(app, data | {"changed": changed}, [line if changed else f"{line} Nothing was changed."])


@click.command(cls=ExtraCommand)
@_database_option
@click.option("--listen", metavar="HOST:PORT", required=True, help="Where to listen.")
@click.option(
    "--origin",
    metavar="URL",
    help="The address that members use. Default: the database's, else --listen if on loopback.",
)
@click.option(
    "--pool",
    type=click.IntRange(1),
    default=4,
    show_default=True,
    metavar="N",
    help="The most database connections for this process.",
)
@click.option("--certificate", type=_FILE, help="Serve HTTPS with this PEM chain, and no proxy.")
@click.option("--certificate-key", type=_FILE, help="Its key, unless that is in the same file.")
@click.pass_obj
def serve(
    app: App,
    dsn: str,
    listen: str,
    origin: str | None,
    pool: int,
    certificate: str | None,
    certificate_key: str | None,
) -> None:
    """Apply the migrations, and serve. Any number of these can share one database."""
    from outl_fs.registry.server import serving

    def announce(url: str) -> None:
        answer(app, {"listening": url}, [f"Listening on {url}"])
        sys.stdout.flush()

    if certificate_key and not certificate:
        raise click.UsageError("--certificate-key needs --certificate.")
    serving.serve(
        serving.Settings(dsn, listen, origin, pool, certificate, certificate_key), announce
    )


@click.command(cls=ExtraCommand)
@click.argument("namespace")
@click.argument("user")
@_database_option
@_revoke_option
@click.pass_obj
def grant(app: App, namespace: str, user: str, dsn: str, revoke: bool) -> None:
    """Let USER claim names in NAMESPACE, a hostname that leads to this registry."""
    from outl_fs.registry.server import operating
    from outl_fs.registry.signatures import require_user

    require_namespace(namespace)
    require_user(user)
    changed = operating.operate(dsn, lambda db: operating.grant(db, namespace, user, revoke=revoke))
    line = f"{user} may{' not' * revoke} claim names in @{namespace}."
    _report(app, {"namespace": namespace, "user": user, "granted": not revoke}, changed, line)


@click.command(cls=ExtraCommand)
@click.argument("user")
@_database_option
@_revoke_option
@click.pass_obj
def admit(app: App, user: str, dsn: str, revoke: bool) -> None:
    """Let USER claim names and register workspaces under `configure --claims admitted`."""
    from outl_fs.registry.server import operating
    from outl_fs.registry.signatures import require_user

    require_user(user)
    changed = operating.operate(dsn, lambda db: operating.admit(db, user, revoke=revoke))
    line = f"{user} is not admitted." if revoke else f"{user} is admitted."
    _report(app, {"user": user, "admitted": not revoke}, changed, line)
    settings = operating.operate(dsn, lambda db: operating.configure(db, None, None))
    if settings["claims"] == "anyone":
        step = "`outl registry configure --claims admitted`"
        notify([f"anyone can claim names here until you run {step}."])


@click.command(cls=ExtraCommand)
@_database_option
@click.pass_obj
def owners(app: App, dsn: str) -> None:
    """List every name in the database, with its owner."""
    from outl_fs.registry.server import operating

    names = operating.operate(dsn, operating.every_name)
    if app.as_json:
        print_json({"names": [as_data(name) for name in names]})
    elif names:
        rows = [[each.name, state_of(each), each.owner or "", each.target or ""] for each in names]
        print_table(["Name", "State", "Owner", "Target"], rows)
    else:
        say("Nobody has claimed a name yet.", err=True)


@click.command(cls=ExtraCommand)
@click.argument("name")
@click.option("--for", "user", metavar="USER", help="The one user who may claim it.")
@_database_option
@click.pass_obj
def reserve(app: App, name: str, user: str | None, dsn: str) -> None:
    """Keep NAME from being claimed."""
    from outl_fs.registry.server import operating
    from outl_fs.registry.signatures import require_user

    address, holder = parse_name(name), None if user is None else require_user(user)
    changed = operating.operate(dsn, lambda db: operating.reserve(db, address, holder))
    line = f"{address} is reserved{f' for {user}' if user else ''}."
    _report(app, {"name": str(address), "user": user}, changed, line)


@click.command(cls=ExtraCommand)
@click.argument("subject", metavar="NAME_OR_ID")
@click.argument("user")
@_database_option
@click.pass_obj
def reassign(app: App, subject: str, user: str, dsn: str) -> None:
    """Give a name or a workspace to USER without its owner, as when a key is lost."""
    from outl_fs.registry.server import operating
    from outl_fs.registry.signatures import require_user

    address = Address(subject) if is_id(subject) else parse_name(subject)
    require_user(user)
    changed = operating.operate(dsn, lambda db: operating.reassign(db, address, user))
    _report(app, {"subject": str(address), "user": user}, changed, f"{address} belongs to {user}.")


@click.command(cls=ExtraCommand)
@click.argument("origin")
@_database_option
@_revoke_option
@click.pass_obj
def allow(app: App, origin: str, dsn: str, revoke: bool) -> None:
    """Let this registry follow names and moves to the one at ORIGIN."""
    from outl_fs.registry.server import operating

    peer = parse_origin(origin)
    changed = operating.operate(dsn, lambda db: operating.allow(db, peer, revoke=revoke))
    line = f"This registry may{' not' * revoke} contact {peer}."
    _report(app, {"origin": peer, "allowed": not revoke}, changed, line)


@click.command(cls=ExtraCommand)
@_database_option
@click.option(
    "--changes", type=click.Choice(["on", "off"]), help="Whether members can change things."
)
@click.option(
    "--connections",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="The most database connections for all servers together.",
)
@click.option(
    "--claims",
    type=click.Choice(["anyone", "admitted"]),
    help="Who can claim names and register workspaces. See `admit`.",
)
@click.pass_obj
def configure(
    app: App, dsn: str, changes: str | None, connections: int | None, claims: str | None
) -> None:
    """Show the settings that all servers share, after changing those that are given."""
    from outl_fs.registry.server import operating

    accepts = None if changes is None else changes == "on"
    limited = None if claims is None else claims == "admitted"
    data = operating.operate(dsn, lambda db: operating.configure(db, accepts, connections, limited))
    shown = {
        "changes": "on" if data["changes"] else "off",
        "allowed": ", ".join(data["allowed"]) or None,
        "grants": None,
        "admitted": None,
    }
    grants = [f"@{each['namespace']} is granted to {each['user']}" for each in data["grants"]]
    admitted = [f"{user} is admitted" for user in data["admitted"]]
    answer(app, data, [*field_lines(data | shown), *grants, *admitted])


@click.command(cls=ExtraCommand)
@click.argument("file", type=click.Path(path_type=Path))
@_database_option
@click.pass_obj
def load(app: App, file: Path, dsn: str) -> None:
    """Load existing names from a JSON Lines FILE, while changes are switched off."""
    from outl_fs.registry.server import loading, operating

    rows = loading.read_names(file)
    added = operating.operate(dsn, lambda db: loading.load(db, file, rows))
    line = f"Loaded {counted(added, 'name')}; {len(rows) - added:,} were there already."
    answer(app, {"loaded": added, "unchanged": len(rows) - added}, [line])


COMMANDS = (serve, owners, admit, grant, reserve, reassign, allow, configure, load)
