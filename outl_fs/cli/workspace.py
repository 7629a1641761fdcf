"""`outl init` and `outl workspace`."""

import click

from outl_fs.cli.app import App, Command, Group, NotOurCommand, shared_options
from outl_fs.cli.output import answer, field_lines, notify
from outl_fs.device.store import DeviceStore
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.opening import identify, initialise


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
    context = click.get_current_context()
    if scope != "global":
        raise NotOurCommand("outl-fs reads per-page logs but does not write them.", context)
    root = app.find_folder(path) if path is not None or app.workspace is not None else None
    if root is None:
        raise click.UsageError("Name the folder: outl init PATH", context)
    identity = initialise(Layout(root), DeviceStore())
    notify(identity.notices)
    places = {
        "ops": root / "ops" / f"ops-{identity.actor}.jsonl",
        "config": root / ".outl" / "config.toml",
        "scope": scope,
    }
    answer(
        app,
        {"root": root, "actor": identity.actor, "workspace_id": identity.workspace_id, **places},
        [f"Initialized outl workspace at {root}", *(f"  {line}" for line in field_lines(places))],
    )


@click.group(cls=Group, params=shared_options())
def workspace() -> None:
    """Show a workspace."""


@workspace.command()
@click.pass_obj
def info(app: App) -> None:
    """Show the workspace, and the actor that this device writes under there."""
    root = app.require_folder()
    identity = identify(Layout(root), DeviceStore())
    notify([*identity.notices, *([str(identity.refusal)] if identity.refusal else [])])
    data = {
        "root": root,
        "workspace_id": identity.workspace_id,
        "actor": identity.actor,
        "ephemeral_actor": False,
        "ops_dir": root / "ops",
        "pages_dir": root / "pages",
        "journals_dir": root / "journals",
    }
    answer(app, data, field_lines(data | {"ephemeral_actor": None}))
