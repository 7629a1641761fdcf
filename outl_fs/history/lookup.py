"""Finding files and versions in a history: by path, by time, by number and by their text."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from outl_fs.errors import OutlError
from outl_fs.history.model import Event, Form, Version
from outl_fs.history.store import HistoryStore, stored_path
from outl_fs.history.text import readable
from outl_fs.system.text import folded, shell_word, split_lines, with_line_feeds
from outl_fs.system.times import local_text


class Choice(NamedTuple):
    """Which version is wanted. With neither field, the latest."""

    moment: float | None = None
    number: int | None = None

    @property
    def is_latest(self) -> bool:
        return self.moment is None and self.number is None


class Timeline(NamedTuple):
    """The versions of one file, oldest first, through all its renames."""

    versions: list[Version]

    @property
    def path(self) -> str:
        return self.versions[-1].path

    @property
    def is_deleted(self) -> bool:
        return self.versions[-1].event is Event.DELETED

    @property
    def last(self) -> Version:
        """What it holds now, or held when it was deleted."""
        held = (each for each in reversed(self.versions) if each.event is not Event.DELETED)
        return next(held, self.versions[-1])

    def was_within(self, path: str) -> bool:
        return any(is_within(version.path, path) for version in self.versions)


class Match(NamedTuple):
    timeline: Timeline
    versions: list[Version]  # Those that hold the text, oldest first.
    lines: list[tuple[int, str]]  # Where the last of them has it.


def is_within(path: str, folder: str) -> bool:
    """Whether a path is that one, or lies below it. Everything is within ""."""
    return not folder or path == folder or path.startswith(f"{folder}/")


def name_below(path: str, folder: str) -> str:
    return posixpath.relpath(path, folder) if folder else path


class Lookup:
    """Questions about the history of the folder at `root`."""

    def __init__(self, history: HistoryStore, root: Path) -> None:
        self.history, self.root = history, root
        self._first_at = history.recall("first_at")

    def files_named(self, path: str) -> list[Timeline]:
        """The files that ever had this path. The one that has it, or had it last, is first."""
        condition = "file IN (SELECT file FROM versions WHERE path = ?)"
        found = list(self._timelines(condition, stored_path(path)))

        def claim(timeline: Timeline) -> tuple[bool, int]:
            last_there = max(each.id for each in timeline.versions if each.path == path)
            return timeline.path == path and not timeline.is_deleted, last_there

        return sorted(found, key=claim, reverse=True)

    def files_within(self, path: str) -> Iterator[Timeline]:
        """The files that are, or ever were, in a folder."""
        return (each for each in self._timelines("1") if each.was_within(path))

    def _timelines(self, condition: str, *values: object) -> Iterator[Timeline]:
        versions = self.history.versions(f"{condition} ORDER BY file, id", *values)
        for _, group in groupby(versions, lambda version: version.file):
            yield Timeline(list(group))

    def spelling_of(self, path: str) -> str:
        """The path as it is recorded, where a keyboard and a Mac spell its accents differently."""
        if path.isascii():
            return path
        depth, wanted = path.count("/") + 1, unicodedata.normalize("NFC", path)
        names = {each.path for each in self.history.versions("1")}
        starts = {"/".join(name.split("/")[:depth]) for name in names}
        if path in starts:
            return path
        return min((s for s in starts if unicodedata.normalize("NFC", s) == wanted), default=path)

    def as_of(self, timeline: Timeline, moment: float) -> Version | None:
        """The version that this device had seen by then. None if the file was not there."""
        seen = [version for version in timeline.versions if version.at <= moment]
        if seen:
            return None if seen[-1].event is Event.DELETED else seen[-1]
        # What the first look found had been there since it was last written.
        first = timeline.versions[0]
        return first if first.at == self._first_at and first.mtime_ns / 1e9 <= moment else None

    def choose(self, path: str, choice: Choice) -> tuple[Timeline, Version]:
        """One version of one file. Raises if there is none such."""
        named = self.files_named(path)
        if not named:
            if next(self.files_within(path), None):
                hint = f"Name one of its files. {self.listing(path)} shows them."
                raise OutlError("INVALID_ARG", f"{self.root / path} is a folder", hint)
            raise self.unknown(path)
        if choice.number is not None:
            return named[0], self._numbered(named[0], choice.number)
        if choice.moment is None:
            return named[0], named[0].last
        for timeline in named:
            version = self.as_of(timeline, choice.moment)
            if version and (timeline is named[0] or version.path == path):
                return timeline, version
        raise self.nothing_at(path, choice.moment)

    def _numbered(self, timeline: Timeline, number: int) -> Version:
        version = next((each for each in timeline.versions if each.number == number), None)
        if version and version.event is not Event.DELETED:
            return version
        file = self.root / timeline.path
        if version:
            message = f"version {number} of {file} is its deletion"
        elif number < timeline.versions[-1].number:
            message = f"version {number} of {file} was thinned out or erased"
        else:
            message = f"{file} has no version {number}"
        hint = f"{self.listing(timeline.path)} shows its versions."
        raise OutlError("VERSION_NOT_FOUND", message, hint)

    def is_kept(self, version: Version) -> bool:
        if version.event is Event.DELETED:
            return False
        return version.size == 0 or self.history.has_content(version.hash)

    def content(self, version: Version) -> bytes:
        if version.size == 0 and version.event is not Event.DELETED:
            return b""
        if not self.history.has_content(version.hash):
            raise self.not_kept(version)
        content = self.history.content(version.hash)
        if content is None:
            self.history.keep_changes()  # The error must not take back the record of the damage.
            message = (
                f"the copy of version {version.number} of {self.root / version.path} is damaged"
            )
            raise OutlError("HISTORY_DAMAGED", message, "Check that disk, and try another version.")
        return content

    def search(self, path: str, text: str, moment: float | None) -> Iterator[Match]:
        """Case and the spelling of accents do not count, nor does the kind of space."""
        wanted = re.compile(r"\s+".join(map(re.escape, folded(text).split())))
        for timeline in self.files_within(path):
            versions = timeline.versions
            if moment is not None:
                versions = list(filter(None, [self.as_of(timeline, moment)]))
            lines: dict[bytes | None, list[tuple[int, str]]] = {None: []}
            for version in versions:
                if version.hash not in lines:
                    lines[version.hash] = self._lines_with(version, wanted)
            if holding := [version for version in versions if lines[version.hash]]:
                yield Match(timeline, holding, lines[holding[-1].hash])

    def _lines_with(self, version: Version, wanted: re.Pattern[str]) -> list[tuple[int, str]]:
        """The numbered lines on which the text begins."""
        content = None if version.form is Form.OTHER else self.history.content(version.hash)
        text = with_line_feeds(readable(content or b""))
        searched = folded(text)
        indexes, index, counted_to = set(), 0, 0
        for match in wanted.finditer(searched):
            index += searched.count("\n", counted_to, match.start())
            counted_to = match.start()
            indexes.add(index)
        lines = text.split("\n") if indexes else []
        return [(index + 1, lines[index]) for index in sorted(indexes)]

    def listing(self, path: str) -> str:
        return f"`outl history list {shell_word(self.root / path)}`"

    def unknown(self, path: str) -> OutlError:
        hint = (
            f"Check the path, and that it is not ignored. {self.listing('')} shows what is known."
        )
        return OutlError("NO_HISTORY", f"no version of {self.root / path} was recorded", hint)

    def nothing_at(self, path: str, moment: float) -> OutlError:
        message = f"this device has no record of {self.root / path} being there at "
        hint = f"{self.listing(path)} shows the times."
        return OutlError("VERSION_NOT_FOUND", message + local_text(moment), hint)

    def not_kept(self, version: Version) -> OutlError:
        what = f"version {version.number} of {self.root / version.path}"
        if not self.history.has_contents():
            return self.only_fingerprints(what)
        hint = f"{self.listing(version.path)} shows which versions are."
        return OutlError("NOT_KEPT", f"the content of {what} is not kept", hint)

    def only_fingerprints(self, what: str) -> OutlError:
        return OutlError(
            "NOT_KEPT",
            f"only fingerprints are kept of {what}, and no text",
            f"`outl protect {shell_word(self.root)}` keeps versions from now on.",
        )


def text_lines(content: bytes) -> list[str]:
    return split_lines(with_line_feeds(readable(content)))
