"""Adding ops to a log. A log is never truncated or rewritten."""

import errno
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from outl_fs.errors import OutlError, cause_of
from outl_fs.oplog.ops import Op, encode_op
from outl_fs.oplog.reading import MAX_LINE_BYTES
from outl_fs.system.attributes import apply_attributes, attributes_for
from outl_fs.system.durable import replace_file, sync_directory, sync_file, write_all
from outl_fs.system.files import NO_FOLLOW, OPEN_FLAGS, fstat, lstat, naming, open_descriptor
from outl_fs.system.space import reserve


def readable_lines(ops: Sequence[Op]) -> bytes:
    """The ops as a log's lines. Refuses them all if one would not be read back as it is."""
    # Imported late: msgspec would add an eighth to `page get`.
    from outl_fs.oplog.decode import decode_line

    lines = []
    for op in ops:
        try:
            line = encode_op(op)
        except (TypeError, ValueError, RecursionError):
            raise _unreadable(op) from None
        if len(line) > MAX_LINE_BYTES:
            message = f"a change to {op.node} takes more than {MAX_LINE_BYTES:,} bytes in the log"
            raise OutlError("LIMIT_EXCEEDED", message, "Nothing was written. Split the text.")
        found, flaw = decode_line(line)
        if flaw or [(each.stamp, each.body) for each in found] != [(op.stamp, op.body)]:
            raise _unreadable(op)
        lines.append(line)
    return b"".join(lines)


def _unreadable(op: Op) -> OutlError:
    message = f"a change to {op.node} ({op.kind}) holds a value that a log cannot store"
    return OutlError("INVALID_ARG", message, "Nothing was written. Give it as Unicode text.")


def append_ops(
    path: Path, ops: Sequence[Op], last_look: Callable[[], None]
) -> tuple[os.stat_result, os.stat_result]:
    """Write and sync `ops`, and return the log's status before and after.

    Hold the actor's lock. `last_look` runs once the file is open, and may refuse by raising.
    An OSError means that nothing was written.
    """
    content = readable_lines(ops)
    with naming(path):
        descriptor = _open_log(path, last_look)
        try:
            before = fstat(descriptor)
            if not stat.S_ISREG(before.st_mode):
                raise OSError(errno.EINVAL, "Not a regular file")
            last_look()
            if before.st_size:
                os.lseek(descriptor, -1, os.SEEK_END)
                # End an unfinished last line first, or our first op would become part of it.
                if os.read(descriptor, 1) != b"\n":
                    content = b"\n" + content
            # Always, since the process that created the log may have been killed before this.
            sync_directory(path.parent, full=False)
            # Sync may pass on each byte at once, so half a batch could not be taken back.
            reserve(descriptor, path, before.st_size, len(content))
            after = _write_durably(descriptor, path, content, before.st_size)
        finally:
            # What was written is synced by now, so an error here would tell of nothing.
            with suppress(OSError):
                os.close(descriptor)
    if not _is_still_at(path, after):
        raise OutlError(
            "LOG_CHANGED",
            f"another program replaced or removed {path} during the write, "
            "so the changes may or may not be in it",
            "Run `outl doctor`, then look at `outl page get SLUG` and repeat only what is missing.",
        )
    return before, after


def _is_still_at(path: Path, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(status, lstat(path))
    except OSError:
        return False


def _open_log(path: Path, last_look: Callable[[], None]) -> int:
    flags = os.O_RDWR | os.O_APPEND | NO_FOLLOW | OPEN_FLAGS
    try:
        return open_descriptor(path, flags)
    except FileNotFoundError:
        last_look()
    attributes = attributes_for(path)
    descriptor = open_descriptor(path, flags | os.O_CREAT | os.O_EXCL, 0o666)
    apply_attributes(descriptor, attributes)
    return descriptor


def _write_durably(descriptor: int, path: Path, content: bytes, size: int) -> os.stat_result:
    try:
        write_all(descriptor, content)
        sync_file(descriptor)
        return fstat(descriptor)
    except OSError as error:
        if fstat(descriptor).st_size == size:
            raise
        raise interrupted(path, error) from error


def interrupted(log: Path, error: OSError) -> OutlError:
    """The error for a write that failed after some of it had reached the log."""
    return OutlError(
        "IO_ERROR",
        f"{log}: {cause_of(error)}, after some or all of the changes were written",
        "Put that right, then look at `outl page get SLUG` and repeat only what is missing.",
    )


def start_log(path: Path, ops: Sequence[Op], first: Callable[[], None]) -> None:
    """Make a whole log for a fresh actor. It appears only after `first`, unless that raises."""
    has_run = False

    def run_first() -> None:
        nonlocal has_run
        first()
        has_run = True

    try:
        # Content in a list is tried only once, so `first` is not repeated.
        replace_file(path, [readable_lines(ops)], attributes_for(path), run_first)
    except OSError as error:
        if has_run:
            raise interrupted(path, error) from error
        raise
