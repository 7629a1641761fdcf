"""The findings and the damage that the owner has accepted. Only hashes are kept."""

from collections.abc import Iterable
from pathlib import Path

from outl_fs.system.word_sets import read_words, write_words

_SIZE_LIMIT = 1 << 30


def accepted_file(directory: Path) -> Path:
    return directory / "accepted-1"


def accepted_in(directory: Path) -> set[str]:
    return read_words(accepted_file(directory), _SIZE_LIMIT)


def accept(directory: Path, keys: Iterable[str]) -> None:
    write_words(accepted_file(directory), accepted_in(directory) | set(keys))
