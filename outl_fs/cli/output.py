"""Everything that reaches the terminal goes through here, where users' text is made inert."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TextIO

import click

from outl_fs.errors import OutlError, explain
from outl_fs.system.console import enable_colours, is_classic_console
from outl_fs.system.text import printable, well_formed

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_ROWS_FOR_A_PROMPT = 6


class WantsJson(Protocol):
    as_json: bool


def _use_colour(stream: TextIO) -> bool:
    if not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return enable_colours(stream)


def say(line: str = "", *, mark: str = "", colour: str | None = None, err: bool = False) -> None:
    """Print one line, after a `mark` that alone takes the colour."""
    stream = sys.stderr if err else sys.stdout
    if colour and _use_colour(stream):
        mark = click.style(mark, fg=colour)
    encoding = stream.encoding or "utf-8"
    text = (mark + printable(line)).encode(encoding, "backslashreplace").decode(encoding)
    stream.write(text + "\n")


def notify(notices: Iterable[str]) -> None:
    """A notice that cannot be printed is dropped: the command has not failed."""
    try:
        for notice in notices:
            say(notice, mark="note: ", colour="yellow", err=True)
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO) -> None:
    """Discard what a broken stream holds, or Python would fail on flushing it at exit."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def can_print(text: str) -> bool:
    try:
        text.encode(sys.stdout.encoding or "ascii")
    except UnicodeEncodeError:
        return False
    return not is_classic_console(sys.stdout)


def _harmless_in_json(match: re.Match[str]) -> str:
    spelt = well_formed(match[0])
    return json.dumps(spelt)[1:-1] if spelt != "\x7f" else "\\u007f"


def envelope(data: object, error: OutlError | None) -> bytes:
    failure = {"code": error.code, "message": str(error)} if error else None
    body, problem = (
        json.dumps(part, ensure_ascii=False, separators=(",", ":"), sort_keys=True, default=str)
        for part in (data, failure)
    )
    line = f'{{"ok":{"false" if error else "true"},"data":{body},"error":{problem}}}\n'
    if not line[:-1].isprintable():
        line = re.sub(r"[\x7f-\x9f\u2028-\u202e\ud800-\udfff]", _harmless_in_json, line)
    return line.encode()


def _print_envelope(data: object, error: OutlError | None) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(envelope(data, error))


def print_json(data: Mapping[str, object]) -> None:
    _print_envelope(data, None)


def answer(app: WantsJson, data: Mapping[str, object], lines: Iterable[str]) -> None:
    """A command's result: `data` under --json, else `lines`."""
    if app.as_json:
        print_json(data)
    else:
        for line in lines:
            say(line)


def field_lines(fields: Mapping[str, object]) -> list[str]:
    shown = {name: value for name, value in fields.items() if value is not None}
    width = max(map(len, shown), default=0) + 1
    return [f"{name + ':':<{width}} {value}" for name, value in shown.items()]


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A table on a terminal; in a pipe, tab-separated lines with no heading."""
    if not sys.stdout.isatty():
        for row in rows:
            say(row[-1], mark="".join(printable(cell) + "\t" for cell in row[:-1]))
        return
    from outl_fs.cli.table import print_fitted

    cells = [[printable(cell) for cell in row] for row in rows]
    print_fitted(headings, cells, in_colour=_use_colour(sys.stdout))


def print_diff(lines: Sequence[str], *, heading: Sequence[str] = (), paged: bool = False) -> None:
    """With `paged`, what would not fit on the terminal goes through the pager, after `heading`."""
    shown = [printable(line.expandtabs(4)) for line in lines]
    if _use_colour(sys.stdout):
        shown = _coloured(shown)
    if paged and sys.stdout.isatty() and _is_too_long([*heading, *lines]):
        from outl_fs.cli.pager import page

        if page([*map(printable, heading), *shown]):
            return
    for line in shown:
        say(mark=line)


def _is_too_long(lines: Sequence[str]) -> bool:
    import shutil

    columns, rows = shutil.get_terminal_size()
    return sum(1 + len(line) // columns for line in lines) > rows - _ROWS_FOR_A_PROMPT


def _coloured(lines: list[str]) -> list[str]:
    """In a line that replaces another, the words that changed stand out."""
    styled = [
        click.style(line, fg=_DIFF_COLOURS[line[0]]) if line[:1] in _DIFF_COLOURS else line
        for line in lines
    ]
    signs = "".join(line[:1] or " " for line in lines)
    for run in re.compile(r"(-+)(\++)").finditer(signs, max(signs.find("@"), 0)):
        for old, new in zip(range(*run.span(1)), range(*run.span(2)), strict=False):
            styled[old] = _highlighted(lines[old], lines[new])
            styled[new] = _highlighted(lines[new], lines[old])
    return styled


def _highlighted(line: str, other: str) -> str:
    from rapidfuzz.distance import LCSseq

    colour = _DIFF_COLOURS[line[0]]
    words, others = (re.findall(r"\w+|\W", each[1:]) for each in (line, other))
    if not any(word.isalnum() for word in set(words).intersection(others)):
        return click.style(line, fg=colour)
    pieces = [click.style(line[0], fg=colour)]
    for step in LCSseq.opcodes(words, others):
        if text := "".join(words[step.src_start : step.src_end]):
            pieces.append(click.style(text, fg=colour, reverse=step.tag != "equal"))
    return "".join(pieces)


def report_failure(failure: Exception, *, as_json: bool) -> int:
    """Say what went wrong, and return the exit code."""
    if isinstance(failure, OSError | OutlError):
        error = explain(failure)
    elif isinstance(failure, MemoryError):
        error = OutlError("LIMIT_EXCEEDED", "memory ran out", "Allow more, and run this again.")
    elif os.environ.get("OUTL_DEBUG"):
        raise failure
    else:
        hint = "This is a bug in outl-fs. Please report it, with the output under OUTL_DEBUG=1."
        error = OutlError("INTERNAL", repr(failure), hint)
    is_reported = False
    try:
        if as_json:
            _print_envelope(None, error)
        sys.stdout.flush()
        is_reported = as_json
    except OSError:
        abandon(sys.stdout)
    if not is_reported:
        _print_error(error)
    return 2 if error.code == "INTERNAL" else 1


def _print_error(error: OutlError) -> None:
    try:
        say(error.message, mark=f"error ({error.code}): ", colour="red", err=True)
        if error.hint:
            say(f"  {error.hint}", err=True)
    except OSError:
        abandon(sys.stderr)
