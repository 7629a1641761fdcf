"""Every command that the program has."""

from collections.abc import Iterator

import click

from outl_fs.cli.main import cli


def walk(context: click.Context | None = None) -> Iterator[click.Context]:
    """A context for `outl` and for each group and command under it, in the order of --help."""
    context = context or click.Context(cli, info_name="outl", **cli.context_settings)
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            command = group.get_command(context, name)
            assert command is not None
            yield from walk(click.Context(command, context, name))


def name_of(context: click.Context) -> str:
    """Such as `outl page get`."""
    return f"{name_of(context.parent)} {context.info_name}" if context.parent else "outl"
