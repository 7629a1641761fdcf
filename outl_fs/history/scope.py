"""Which files have a history, and for which of those a change can raise an alarm."""

import posixpath
import re

from outl_fs.sync.content import extension, is_prose_name, is_text_name
from outl_fs.sync.names import classify_directory
from outl_fs.sync.outl_files import is_working_file

# What programs rewrite all the time or make anew, and outl's logs, which the witness keeps.
_NOT_RECORDED = re.compile(
    r"(?:^|/)(?:\.outl/|node_modules/|__pycache__/|\.venv/|ops/(?:\.?ops-|\.lock-)?[0-9A-Z]{26}"
    r"|(?:\.obsidian/(?:workspace[^/]*|cache|graph\.json)|\.DS_Store|Thumbs\.db|~\$[^/]*)\Z)"
    r"|(?:\.outl|\.sw[op]|-wal|-shm|-journal)\Z"
)
# Settings, backups and scratch files, which nobody misses.
_SETTINGS_OR_SCRATCH = re.compile(
    r"(?:^|/)(?:\.|logseq/(?:bak/|version-files/|[^/]*\.(?:edn|css|js)\Z)|#[^/]*#\Z)"
    r"|(?:~|\.(?:bak|tmp|log|lock|pid))\Z"
)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def is_recorded(path: str) -> bool:
    return _NOT_RECORDED.search(path) is None and not is_working_file(path)


def is_text(path: str) -> bool:
    return is_text_name(name_of(path))


def is_settings_or_scratch(path: str) -> bool:
    return _SETTINGS_OR_SCRATCH.search(path) is not None


def can_raise_alarm(path: str) -> bool:
    """Conflict copies have a finding of their own."""
    return not is_settings_or_scratch(path) and original_of(path) is None


def original_of(path: str) -> str | None:
    """If it is a conflict copy, the file that it is a version of."""
    directory, name = posixpath.split(path)
    known = classify_directory([name]).get(name)
    if known and known.kind == "conflict" and known.original:
        return posixpath.join(directory, known.original)
    return None


def is_note(path: str) -> bool:
    """Text that people type. A drawing is text too, but its app rewrites all of it each time."""
    name = name_of(path)
    return (is_prose_name(name) or extension(name) == "canvas") and ".excalidraw" not in name


def is_untitled(path: str) -> bool:
    """A name that apps give to each new note in turn."""
    names = "Untitled|Unbenannt|Sans titre|Sin título|Senza nome|Sem título|未命名|無題のファイル"
    return re.fullmatch(rf"(?i)(?:{names})(?:[ -]?\d+)?\.\w+", name_of(path)) is not None
