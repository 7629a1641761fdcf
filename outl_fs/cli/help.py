"""`outl help`, and what to say of a command that does not exist."""

from typing import Any

import click

from outl_fs.cli.app import Command, UnknownCommand, command_name
from outl_fs.cli.examples import EXAMPLES

_MOST_SUGGESTIONS = 3


def _context_of(top: click.Context, words: tuple[str, ...]) -> click.Context:
    context = top
    for word in words:
        group = context.command
        command = group.get_command(context, word) if isinstance(group, click.Group) else None
        if command is None:
            raise unknown_command(word, context)
        context = command.context_class(command, context, word)
    return context


def _complete(context: click.Context, parameter: click.Parameter, start: str) -> list[Any]:
    assert context.parent is not None
    try:
        found = _context_of(context.parent, context.params.get("words") or ())
    except UnknownCommand:
        return []
    return found.command.shell_complete(found, start)


@click.command("help", cls=Command)
@click.argument("words", metavar="[COMMAND]...", nargs=-1, shell_complete=_complete)
@click.pass_context
def show_help(context: click.Context, words: tuple[str, ...]) -> None:
    """Show what a command does, with its options and examples."""
    assert context.parent is not None
    click.echo(_context_of(context.parent, words).get_help())


def unknown_command(word: str, context: click.Context) -> UnknownCommand:
    suggestion = ""
    if meant := _perhaps_meant(word.lower(), context):
        suggestion = f"Did you mean {' or '.join(f'`outl {each}`' for each in meant)}?"
    message = f"No such command {word!r}. {suggestion}".rstrip()
    return UnknownCommand(word, message, context, suggestion)


def _perhaps_meant(word: str, context: click.Context) -> list[str]:
    """A command further down that has just this name, or else those here that look like it."""
    from difflib import get_close_matches

    if not isinstance(context.command, click.Group) or not word:
        return []
    above = f"{command_name(context)} ".lstrip()
    below = [each for each in EXAMPLES if each.startswith(above) and each.endswith(f" {word}")]
    names = [*context.command.list_commands(context), "help"]
    alike = [each for each in names if each.startswith(word)]
    alike = alike or get_close_matches(word, names, n=1)
    return (below or [above + each for each in alike])[:_MOST_SUGGESTIONS]
