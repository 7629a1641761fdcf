"""What every command shares: `-w`, `--json`, and the state that they fill in."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from pathlib import Path


class App:
    def __init__(self, arguments: Sequence[str] = ()) -> None:
        self.arguments = arguments
        self.as_json = False
        self.workspace: str | None = None

    def find_folder(
        self, argument: str | None = None, *, as_path: bool = False, follow_moves: bool = True
    ) -> "Path | None":
        """The folder that a path, a ref, a name or a workspace id means."""
        from outl_fs.api.locate import locate
        from outl_fs.cli.output import notify

        named = self.workspace if argument is None else argument
        as_path = as_path and argument is not None
        return locate(named, notify, as_path=as_path, follow_moves=follow_moves)

    def require_folder(self) -> "Path":
        from outl_fs.api.locate import choose_workspace
        from outl_fs.cli.output import notify

        if folder := choose_workspace(self.workspace, notify):
            return folder
        from outl_fs.api.here import no_workspace_here

        raise no_workspace_here()


def _remember(context: click.Context, parameter: click.Parameter, value: object) -> None:
    app = context.ensure_object(App)
    if isinstance(value, str) and f"-w{value}" in app.arguments:
        value = value.removeprefix("=")  # outl (Rust) reads `-w=notes` as `-w notes`.
    if isinstance(value, str) or value is True:
        setattr(app, parameter.name or "", value)


def _completer(kind: str) -> Callable[[click.Context, click.Parameter, str], list[Any]]:
    def complete(context: click.Context, parameter: click.Parameter, start: str) -> list[Any]:
        from outl_fs.cli.completion import offers

        return offers(kind, context.ensure_object(App).workspace, start)

    return complete


complete_workspace = _completer("workspace")
complete_folder_or_note = _completer("folder or note")
complete_slug = _completer("slug")
complete_finding = _completer("finding")
complete_backup = _completer("backup")


def shared_options() -> list[click.Parameter]:
    """Accepted before and after the command's name."""
    return [
        click.Option(
            ["-w", "--workspace"],
            metavar="WORKSPACE",
            help="The folder: its path, or its name, number, id or URL. "
            "Default: $OUTL_WORKSPACE, else the one you are in.",
            shell_complete=complete_workspace,
            expose_value=False,
            callback=_remember,
        ),
        click.Option(
            ["--json", "as_json"],
            is_flag=True,
            help="Print the result or the failure as one JSON document.",
            expose_value=False,
            callback=_remember,
        ),
        # The other global options of outl (Rust). They change nothing here, but scripts pass them.
        click.Option(["-v", "--verbose"], count=True, hidden=True, expose_value=False),
        click.Option(["--theme"], metavar="NAME", hidden=True, expose_value=False),
    ]


class NotOurCommand(click.UsageError):
    """A use of one of our commands that only outl (Rust) can carry out."""


class UnknownCommand(click.UsageError):
    """A typo, or a command of outl (Rust)."""

    def __init__(
        self, word: str, message: str, context: click.Context, suggestion: str = ""
    ) -> None:
        super().__init__(message, context)
        self.word = word
        self.suggestion = suggestion


def command_name(context: click.Context) -> str:
    """Such as `page prop`, or nothing for the program itself."""
    if context.parent is None:
        return ""
    return f"{command_name(context.parent)} {context.info_name}".lstrip()


class _Context(click.Context):
    def make_formatter(self) -> click.HelpFormatter:
        from outl_fs.cli.help import Formatter

        return Formatter()


class _WithExamples(click.Command):
    context_class = _Context

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from outl_fs.cli.help import write_examples

        write_examples("help" if self.name == "help" else command_name(ctx), formatter)
        super().format_epilog(ctx, formatter)


class Command(_WithExamples):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += shared_options()


class TextCommand(Command):
    """Its argument is a person's own words, which may look like an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            advice = "If that is part of the text, put -- before the text."
            raise click.UsageError(f"{error.format_message()}\n{advice}", ctx) from error


class Group(_WithExamples, click.Group):
    command_class = Command

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == "help":
            return _help
        return super().get_command(ctx, cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        word = args[0]
        try:
            return super().resolve_command(ctx, args)
        except click.UsageError as error:
            if word.startswith("-"):
                raise UnknownCommand(word, error.format_message(), ctx) from error
            raise _unknown_command(word, ctx) from error


def _unknown_command(word: str, context: click.Context) -> UnknownCommand:
    from outl_fs.cli.help import suggestion_for

    suggestion = ""
    if isinstance(context.command, click.Group):
        names = [*context.command.list_commands(context), "help"]
        suggestion = suggestion_for(word, command_name(context), names)
    message = f"No such command {word!r}. {suggestion}".rstrip()
    return UnknownCommand(word, message, context, suggestion)


def _context_of(top: click.Context, words: tuple[str, ...]) -> click.Context:
    context = top
    for word in words:
        group = context.command
        command = group.get_command(context, word) if isinstance(group, click.Group) else None
        if command is None:
            raise _unknown_command(word, context)
        context = command.context_class(command, context, word)
    return context


def _complete_command(context: click.Context, parameter: click.Parameter, start: str) -> list[Any]:
    assert context.parent is not None
    try:
        found = _context_of(context.parent, context.params.get("words") or ())
    except UnknownCommand:
        return []
    return found.command.shell_complete(found, start)


@click.command("help", cls=Command)
@click.argument("words", metavar="[COMMAND]...", nargs=-1, shell_complete=_complete_command)
@click.pass_context
def _help(context: click.Context, words: tuple[str, ...]) -> None:
    """Show what a command does, with its options and examples."""
    assert context.parent is not None
    click.echo(_context_of(context.parent, words).get_help())
