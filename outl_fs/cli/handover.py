"""Passing a command that we lack to the next `outl` on PATH, so that ours shadows nothing."""

import os
import shutil
import sys
from collections.abc import Sequence

from outl_fs.system.text import short_hash

# Who has had this very command. Two installations of outl-fs, or a shim that leads back
# to us, would otherwise pass it round forever.
_TRIED = "OUTL_FS_HANDED_OVER"


def hand_over(arguments: Sequence[str]) -> None:
    """Become the other program. Returns only if there is none."""
    command = short_hash(repr(list(arguments)))
    earlier_command, *tried = os.environ.get(_TRIED, "").split(os.pathsep)
    tried = [*(tried if earlier_command == command else []), os.path.realpath(sys.argv[0])]
    # A relative entry would run whatever sync has put in the current directory.
    for directory in filter(os.path.isabs, os.get_exec_path()):
        other = shutil.which("outl", path=directory)
        if other is None or os.path.realpath(other) in tried:
            continue
        tried.append(os.path.realpath(other))
        environment = os.environ | {_TRIED: os.pathsep.join([command, *tried])}
        if sys.platform == "win32":
            import subprocess

            sys.exit(subprocess.call([other, *arguments], env=environment))
        try:
            os.execve(other, [other, *arguments], environment)
        except OSError:
            continue
