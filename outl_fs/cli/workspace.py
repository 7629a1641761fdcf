"""`outl init` and `outl workspace`."""

import click

from outl_fs.cli import entries
from outl_fs.cli.app import App, Command, Group, NotOurCommand, shared_options
from outl_fs.cli.move import move
from outl_fs.cli.output import field_lines


@click.command(cls=Command)
@click.argument("path", required=False)
@click.option(
    "--scope",
    type=click.Choice(["global", "per-page"]),
    default="global",
    help="Only `global`, one log for each device, is written by outl-fs.",
)
@click.pass_obj
def init(app: App, path: str | None, scope: str) -> None:
    """Create a workspace at PATH, keeping whatever is already there."""
    from outl_fs.cli.session import opened, respond

    context = click.get_current_context()
    if scope != "global":
        raise NotOurCommand("outl-fs reads per-page logs but does not write them.", context)
    root = (
        app.find_folder(path, as_path=True, follow_moves=False)
        if path is not None or app.workspace is not None
        else None
    )
    if root is None:
        raise click.UsageError("Name the folder: outl init PATH", context)
    with opened(root, initialise=True) as made:
        identity = {"root": root, "actor": made.actor, "workspace_id": made.workspace_id}
        places = {
            "ops": root / "ops" / f"ops-{made.actor}.jsonl",
            "config": root / ".outl" / "config.toml",
            "journal": root / "journals" / f"{made.today()}.md",
            "scope": scope,
        }
    lines = [
        f"Initialized outl workspace at {root}",
        *(f"  {line}" for line in field_lines(places)),
    ]
    respond(app, made, {**identity, **places}, lines)


@click.group(cls=Group, params=shared_options())
def workspace() -> None:
    """List, set up, move and forget workspaces."""


for command in (entries.list_entries, entries.add, entries.set_setting, move, entries.forget):
    workspace.add_command(command)


@workspace.command()
@click.pass_obj
def info(app: App) -> None:
    """Show the workspace, its size, and the actor that this device writes under there."""
    from outl_fs.cli.session import opened, respond

    root = app.require_folder()
    with opened(root) as found:
        data = {
            "root": root,
            "workspace_id": found.workspace_id,
            "actor": found.actor,
            "ephemeral_actor": found.would_use_standby(),
            "ops_dir": root / "ops",
            "pages_dir": root / "pages",
            "journals_dir": root / "journals",
            **found.counts()._asdict(),
        }
    standby = "yes, another program holds the actor's lock" if data["ephemeral_actor"] else None
    respond(app, found, data, field_lines(data | {"ephemeral_actor": standby}))
