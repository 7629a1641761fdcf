"""The links and tags in a block's text that name a page, as outl 0.13 finds and respells them."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from outl_fs.outline.dialect import is_fence_end, match_fence
from outl_fs.outline.pages import slug_for_name, slugify
from outl_fs.system.text import folded
from outl_fs.workspace.views import Page

_TAG_NAME = r"[\w/-]+"
_TOKEN = re.compile(
    r"(?P<ticks>`++)[^\n]*?(?P=ticks)"
    # `|(?!)` matches nothing. Without it, Python 3.11.2 ends the group in the wrong place.
    r"|\[\[(?P<link>(?:(?!\[\[|\]\])[^\n]|(?!))++)\]\]"
    r"|\[[^\[\]\n]*+\]\([^)\n]*+\)"
    r"|://[^\s\[]++"
    rf"|(?<![\w#])#(?P<tag>{_TAG_NAME})"
)


class Mention(NamedTuple):
    start: int
    end: int
    name: str
    is_tag: bool


def mentions_in(text: str) -> Iterator[Mention]:
    """Outside code, URLs and Markdown links."""
    fence, start = "", 0
    for line in text.split("\n"):
        marks = match_fence(line)
        if fence:
            if is_fence_end(line.strip(), fence):
                fence = ""
        elif marks:
            fence = marks[1] or marks[2]
        else:
            for token in _TOKEN.finditer(text, start, start + len(line)):
                if name := token["link"] or token["tag"]:
                    yield Mention(*token.span(), name, is_tag=bool(token["tag"]))
        start += len(line) + 1


class Relinker:
    """Respells the mentions of one page for its new slug. `pages` are all, before the rename."""

    def __init__(self, pages: list[Page], page: Page, new_slug: str, new_title: str) -> None:
        self._page, self._new_slug = page, new_slug
        titles = {each.slug: each.title for each in pages}
        self._slugify = cache(partial(slug_for_name, titles=titles))
        self._slugs = {each.slug for each in pages}
        others = [each for each in pages if each.id != page.id]
        self._other_titles = {folded(each.title) for each in others}
        # A link gives the title, unless that would lead to another page.
        is_taken = folded(new_title) in self._other_titles
        if is_taken or self._slug_named(new_title) not in (None, page.slug):
            self._spellings = [new_slug]
        else:
            self._spellings = [new_title, new_slug]

    def _slug_named(self, name: str) -> str | None:
        """outl tries a name as a slug, then slugified, and only then as a title."""
        # A name with no letter or digit is slugified to `untitled`, and does not mean that page.
        slugs = (name, self._slugify(name)) if any(map(str.isalnum, name)) else (name,)
        return next((slug for slug in slugs if slug in self._slugs), None)

    def _person_mark(self, mention: Mention) -> str:
        return "@" if self._page.page_type == "person" and mention.name.startswith("@") else ""

    def names_page(self, mention: Mention) -> bool:
        name = mention.name.removeprefix(self._person_mark(mention))
        if name.startswith("@") and name != self._page.slug:
            return False
        if slug := self._slug_named(name):
            return slug == self._page.slug
        is_title = folded(name) == folded(self._page.title)
        return is_title and not mention.is_tag and folded(name) not in self._other_titles

    def names_sub_page(self, mention: Mention) -> bool:
        parts = mention.name.split("/")
        above = ("/".join(parts[:count]) for count in range(1, len(parts)))
        is_below = any(self._slug_named(name) == self._page.slug for name in above)
        return is_below and not self.names_page(mention)

    def respelled(self, text: str) -> str:
        pieces, done = [], 0
        for mention in mentions_in(text):
            if self.names_page(mention) and (spelling := self._spelling(mention)):
                pieces += [text[done : mention.start], spelling]
                done = mention.end
        return "".join([*pieces, text[done:]])

    def _spelling(self, mention: Mention) -> str | None:
        slug = self._new_slug
        # outl finds a tag's page by slugifying the tag.
        if mention.is_tag and re.fullmatch(_TAG_NAME, slug) and slugify(slug) == slug:
            return f"#{slug}"
        for spelling in self._spellings:
            name = self._person_mark(mention) + spelling
            if [each.name for each in mentions_in(f"[[{name}]]")] == [name]:
                return f"[[{name}]]"
        return None
