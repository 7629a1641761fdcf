"""What makes a node a page: its slug, id, title and file."""

import hashlib
import re
from collections.abc import Iterable

from outl_fs.oplog.ops import ROOT
from outl_fs.outline.model import Node
from outl_fs.system import ulid
from outl_fs.system.text import trim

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
    table = {ord("ß"): "s"}
    for plain, accented in _FOLDS.items():
        for letter in accented + accented.upper():
            table[ord(letter)] = plain
    words = re.findall("[A-Za-z0-9]+", name.translate(table))
    return "-".join(words).lower() or "untitled"


def file_stem(page: Node) -> str:
    """The page's files without their endings, relative to the workspace."""
    folder = JOURNALS_FOLDER if is_journal(page) else PAGES_FOLDER
    return f"{folder}/{slug_of(page)}"
