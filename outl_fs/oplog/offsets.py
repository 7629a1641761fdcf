"""The `.idx` files in which outl (Rust) lists where each op of a log starts."""

import os
import struct
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

from outl_fs.oplog.reading import Progress
from outl_fs.system.files import open_regular

_CHUNK_BYTES = 1 << 20
# outl 0.12 writes lines of JSON. 0.13 writes this and a version, then records of one width.
_BINARY, _BINARY_VERSION = b"outlidx", b"1"
_RECORD = struct.Struct("<28xQ")  # A stamp, then the offset.
_NODE_RECORD = struct.Struct("<44xQ")  # The same, after a node.


def offset_files(ops: Path, actor: str) -> list[Path]:
    return [ops / f".ops-{actor}.idx", ops / f".ops-{actor}.nodes.idx"]


def offsets_problem(listed: Path, log: Path, read: Progress) -> str | None:
    """What is wrong with the file, given how much of its log we have `read`."""
    count = 0
    with open_regular(listed) as entries, open_regular(log) as lines:
        header = entries.read(len(_BINARY + _BINARY_VERSION))
        if header == _BINARY + _BINARY_VERSION:
            record = _NODE_RECORD if listed.name.endswith(".nodes.idx") else _RECORD
            chunks = _binary_offsets(entries, record)
        elif header.startswith(_BINARY):
            return None  # Each outl builds anew an index of any version but its own.
        else:
            entries.seek(0)
            chunks = _json_offsets(entries)
        for offsets in chunks:
            if offsets is None:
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
        return f"has more entries ({count:,}) than its log has changes ({read.ops:,})"
    return None


def _binary_offsets(entries: BufferedReader, record: struct.Struct) -> Iterator[list[int] | None]:
    """Part of a record at the end is a write that was cut short, which outl passes over."""
    while chunk := entries.read(_CHUNK_BYTES // record.size * record.size):
        whole = chunk[: len(chunk) - len(chunk) % record.size]
        yield [offset for (offset,) in record.iter_unpack(whole)]


def _json_offsets(entries: BufferedReader) -> Iterator[list[int] | None]:
    """None stands for a chunk that cannot be decoded."""
    import msgspec  # Imported late: it would add a twelfth to a repeated `doctor`.

    class Entry(msgspec.Struct):
        offset: int

    decoder = msgspec.json.Decoder(Entry)
    while chunk := entries.read(_CHUNK_BYTES) + entries.readline(_CHUNK_BYTES):
        try:
            yield [entry.offset for entry in decoder.decode_lines(chunk)]
        except (msgspec.MsgspecError, UnicodeError, RecursionError):
            yield None
