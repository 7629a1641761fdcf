"""Finding the links in a note's text, and writing another target in a link's own notation."""

import html
import json
import re
from collections.abc import Callable, Iterator
from enum import Enum
from typing import NamedTuple
from urllib.parse import quote, unquote

from outl_fs.rename.code import (
    BLANK,
    blanked,
    without_front_matter_code,
    without_markdown_code,
    without_org_code,
)


class Syntax(Enum):
    WIKI = "wikilink"
    MARKDOWN = "Markdown link"  # Also reference definitions, and HTML's `src` and `href`.
    ANGLED = "Markdown link in angle brackets"
    CANVAS = "canvas card"
    ORG = "Org link"
    ORG_PLAIN = "Org link without brackets"
    TAG = "Logseq tag"
    LISTED = "Logseq property value"


class Reading(NamedTuple):
    """One way to take a link. A `#` or a `|` may end the target, or be part of a file's name."""

    end: int
    written: str
    target: str


class Link(NamedTuple):
    syntax: Syntax
    start: int  # Of the target.
    readings: list[Reading]  # The one that apps take comes first.
    quote: str = ""  # That of the JSON or YAML string which the link is in.


# `|(?!)` matches nothing. Without it, Python 3.11.2 ends a possessive group in the wrong place.
_BRACKETED = r"\[[^\[\]\r\n]*+\](?!\](?!\]))"  # As in `[[Notes [draft]]]`.
_WIKILINK = re.compile(rf"\[\[(?!\[)[ \t]*+((?:{_BRACKETED}|(?!\[\[|\]\])[^\r\n]|(?!))++)\]\]")
_WIKI_TARGET_END = re.compile(r"\\?\||#")
_ANGLED = r"<(?P<angled>(?:[^<>\r\n\\]|\\.)++)>"
_BARE = r"(?:[^()\r\n\\]|\\.|\((?:[^()\r\n]|\([^()\r\n]*+\))*+\))++"
_INLINE = re.compile(rf"\]\([ \t]*+(?:{_ANGLED}|(?P<bare>{_BARE})\))")
_DEFINITION = re.compile(
    rf"(?<![^\r\n\ufeff])[ \t>]*+\[(?!\^)[^\[\]\r\n]++\]:[ \t]*+(?:\r?\n[ \t]*+)?"
    rf"(?:{_ANGLED}|(?P<bare>[^\r\n]++))"
)
_HTML = re.compile(
    r"(?i)<(?:a|img|audio|video|source|embed|iframe)\s(?:[^<>]*?\s)?(?:src|href)="
    r"([\"'])(?P<bare>(?:(?!\1)[^\r\n<>]|(?!))++)\1"
)
_TITLE = re.compile(r"""[ \t](?:"[^"]*"|'[^']*'|\([^()]*\))\Z""")
_URL = re.compile(r"[A-Za-z][\w+.-]*://|data:|//|#")
_ORG_LINK = re.compile(r"\[\[((?:[^\[\]\\\r\n]|\\.)++)\](?:\[[^\[\]]*+\])?\]")
_ORG_FILE = re.compile(r"file(?:\+sys|\+emacs)?:|(?=\.{0,2}/|~/)")
_ORG_PLAIN = re.compile(r"<file:([^<>\r\n]++)>|(?<![\w\[<])file:([^\s\[\]<>()]*[\w/])")
_TAG = re.compile(r"(?<![^\s,\ufeff])#([^\s#,\[\]\"\0]*[^\s#,\[\]\"\0.;:!?')])")
_PAGE_LIST = re.compile(r"(?im)^[ \t\ufeff-]*+(?:tags::|#\+tags:)([^\r\n]*)")
_LIST_ITEM = re.compile(r"(?:^|,)[ \t]*+([^,\[\]#\"]*[^,\[\]#\"\s])[ \t]*(?=,|$)")
_BETWEEN_RULES = re.compile(r"(?s)\ufeff?---[ \t]*([\r\n].*?)(?<=[\r\n])---[ \t]*(?![^\r\n])")
_YAML_KEY = re.compile(r"[^\s#`~>*-][^`]*?:(?:\s|$)")
_YAML_STRING = re.compile(r"""[:,\[-][ \t]*+("(?:[^"\\\r\n]|\\.)*+"|'(?:[^'\r\n]|'')*+')""")
_JSON_STRING = r'"(?:[^"\\]|\\.)*+"'
# The first closing quote is optional, so that a file which was cut short is scanned only once.
_JSON_MEMBER = re.compile(rf"({_JSON_STRING}?)(?:\s*:\s*({_JSON_STRING}))?")
_JSON_CHARACTER = re.compile(
    r'(?s)\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]|.'
)
_YAML_CHARACTER = re.compile(r"''|.")
NOT_IN_WIKILINKS = frozenset("#^[]|\r\n")


