"""The YAML between two `---` lines at the top of a page. It is kept as text, never interpreted."""

from collections.abc import Iterable, Sequence

from outl_fs.outline.dialect import SPACES, bare, lines_of
from outl_fs.outline.pages import FRONT_MATTER

RULE = "---"
_ENDS = (RULE, "...")


def front_matter_lines(yaml: str) -> str:
    return f"{RULE}\n{yaml}\n{RULE}\n" if yaml else f"{RULE}\n{RULE}\n"


def known_front_matter(properties: Iterable[tuple[str, str]]) -> list[str]:
    """The front matter among a page's past and present properties, the longest first."""
    found = {value for key, value in properties if key == FRONT_MATTER}
    return sorted(found, key=lambda yaml: (-len(yaml), yaml))


def find_front_matter(lines: Sequence[str], known: Iterable[str] = ()) -> tuple[str | None, int]:
    """The front matter, and how many lines it fills. A `known` one may hold a `---` itself."""
    if not lines or lines[0].rstrip(SPACES) != RULE:
        return None, 0
    for yaml in known:
        written = lines_of(front_matter_lines(yaml)[:-1])
        if lines[: len(written)] == written:
            return yaml, len(written)
    # outl takes only an exact end. Failing that, spaces that nobody can see do not count.
    for spaces in ("", SPACES):
        for at in range(1, len(lines)):
            if lines[at].rstrip(spaces) in _ENDS:
                return "\n".join(lines[1:at]), at + 1
    return None, 0


def lacking_lines(yaml: str, other: str) -> list[str]:
    """The lines of one front matter that the other does not have."""
    present = {"", *map(bare, lines_of(other))}
    return [line for line in map(bare, lines_of(yaml)) if line not in present]


def dropped_lines(yaml: str, other: str) -> list[str]:
    """Those lacking lines that the other has not merely given a new value."""
    keys = set(map(key_of, lines_of(other))) - {None}
    return [line for line in lacking_lines(yaml, other) if key_of(line) not in keys]


def key_of(line: str) -> str | None:
    key, colon, _ = f"{bare(line)} ".partition(": ")
    return key if colon and not key.startswith("- ") else None


def merge_front_matter(base: str | None, ours: str, theirs: str) -> str | None:
    """Both sides' changes, key by key. None if they changed one key in different ways."""
    # Imported late: few imports need it.
    from outl_fs.merge.files import merge_versions
    from outl_fs.merge.model import Unmergeable

    old = None if base is None else front_matter_lines(base).encode()
    sides = (front_matter_lines(each).encode() for each in (ours, theirs))
    try:
        lines = lines_of(merge_versions("page.md", old, *sides).decode()[:-1])
    except Unmergeable:
        return None
    yaml, length = find_front_matter(lines)
    return yaml if length == len(lines) else None
