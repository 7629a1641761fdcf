"""Whether two files or folders look like versions of one, judging by what they hold."""

import re
import stat
from enum import StrEnum, auto
from functools import cached_property
from itertools import islice
from pathlib import Path

from outl_fs.conflicts.templates import FRONT_MATTER, Templates
from outl_fs.history.text import count_words, readable, word_pairs
from outl_fs.sync.content import WIDE_MARKS, is_binary_name
from outl_fs.sync.placeholders import is_dataless, stands_for
from outl_fs.system.disposable import DisposableDatabase
from outl_fs.system.files import lstat, open_regular, signature
from outl_fs.system.trees import Node, have_equal_bytes, pair_trees

_SCHEMA = "CREATE TABLE IF NOT EXISTS pairs (signatures PRIMARY KEY, likeness)"
_BYTES_COMPARED = 32 << 10
_ENTRIES_COMPARED = 200
# Fewer words than this can be shared by chance.
_TELLING_WORDS = 12

_QUERY = re.compile(r"^```(?:dataview|tasks|query)[^`]*```", re.MULTILINE)
_FORM_LINE = re.compile(
    r"""(?:[-*>]\ )?(?:
        \#{1,6}\ .*                       # A heading.
        | \#\+.* | :\w+:.* | [\w-]+::.*   # A property of Org or Logseq.
        | .{,40}:[*_]*                    # A label with nothing after it.
        | (?:\#[\w/-]+\ *)+               # Tags.
        | ```\w* | [\W_]*                 # A fence, or no word at all.
    )
    # Tags and links that file the note, unlike those in a list.
    | (?:[\w*\ ]{,20}:[*_]*\ )?(?:(?:\#[\w/-]+|\[\[[^]]*\]\])[\ ,|]*)+""",
    re.VERBOSE,
)


class Likeness(StrEnum):
    RELATED = auto()
    UNRELATED = auto()
    BLANK = auto()  # One side has no text of its own.
    BINARY = auto()  # The bytes differ, which says nothing of what they show.
    UNKNOWN = auto()  # A side is not downloaded, or cannot be read.


class Comparer:
    """Keep one for a run over a folder, whose templates it reads at most once."""

    def __init__(self, cache_directory: Path | None = None) -> None:
        """With a `cache_directory`, files that are as they were at the last `save` are not read."""
        cache = cache_directory / "likeness-1.sqlite" if cache_directory else None
        self._cache = DisposableDatabase(cache, _SCHEMA)
        self._judged: dict[str, Likeness] = {}
        self._templates = Templates()

    @cached_property
    def _earlier(self) -> dict[str, Likeness]:
        known = {each.value: each for each in Likeness}
        rows = self._cache.read("SELECT signatures, likeness FROM pairs")
        return {key: known[likeness] for key, likeness in rows if likeness in known}

    def save(self) -> None:
        gone = self._earlier.keys() - self._judged.keys()
        new = self._judged.items() - self._earlier.items()
        self._cache.write("DELETE FROM pairs WHERE signatures = ?", [(key,) for key in gone])
        self._cache.write("REPLACE INTO pairs VALUES (?, ?)", list(new))

    def likeness(self, copy: Path, original: Path) -> Likeness:
        try:
            ours, theirs = Node(copy, lstat(copy)), Node(original, lstat(original))
            if is_dataless(ours.status) or is_dataless(theirs.status):
                return Likeness.UNKNOWN
            if ours.is_directory and theirs.is_directory:
                return self._of_folders(copy, original)
            return self._of_files(ours, theirs)
        except OSError:
            return Likeness.UNKNOWN

    def _of_folders(self, copy: Path, original: Path) -> Likeness:
        """Related if half of what the smaller one holds is related to its namesake in the other."""
        in_copy = in_original = related = 0
        for ours, theirs in islice(pair_trees(copy, original), _ENTRIES_COMPARED):
            nodes = [node for node in (ours, theirs) if node]
            if any(is_dataless(node.status) or stands_for(node.path.name) for node in nodes):
                return Likeness.UNKNOWN
            if nodes[0].path.name.startswith("."):
                continue
            if ours and theirs:
                if ours.is_directory and theirs.is_directory:
                    continue
                if ours.status.st_size and self._of_files(ours, theirs) is Likeness.RELATED:
                    related += 1
            if ours:
                in_copy += 1
            if theirs:
                in_original += 1
        if related and 2 * related >= min(in_copy, in_original):
            return Likeness.RELATED
        return Likeness.UNRELATED

    def _of_files(self, copy: Node, original: Node) -> Likeness:
        if not (stat.S_ISREG(copy.status.st_mode) and stat.S_ISREG(original.status.st_mode)):
            return Likeness.UNRELATED
        signatures = signature(copy.status), signature(original.status)
        if not all(signatures):
            return self._by_reading(copy, original)
        key = " ".join(signatures)
        self._judged[key] = self._earlier.get(key) or self._by_reading(copy, original)
        return self._judged[key]

    def _by_reading(self, copy: Node, original: Node) -> Likeness:
        is_same_size = copy.status.st_size == original.status.st_size
        if is_same_size and have_equal_bytes(copy.path, original.path):
            return Likeness.RELATED
        ours, theirs = _own_lines(copy.path), _own_lines(original.path)
        if ours is None or theirs is None:
            return Likeness.BINARY
        if ours and theirs and _share_text(ours, theirs):
            template = {line for line in ours | theirs if self._is_common(original.path, line)}
            ours, theirs = ours - template, theirs - template
            if _share_text(ours, theirs):
                return Likeness.RELATED
        return Likeness.UNRELATED if ours and theirs else Likeness.BLANK

    def _is_common(self, original: Path, line: str) -> bool:
        return self._templates.gave(original, line) or self._templates.neighbour_has(original, line)


def _own_lines(path: Path) -> set[str] | None:
    """The lines at the start of a file, less those that only give it a form. None for a binary."""
    if is_binary_name(path.name):
        return None
    with open_regular(path) as file:
        head = file.read(_BYTES_COMPARED)
    if b"\0" in head and not head.startswith(WIDE_MARKS):
        return None
    text = readable(head).replace("\r\n", "\n")
    text = _QUERY.sub("", FRONT_MATTER.sub("", text))
    return {line for line in map(str.strip, text.split("\n")) if not _FORM_LINE.fullmatch(line)}


def _share_text(ours: set[str], theirs: set[str]) -> bool:
    shared, least = _size(ours & theirs), min(_size(ours), _size(theirs))
    if shared and 2 * shared >= least:
        return True
    # Both sides may have added much.
    if 4 * shared >= least and count_words(word_pairs("\n".join(ours & theirs))) >= _TELLING_WORDS:
        return True
    # Or each paragraph may have been edited.
    our_pairs = set(word_pairs("\n".join(ours)))
    their_pairs = set(word_pairs("\n".join(theirs)))
    common = our_pairs & their_pairs
    smaller, larger = sorted((len(our_pairs), len(their_pairs)))
    is_much = 2 * len(common) >= smaller and 3 * len(common) >= larger
    return is_much and count_words(common) >= _TELLING_WORDS


def _size(lines: set[str]) -> int:
    return sum(map(len, lines))
