"""Syncthing's ignore patterns."""

import os
import re
import sys
from collections.abc import Iterator

from outl_fs.sync.client_configs import text_of
from outl_fs.system.globs import syncthing_regex


def is_ignored(root: str, relative_path: str) -> bool:
    """The first line that matches the path, or a folder above it, decides."""
    for line in _patterns(os.path.join(root, ".stignore")):
        prefixes, glob = "", line
        while prefix := re.match(r"!|\(\?[id]\)", glob):
            prefixes += prefix[0]
            glob = glob[prefix.end() :]
        # On these systems Syncthing folds case, whatever the disk does.
        folds_case = "(?i)" in prefixes or sys.platform in ("darwin", "win32")
        flags = re.IGNORECASE if folds_case else re.NOFLAG
        try:
            if re.fullmatch(syncthing_regex(glob), relative_path, flags):
                return "!" not in prefixes
        except re.error:
            continue
    return False


def _patterns(path: str) -> Iterator[str]:
    """The patterns of an ignore file, with those of each included file in its place."""
    included = {os.path.realpath(path)}
    pending = _lines_last_first(path)
    while pending:
        source, line = pending.pop()
        if line.startswith("#include ") and "\0" not in line:
            path = os.path.join(os.path.dirname(source), line.removeprefix("#include ").strip())
            if (real := os.path.realpath(path)) not in included:
                included.add(real)
                pending += _lines_last_first(path)
        elif line and not line.startswith("//"):
            yield line


def _lines_last_first(path: str) -> list[tuple[str, str]]:
    lines = [line.strip() for line in text_of(path).split("\n")]
    escape = "|" if sys.platform == "win32" else "\\"
    for line in list(lines):
        if chosen := re.fullmatch(r"#escape\s*=\s*(\S)", line):
            escape = chosen[1]
            lines.remove(line)
    return [(path, _with_backslash_escapes(line, escape)) for line in reversed(lines)]


def _with_backslash_escapes(line: str, escape: str) -> str:
    """Where another character escapes, as on Windows, a backslash there is a separator."""
    if escape == "\\":
        return line
    if sys.platform == "win32":
        line = line.replace("\\", "/")
    return re.sub(f"{re.escape(escape)}(.)", r"\\\1", line)
