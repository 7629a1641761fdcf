"""Reading what a program passes, which may have had no type checker and no shell."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from outl_fs.api.locate import locate
from outl_fs.errors import OutlError, explain
from outl_fs.workspace.arguments import require_type

Place = str | os.PathLike[str]


def expanded(path: Place, name: str = "path") -> str:
    """With `~` as the home, unless something is there under that very spelling."""
    require_type(name, path, str | os.PathLike, "a string or a Path")
    text = os.fspath(path)
    require_type(name, text, str, "a string or a Path")
    if "\0" in text:
        raise OutlError("INVALID_ARG", f"the path {text!r} holds a NUL", "Remove it.")
    if text.startswith("~") and not os.path.lexists(text):
        return os.path.expanduser(text)
    return text


def path_meant(path: Place, notices: list[str]) -> Path:
    """A string means what it does on the command line. A `Path` is never a name."""
    text = expanded(path)
    if not isinstance(path, str):
        text = os.path.join(os.curdir, text)
    found = locate(text, notices.extend, as_path=False, follow_moves=True)
    assert found is not None
    return found


def strings(name: str, values: Iterable[str]) -> tuple[str, ...]:
    """One string counts as a list of one, and not as its letters."""
    if isinstance(values, str):
        return (values,)
    require_type(name, values, Iterable, "a list of strings")
    listed = tuple(values)
    for each in listed:
        require_type(f"an item of {name}", each, str, "a string")
    return listed


@contextmanager
def explaining_os_errors() -> Iterator[None]:
    """So that a caller has one exception to catch, with the words that the command would print."""
    try:
        yield
    except OSError as error:
        raise explain(error) from error
