"""Reading and writing our own JSON documents, each of which has a `version` key.

The text goes through `json`, because a path that is not UTF-8 is stored with lone surrogates,
which `msgspec.json` refuses. msgspec then checks the types. It takes a named tuple for a JSON
array, so describe a JSON object with a dataclass, a TypedDict or a `msgspec.Struct`.
"""

import json
import re
from typing import TypeVar

from outl_fs.errors import newer_format

T = TypeVar("T")


class DamagedDocument(ValueError):
    """The content is not the document that was expected. The message says what is wrong."""


def decode_document(content: bytes, type: type[T], *, version: int, source: object) -> T:
    """Parse a document into `type`, ignoring keys that the type lacks.

    Raises NEWER_FORMAT, naming `source`, if the document's version is above `version`, and
    DamagedDocument for any other fault.
    """
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DamagedDocument(f"it is not JSON: {error}") from error
    return convert_document(fields, type, version=version, source=source)


def convert_document(fields: object, type: type[T], *, version: int, source: object) -> T:
    """Like `decode_document`, for JSON that is already parsed."""
    import msgspec  # Imported late: it would add an eighth to `page get`.

    if not isinstance(fields, dict):
        raise DamagedDocument("it is not a JSON object")
    if "version" not in fields:
        raise DamagedDocument("`version` is missing")
    if not isinstance(fields["version"], int | float):
        raise DamagedDocument("its `version` is no number")
    if fields["version"] > version:
        raise newer_format(source)
    try:
        return msgspec.convert(fields, type)
    # A lone surrogate in a field's name or in an enum's value raises UnicodeEncodeError.
    except (msgspec.ValidationError, UnicodeEncodeError, RecursionError) as error:
        problem = re.sub(r"^Object missing required field (`.*?`)", r"\1 is missing", str(error))
        raise DamagedDocument(problem) from error


def encode_document(document: object, *, version: int, indent: int | None = None) -> bytes:
    """Write a dict, a dataclass or a `msgspec.Struct` as a JSON object, with `version` first."""
    import msgspec

    fields = {"version": version} | msgspec.to_builtins(document)
    return json.dumps(fields, indent=indent).encode()
