"""Globs as regular expressions, in the three dialects that outl-fs meets.

| Dialect   | `*` crosses `/` | Also                           | Found in                     |
|-----------|-----------------|--------------------------------|------------------------------|
| shell     | yes             | `?`, `[a-z]`                   | --ignore, plain ignore lists |
| simple    | no              | `.#.` is a number between dots | the table of providers       |
| Syncthing | only as `**`    | `?`, `[a-z]`, `{a,b}`, escapes | .stignore                    |
"""

import fnmatch
import os
import re
from collections.abc import Callable, Sequence

_SYNCTHING_TOKEN = r"\\.|\*+|\[[^\]]+\]|\{[^{}]*\}|."


def path_matcher(globs: Sequence[str]) -> Callable[[str], bool]:
    """Test relative paths against shell globs.

    A glob may match the whole path, its end, or a folder above it. One that starts with a slash
    matches only from the root. On Windows a backslash is a slash.
    """
    if not globs:
        return lambda path: False
    forms = []
    for glob in globs:
        glob = glob.replace(os.sep, "/").removeprefix("./").rstrip("/")
        if glob.startswith("/"):
            forms.append(glob[1:])
        else:
            glob = glob.removeprefix("**/")
            forms += [glob, f"*/{glob}"]
    forms += [f"{form}/*" for form in forms]
    pattern = re.compile("|".join(map(fnmatch.translate, forms)))
    return lambda path: pattern.match(path) is not None


def matches_shell(text: str, glob: str) -> bool:
    return fnmatch.fnmatchcase(text, glob)


def simple_regex(glob: str) -> str:
    return re.escape(glob).replace(r"\*", "[^/]*").replace(r"\.\#\.", r"\.[0-9]+\.")


def matches_simple(text: str, glob: str) -> bool:
    if "*" not in glob and "#" not in glob:
        return text == glob
    return re.fullmatch(simple_regex(glob), text) is not None


def syncthing_regex(glob: str) -> str:
    """A regex for the paths that a line of .stignore covers, those inside a folder included."""
    start = "" if glob.startswith("/") else "(?:.*/)?"
    glob = glob.removeprefix("**/").removeprefix("/")
    end = ".+" if glob.endswith("/") else "(?:/.*)?"
    return start + _syncthing_tokens(glob) + end


def _syncthing_tokens(glob: str) -> str:
    return "".join(map(_syncthing_token, re.findall(_SYNCTHING_TOKEN, glob)))


def _syncthing_token(token: str) -> str:
    if token.startswith("**"):
        return ".*"
    if token == "*":
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if len(token) == 1 or token.startswith("\\"):
        return re.escape(token[-1])
    inside = token[1:-1]
    if token.startswith("{"):
        return f"(?:{'|'.join(map(_syncthing_tokens, inside.split(',')))})"
    members = re.escape(inside.removeprefix("!")).replace(r"\-", "-")
    return f"[^{members}]" if inside.startswith("!") else f"[{members}]"
