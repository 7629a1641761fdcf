"""Commands that several hints quote."""

import sys
from pathlib import Path

from outl_fs.doctor.findings import Kind
from outl_fs.system.text import shell_word


def delete_command(file: str | Path) -> str:
    program = "del" if sys.platform == "win32" else "rm"
    return f"`{program} {shell_word(file)}`"


def device_repair_command(kind: Kind) -> str:
    """It names the kind, or it would also repair whichever folder it is run in."""
    return f"`outl doctor --repair --only {kind.id}`"
