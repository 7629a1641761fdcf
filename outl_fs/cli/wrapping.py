"""Making a line short, and fitting it to the terminal, while its commands can still be pasted."""

import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterable

from outl_fs.cli.output import say
from outl_fs.system.text import printable

# One word of a POSIX command, in which a backtick can only be quoted.
_WORD = r"(?:'[^']*'|\\.|[^\s`'\\])+"
_COMMAND = rf"`(?:outl|git|find|touch|rm|chmod|mkdir)(?: {_WORD})+`"
_QUOTED = rf"(?P<command>{_COMMAND})|`[^`]*`"
_NARROW = 60  # Below this many columns, a deep indent leaves too little room.
_NARROW_INDENT = 2


def with_tilde(text: str) -> str:
    """Write the home folder as `~`, but in a command only where a shell expands it."""
    home = os.path.expanduser("~").rstrip(os.sep)
    if not os.path.isabs(home) or home + os.sep not in text:
        return text

    def shorten(found: re.Match[str]) -> str:
        if found["home"]:
            return "~"
        # cmd.exe has no `~`, and PowerShell does not expand it for a program.
        if found["command"] and sys.platform != "win32":
            return re.sub(_WORD, lambda word: _word_with_tilde(word[0], home), found[0])
        return found[0]

    # What stands in double quotes is somebody's text.
    in_prose = rf"(?P<home>(?<![^\s(]){re.escape(home)}(?={re.escape(os.sep)}))"
    return re.sub(rf'{_QUOTED}|"[^"]*"|{in_prose}', shorten, text)


def _word_with_tilde(word: str, home: str) -> str:
    if word.startswith(f"{home}/"):
        return "~" + word.removeprefix(home)
    if word.startswith(f"'{home}/"):
        return "~/'" + word.removeprefix(f"'{home}/")
    return word


def say_wrapped(
    text: str,
    *,
    lead: str = "",
    mark: str = "",
    colour: str | None = None,
    whole: Iterable[str] = (),
) -> None:
    """Print `text` after `mark` and `lead`: wrapped on a terminal, and as one line in a pipe.

    Neither what stands between backticks nor any of `whole` is ever broken.
    """
    text = printable(with_tilde(text))
    if not sys.stdout.isatty():
        say(lead + text, mark=mark, colour=colour)
        return
    unbroken = [printable(with_tilde(each)) for each in whole]
    first, *rest = wrap(mark + lead, text, shutil.get_terminal_size().columns, unbroken)
    say(first[len(mark) :], mark=mark, colour=colour)
    for line in rest:
        say(line)


def wrap(lead: str, text: str, columns: int, whole: Iterable[str] = ()) -> list[str]:
    """A piece that is wider than the terminal gets a line of its own, which the terminal folds."""
    indent = len(lead) if columns >= _NARROW else min(len(lead), _NARROW_INDENT)
    lines = [lead if lead.strip() else " " * indent]
    is_fresh = True
    for gap, piece in _pieces(text, whole):
        joined = lines[-1] + piece if is_fresh else lines[-1] + gap + piece
        if _width(joined) <= columns:
            lines[-1] = joined
        else:
            if not lines[-1].strip():
                lines.pop()
            room = max(columns - _width(piece), 0)
            lines.append(" " * min(indent, room) + piece)
        is_fresh = False
    return [line.rstrip(" ") for line in lines]


def _pieces(text: str, whole: Iterable[str]) -> list[tuple[str, str]]:
    """The runs of text that stay together, each with the spaces before it."""
    spaced = sorted({each for each in whole if " " in each and each in text}, key=len, reverse=True)
    unbroken = "|".join([_COMMAND, "`[^`]*`", *map(re.escape, spaced), "[^ ]"])
    return re.findall(rf"( *)((?:{unbroken})+)", text)


def _width(text: str) -> int:
    cells = 0
    for character in text:
        if unicodedata.east_asian_width(character) in "WF":
            cells += 2
        elif not unicodedata.combining(character):
            cells += 1
    return cells
