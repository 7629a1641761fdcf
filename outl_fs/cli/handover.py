"""Passing a command that we lack to the next `outl` on PATH, so that ours shadows nothing."""

import os
import sys
from pathlib import Path

import click

from outl_fs.cli import rust_line
from outl_fs.cli.app import App, NotOurCommand, UnknownCommand, command_name
from outl_fs.cli.output import notify
from outl_fs.cli.rust_line import RustLine
from outl_fs.errors import OutlError
from outl_fs.system.programs import programs_named, start_program
from outl_fs.system.text import shell_word, short_hash

# Who has had this very command. Two installations of outl-fs, or a shim that leads back
# to us, would otherwise pass it round forever.
_TRIED = "OUTL_FS_HANDED_OVER"


def hand_over(error: click.UsageError, app: App, program: str) -> None:
    """Become outl (Rust), if what we could not run may be its command.

    Without it, this raises a usage error for a command that it is known to have, and else returns.
    """
    if error.ctx is None:
        return
    line, command = RustLine(app.arguments), command_name(error.ctx)
    explanation = _explanation(error, command)
    if not explanation and not _may_be_rusts(error, command, line):
        return
    if program == "outl" and _other_programs():
        app.as_json = line.as_json
        if isinstance(error, UnknownCommand) and error.suggestion and not explanation:
            # Rust's own suggestions leave out our commands.
            notify([f"{error.word!r} goes to the other outl. {error.suggestion}"])
        root = _workspace(line)
        _become_another(line.arguments_for(None if root is None else str(root.absolute())))
    if explanation:
        advice = "Install the Rust outl, later on PATH than outl-fs."
        if program != "outl":
            advice = f"`{program}` hands nothing over: run it with `outl`."
        if isinstance(error, UnknownCommand) and error.word == "recover":
            advice = f"To bring back lost notes, run `outl salvage`. Otherwise:\n{advice}"
        raise click.UsageError(f"{explanation}\n{advice}", error.ctx)


def _explanation(error: click.UsageError, command: str) -> str | None:
    """What to say if outl (Rust) is known to have what we lack."""
    if isinstance(error, UnknownCommand):
        known = rust_line.SUBCOMMANDS.get(command, ()) if command else rust_line.COMMANDS
        if error.word in known:
            words = f"{command} {error.word}".lstrip()
            return f"`{words}` is a command of the Rust outl, which outl-fs does not have."
    elif isinstance(error, NotOurCommand):
        return f"{error.message} The Rust outl does."
    elif isinstance(error, click.NoSuchOption):
        words = f"{command} {error.option_name}"
        if words in rust_line.OPTIONS:
            return f"`{words}` is an option of the Rust outl, which outl-fs does not have."
    return None


def _may_be_rusts(error: click.UsageError, command: str, line: RustLine) -> bool:
    if isinstance(error, UnknownCommand):
        return not command or command in rust_line.SUBCOMMANDS  # A later release may have it.
    # With no command, it opens its editor.
    return not command and line.word(0) is None and not isinstance(error, click.NoSuchOption)


def _workspace(line: RustLine) -> Path | None:
    """Rust knows no names, no $OUTL_WORKSPACE and no default, and looks in no parent folder."""
    from outl_fs.api.locate import choose_workspace, locate

    named = line.workspace if line.path is None else line.path
    is_init = line.word(0) == "init"
    if named is None and (is_init or not line.needs_workspace):
        return None
    if is_init:
        return locate(named, notify, as_path=line.path is not None, follow_moves=False)
    root = choose_workspace(named, notify)
    word = named or os.environ.get("OUTL_WORKSPACE")
    # Rust would offer to make a new workspace there.
    if root and word and not os.path.dirname(word) and not root.is_dir():
        message = f"`{word}` is neither a workspace's name nor a folder"
        if root != Path(word):
            message = f"`{word}` means {root}, which is not there"
        hint = (
            "`outl workspace list` shows the workspaces. "
            f"For a new folder, write {shell_word('./' + word)}."
        )
        raise OutlError("NO_WORKSPACE", message, hint)
    return root


def _other_programs() -> list[str]:
    return [each for each in programs_named("outl") if _identity(each) != _identity(sys.argv[0])]


def _identity(program: str) -> str:
    # The launcher on Windows drops the ending from our own name.
    return os.path.normcase(os.path.realpath(program)).removesuffix(".exe")


def _become_another(arguments: list[str]) -> None:
    """Returns only if no program is left to try."""
    command = short_hash(repr(arguments))
    earlier_command, *tried = os.environ.get(_TRIED, "").split(os.pathsep)
    tried = [*(tried if earlier_command == command else []), _identity(sys.argv[0])]
    for other in _other_programs():
        if _identity(other) in tried:
            continue
        tried.append(_identity(other))
        environment = os.environ | {_TRIED: os.pathsep.join([command, *tried])}
        if sys.platform == "win32":
            import signal

            process = start_program([other, *arguments], environment)
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches it too, and is its own.
            sys.exit(process.wait())
        try:
            os.execve(other, [other, *arguments], environment)
        except OSError:
            continue
