"""What makes a node a page: its slug, id, title and file."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping

from outl_fs.oplog.ops import ROOT
from outl_fs.outline.model import Node
from outl_fs.system import ulid
from outl_fs.system.text import folded, trim

SLUG = "page-slug"
KIND = "page-kind"
FRONT_MATTER = "page-frontmatter"
SOURCE = "page-source"  # The path, on one device, of a file from outside the workspace.
# On a page, these are never shown as `key:: value`.
HIDDEN = (SLUG, KIND, FRONT_MATTER, SOURCE)
JOURNAL = "journal"
PAGES_FOLDER = "pages"
JOURNALS_FOLDER = "journals"
FOLDERS = (PAGES_FOLDER, JOURNALS_FOLDER)

_FOLDS = {
    "a": "áàâãäåāæ",
    "e": "éèêëē",
    "i": "íìîïī",
    "o": "óòôõöōøœ",
    "u": "úùûüū",
    "c": "ç",
    "n": "ñ",
    "y": "ýÿ",
}
# With the longest name made from it, `.<slug>.outl.tmp`, this fills a file name's 255 bytes.
_LONGEST_MADE_SLUG = 245


def page_id(slug: str) -> str:
    """Derived from the slug, so that two devices creating one page create one node."""
    return ulid.encode(int.from_bytes(hashlib.sha256(f"outl-page:{slug}".encode()).digest()[:16]))


def slug_of(node: Node) -> str | None:
    return node.text_property(SLUG) if node.parent == ROOT else None


def is_journal(page: Node) -> bool:
    return page.text_property(KIND) == JOURNAL


def title_of(page: Node) -> str:
    for candidate in (page.text_property("title"), page.text):
        if candidate and trim(candidate):
            return trim(candidate)
    return slug_of(page) or ""


def preferred(slug: str, pages: Iterable[Node]) -> Node | None:
    """Of pages that share a slug, the one that owns it and its file."""
    candidates = {page.id: page for page in pages}
    if len(candidates) > 1 and page_id(slug) in candidates:
        return candidates[page_id(slug)]
    return candidates[min(candidates)] if candidates else None


def slug_problem(slug: str) -> str | None:
    """Why a slug cannot be a file name. Replay checks nothing, so ask before building a path."""
    if re.search(r"[/\\\x00-\x1f\x7f-\x9f\ud800-\udfff]", slug):
        return "holds a slash, a backslash or a control character"
    if not slug or slug in (".", ".."):
        return "is empty, `.` or `..`"
    if trim(slug) != slug:
        return "starts or ends with whitespace"
    if len(slug.encode()) > 255:
        return "is longer than 255 bytes"
    return None


def slugify(name: str) -> str:
    """The slug that outl 0.13 gives a name. Letters of every script keep their spelling."""
    # Unicode's Alphabetic takes in vowel signs and circled letters, which `isalnum` leaves out.
    import regex

    alphanumeric = regex.compile(r"[\p{Alphabetic}\p{Number}]+")
    plain = _without_accents(unicodedata.normalize("NFC", name).replace("ẞ", "ß"))
    words = []
    for word in alphanumeric.findall(plain):
        # By way of upper case, as a disk compares names, and singly, so that no sigma is final.
        lowered = "".join(letter.upper().lower() for letter in word)
        words.append("".join(alphanumeric.findall(lowered)))
    return _shortened("-".join(words)) or "untitled"


def slug_for_name(name: str, titles: Mapping[str, str]) -> str:
    """As `slugify`, unless the page of this name is still under the slug that outl 0.12 gave it.

    `titles` has every page's title, by its slug.
    """
    slug = slugify(name)
    earlier = "-".join(re.findall("[A-Za-z0-9]+", _without_accents(name))).lower() or "untitled"
    if slug in titles or earlier not in titles:
        return slug
    # Many names had one slug then, so only the title shows that the page is this name's.
    return earlier if folded(titles[earlier]) == folded(trim(name)) else slug


def _without_accents(name: str) -> str:
    table = {ord("ß"): "s"}
    for plain, accented in _FOLDS.items():
        for letter in accented + accented.upper():
            table[ord(letter)] = plain
    return name.translate(table)


def _shortened(slug: str) -> str:
    """The hash keeps two long names with one beginning apart."""
    encoded = slug.encode()
    if len(encoded) <= _LONGEST_MADE_SLUG:
        return slug
    ending = f"-{hashlib.sha256(encoded).hexdigest()[:16]}"
    beginning = encoded[: _LONGEST_MADE_SLUG - len(ending)].decode(errors="ignore")
    return beginning.rstrip("-") + ending


def file_stem(page: Node) -> str:
    """The page's files without their endings, relative to the workspace."""
    folder = JOURNALS_FOLDER if is_journal(page) else PAGES_FOLDER
    return f"{folder}/{slug_of(page)}"
