"""Damage inside a file: NULs, a server's error in its place, and merges that nobody finished.

Only known kinds of damage count. Content that is merely unexpected may be a JPEG named .png, a
git-lfs pointer or an encrypted file.
"""

import codecs
import os
import re
from io import BytesIO
from typing import BinaryIO, NamedTuple, TypedDict

from outl_fs.sync.error_pages import error_format, is_web_page
from outl_fs.system.files import naming, open_regular, read_with_status

_MARKDOWN = {"md", "markdown", "mdx", "mdown", "rmd", "qmd"}
_PROSE = _MARKDOWN | {"org", "norg", "txt", "text", "adoc", "fountain", "wiki", "typ"}
_APPS = {"outl", "canvas", "base", "excalidraw", "ipynb", "edn", "opml", "taskpaper", "ledger"}
_DATA = {"json", "jsonl", "yaml", "yml", "toml", "ini", "xml", "csv", "tsv", "ics", "vcf", "bib"}
_MARKUP = {"svg", "html", "htm", "css", "tex", "rst"}
_TEXT = _PROSE | _APPS | _DATA | _MARKUP
_BARE_NAMES = {".gitignore", ".gitattributes", ".stignore", "README", "TODO", "NOTES"}
_IMAGES = {"png", "jpg", "jpeg", "gif", "webp", "avif", "heic", "heif", "tif", "tiff", "bmp", "psd"}
_OFFICE = {"doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "ods", "odp", "odg"}
_DOCUMENTS = {"pdf", "epub", "djvu", "kdbx", "kdb", "xopp"}
_ARCHIVES = {"zip", "7z", "rar", "gz", "tgz", "bz2", "xz", "zst"}
_AUDIO = {"mp3", "aac", "m4a", "wav", "flac", "ogg", "opus"}
_VIDEO = {"mp4", "m4v", "mov", "mkv", "webm", "avi", "3gp"}
_DATABASES = {"sqlite", "sqlite3"}
_BINARY = _IMAGES | _OFFICE | _DOCUMENTS | _ARCHIVES | _AUDIO | _VIDEO | _DATABASES
_MAY_START_WITH_NULS = {"mp3", "aac"}
_MAY_BE_WEB_PAGES = {"doc", "xls", "ppt"}  # Many sites export HTML under these names.
_NEVER_WEB_PAGES = {"canvas", "excalidraw", "ipynb"}
# People keep errors of these formats on purpose, as in a site's 404.html.
_OWN_ERRORS = {
    "html": {"html", "htm"},
    "xml": {"xml"},
    "json": {"json", "jsonl", "yaml", "yml"},
    "text": {"html", "htm"},
}
_ERROR_PAGE = "holds a server's error message in place of its content"
_WEB_PAGE = "holds a web page in place of its content"
EMPTY = "is empty"
_BINARY_HEAD_BYTES = 4096
_HEAD_BYTES, _TAIL_BYTES = 4 << 20, 1 << 20
_LONGEST_COUNTED = 64 << 20
# UTF-32 text has up to six NULs in a row.
_RUN = bytes(8)
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])


def extension(name: str) -> str:
    stem, _, ending = name.rpartition(".")
    return ending.lower() if stem else ""


def is_text_name(name: str) -> bool:
    return extension(name) in _TEXT or name in _BARE_NAMES


def is_binary_name(name: str) -> bool:
    """A common type that is not text. Hidden files and Office's locks only borrow its ending."""
    return extension(name) in _BINARY and not name.startswith((".", "~$"))


def may_start_empty(name: str) -> bool:
    """SQLite makes empty databases, and Windows makes an empty `New Microsoft Word Document`."""
    return extension(name) in _DATABASES or (extension(name) in _OFFICE and "Microsoft" in name)


def is_prose_name(name: str) -> bool:
    return extension(name) in _PROSE or name in ("README", "TODO", "NOTES")


class Zeroed(TypedDict):
    """The first run of NULs in a file."""

    offset: int
    length: int


class Markers(TypedDict):
    lines: list[int]


