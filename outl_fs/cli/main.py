"""The entry point. It loads only the command that was asked for, to start quickly."""

import sys

try:
    import gc
    import os
    from collections.abc import Sequence
    from typing import Any, NoReturn

    import click

    from outl_fs import __version__
    from outl_fs.cli.app import App, Group, shared_options
except KeyboardInterrupt:
    sys.exit(130)  # These take most of a short command's time, and `main` has not begun.

# The summaries are here so that --help imports no command.
SECTIONS = {
    "Commands for any folder": {
        "protect": "Keep versions of a folder's files, and alert you to a loss.",
        "doctor": "Find what sync broke; with --repair, fix it after a backup.",
        "salvage": "Bring back notes and changes that sync lost.",
        "history": "Look at, restore and erase earlier versions of files.",
        "conflicts": "List, compare and settle conflict copies.",
        "rename": "Rename notes and folders, and update the links to them.",
        "undo": "Undo a repair, a salvage or a rename from its backup.",
        "maintenance": "Start, test and stop the scheduled checks and their alerts.",
        "watch": "Report trouble as soon as sync delivers it.",
    },
    "Commands for outl workspaces": {
        "init": "Create a workspace, keeping whatever is already there.",
        "daily": "Read and add to the journal.",
        "search": "Find pages and blocks by their text.",
        "page": "List, read, create, change and delete pages.",
        "block": "Read, add, change, move and delete blocks.",
        "trash": "List and restore deleted pages and blocks.",
        "reconcile": "Import edits that were made to the Markdown files.",
    },
    "Advanced commands": {
        "workspace": "List, set up, move and forget this device's folders.",
        "name": "Name folders, so that `-w garden` means one.",
        "catalog": "Review, undo, export and import names and settings.",
        "check": "Write and approve checks of your own.",
        "device": "Show how outl workspaces tell this device from others.",
        "registry": "Give workspaces URLs that a whole team can use.",
        "restore": "The earlier name of `undo`.",
    },
}
COMMANDS = {name: summary for section in SECTIONS.values() for name, summary in section.items()}

EXIT_CODES = [
    ("0", "success"),
    ("1", "an expected failure, or the doctor found an error"),
    ("2", "wrong usage (reported as text), or a bug in outl-fs"),
    ("130", "interrupted"),
]


class LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return super().get_command(ctx, cmd_name)
        module_name = "undo" if cmd_name == "restore" else cmd_name
        module = __import__(f"outl_fs.cli.{module_name}", fromlist=[cmd_name])
        command: click.Command = getattr(module, cmd_name)
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        """As click's own, which would import every command for its summary."""
        from click.shell_completion import CompletionItem

        summaries = COMMANDS | {"help": "Show what a command does."}
        items = [
            CompletionItem(name, help=summary)
            for name, summary in summaries.items()
            if name.startswith(incomplete)
        ]
        return items + click.Command.shell_complete(self, ctx, incomplete)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), does) for name, does in section.items()])
        click.Command.format_options(self, ctx, formatter)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_epilog(ctx, formatter)
        with formatter.section("Exit codes"):
            formatter.write_dl(EXIT_CODES)


@click.group(
    cls=LazyGroup,
    params=shared_options(),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, "-V", "--version", message="outl-fs %(version)s")
def cli() -> None:
    """Keep notes safe in folders that something else syncs."""


def run(arguments: Sequence[str], program: str = "outl-fs") -> int:
    app = App(arguments)
    try:
        status = _run_or_hand_over(app, program)
        sys.stdout.flush()
    except click.ClickException as error:
        return _show_usage_error(error)
    except (click.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:
        from outl_fs.cli.output import abandon

        abandon(sys.stdout)
        return 1
    except Exception as error:
        # Python 3.11 and compiled modules wrap an interrupt that arrives during an import.
        if isinstance(error.__cause__, KeyboardInterrupt):
            return 130
        from outl_fs.cli.output import report_failure

        return report_failure(error, as_json=app.as_json)
    return status or 0


def _show_usage_error(error: click.ClickException) -> int:
    try:
        error.show()
    except OSError:
        from outl_fs.cli.output import abandon

        abandon(sys.stderr)
    return error.exit_code


def _run_or_hand_over(app: App, program: str) -> int | None:
    try:
        status: int | None = cli.main(app.arguments, program, standalone_mode=False, obj=app)
    except click.UsageError as error:
        from outl_fs.cli.handover import hand_over

        hand_over(error, app, program)
        raise
    return status


def main() -> NoReturn:
    try:
        status = _run_as_a_program()
    except KeyboardInterrupt:
        status = 130
    sys.exit(status)


def _run_as_a_program() -> int:
    name = os.path.normcase(os.path.basename(sys.argv[0])).removesuffix(".exe")
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # It was closed, as by `>&-`.
            setattr(sys, stream, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w"))
    if sys.platform == "win32":
        from outl_fs.system.console import portable_output

        sys.stdout, sys.stderr = portable_output(sys.stdout), portable_output(sys.stderr)
    # Searching for cycles while importing, and again on exit, takes a sixth of a short command.
    gc.set_threshold(50_000)
    status = run(sys.argv[1:], "outl" if name == "outl" else "outl-fs")
    gc.freeze()
    return status
