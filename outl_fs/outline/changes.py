"""Which ops were written together, and whether they came from a command or from a file.

The ops of one change share their millisecond. Their counter starts at a round number that tells the
kind of change. To outl (Rust) these are ordinary stamps, and its own ops read as commands.
"""

from enum import IntEnum

from outl_fs.oplog.ops import Op, stamp_parts


class Source(IntEnum):
    """The value is where the counter starts."""

    COMMAND = 0
    FILE = 100_000_000  # An import of a file that showed all that its page then held.
    OLDER_FILE = 200_000_000  # Any other import.


# Added to the counter if the import knew that it gave a block the text of another.
REPEATS_TEXT = 50_000_000


def source_of(op: Op) -> Source:
    counter = stamp_parts(op.stamp)[1]
    return max(source for source in Source if source <= counter)


def is_unaware_import(op: Op) -> bool:
    """Whether this is an import that knew of no other block with a text that it edited to."""
    source = source_of(op)
    return source is not Source.COMMAND and stamp_parts(op.stamp)[1] - source < REPEATS_TEXT


def written_ms(op: Op) -> int:
    return stamp_parts(op.stamp)[0]


def change_of(op: Op) -> tuple[str, int]:
    """Equal for the ops of one change."""
    return op.actor, written_ms(op)
