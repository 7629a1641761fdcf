"""Syncthing's ignore patterns."""

import os
import re
from collections.abc import Iterator

from outl_fs.sync.client_configs import text_of

_WILDCARDS = {"**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_ignored(root: str, relative_path: str) -> bool:
    """The first line that matches the path, or a folder above it, decides."""
    for line in _lines(os.path.join(root, ".stignore"), set()):
        prefixes, glob = "", line
        while prefix := re.match(r"!|\(\?[id]\)", glob):
            prefixes, glob = prefixes + prefix[0], glob[prefix.end() :]
        try:
            if re.fullmatch(_regex(glob), relative_path, re.I if "(?i)" in prefixes else 0):
                return "!" not in prefixes
        except re.error:
            continue
    return False


def _lines(path: str, included: set[str]) -> Iterator[str]:
    if (real := os.path.realpath(path)) in included:
        return
    included.add(real)
    for line in map(str.strip, text_of(path).split("\n")):
        if line.startswith("#include ") and "\0" not in line:
            yield from _lines(os.path.join(os.path.dirname(path), line[9:].strip()), included)
        elif line and not line.startswith("//"):
            yield line


def _regex(glob: str) -> str:
    anywhere = "" if glob.startswith("/") else "(?:.*/)?"
    glob = glob.removeprefix("**/").removeprefix("/")
    return anywhere + _translated(glob) + (".+" if glob.endswith("/") else "(?:/.*)?")


def _translated(glob: str) -> str:
    pieces = []
    for token in re.findall(r"\\.|\*+|\[[^\]]+\]|\{[^{}]*\}|.", glob):
        if wildcard := _WILDCARDS.get(token[:2]):
            pieces.append(wildcard)
        elif len(token) == 1 or token[0] == "\\":
            pieces.append(re.escape(token[-1]))
        elif token[0] == "{":
            pieces.append(f"(?:{'|'.join(map(_translated, token[1:-1].split(',')))})")
        else:
            members = re.escape(token[1:-1].removeprefix("!")).replace(r"\-", "-")
            pieces.append(f"[{'^' * token.startswith('[!')}{members}]")
    return "".join(pieces)