def markdown_links(text: str, *, with_tags: bool) -> Iterator[Link]:
    front_matter = _front_matter(text)
    strings = [each.span(1) for each in _YAML_STRING.finditer(front_matter)]
    for start, end in strings:
        yield from _in_string(text, start, end, _links_in_prose)
    text = blanked(text, strings)
    length = len(front_matter)
    prose = without_front_matter_code(text[:length]) + without_markdown_code(text[length:])
    yield from _links_outside_code(text, prose)
    if with_tags:
        yield from _tags(prose)


def _front_matter(text: str) -> str:
    """Empty if there is none. A note may also open with a rule, and have another further down."""
    match = _BETWEEN_RULES.match(text)
    if match is None:
        return ""
    lines = filter(None, match[1].splitlines())
    keys = [line for line in lines if not line.startswith((" ", "\t", "#", "-", "]", "}"))]
    return match[0] if keys and all(map(_YAML_KEY.match, keys)) else ""


def canvas_links(text: str) -> Iterator[Link]:
    for member in _JSON_MEMBER.finditer(text):
        if member[2] and member[1] in ('"file"', '"background"'):
            yield from _in_string(text, *member.span(2), _card)
        elif member[2] and member[1] == '"text"':
            yield from _in_string(text, *member.span(2), _links_in_prose)


def org_links(text: str, *, with_pages: bool) -> Iterator[Link]:
    prose = without_org_code(text)
    bracketed = list(_ORG_LINK.finditer(prose))
    for match in bracketed:
        if prefix := _ORG_FILE.match(match[1]):
            yield _org_link(Syntax.ORG, match.start(1) + prefix.end(), match[1][prefix.end() :])
        elif with_pages:
            yield _literal(Syntax.WIKI, match.start(1), match[1])
    prose = blanked(prose, (match.span() for match in bracketed))
    for match in _ORG_PLAIN.finditer(prose):
        if match[1]:
            yield _org_link(Syntax.ORG, match.start(1), match[1])
        else:
            yield _org_link(Syntax.ORG_PLAIN, match.start(2), match[2])
    if with_pages:
        yield from _tags(prose)


def _literal(syntax: Syntax, start: int, written: str) -> Link:
    return Link(syntax, start, [Reading(start + len(written), written, written)])


def _card(path: str) -> Iterator[Link]:
    yield _literal(Syntax.CANVAS, 0, path)


def _links_in_prose(text: str) -> Iterator[Link]:
    return _links_outside_code(text, without_markdown_code(text))


def _links_outside_code(text: str, prose: str) -> Iterator[Link]:
    """Links are found in `prose` and read from `text`, since a name may hold backticks."""
    wikilinks = list(_WIKILINK.finditer(prose))
    for match in wikilinks:
        if prose[match.start() - 1 : match.start()] != "\\":
            yield _wikilink(match.start(1), text[match.start(1) : match.end(1)])
    prose = blanked(prose, (match.span(1) for match in wikilinks))
    for pattern in (_INLINE, _DEFINITION, _HTML):
        for match in pattern.finditer(prose):
            group = "bare" if match["bare"] else "angled"
            start, end = match.span(group)
            if not match[group].startswith(BLANK) and not _URL.match(match[group]):
                syntax = Syntax.MARKDOWN if match["bare"] else Syntax.ANGLED
                yield _markdown_link(syntax, start, text[start:end])


def _wikilink(start: int, inner: str) -> Link:
    ends = [each.start() for each in _WIKI_TARGET_END.finditer(inner)]
    readings = []
    for end in [*ends[:8], len(inner)]:
        if written := inner[:end].rstrip():
            readings.append(Reading(start + len(written), written, written.replace("\\|", "|")))
    return Link(Syntax.WIKI, start, readings)


