"""Damage inside a text file: runs of NULs, and merges that nobody finished."""

import codecs
import os
import re
from io import BufferedReader
from typing import TypedDict

from outl_fs.system.files import naming, open_regular

_PROSE = frozenset({"md", "markdown", "mdx", "mdown", "rmd", "qmd", "org", "txt", "text", "adoc"})
_APPS = {"outl", "canvas", "base", "excalidraw", "ipynb", "edn", "opml", "taskpaper", "ledger"}
_DATA = {"json", "jsonl", "yaml", "yml", "toml", "ini", "xml", "csv", "tsv", "ics", "vcf", "bib"}
_MARKUP = {"svg", "html", "htm", "css", "tex", "rst"}
_TEXT = _PROSE | _APPS | _DATA | _MARKUP
_BARE_NAMES = {".gitignore", ".gitattributes", ".stignore", "README", "TODO", "NOTES"}
_HEAD_BYTES, _TAIL_BYTES = 4 << 20, 1 << 20
_LONGEST_COUNTED = 64 << 20
# UTF-32 text has up to six NULs in a row.
_RUN = bytes(8)
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])


def extension(name: str) -> str:
    stem, _, ending = name.rpartition(".")
    return ending.lower() if stem else ""


def is_text_name(name: str) -> bool:
    """Only these are ever opened. A binary file is entitled to its NULs."""
    return extension(name) in _TEXT or name in _BARE_NAMES


def is_prose_name(name: str) -> bool:
    return extension(name) in _PROSE or name in ("README", "TODO", "NOTES")


class Zeroed(TypedDict):
    """The first run of NULs in a file."""

    offset: int
    length: int


class Markers(TypedDict):
    lines: list[int]


def examine(path: str) -> tuple[Zeroed | None, Markers | None]:
    """Find the damage in a text file. Of a huge one, only the two ends are read."""
    with naming(path), open_regular(path) as file:
        head = file.read(_HEAD_BYTES)
        pieces = {0: head}
        if len(head) == _HEAD_BYTES:
            start = file.seek(max(_HEAD_BYTES, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            pieces[start] = file.read(_TAIL_BYTES)
        is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        zeroed = None
        for start, piece in pieces.items():
            if (offset := first_zeroed(piece, is_wide)) is not None:
                file.seek(start + offset)
                zeroed = Zeroed(offset=start + offset, length=_count_nuls(file))
                break
    if is_wide or b"<<<<<<<" in head:
        text = head.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
        if lines := merge_markers(text, has_fences=extension(os.path.basename(path)) in _PROSE):
            return zeroed, Markers(lines=lines)
    return zeroed, None


def first_zeroed(content: bytes, is_wide: bool = False) -> int | None:
    """Where the first run of NULs starts, in what is otherwise text."""
    if b"\0" not in content:
        return None
    rest = content.replace(b"\0", b"")
    if not rest:
        return 0
    is_text = is_wide or len(rest.translate(None, _CONTROLS)) >= len(rest) * 0.98
    if is_text and _RUN in content:
        return content.index(_RUN)
    return None


def _count_nuls(file: BufferedReader) -> int:
    count = 0
    while count < _LONGEST_COUNTED and (piece := file.read(_TAIL_BYTES)):
        rest = piece.lstrip(b"\0")
        count += len(piece) - len(rest)
        if rest:
            break
    return count


def merge_markers(text: str, *, has_fences: bool = True) -> list[int]:
    """The line numbers of each complete set of git's three markers."""
    found: list[int] = []
    partial: list[int] = []
    fence = None
    for number, line in enumerate(text.replace("\r\n", "\n").split("\n"), 1):
        if re.match(r"<{7}( |$)", line) and fence is None:
            partial = [number]
        elif line.rstrip() == "=======" and len(partial) == 1:
            partial.append(number)
        elif re.match(r">{7}( |$)", line) and len(partial) == 2:
            found += [*partial, number]
            partial = []
        elif has_fences and not partial:
            fence = _fence_after(line, fence)
    return found


def _fence_after(line: str, fence: str | None) -> str | None:
    """What would close the code fence that is open after this line."""
    if fence is not None:
        bare = line.strip().lower()
        is_closing = bare == fence or (bare.startswith(fence) and not bare.strip("`~ "))
        return None if is_closing else fence
    opening = re.match(
        r"\s*(?:[-*+] |\d+[.)] )?(?:(`{3,})[^`]*$|(~{3,})|#\+begin_(\w+))", line, re.IGNORECASE
    )
    if opening is None:
        return None
    backticks, tildes, org_block = opening.groups()
    if org_block:
        return f"#+end_{org_block.lower()}"
    return backticks or tildes
