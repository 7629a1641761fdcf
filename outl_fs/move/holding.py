"""Keeping other programs, outl (Rust) included, out of the source."""

import os
from contextlib import ExitStack
from pathlib import Path

from outl_fs.errors import OutlError
from outl_fs.system import locks
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import entries_of, naming


def shut_out_others(source: Path, actor: str, held: ExitStack) -> None:
    ops = source / "ops"
    paths = {Path(each.path) for each in entries_of(ops) if each.name.startswith(".lock-")}
    if ops.is_dir():
        paths.add(ops / f".lock-{actor}")
    for path in (source / ".outl" / ".lock", *sorted(paths)):
        descriptor = locks.open_lock_file(path, attributes_for(path))
        held.callback(os.close, descriptor)
        try:
            with naming(path):
                is_ours = locks.try_lock(descriptor)
        except OSError as error:
            # Where locks do not work, outl (Rust) cannot open the workspace either.
            if error.errno in locks.NO_LOCKS_HERE:
                continue
            raise
        if not is_ours:
            message = f"another program has {source} open: it holds {path}"
            raise OutlError("BUSY", message, "Close it, then run the command again.")
