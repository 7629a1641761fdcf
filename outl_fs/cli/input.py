"""Text from arguments and stdin. Read it before opening the workspace: a pipe can be slow."""

import json
import os
import sys
from typing import TypedDict

import click

from outl_fs.errors import OutlError
from outl_fs.system import ulid
from outl_fs.system.text import decode_saved_text, with_line_feeds
from outl_fs.workspace.limits import MAX_DEPTH, MAX_TEXT_BYTES

STDIN = "-"
# Room for the longest text in any encoding, and for --content with many blocks.
_MAX_STDIN_BYTES = 16 * MAX_TEXT_BYTES
_CONVERT = "Convert it to UTF-8 first, for example with `iconv -f ENCODING -t UTF-8`."
if sys.platform == "win32":
    _CONVERT = (
        "Send it as UTF-8. First run `chcp 65001` in cmd.exe, or "
        "`$OutputEncoding = [Text.Encoding]::UTF8` in PowerShell."
    )
_CONTENT_SHAPE = 'A block is {"text": "...", "children": [...]}. --content also takes a list.'

text_option = click.option(
    "--text", required=True, metavar="TEXT", help="The block's text, or - to read it from stdin."
)
notify_option = click.option(
    "--notify", "url", metavar="URL", help="Post alerts there. With -, read it from stdin."
)


class Draft(TypedDict):
    text: str
    children: list["Draft"]


def canonical_id(block_id: str) -> str:
    """An id as the logs spell it. The workspace refuses one that is not valid."""
    return ulid.parse(block_id) or block_id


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


def one_line(value: str, flag: str) -> str:
    if "\n" in value or "\r" in value:
        raise OutlError("INVALID_ARG", f"{flag} has a line break", "Keep it on one line.")
    return argument_text(value, flag)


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
    document = _read_json(value, "--content")
    return _drafts(document if isinstance(document, list) else [document], 1, "--content")


def read_tree(value: str) -> Draft:
    """The one block, with its children, that --tree describes."""
    return _drafts([_read_json(value, "--tree")], 1, "--tree")[0]


def _read_json(value: str, flag: str) -> object:
    try:
        return json.loads(read_text(value, flag))
    except RecursionError as error:
        raise _too_deep(flag) from error
    except ValueError as error:
        raise OutlError("INVALID_ARG", f"{flag} is not JSON: {error}", _CONTENT_SHAPE) from error


def _drafts(items: list[object], level: int, flag: str) -> list[Draft]:
    drafts = []
    for item in items:
        if level > MAX_DEPTH:
            raise _too_deep(flag)
        fields = item if isinstance(item, dict) else {}
        text, children = fields.get("text"), fields.get("children")
        if not isinstance(text, str) or not isinstance(children, list | None):
            message = f"a block in {flag} lacks a `text` string, or its `children` is no list"
            raise OutlError("INVALID_ARG", message, _CONTENT_SHAPE)
        # JSON can spell half a surrogate pair, which the decoding then refuses.
        text = _decoded(text.encode(errors="surrogatepass"), f"a text in {flag}")
        drafts.append(Draft(text=text, children=_drafts(children or [], level + 1, flag)))
    return drafts


def _too_deep(flag: str) -> OutlError:
    message = f"{flag} is nested more than {MAX_DEPTH} deep"
    return OutlError("LIMIT_EXCEEDED", message, "Flatten it, or split it over several pages.")


def given_url(option: str | None) -> str | None:
    """Reading it from standard input keeps it out of the shell's history."""
    if option != STDIN:
        return option
    if url := sys.stdin.readline().strip():
        return url
    raise OutlError("INVALID_ARG", "there was no URL on standard input", "Pipe one in, or type it.")
