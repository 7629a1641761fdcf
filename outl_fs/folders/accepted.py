"""Damage that the owner has accepted with `salvage --discard`. Only hashes are kept."""

from collections.abc import Iterable
from pathlib import Path

from outl_fs.system.word_sets import read_words, write_words

_NAME = "accepted-1"
_SIZE_LIMIT = 1 << 30


def accepted_in(directory: Path) -> set[str]:
    return read_words(directory / _NAME, _SIZE_LIMIT)


def accept(directory: Path, keys: Iterable[str]) -> None:
    write_words(directory / _NAME, accepted_in(directory) | set(keys))
