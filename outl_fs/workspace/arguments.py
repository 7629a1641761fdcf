"""Refusing arguments of the wrong type at the public API, whose callers may have no checker."""

import reprlib
from types import UnionType

from outl_fs.errors import OutlError


def require_type(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    if not isinstance(value, kind):
        message = f"{name} is {reprlib.repr(value)}, of type {type(value).__name__}"
        raise OutlError("INVALID_ARG", message, f"Pass {wanted}.")


def require_strings(**arguments: object) -> None:
    for name, value in arguments.items():
        require_type(name, value, str, "a string")


def require_strings_or_none(**arguments: object) -> None:
    for name, value in arguments.items():
        require_type(name, value, str | None, "a string or None")


def require_flags(**arguments: object) -> None:
    """Any string but the empty one would count as true, even "no"."""
    for name, value in arguments.items():
        require_type(name, value, int | None, "True or False")


def require_count(name: str, value: int) -> None:
    require_type(name, value, int, "a whole number")
    if value < 0:
        raise OutlError("INVALID_ARG", f"{name} is {value}", "Pass 0 or more.")
