"""What every command shares: `-w`, `--json`, and the state that they fill in."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from pathlib import Path

_NARROW = 60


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
        from outl_fs.api.locate import require_folder
        from outl_fs.cli.output import notify

        return require_folder(self.workspace, notify)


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


class _Formatter(click.HelpFormatter):
    def write_dl(
        self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2
    ) -> None:
        """On a narrow terminal, a description goes below its term and not beside it."""
        super().write_dl(list(rows), col_max if self.width >= _NARROW else 3, col_spacing)

    def write_text(self, text: str) -> None:
        """A list that keeps its lines is wrapped too, where they would not fit."""
        is_narrow_list = self.width < _NARROW and text.startswith("\b\n")
        for part in text.splitlines()[1:] if is_narrow_list else [text]:
            super().write_text(part)

    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        if self.width >= _NARROW:
            super().write_usage(prog, args, prefix)
        else:
            self.write_text(f"Usage: {prog} {args}")


class _Context(click.Context):
    def make_formatter(self) -> click.HelpFormatter:
        import shutil

        # Left to itself, click never goes below 50 columns.
        return _Formatter(width=max(min(shutil.get_terminal_size().columns, 80) - 2, 20))


class _WithExamples(click.Command):
    context_class = _Context

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from outl_fs.cli.examples import examples_of

        examples = examples_of("help" if self.name == "help" else command_name(ctx))
        with formatter.section("Example" if len(examples) == 1 else "Examples"):
            for does, line in examples:
                formatter.write_text(f"{does}:")
                formatter.write(f"    {line}\n")  # Never wrapped, so that it can be pasted.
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
            from outl_fs.cli.help import show_help

            return show_help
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
            from outl_fs.cli.help import unknown_command

            raise unknown_command(word, ctx) from error
