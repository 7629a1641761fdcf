"""Choosing what moves where: one name that was asked for, or every name that cannot travel."""

import os
import posixpath
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from outl_fs.errors import OutlError
from outl_fs.rename.ownership import refusal_to_touch
from outl_fs.rename.targets import is_hidden
from outl_fs.repair.moving import is_respelling, third_name
from outl_fs.sync.content import is_binary_name, is_prose_name, is_text_name
from outl_fs.sync.names import classify_directory
from outl_fs.sync.placeholders import is_not_downloaded, not_downloaded, stands_for
from outl_fs.sync.portable import MOST_BYTES, unportable, unused_name
from outl_fs.system.files import is_link
from outl_fs.system.text import folded

_EXTENSION = re.compile(r"\.(?!\d+\Z)[A-Za-z0-9]{1,10}\Z")


class _Listing:
    """The names in one folder, counting those that are not downloaded."""

    def __init__(self, folder: Path) -> None:
        names = sorted(os.listdir(folder)) if folder.is_dir() else []
        self.spellings: dict[str, list[str]] = {}
        for name in (*names, *filter(None, map(stands_for, names))):
            self.spellings.setdefault(folded(name), []).append(name)
        self.taken = set(self.spellings)  # With the names that planned moves will have.
        self.copies: dict[str, list[str]] = {}  # The sure conflict copies of each name.
        self.doubtful_copies: dict[str, list[str]] = {}  # Such as `Rocky 2.md`.
        for name, known in classify_directory(names).items():
            if known.kind == "conflict" and known.sibling:
                copies = self.doubtful_copies if known.is_probable else self.copies
                copies.setdefault(known.sibling, []).append(name)