class Damage(NamedTuple):
    zeroed: Zeroed | None = None
    markers: Markers | None = None
    problem: str | None = None  # Why it cannot be what its name says. Follows the name.


_NO_DAMAGE = Damage()


def examine_binary(path: str) -> Damage:
    """Find the damage in a file of a common binary type. Of a sound one, only the start is read."""
    ending = extension(os.path.basename(path))
    with naming(path), open_regular(path) as file:
        head = file.read(_BINARY_HEAD_BYTES)
        if head and not head.strip(b"\0"):
            count = len(head) + _count_nuls(file)
            if count >= os.fstat(file.fileno()).st_size:
                return Damage(problem="is wholly wiped: it holds nothing but zeros")
            if ending not in _MAY_START_WITH_NULS:
                return Damage(
                    problem="is partly wiped: it starts with zeros in place of its content"
                )
        is_page = is_web_page(head)
        if is_page:
            head += file.read(_HEAD_BYTES)
    if error_format(head):
        return Damage(problem=_ERROR_PAGE)
    if is_page and ending not in _MAY_BE_WEB_PAGES:
        return Damage(problem=_WEB_PAGE)
    return _NO_DAMAGE


def examine_text(path: str, size: int) -> Damage:
    """Find the damage in a text file of about that size. Of a huge one, only the ends are read."""
    if size < _HEAD_BYTES // 2:
        head = read_with_status(path, _LONGEST_COUNTED)[0]
        zeroed = _find_zeroed(BytesIO(head), {0: head}) if b"\0" in head else None
    else:
        with naming(path), open_regular(path) as file:
            head = file.read(_HEAD_BYTES)
            start = file.seek(max(_HEAD_BYTES, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            zeroed = _find_zeroed(file, {0: head, start: file.read(_TAIL_BYTES)})
    is_wide = head.startswith(WIDE_MARKS)
    error = error_format(head)
    if not (zeroed or is_wide or b"<" in head or error):
        return _NO_DAMAGE
    ending = extension(os.path.basename(path))
    if is_wide or b"<<<<<<<" in head:
        text = head.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
        if lines := merge_markers(text, has_fences=ending in _PROSE):
            return Damage(zeroed, Markers(lines=lines))
    if error and ending not in _OWN_ERRORS[error]:
        return Damage(zeroed, problem=_ERROR_PAGE)
    if ending in _NEVER_WEB_PAGES and is_web_page(head[:_BINARY_HEAD_BYTES]):
        return Damage(zeroed, problem=_WEB_PAGE)
    return Damage(zeroed)


def _find_zeroed(file: BinaryIO, pieces: dict[int, bytes]) -> Zeroed | None:
    """`pieces` are what was read of the file, by offset."""
    is_wide = pieces[0].startswith(WIDE_MARKS)
    for start, piece in pieces.items():
        if (offset := first_zeroed(piece, is_wide)) is not None:
            file.seek(start + offset)
            return Zeroed(offset=start + offset, length=_count_nuls(file))
    return None


def is_replaced_by_damage(name: str, content: bytes) -> bool:
    """Whether these bytes, wherever they are kept, have NULs or an error in place of the file."""
    ending, head = extension(name), content[:_BINARY_HEAD_BYTES]
    if not content.strip(b"\0"):
        return True
    if is_binary_name(name):
        if not head.strip(b"\0"):
            return ending not in _MAY_START_WITH_NULS
        is_page = is_web_page(head) and ending not in _MAY_BE_WEB_PAGES
        return is_page or error_format(content[:_HEAD_BYTES]) is not None
    if not is_text_name(name):
        return False
    if error := error_format(content[:_HEAD_BYTES]):
        return ending not in _OWN_ERRORS[error]
    return ending in _NEVER_WEB_PAGES and is_web_page(head)


def is_sound(name: str, content: bytes) -> bool:
    """False for bytes that are empty, wiped wholly or in part, or a server's error."""
    if is_replaced_by_damage(name, content):
        return False
    return not is_text_name(name) or first_zeroed(content, content.startswith(WIDE_MARKS)) is None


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


def _count_nuls(file: BinaryIO) -> int:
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
