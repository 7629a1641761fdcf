"""Text conventions shared with outl, and making untrusted text safe to show."""

import codecs
import hashlib
import os
import re
import sys
import unicodedata
from collections.abc import Sequence

NAMES_SHOWN = 3

# Rust's idea of whitespace. Python's own also takes U+001C to U+001F, which changes hashes.
WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)

# Controls, line separators, direction overrides, and the surrogates that stand for raw bytes.
_UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"

# What needs no quotes in cmd.exe or PowerShell, even just before a quote.
_BARE_ON_WINDOWS = r"[\w./:](?:[\w./:\\-]*[\w./:-])?"

# For a regex: Chinese, Japanese and Thai put no spaces between words.
UNSPACED_LETTERS = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"


def trim(text: str) -> str:
    return text.strip(WHITESPACE)


def folded(name: str) -> str:
    """A key that is equal for names that macOS, Windows or Android would take for one file."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def split_lines(text: str) -> list[str]:
    """Split as Rust does: on LF or CRLF only, with no empty line after the last newline."""
    lines = text.replace("\r\n", "\n").split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def with_line_feeds(text: str) -> str:
    """CRLF becomes LF. So does a lone CR, but only in a text with no LF at all."""
    if "\n" in text:
        return text.replace("\r\n", "\n")
    return text.replace("\r", "\n")


def decode_saved_text(content: bytes) -> str:
    """Decode a small file as an editor may have saved it. Raises UnicodeDecodeError."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    return content.decode("utf-8-sig")


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code - 0xDC00:02x}"
    return match[0].encode("unicode_escape").decode()


def printable(text: str) -> str:
    """Spell out whatever a terminal would act on or could not show."""
    return text if text.isprintable() else re.sub(_UNPRINTABLE, _escape, text)


def well_formed(text: str) -> str:
    """Spell out the bytes of a name that is not UTF-8, and leave all else alone."""
    return text if text.isascii() else re.sub(r"[\ud800-\udfff]", _escape, text)


def shell_arguments(*words: str) -> str:
    """Quote a command's last arguments, after `--` if one would be taken for an option."""
    separator = ["--"] if any(word.startswith("-") for word in words) else []
    return " ".join([*separator, *map(shell_word, words)])


def shell_word(word: str | os.PathLike[str]) -> str:
    """Quote a word so that it can be pasted into this system's shells, whatever it holds."""
    text = os.fspath(word)
    return windows_word(text) if sys.platform == "win32" else _posix_word(text)


def _posix_word(text: str) -> str:
    if re.fullmatch(r"[\w@%+:,./-]+", text):
        return text
    if printable(text) == text:
        return "'" + text.replace("'", "'\\''") + "'"
    escaped = ""
    for byte in os.fsencode(text):
        if 32 <= byte < 127 and byte not in b"'\\!":
            escaped += chr(byte)
        else:
            escaped += f"\\x{byte:02x}"
    return f"$'{escaped}'"


def windows_word(text: str) -> str:
    """Quote a word for both cmd.exe and PowerShell.

    Where no spelling suits both, as with a backtick, it is PowerShell's, and harmless in cmd.exe.
    """
    if re.fullmatch(r"(?!-)[\w+:./-]+", text):
        return text
    start = re.match(rf"\\*{_BARE_ON_WINDOWS}", text)
    if not start or not re.search(r"\$[\w:]|%[^\W\d]", text):
        return _double_quoted(text)
    # Neither shell sees a variable in `a"$"b` or `a"%"b"%"`. PowerShell joins such pieces only
    # if the first has no quotes.
    word = start[0]
    pieces = re.split(rf"(?<=[$%])({_BARE_ON_WINDOWS})", text[start.end() :])
    for number, piece in enumerate(pieces):
        word += _double_quoted(piece) if piece and number % 2 == 0 else piece
    return word


def _double_quoted(text: str) -> str:
    # PowerShell takes curly quotes for straight ones.
    text = re.sub(r"[`\u201c-\u201e]|\$(?=[\w:$?^({])", r"`\g<0>", text)
    text = re.sub(r"%(?=[^\W\d])", "%$()", text)
    text = re.sub(_UNPRINTABLE, lambda found: f"$([char]{ord(found[0])})", text)
    # A program takes a backslash before a quote for an escape.
    text = re.sub(r'(\\+)(?="|$)', r"\1\1", text)
    return '"' + text.replace('"', '""') + '"'


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun: "1 note", "1,200 notes"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more


def size_text(size: int) -> str:
    """Such as "340 KiB" or "1.5 GiB"."""
    for unit, shift in (("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size >> shift:
            return f"{size / (1 << shift):.1f}".removesuffix(".0") + f" {unit}"
    return counted(size, "byte")
