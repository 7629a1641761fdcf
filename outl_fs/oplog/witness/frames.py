"""A stream file: zstd frames, each with a checksum. `zstd -d` turns one back into op lines."""

import mmap
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from outl_fs.oplog.ops import Op
from outl_fs.system.files import open_regular

FRAME_BYTES = 8 << 20
# A frame that zstd skips. It gives the next one's length, and reading resumes there after damage.
_MARKER = struct.pack("<II", 0x184D2A50, 4)
_HEADER_BYTES = len(_MARKER) + 4


def frame(content: bytes) -> bytes:
    """Compress `content` as one frame, with the marker in front."""
    import zstandard  # Imported late: reading a page would pay 1 MiB and 5 ms for it.

    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    packed = compressor.compress(content)
    return _MARKER + struct.pack("<I", len(packed)) + packed


class StreamReader:
    """Yields every op that can still be read. Afterwards, `is_damaged` says if any cannot."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_damaged = False
        self.newer: list[Op] = []  # Those of a kind that we do not know, which are not yielded.

    def __iter__(self) -> Iterator[Op]:
        # Imported late: msgspec would add an eighth to `page get`.
        from outl_fs.oplog.decode import decode_line
        from outl_fs.oplog.newer import newer_op

        for line in self._lines():
            ops = decode_line(line).ops
            if not ops and (newer := newer_op(line)):
                self.newer.append(newer)
            yield from ops

    def _lines(self) -> Iterator[bytes]:
        unfinished = b""
        for content in self._contents():
            *lines, unfinished = (unfinished + content).split(b"\n")
            yield from lines
        yield unfinished

    def _contents(self) -> Iterator[bytes]:
        import zstandard

        with open_regular(self._path) as file:
            if os.fstat(file.fileno()).st_size == 0:
                return
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                at = 0
                while 0 <= at < len(data):
                    start = at + _HEADER_BYTES
                    end = start + int.from_bytes(data[start - 4 : start], "little")
                    try:
                        packed = data[start : min(end, start + 2 * FRAME_BYTES)]
                        if not 0 <= zstandard.frame_content_size(packed) <= FRAME_BYTES:
                            raise zstandard.ZstdError("not one of our frames")
                        content, at = zstandard.decompress(packed), end
                    except zstandard.ZstdError:
                        self.is_damaged = True
                        # The halves of two different lines must never meet and read as one op.
                        content, at = b"\0\n\0", data.find(_MARKER, at + 1)
                    yield content
