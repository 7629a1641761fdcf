"""The names of pages in a Logseq graph, where a link names a page and not a file."""

import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system.files import read_file
from outl_fs.system.markers import is_logseq_graph

_LARGEST_CONFIG = 1 << 20
_PROPERTY_LINES = re.compile(
    r"\ufeff?\s*(?:---\s*\n(?s:.*?)\n---|(?:[ \t-]*(?:[\w-]+::|#\+\w+:|:\w+:).*\n?)+)"
)
_TITLE = re.compile(r"(?im)^[ \t\ufeff-]*(?:title::?|#\+title:|:title:)[ \t]+(\S.*)")


class Graph(NamedTuple):
    dots_are_slashes: bool  # As in graphs from before Logseq 0.8.9.
    titles: dict[str, str]  # By path, for the pages that set their own name.

    def page_name(self, path: str) -> str | None:
        if not is_page(path):
            return None
        if path in self.titles:
            return self.titles[path]
        stem = posixpath.splitext(posixpath.basename(path))[0]
        return unquote(stem.replace("." if self.dots_are_slashes else "___", "/"))


def is_page(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".org"))


def graph_at(root: Path) -> Graph | None:
    """With no titles yet."""
    if not is_logseq_graph(root):
        return None
    file, config = root / "logseq/config.edn", None
    with suppress(OSError):
        if not is_not_downloaded(file):
            config = read_file(file, _LARGEST_CONFIG, follow=True)
    is_legacy = bool(config) and not re.search(rb"(?m)^[^;\n]*:triple-lowbar", config or b"")
    return Graph(is_legacy, {})


def title_in(text: str) -> str | None:
    """The `title` among the properties that open a page."""
    properties = _PROPERTY_LINES.match(text)
    title = _TITLE.search(properties[0]) if properties else None
    return title[1].strip().strip('"') if title else None
