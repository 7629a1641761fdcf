"""The entry point. It loads only the command that was asked for, to start quickly."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from outl_fs import __version__
from outl_fs.cli.app import App, Group, shared_options

# Name, then module and summary. The summaries are here so that --help imports no command.
COMMANDS = {
    "protect": ("protect", "Keep versions of a folder's files, and raise the alarm at a loss."),
    "doctor": ("doctor", "Find what sync broke; with --repair, fix it after a backup."),
    "history": ("history", "Look at, restore and erase earlier versions of files."),
    "conflicts": ("conflicts", "List, compare and settle conflict copies in any folder."),
    "rename": ("rename", "Rename notes and folders, and update the links to them."),
    "undo": ("undo", "Undo a repair from its backup."),
    "salvage": ("salvage", "Bring back notes and changes that sync lost."),
    "daily": ("daily", "Read and add to the journal."),
    "search": ("search", "Find pages and blocks by their text."),
    "page": ("page", "List, read, create, change and delete pages."),
    "block": ("block", "Read, add, change, move and delete blocks."),
    "trash": ("trash", "List and restore deleted pages and blocks."),
    "reconcile": ("reconcile", "Import edits that were made to the Markdown files."),
    "init": ("init", "Create a workspace, keeping whatever is already there."),
    "workspace": ("workspace", "List, set up, move and forget workspaces."),
    "name": ("name", "Name workspaces, so that `-w garden` means one."),
    "catalog": ("catalog", "Review, undo, export and import names and settings."),
    "maintenance": ("maintenance", "Have this device checked on a schedule."),
    "watch": ("watch", "Witness ops and report trouble as sync delivers it."),
    "check": ("check", "Write and approve a workspace's own checks."),
    "device": ("device", "Show this device's identity and its bindings."),
    "restore": ("undo", "The earlier name of `undo`."),
    "registry": ("registry", "Give workspaces URLs that a whole team can use."),
}

EPILOG = """\b
Exit codes:
  0    success
  1    an expected failure, or the doctor found an error
  2    wrong usage (reported as text), or a bug in outl-fs
  130  interrupted
"""


class LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = __import__(f"outl_fs.cli.{COMMANDS[cmd_name][0]}", fromlist=[cmd_name])
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(
    cls=LazyGroup,
    params=shared_options(),
    epilog=EPILOG,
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
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:
        from outl_fs.cli.output import abandon

        abandon(sys.stdout)
        return 1
    except Exception as error:
        from outl_fs.cli.output import report_failure

        return report_failure(error, as_json=app.as_json)
    return status or 0


def _run_or_hand_over(app: App, program: str) -> int | None:
    try:
        status: int | None = cli.main(app.arguments, program, standalone_mode=False, obj=app)
    except click.UsageError as error:
        from outl_fs.cli.handover import hand_over

        hand_over(error, app, program)
        raise
    return status


def main() -> NoReturn:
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
    sys.exit(status)