def _markdown_link(syntax: Syntax, start: int, destination: str) -> Link:
    candidates = [destination]
    if syntax is Syntax.MARKDOWN:
        destination = destination.rstrip()
        candidates = [_TITLE.sub("", destination).rstrip(), destination]
    path = candidates[0]
    candidates = [path.partition("#")[0], *candidates, path.rpartition("#")[0]]
    candidates.append(path.partition("?")[0])
    readings = []
    for written in filter(None, dict.fromkeys(candidates)):
        for target in dict.fromkeys((unescaped(written), written)):
            readings.append(Reading(start + len(written), written, target))
    return Link(syntax, start, readings)


def unescaped(written: str) -> str:
    plain = re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", written)
    plain = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), plain)
    return unquote(plain, errors="surrogateescape")


def _org_link(syntax: Syntax, start: int, path: str) -> Link:
    readings = []
    for written in dict.fromkeys((path.partition("::")[0], path)):
        plain = re.sub(r"\\([\[\]])", r"\1", written)
        # Before version 9.3, Org percent-encoded its links.
        for target in dict.fromkeys((plain, unquote(plain))):
            readings.append(Reading(start + len(written), written, target))
    return Link(syntax, start, readings)


def _tags(prose: str) -> Iterator[Link]:
    prose = blanked(prose, (match.span() for match in _WIKILINK.finditer(prose)))
    for match in _TAG.finditer(prose):
        yield _literal(Syntax.TAG, match.start(1), match[1])
    for line in _PAGE_LIST.finditer(prose):
        for item in _LIST_ITEM.finditer(line[1]):
            yield _literal(Syntax.LISTED, line.start(1) + item.start(1), item[1])


def _in_string(
    text: str, start: int, end: int, find: Callable[[str], Iterator[Link]]
) -> Iterator[Link]:
    """The links in a quoted JSON or YAML string, at their positions in the whole text."""
    mark = text[start]
    pattern = _JSON_CHARACTER if mark == '"' else _YAML_CHARACTER
    positions, characters = [], []
    for piece in pattern.finditer(text, start + 1, end - 1):
        positions.append(piece.start())
        is_escape = piece[0].startswith("\\") and len(piece[0]) > 1
        characters.append(json.loads(f'"{piece[0]}"') if is_escape else piece[0][0])
    positions.append(end - 1)
    for link in find("".join(characters)):
        readings = [each._replace(end=positions[each.end]) for each in link.readings]
        yield Link(link.syntax, positions[link.start], readings, mark)


def written_as(link: Link, old: Reading, target: str, *, ascii_only: bool) -> str | None:
    """The text to put in place of `old`. None if this kind of link cannot hold that target."""
    if link.syntax in (Syntax.MARKDOWN, Syntax.ANGLED):
        text = _as_destination(link.syntax, old, target, ascii_only)
    elif link.syntax is Syntax.CANVAS:
        text = target
    elif link.syntax in (Syntax.ORG, Syntax.ORG_PLAIN):
        if link.syntax is Syntax.ORG_PLAIN and re.search(r"[\s\[\]<>()]", target):
            return None
        text = re.sub(r"[\[\]]", r"\\\g<0>", target)
    elif NOT_IN_WIKILINKS.intersection(target).difference(old.target) or target != target.strip():
        return None
    elif (link.syntax is Syntax.TAG and not _TAG.fullmatch(f"#{target}")) or (
        link.syntax is Syntax.LISTED and re.search(r'[,"]', target)
    ):
        text = f"[[{target}]]"
    else:
        text = target
    if link.quote == '"':
        return json.dumps(text, ensure_ascii=ascii_only)[1:-1]
    return text.replace("'", "''") if link.quote else text


def _as_destination(syntax: Syntax, old: Reading, target: str, ascii_only: bool) -> str:
    # Obsidian does not decode such characters as `&` and `,`, so as few as possible are encoded.
    unsafe = r"\x00-\x1f<>#%\\|\"`\[\]\ud800-\udfff"
    if syntax is Syntax.MARKDOWN or "%20" in old.written:
        unsafe += " "
    if syntax is Syntax.MARKDOWN and not re.fullmatch(_BARE, target):
        unsafe += "()"
    if "'" not in old.written:
        unsafe += "'"  # It may be the quote around an HTML attribute.
    if ascii_only or re.search(r"%[89A-Fa-f][0-9A-Fa-f]", old.written):
        unsafe += r"\x80-\U0010ffff"
    parts_as_written = {unescaped(part): part for part in old.written.split("/")}

    def encoded(part: str) -> str:
        return re.sub(f"[{unsafe}]", lambda each: quote(each[0], errors="surrogateescape"), part)

    return "/".join(parts_as_written.get(part) or encoded(part) for part in target.split("/"))
