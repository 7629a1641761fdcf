"""Text from arguments and stdin. Read it before opening the workspace: a pipe can be slow."""

import json
import os
import sys
from typing import NamedTuple

import click

from outl_fs.errors import OutlError
from outl_fs.system.text import decode_saved_text, with_line_feeds
from outl_fs.workspace.limits import MAX_DEPTH, MAX_TEXT_BYTES

STDIN = "-"
# Room for the longest text in any encoding, and for --content with many blocks.
_MAX_STDIN_BYTES = 16 * MAX_TEXT_BYTES
_CONVERT = "Convert it to UTF-8 first, for example with `iconv -f ENCODING -t UTF-8`."
_CONTENT_SHAPE = 'Give {"text": "...", "children": [...]}, or a list of those.'

text_option = click.option(
    "--text", required=True, metavar="TEXT", help="The block's text, or - to read it from stdin."
)


class Draft(NamedTuple):
    text: str
    children: list["Draft"]


def require_confirmation(confirmed: bool, subject: str) -> None:
    if not confirmed:
        raise OutlError("CONFIRM_REQUIRED", f"{subject} was not deleted", "Add --confirm.")


def argument_text(value: str, flag: str) -> str:
    try:
        value.encode()
    except UnicodeEncodeError:
        # Under an ASCII locale, as in cron, good UTF-8 also arrives as raw bytes.
        return _decoded(os.fsencode(value), flag)
    return _cleaned(value, flag)


def read_text(value: str, flag: str = "--text") -> str:
    if value != STDIN:
        return argument_text(value, flag)
    if sys.stdin is None:
        raise OutlError("INVALID_ARG", f"`{flag} -` reads stdin, which is closed", "Pipe text in.")
    content = sys.stdin.buffer.read(_MAX_STDIN_BYTES + 1)
    if len(content) > _MAX_STDIN_BYTES:
        message = f"stdin holds more than {_MAX_STDIN_BYTES >> 20} MiB"
        raise OutlError("LIMIT_EXCEEDED", message, "Keep it in a file, and link to that.")
    return with_line_feeds(_decoded(content, "stdin")).removesuffix("\n")


def _decoded(content: bytes, source: str) -> str:
    try:
        return _cleaned(decode_saved_text(content), source)
    except UnicodeDecodeError as error:
        message = f"{source} is not valid {error.encoding.upper()} at byte {error.start}"
        raise OutlError("INVALID_ARG", message, _CONVERT) from error


def _cleaned(text: str, source: str) -> str:
    if "\0" in text:
        message = f"{source} holds NUL bytes, so it is binary, UTF-32, or UTF-16 with no BOM"
        raise OutlError("INVALID_ARG", message, _CONVERT)
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def read_content(value: str) -> list[Draft]:
    """The blocks that --content describes."""
    try:
        document = json.loads(read_text(value, "--content"))
    except RecursionError as error:
        raise _too_deep() from error
    except ValueError as error:
        raise OutlError("INVALID_ARG", f"--content is not JSON: {error}", _CONTENT_SHAPE) from error
    return _drafts(document if isinstance(document, list) else [document], 1)


def _drafts(items: list[object], level: int) -> list[Draft]:
    drafts = []
    for item in items:
        if level > MAX_DEPTH:
            raise _too_deep()
        fields = item if isinstance(item, dict) else {}
        text, children = fields.get("text"), fields.get("children")
        if not isinstance(text, str) or not isinstance(children, list | None):
            message = "a block in --content lacks a `text` string, or its `children` is no list"
            raise OutlError("INVALID_ARG", message, _CONTENT_SHAPE)
        # JSON can spell half a surrogate pair, which the decoding then refuses.
        text = _decoded(text.encode(errors="surrogatepass"), "a text in --content")
        drafts.append(Draft(text, _drafts(children or [], level + 1)))
    return drafts


def _too_deep() -> OutlError:
    message = f"--content is nested more than {MAX_DEPTH} deep"
    return OutlError("LIMIT_EXCEEDED", message, "Flatten it, or split it over several pages.")
