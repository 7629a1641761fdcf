"""The `.idx` files in which outl (Rust) lists where each op of a log starts."""

import os
from pathlib import Path

from outl_fs.oplog.reading import Progress
from outl_fs.system.files import open_regular

_CHUNK_BYTES = 1 << 20


def offset_files(ops: Path, actor: str) -> list[Path]:
    return [ops / f".ops-{actor}.idx", ops / f".ops-{actor}.nodes.idx"]


def offsets_problem(listed: Path, log: Path, read: Progress) -> str | None:
    """What is wrong with the file, given how much of its log we have `read`."""
    import msgspec  # Imported late: it would add a twelfth to a repeated `doctor`.

    class Entry(msgspec.Struct):
        offset: int

    decoder = msgspec.json.Decoder(Entry)
    count = 0
    with open_regular(listed) as entries, open_regular(log) as lines:
        while chunk := entries.read(_CHUNK_BYTES) + entries.readline(_CHUNK_BYTES):
            try:
                offsets = [entry.offset for entry in decoder.decode_lines(chunk)]
            except (msgspec.MsgspecError, UnicodeError, RecursionError):
                return "has a line that is not an entry"
            size = os.fstat(lines.fileno()).st_size
            for offset in offsets:
                if not 0 <= offset < size:
                    return f"names byte {offset:,}, which is past the end of its log"
                lines.seek(max(offset - 1, 0))
                if offset and lines.read(1) != b"\n":
                    return f"names byte {offset:,}, where no line of its log starts"
                if offset < read.size:  # outl may have appended since.
                    count += 1
    if count > read.ops:
        return f"has {count:,} entries for {read.ops:,} ops"
    return None
