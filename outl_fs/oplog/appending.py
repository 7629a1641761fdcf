"""Adding ops to a log. A log is never truncated or rewritten."""

import errno
import os
import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from outl_fs.oplog.ops import Op, encode_op
from outl_fs.system.attributes import apply_attributes, attributes_for
from outl_fs.system.durable import sync_directory, sync_file, write_all
from outl_fs.system.files import NO_FOLLOW, OPEN_FLAGS, naming


def append_ops(
    path: Path, ops: Sequence[Op], last_look: Callable[[], None]
) -> tuple[os.stat_result, os.stat_result]:
    """Write and sync `ops`, and return the log's status before and after.

    Hold the actor's lock. `last_look` runs once the file is open, and may refuse by raising.
    """
    content = b"".join(map(encode_op, ops))
    flags = os.O_RDWR | os.O_APPEND | NO_FOLLOW | OPEN_FLAGS
    with naming(path):
        try:
            descriptor = os.open(path, flags)
        except FileNotFoundError:
            last_look()
            attributes = attributes_for(path)
            descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL, 0o666)
            apply_attributes(descriptor, attributes)
        try:
            before = os.fstat(descriptor)
            if not stat.S_ISREG(before.st_mode):
                raise OSError(errno.EINVAL, "Not a regular file")
            last_look()
            if before.st_size:
                os.lseek(descriptor, -1, os.SEEK_END)
                # End an unfinished last line first, or our first op would become part of it.
                if os.read(descriptor, 1) != b"\n":
                    content = b"\n" + content
            write_all(descriptor, content)
            sync_file(descriptor)
            after = os.fstat(descriptor)
        finally:
            os.close(descriptor)
        if not os.path.samestat(after, path.lstat()):
            raise OSError(errno.ESTALE, "Replaced by another program during the write")
    # Always, since the process that created the log may have been killed before it got here.
    sync_directory(path.parent)
    return before, after
