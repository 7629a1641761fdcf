"""`outl init`."""

import click

from outl_fs.cli.app import App, Command, NotOurCommand
from outl_fs.cli.output import field_lines
from outl_fs.cli.session import acknowledge, opened
from outl_fs.system.markers import other_app_at
from outl_fs.system.text import shell_word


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
    root = None
    if path is not None or app.workspace is not None:
        root = app.find_folder(path, as_path=True, follow_moves=False)
    if root is None:
        raise click.UsageError("Name the folder: outl init PATH", context)
    with opened(root, initialise=True) as made:
        if other_app := other_app_at(made.root):
            made.notices.append(
                f"{other_app} keeps its notes in {made.root}, and outl-fs is no importer. "
                f"To keep them safe, run `outl protect {shell_word(root)}`, which needs no `init`."
            )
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
    acknowledge(app, made, {**identity, **places}, lines)
