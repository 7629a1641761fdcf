"""A file that holds a set of words, one on each line."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from outl_fs.system import durable
from outl_fs.system.files import read_file


def read_words(file: Path, size_limit: int) -> set[str]:
    """Empty if the file is missing or cannot be read."""
    with suppress(OSError):
        return set((read_file(file, size_limit) or b"").decode(errors="replace").split())
    return set()


def write_words(file: Path, words: Iterable[str]) -> None:
    durable.make_directories(file.parent)
    durable.replace_file(file, encode_words(words))


def encode_words(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in sorted(words)).encode()
