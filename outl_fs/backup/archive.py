"""Writing and reading the zip file inside a backup."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from outl_fs.backup.model import (
    DIRECTORY,
    ENTRIES_NAME,
    Change,
    DirectoryChange,
    FileChange,
    MoveChange,
    RecordChange,
    SavedFile,
    damaged,
    digest,
)
from outl_fs.system.attributes import read_attributes
from outl_fs.system.durable import sync_file
from outl_fs.system.files import naming, open_regular, real_path
from outl_fs.system.text import printable

_PIECE = 1 << 20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError)


@contextmanager
def _new_archive(path: Path, *, is_small: bool = False) -> Iterator[zipfile.ZipFile]:
    """A small one is put together in memory, which saves several system calls for each member."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        memory = io.BytesIO()
        with zipfile.ZipFile(memory if is_small else file, "w") as archive:
            yield archive
        file.write(memory.getvalue())
        file.flush()
        with naming(path):
            sync_file(file.fileno())


def _add_list(archive: zipfile.ZipFile, files: Sequence[SavedFile]) -> None:
    archive.writestr(ENTRIES_NAME, json.dumps([file.to_json() for file in files]))


def write_archive(path: Path, changes: Sequence[Change]) -> list[SavedFile]:
    only_records = all(isinstance(change, RecordChange) for change in changes)
    with _new_archive(path, is_small=only_records) as archive:
        files = [_add(archive, number, change) for number, change in enumerate(changes)]
        _add_list(archive, files)
    return files


def _add(archive: zipfile.ZipFile, number: int, change: Change) -> SavedFile:
    if isinstance(change, RecordChange):
        member = "device-store/" + printable(change.name)
        archive.writestr(zipfile.ZipInfo(member), change.content)
        return SavedFile(change.name, True, member, digest(change.content), None)
    if isinstance(change, MoveChange):
        entry = SavedFile(str(change.path), False, "", None, None, moved_to=str(change.destination))
    elif isinstance(change, DirectoryChange):
        entry = _directory_entry(change)
    else:
        entry = _add_file(archive, number, change)
    return entry._replace(real_parent=real_path(change.path.parent))


def _directory_entry(change: DirectoryChange) -> SavedFile:
    after = DIRECTORY if change.remains else None
    try:
        return SavedFile(
            str(change.path), False, "", DIRECTORY, after, read_attributes(change.path)
        )
    except FileNotFoundError:
        return SavedFile(str(change.path), False, "", None, after)


def _add_file(archive: zipfile.ZipFile, number: int, change: FileChange) -> SavedFile:
    try:
        source = open_regular(change.path)
    except FileNotFoundError:
        return SavedFile(str(change.path), False, "", None, change.after)
    member = f"files/{number}/{printable(change.path.name)}"
    hasher = hashlib.sha256()
    with source, archive.open(member, "w", force_zip64=True) as target:
        while piece := source.read(_PIECE):
            hasher.update(piece)
            target.write(piece)
    attributes = read_attributes(change.path)
    return SavedFile(str(change.path), False, member, hasher.hexdigest(), change.after, attributes)


def copy_archive(source: Path, target: Path, files: Sequence[SavedFile]) -> None:
    """Write a new archive that holds only these files of another."""
    with closing(ArchiveReader(source)) as reader, _new_archive(target) as archive:
        for file in files:
            if file.member:
                with archive.open(file.member, "w", force_zip64=True) as member:
                    member.writelines(reader.pieces(file))
        _add_list(archive, files)


class ArchiveReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._archive = zipfile.ZipFile(path)
            listed = json.loads(self._archive.read(ENTRIES_NAME))
            self.entries = [SavedFile.from_json(fields) for fields in listed]
        except _DAMAGE as error:
            raise damaged(path, error) from error

    def close(self) -> None:
        self._archive.close()

    def pieces(self, entry: SavedFile) -> Iterator[bytes]:
        """The saved bytes. Damage is raised before the last piece has been consumed."""
        hasher = hashlib.sha256()
        try:
            with self._archive.open(entry.member) as saved:
                while piece := saved.read(_PIECE):
                    hasher.update(piece)
                    yield piece
        except _DAMAGE as error:
            raise damaged(self._path, error) from error
        if hasher.hexdigest() != entry.before:
            raise damaged(self._path, f"{entry.member} fails its checksum")
