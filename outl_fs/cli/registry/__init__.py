"""`outl registry`. Its commands import the extra only when they run, so help works without it."""

import click

from outl_fs.cli.app import Group, shared_options
from outl_fs.cli.registry import names, operating, workspaces
from outl_fs.registry import require_extra


@click.group(cls=Group, params=shared_options(), invoke_without_command=True)
@click.pass_context
def registry(context: click.Context) -> None:
    """Give workspaces URLs that a whole team can use. Needs outl-fs[registry]."""
    if context.invoked_subcommand is None:
        require_extra()
        click.echo(context.get_help())


for command in (*names.COMMANDS, *workspaces.COMMANDS, *operating.COMMANDS):
    registry.add_command(command)
