"""Blanking out the code in a note, where nothing is a link. Every position stays as it was."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

BLANK = "\0"

Span = tuple[int, int]

_LINE = re.compile(r"[^\r\n]+|(?<=\n)(?=[\r\n])|(?<=\r)(?=\r)")
# `|(?!)` matches nothing. Without it, Python 3.11.2 ends the group in the wrong place.
_MARGIN = r"(?:[ \t>\ufeff]|[-*+][ \t]|\d{1,9}[.)][ \t]|(?!))*+"
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+")
# Quotes, verses and Logseq's admonitions are blocks too, but the links in them work.
_ORG_BLOCK = re.compile(rf"(?i){_MARGIN}#\+(begin|end)_(src|example|export|comment)\b")
_LINE_END = re.compile(r"\r\n?|\n")
_CELL_END = re.compile(r"(?<!\\)\|")
_PRE = re.compile(r"(?is)<pre[\s>](?:(?!<pre[\s>]).)*?</pre>")
_CODE_OR_MATH = re.compile(r"(?is)<code[\s>](?:(?!<code[\s>]).)*?</code>|(?<!\\)\$\$.+?\$\$")
_MAY_HAVE_CODE = re.compile(r"(?i)`|~~~|\$\$|<code")
_BACKTICKS = re.compile(r"`+")
_ORG_LITERAL = re.compile(
    r"(?m)^[ \t]*:[ \t].*"
    r"|\[\[(?:[^\[\]\\\n]|\\.)++\]"
    r"|(?<![^\s({'\"-])([=~])(?=\S)[^\n]{1,500}?(?<=\S)\1(?![^\s.,;:!?'\")}\[-])"
)


def without_markdown_code(text: str) -> str:
    text = blanked(text, _org_blocks(text))
    if _MAY_HAVE_CODE.search(text):
        fences, passages = _blocks(text)
        text = blanked(text, fences)
        text = blanked(text, (span for each in passages for span in _code_spans(text, *each)))
        marked = (match for each in passages for match in _CODE_OR_MATH.finditer(text, *each))
        text = blanked(text, (match.span() for match in marked))
    return blanked(text, (match.span() for match in _PRE.finditer(text)))


def without_front_matter_code(text: str) -> str:
    lines = (line.span() for line in _LINE.finditer(text))
    return blanked(text, (span for line in lines for span in _code_spans(text, *line)))


def without_org_code(text: str) -> str:
    text = blanked(text, _org_blocks(text))
    # Links are matched too, so that a `=` or `~` inside one opens nothing.
    literals = (each for each in _ORG_LITERAL.finditer(text) if not each[0].startswith("[["))
    return blanked(text, (each.span() for each in literals))


def blanked(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        if start >= position:
            pieces += [text[position:start], BLANK * (end - start)]
            position = end
    return "".join(pieces) + text[position:]


def _blocks(text: str) -> tuple[list[Span], list[Span]]:
    """The fences, and the paragraphs, headings and table cells that a code span cannot leave."""
    starts = [0, *(each.end() for each in _LINE_END.finditer(text)), len(text)]
    fences: list[Span] = []
    passages: list[Span] = []
    for token in _block_parser().parse(text.removeprefix("\ufeff")):
        if token.map is None:
            continue
        start, end = starts[token.map[0]], starts[token.map[1]]
        if token.type == "fence":
            # The last line end stays, since a reference definition is found by it.
            fences.append((start, start + len(text[start:end].rstrip("\r\n"))))
        elif token.type in ("paragraph_open", "heading_open"):
            passages.append((start, end))
        elif token.type == "tr_open":
            bars = (each.start() for each in _CELL_END.finditer(text, start, end))
            passages += pairwise([start, *bars, end])
    return fences, passages


@cache
def _block_parser() -> MarkdownIt:
    """Indented text is not taken for code, since Obsidian and Logseq indent outlines with tabs."""
    # Each level of a list takes two of the limit, and what is deeper is not parsed.
    parser = MarkdownIt("commonmark", {"maxNesting": 200}).enable("table")
    parser.disable(["code", "html_block", "reference", "inline", "text_join"])
    interrupts = ["paragraph", "blockquote", "list"]
    parser.block.ruler.at("fence", _fence, {"alt": interrupts})
    return parser


def _fence(state: StateBlock, first: int, end: int, only_look: bool) -> bool:
    """With indented code turned off, the parser's own rule lets a line at any depth close one."""

    def text_of(line: int) -> str:
        return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()

    opening = _FENCE.match(text_of(first))
    if opening is None or only_look:
        return opening is not None
    state.line = first + 1
    while state.line < end:
        text, depth = text_of(state.line), state.sCount[state.line]
        if text and depth < state.blkIndent:
            break  # The list item has ended.
        state.line += 1
        is_closing = text.startswith(opening[0]) and not text.strip(opening[0])
        if is_closing and depth < state.sCount[first] + 4:
            break
    state.push("fence", "code", 0).map = [first, state.line]
    return True


def _org_blocks(text: str) -> Iterator[Span]:
    if "#+" not in text:
        return
    start, kind = 0, None
    for line in _LINE.finditer(text):
        if mark := _ORG_BLOCK.match(line[0].lower()):
            if kind is None and mark[1] == "begin":
                start, kind = line.start(), mark[2]
            elif (mark[1], mark[2]) == ("end", kind):
                yield start, line.end()
                kind = None


def _code_spans(text: str, first: int, last: int) -> Iterator[Span]:
    """A run of backticks is closed by the next of the same length, or else is plain text."""
    runs = list(_BACKTICKS.finditer(text, first, last))
    next_by_length: dict[int, int] = {}
    closers = {}
    for number in reversed(range(len(runs))):
        length = len(runs[number][0])
        closers[number] = next_by_length.get(length)
        next_by_length[length] = number
    number = 0
    while number < len(runs):
        start, closer = runs[number].start(), closers[number]
        if closer is not None and text[start - 1 : start] != "\\":
            yield start, runs[closer].end()
            number = closer
        number += 1
