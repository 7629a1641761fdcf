"""Quoting a command so that it acts on the right workspace from the reader's directory."""

import os
from contextlib import suppress
from pathlib import Path

from outl_fs.system.text import shell_word

WAIT_OR_REPLACE = "Wait for sync. If that is done, `outl doctor` says how to replace the block."


def is_current_workspace(root: Path) -> bool:
    """Whether a command that names no folder would act on this workspace."""
    with suppress(OSError):
        return Path.cwd() == root and not os.environ.get("OUTL_WORKSPACE")
    return False


def quoted_command(words: str, folder: Path, *, is_current: bool) -> str:
    if is_current:
        return f"`outl {words}`"
    return f"`outl -w {shell_word(folder)} {words}`"