class Moves:
    """Paths are relative to `root`, as they are before any move."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._planned: dict[str, str] = {}
        self._listings: dict[str, _Listing] = {}
        self.refusals: list[OutlError] = []  # For each name that `add_portable` must leave.
        self.notices: list[str] = []

    @property
    def in_order(self) -> dict[str, str]:
        """Deepest first, so that each source is still at its path when its turn comes."""
        return dict(sorted(self._planned.items(), key=lambda move: -move[0].count("/")))

    def _listing(self, folder: str) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = _Listing(self.root / folder)
        return self._listings[folder]

    def as_listed(self, path: str) -> str:
        """A path as its folders spell it, where it was typed in another case or Unicode form."""
        listed = ""
        for name in path.split("/"):
            spellings = self._listing(listed).spellings.get(folded(name), [])
            listed = posixpath.join(listed, spellings[0] if len(spellings) == 1 else name)
        return listed

    def _is_listed(self, path: str) -> bool:
        folder, name = posixpath.split(self.as_listed(path))
        return folded(name) in self._listing(folder).spellings

    def add_named(self, old: str, new: str, *, into_folder: bool) -> None:
        """As with mv, `new` may be a folder to move into. Raises OutlError if it cannot be done."""
        if not self._is_listed(old) and self._is_listed(f"{old}.md"):
            old += ".md"
        source = self.as_listed(old)
        destination = self._destination(source, new, into_folder)
        here, there = self.root / source, self.root / destination
        is_halfway = not os.path.lexists(here) and os.path.lexists(third_name(here))
        if is_halfway and is_respelling(here, there):
            self._planned[source] = destination
            return
        if source == destination and old != source and os.path.lexists(here):
            return  # An earlier run has changed its case.
        self._require_possible(source, destination)
        if is_hidden(destination) and not is_hidden(source):
            self._require_meant_to_hide(destination)
        folder, name = posixpath.split(destination)
        for other in self._listing(folder).spellings.get(folded(name), []):
            if posixpath.join(folder, other) != source:
                message = f"{self.root / folder / other} is there already"
                if other != name:
                    message += f", and other systems take {name} for the same name"
                raise OutlError("NAME_TAKEN", message, "Choose another name.")
        if problem := unportable(name, ()):
            self.notices.append(f"{name} {problem.problem}: refused by {problem.refused_by}.")
        old_folder, old_name = posixpath.split(source)
        for copy in self._listing(old_folder).doubtful_copies.get(old_name, []):
            self.notices.append(f"{copy} keeps its name. If it is a conflict copy, rename it too.")
        self._add(source, destination)

    def _destination(self, source: str, new: str, into_folder: bool) -> str:
        old_name = posixpath.basename(source)
        folder, name = posixpath.split(new)
        is_itself = self.as_listed(new) == source
        if (into_folder or (self.root / new).is_dir()) and not is_itself:
            folder, name = new, old_name
        if not (self.root / source).is_dir():
            name = self._with_extension(name, old_name)
        return posixpath.join(self.as_listed(folder), name)

    def _with_extension(self, name: str, old_name: str) -> str:
        """A file keeps its extension unless another is plainly meant."""
        old, new = _EXTENSION.search(old_name), _EXTENSION.search(name)
        if old is None or (new and new[0].lower() == old[0].lower()):
            return name
        if new and _means_another_extension(name, old_name):
            self.notices.append(f"the extension changes from {old[0]} to {new[0]}.")
            return name
        if new:
            self.notices.append(f"the file keeps its extension, and is named {name}{old[0]}.")
        return name + old[0]

    def _require_meant_to_hide(self, destination: str) -> None:
        """A move into a folder such as `.trash` is meant. A name such as `.NET tips` is not."""
        if posixpath.basename(destination).startswith("."):
            message = f"{self.root / destination} would be hidden, and apps would not show it"
            raise OutlError("INVALID_ARG", message, "Choose a name that starts with no dot.")
        self.notices.append(f"{destination} is in a hidden folder, which apps do not show.")

    def _require_possible(self, source: str, destination: str) -> None:
        here, there = self.root / source, self.root / destination
        if refusal := refusal_to_touch(here, there.name) or refusal_to_touch(there):
            raise refusal
        if is_not_downloaded(here):
            raise not_downloaded(here)
        if not os.path.lexists(here):
            raise OutlError("FILE_NOT_FOUND", f"there is no {here}", "Check the path.")
        if source == destination:  # As text, since paths on Windows are equal in any case.
            raise OutlError("INVALID_ARG", f"{here} has that name already", "Choose another.")
        if here in there.parents:
            raise OutlError(
                "INVALID_ARG", f"{here} cannot move into itself", "Choose another place."
            )
        if any(len(os.fsencode(name)) > MOST_BYTES for name in there.parts):
            message = f"{there} has a name of over {MOST_BYTES} bytes"
            raise OutlError("INVALID_ARG", message, "Use a shorter name.")
        if sys.platform == "win32":
            _require_windows_names(destination)
        require_folder_for(here, there)

    def add_portable(
        self,
        suggestions: Mapping[str, str],
        collisions: Iterable[list[str]],
        pinned: Mapping[str, OutlError],
    ) -> None:
        """Plan a name for each unportable path, and for all but one of each colliding set.

        The names depend only on what the folder holds, so every device chooses the same.
        `pinned` are the files that must keep their paths, each with the reason.
        """
        wanted = dict(sorted(suggestions.items()))
        for paths in sorted(collisions):
            staying = sorted(set(paths).difference(suggestions), key=_claim_to_the_name)
            wanted.update((path, posixpath.basename(path)) for path in staying[1:])
        reasons = {
            above.as_posix(): reason
            for path, reason in pinned.items()
            for above in (Path(path), *Path(path).parents)
        }
        for source, suggestion in wanted.items():
            folder = posixpath.dirname(source)
            destination = posixpath.join(
                folder, unused_name(suggestion, self._listing(folder).taken)
            )
            try:
                if source in reasons:
                    raise reasons[source]
                self._require_possible(source, destination)
            except OutlError as refusal:
                self.refusals.append(refusal)
            else:
                self._add(source, destination)

    def _add(self, source: str, destination: str) -> None:
        """Its conflict copies go first and keep their tags, so that they stay copies of it."""
        old_folder, old = posixpath.split(source)
        new_folder, new = posixpath.split(destination)
        taken = self._listing(new_folder).taken
        for copy in self._listing(old_folder).copies.get(old, []):
            name, path = _copy_name(copy, old, new), posixpath.join(old_folder, copy)
            is_itself = old_folder == new_folder and folded(name) == folded(copy)
            if (folded(name) in taken and not is_itself) or len(os.fsencode(name)) > MOST_BYTES:
                self.notices.append(f"the conflict copy {path} cannot follow, and keeps its name.")
            elif not is_itself:
                taken.add(folded(name))
                self._planned[path] = posixpath.join(new_folder, name)
        self._planned[source] = destination


def _require_windows_names(path: str) -> None:
    """Windows would refuse such a name only after the links had changed, or quietly alter it."""
    for name in path.split("/"):
        problem = unportable(name, ())
        if problem and "Windows" in problem.refused_by:
            message = f"{name} {problem.problem}, which Windows does not allow"
            raise OutlError("INVALID_ARG", message, "Choose another name.")


def require_folder_for(here: Path, there: Path) -> None:
    """Refuse a move unless the folder that it goes to is there or can be made."""
    above = next(each for each in there.parents if os.path.lexists(each) or is_not_downloaded(each))
    if is_not_downloaded(above):
        raise not_downloaded(above)
    if is_link(above):
        message = f"{above} is a symbolic link, which is not followed"
        raise OutlError("INVALID_ARG", message, "Name the folder that it leads to.")
    if not above.is_dir():
        raise OutlError("INVALID_ARG", f"{above} is not a folder", "Choose another place.")
    if os.path.ismount(here) or above.stat().st_dev != here.parent.stat().st_dev:
        message = f"{here} and {there} are on different drives"
        raise OutlError("INVALID_ARG", message, "Choose a place on the same drive.")
    require_writable(here.parent)
    require_writable(above)


def require_writable(folder: Path) -> None:
    if not os.access(folder, os.W_OK | os.X_OK):
        hint = "Check its permissions, and that its drive is not read-only."
        raise OutlError("IO_ERROR", f"{folder} cannot be written to", hint)


def _means_another_extension(name: str, old_name: str) -> bool:
    """As from `a.md` to `a.txt` or `b.txt`, but not to `a.Smith` or `About emacs.org`."""
    stem, old_stem = os.path.splitext(name)[0], os.path.splitext(old_name)[0]
    if stem == old_stem:
        return _has_known_extension(name) or not _has_known_extension(old_name)
    is_prose = is_prose_name(name) and is_prose_name(old_name)
    is_binary = is_binary_name(name) and is_binary_name(old_name)
    return is_binary or (is_prose and " " not in stem)


def _has_known_extension(name: str) -> bool:
    return is_text_name(name) or is_binary_name(name)


def _claim_to_the_name(path: str) -> tuple[bool, str]:
    """Sorts first the name that stays. The composed form is the one that people type."""
    return not unicodedata.is_normalized("NFC", posixpath.basename(path)), path


def _copy_name(copy: str, old: str, new: str) -> str:
    old_stem, old_extension = os.path.splitext(old)
    if folded(copy).startswith(folded(old)) and not copy.endswith(old_extension):
        return new + copy[len(old) :]
    new_stem, new_extension = os.path.splitext(new)
    return new_stem + copy[len(old_stem) :].removesuffix(old_extension) + new_extension
