"""Showing long text a screen at a time. click's pager would run one from the current folder."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import click

from outl_fs.system.console import is_terminal
from outl_fs.system.programs import command_in, start_program


def page(lines: Sequence[str]) -> bool:
    """False if there is no pager. The `more` of Windows is no default, as it garbles UTF-8."""
    chosen = os.environ.get("PAGER", "").strip()
    if not is_terminal(sys.stdin) or (not chosen and os.environ.get("TERM") in ("dumb", "emacs")):
        return False
    command = command_in(chosen or "less")
    if command is None:
        return False
    text = "".join(line + "\n" for line in lines)
    if Path(command[0]).stem.lower() == "less":
        command.append("-R")
    else:
        text = click.unstyle(text)
    sys.stdout.flush()
    try:
        pager = start_program(command, stdin=PIPE)
    except OSError:
        return False
    assert pager.stdin
    with suppress(OSError, KeyboardInterrupt), pager.stdin:  # The reader may quit early.
        pager.stdin.write(text.encode(sys.stdout.encoding or "utf-8", "backslashreplace"))
    while pager.returncode is None:
        with suppress(KeyboardInterrupt):  # Ctrl-C is the pager's own, and it keeps the screen.
            pager.wait()
    return True
