"""The shape of an entry in the table of providers."""

import re
import sys
from typing import Literal, NamedTuple

from outl_fs.system.text import printable, shell_word


class Pattern(NamedTuple):
    """A kind of name. Groups `year`, `month`, `day`, `number` and `device` are read if present."""

    # A cheap regex that every such name contains. It starts with a literal character.
    clue: str
    # For a conflict, the tag before the extension. Otherwise the whole name, in which the
    # groups `stem` and `extension` spell the original.
    regex: str
    is_weak: bool = False  # People also choose such names.
    is_everyday: bool = False  # So often that the name means nothing where content cannot tell.
    made_by: tuple[str, ...] = ()  # The providers known to make a name that is attributed to none.
    first_number: int | None = None  # Copies are numbered from here, without gaps.
    runs_into_stem: bool = False  # Only a sibling shows where the tag begins.


class Provider(NamedTuple):
    id: str
    name: str
    exclusion: str  # A sentence, with {path} as it is, {word} for a shell or {rule} for globs.
    role: Literal["client", "history", "share"] = "client"
    folder_ending: str = ""  # What a rule needs after a folder's path, to cover what is in it.
    carries_dotfiles: bool = True
    names_winner: bool = False  # The device in a copy's name wrote the original, not the copy.
    keeps_copies_local: bool = False  # It does not send a conflict copy to other devices.
    marker_files: tuple[str, ...] = ()  # In the synced root. Only these may hold a `*`.
    markers: tuple[str, ...] = ()  # Likewise, but of any type.
    root_names: tuple[str, ...] = ()  # Globs for the end of the root's path; `~/` is the home.
    mount_types: tuple[str, ...] = ()
    mount_sources: tuple[str, ...] = ()
    archives: tuple[str, ...] = ()  # Globs for its own files and folders, at any depth.
    conflicts: tuple[Pattern, ...] = ()
    temporaries: tuple[Pattern, ...] = ()

    @property
    def excludes_by_glob(self) -> bool:
        return "{word}" not in self.exclusion

    def exclude_advice(
        self, relative_path: str, wildcard: str = "", *, is_folder: bool | None = None
    ) -> str:
        """How to stop syncing a path, given from the root of the synced folder.

        A `wildcard` follows the path unescaped, for a provider that `excludes_by_glob`.
        """
        ending = self.folder_ending if is_folder else wildcard
        advice = self.exclusion.format(
            path=printable(relative_path) + ending,
            word=shell_word(relative_path),
            rule=printable(self._escaped(relative_path)) + ending,
        )
        if self.folder_ending and is_folder is None and not wildcard:
            advice += f" For a folder, end that line with `{self.folder_ending}`."
        return advice

    def _escaped(self, path: str) -> str:
        if self.id == "syncthing" and sys.platform == "win32":
            # There a backslash in .stignore is a separator.
            return re.sub(r"[\[{]", r"[\g<0>]", path)
        return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)
