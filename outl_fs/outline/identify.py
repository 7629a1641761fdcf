"""Deciding, for each block of an edited file, which block of the page it is, if any."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from outl_fs.oplog.ops import ROOT, TRASH
from outl_fs.outline.base import BaseBlock
from outl_fs.outline.changes import written_ms
from outl_fs.outline.match import Matcher
from outl_fs.outline.model import Node, Outline, ancestry
from outl_fs.outline.page_history import Wording
from outl_fs.outline.parse import ParsedBlock
from outl_fs.outline.rewording import Kind, find_rewordings
from outl_fs.outline.seen import SeenByEditor


class Identity(NamedTuple):
    id: str
    edited_from: str  # The block's text as the person had it.
    is_guess: bool = False  # Only its place, or a loose likeness, says that it is this block.


class Identifier:
    def __init__(
        self,
        outline: Outline,
        on_page: dict[str, Node],
        base: Sequence[BaseBlock],
        seen: SeenByEditor,
    ) -> None:
        self._outline, self._on_page = outline, on_page
        self._base, self._seen = base, seen
        self._listed = {block.id: block.text for block in base}
        self._live_texts = Counter(node.text for node in on_page.values())
        self._found: dict[int, Identity] = {}

    def identify(self, new: Sequence[ParsedBlock], *, by_place: bool) -> dict[int, Identity]:
        """By index in `new`. Each step rests on weaker evidence than the one before it."""
        elsewhere = [node for node in self._seen.history.blocks if node not in self._on_page]
        may_be_shown = [*self._on_page, *filter(self._may_still_be_shown, elsewhere)]
        matcher = Matcher(self._base, new)
        matcher.withhold(self._indexes(self._listed.keys() - set(may_be_shown)))
        matcher.pair_equal()
        self._unpair_what_moved_on(matcher)
        self._take(matcher, self._listed)
        self._find_by_text(new, [(node.id, node.text) for node in self._on_page.values()])
        wordings = [each for node in self._unfound(may_be_shown) for each in self._possible(node)]
        self._find_by_text(new, [(each.node, each.text) for each in wordings])
        self._find_by_text(new, self._texts_out_of_order(self._unfound(may_be_shown), new))
        self._find_reworded(new, self._unfound(may_be_shown))

        texts = self._seen_texts()
        numbers = {block.id: number for number, block in enumerate(self._base)}
        for index, identity in self._found.items():
            matcher.settle(index, numbers.get(identity.id))
        matcher.withhold(self._indexes(self._listed.keys() - texts.keys()))
        matcher.pair_similar({numbers[node]: text for node, text in texts.items()})
        self._take(matcher, texts)
        if by_place:
            matcher.pair_in_place()
            self._take(matcher, texts, is_guess=True)
        return self._found

    def _unpair_what_moved_on(self, matcher: Matcher) -> None:
        """A listed text may now be that of another block, which the sidecar does not know."""
        unlisted = {node.text for node in self._on_page.values() if node.id not in self._listed}
        for index, paired in list(matcher.pairs.items()):
            block = self._base[paired]
            node = self._on_page.get(block.id)
            if block.text in unlisted and (node is None or node.text != block.text):
                del matcher.pairs[index]

    def _indexes(self, nodes: set[str]) -> list[int]:
        return [number for number, block in enumerate(self._base) if block.id in nodes]

    def _take(self, matcher: Matcher, texts: dict[str, str], *, is_guess: bool = False) -> None:
        for index, paired in matcher.pairs.items():
            if index not in self._found:
                node = self._base[paired].id
                self._found[index] = Identity(node, texts[node], is_guess)

    def _unfound(self, nodes: Iterable[str]) -> list[str]:
        found = {identity.id for identity in self._found.values()}
        return [node for node in nodes if node not in found]

    def _possible(self, node: str) -> list[Wording]:
        return self._seen.possible_wordings(node, self._listed.get(node))

    def _may_still_be_shown(self, node: str) -> bool:
        """Whether a line with this block's text is left over from when it was on the page.

        If not, the line was typed again, and makes a new block.
        """
        seen, evidence = self._seen, self._seen.evidence
        line = ancestry(self._outline, node)
        if line[-1] not in (ROOT, TRASH):
            return False
        is_listed = node in self._listed
        if evidence.is_certain:
            return is_listed
        moves = [op for each in line[:-1] for op in seen.history.placings(each)[1:]]
        if not moves:
            return is_listed
        left = max(moves)
        if seen.saw(left):
            return False
        if line[-1] == ROOT or (is_listed and not evidence.is_sidecar_foreign):
            return True
        # Nothing is lost by leaving out a line that the page still has.
        is_on_page = any(self._live_texts[each.text] for each in seen.history.wordings(node))
        return is_on_page or evidence.saved_ms < written_ms(left)

    def _find_by_text(self, new: Sequence[ParsedBlock], known: Iterable[tuple[str, str]]) -> None:
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for index, block in enumerate(new):
            if index not in self._found:
                waiting[block.text].append(index)
        taken = {identity.id for identity in self._found.values()}
        for node, text in known if waiting else ():
            is_blank_of_another = not text and node not in self._on_page
            if node not in taken and waiting.get(text) and not is_blank_of_another:
                self._found[waiting[text].popleft()] = Identity(node, text)
                taken.add(node)

    def _texts_out_of_order(
        self, nodes: Sequence[str], new: Sequence[ParsedBlock]
    ) -> Iterable[tuple[str, str]]:
        """The texts that a device showed if it got one writer's edits late."""
        for node in nodes:
            wordings = self._seen.history.wordings(node)
            if len({each.ops[0].actor for each in wordings}) > 1:
                in_order = {each.text for each in wordings}
                for text in self._seen.history.of(node).texts():
                    if text and text not in in_order:
                        yield node, text

    def _find_reworded(self, new: Sequence[ParsedBlock], nodes: Sequence[str]) -> None:
        """Lines that were plainly made from a block's text, which also shows that it was seen."""
        lines = {index: block.text for index, block in enumerate(new) if index not in self._found}
        if not lines:
            return
        wordings = [each for node in nodes for each in self._possible(node)]
        taken = set()
        for rewording in find_rewordings([each.text for each in wordings], lines):
            wording = wordings[rewording.old]
            if wording.node in taken or rewording.new in self._found:
                continue
            was_seen = self._seen.saw_wording(wording)
            if not was_seen and rewording.kind < self._least_for_unseen(wording):
                continue
            taken.add(wording.node)
            is_telling = rewording.kind is Kind.TELLING
            is_guess = not is_telling and (not was_seen or rewording.kind is Kind.ALIKE)
            self._found[rewording.new] = Identity(wording.node, wording.text, is_guess)
            self._seen.note_shown(wording, is_proof=is_telling)

    def _least_for_unseen(self, wording: Wording) -> Kind:
        """How alike a line must be to replace a text that the person may not have seen."""
        if not self._seen.evidence.is_saved_here:
            return Kind.EXTENDED
        return Kind.ALIKE if self._seen.typed_here(wording) else Kind.CORRECTED

    def _seen_texts(self) -> dict[str, str]:
        """The listed blocks that were surely in the file, each with the last text surely seen."""
        texts = {}
        for node in self._unfound(self._listed):
            possible = self._possible(node)
            if self._seen.evidence.is_certain or not possible:
                texts[node] = self._listed[node]
            elif was_in_file(self._outline, self._seen, node):
                # An empty block has nothing to lose.
                if self._seen.saw_wording(possible[0]) or not possible[0].text:
                    texts[node] = possible[0].text
            elif [each.text for each in possible] == [""]:
                texts[node] = ""
        return texts


def was_in_file(outline: Outline, seen: SeenByEditor, node: str) -> bool:
    """Whether the person saw a block, and each one above it, come to where it is."""
    line = ancestry(outline, node)
    if seen.history.page_id not in line:
        return True  # It has left the page since, so nothing that the file does can lose it.
    return all(map(seen.saw_arrive, line[: line.index(seen.history.page_id)]))
