"""The three-way merge of an edited file into the logs' outline, as a plan of changes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from outl_fs.merge.words import merge_words
from outl_fs.oplog.ops import ROOT, TRASH
from outl_fs.outline.base import Base, BaseBlock
from outl_fs.outline.dialect import bare_lines
from outl_fs.outline.front_matter import RULE, dropped_lines, lacking_lines, merge_front_matter
from outl_fs.outline.identify import Identifier, Identity, was_in_file
from outl_fs.outline.match import Outlined, common_subsequence, parents_of
from outl_fs.outline.model import Node, Outline, walk
from outl_fs.outline.pages import FRONT_MATTER
from outl_fs.outline.parse import ParsedBlock, ParsedPage
from outl_fs.outline.render import property_line, shown_properties
from outl_fs.outline.seen import SeenByEditor

MOST_DELETIONS = 500
GUARDED_FROM_BLOCKS = 20
MOST_DELETED_SHARE = 0.75
_CHANGED_SINCE = "deleted in the file but changed elsewhere: kept"
NOT_SEEN = "not in the file, which may come from an older version: kept"
_OLDER_VALUE = "the file may come from before this property was set: kept"
_OLDER_TEXT = "the file has an older wording, which may be left over: kept as"


class Placement(NamedTuple):
    id: str
    parent: str
    after: str | None  # None puts it first.
    text: str | None  # The text of a block to create; None moves an existing one.


class Remark(NamedTuple):
    """Where the file and the logs disagreed, and what became of it."""

    id: str
    text: str
    reason: str


@dataclass
class ImportPlan:
    """To be carried out in the order of these fields."""

    placements: list[Placement] = field(default_factory=list)
    edits: dict[str, str] = field(default_factory=dict)
    properties: list[tuple[str, str, str | None]] = field(default_factory=list)
    trashed: list[Node] = field(default_factory=list)  # Descendants included.
    remarks: list[Remark] = field(default_factory=list)
    trashed_as_front_matter: int = 0  # Their lines are in the front matter now.
    repeats_text: bool = False  # An edit gives a block a text that another has or had.
    has_doubts: bool = False  # The file's word was not taken for something that it lacks.

    @property
    def is_empty(self) -> bool:
        return not (self.placements or self.edits or self.properties or self.trashed)


def is_mass_deletion(deleted: int, blocks: int) -> bool:
    is_most = blocks >= GUARDED_FROM_BLOCKS and deleted > blocks * MOST_DELETED_SHARE
    return is_most or deleted > MOST_DELETIONS


def plan_merge(
    outline: Outline,
    page: Node,
    file: ParsedPage,
    base: Base | None,
    seen: SeenByEditor,
    new_id: Callable[[str, str], str],
) -> ImportPlan:
    """A block is trashed or retyped only if `base` lists it and `seen` shows that it was seen.

    `new_id` gives the id of a new block, from its parent and its text.
    """
    return _Merge(outline, page, file, base, seen, new_id).plan()


class _Merge:
    def __init__(
        self,
        outline: Outline,
        page: Node,
        file: ParsedPage,
        base: Base | None,
        seen: SeenByEditor,
        new_id: Callable[[str, str], str],
    ) -> None:
        self._outline, self._page, self._file = outline, page, file
        self._seen, self._new_id = seen, new_id
        rows = walk(outline, page.id)
        self._on_page = {node.id: node for _, node in rows}
        self._has_base = base is not None
        self._base = base or Base([BaseBlock(n.id, depth, n.text) for depth, n in rows], None)
        blocks = self._base.blocks
        self._base_texts = {block.id: block.text for block in blocks}
        ids = [block.id for block in blocks]
        self._base_parents = dict(zip(ids, self._parent_ids(blocks, ids), strict=True))
        self._placed: dict[str, str] = {}  # The parents that the plan so far gives.
        self._plan = ImportPlan()

    def plan(self) -> ImportPlan:
        blocks = self._file.blocks
        identifier = Identifier(self._outline, self._on_page, self._base.blocks, self._seen)
        known = identifier.identify(blocks, by_place=self._has_base)
        ids: list[str] = []
        for index, above in enumerate(parents_of(blocks)):
            parent = self._page.id if above is None else ids[above]
            ids.append(
                known[index].id if index in known else self._new_id(parent, blocks[index].text)
            )
        parents = self._parent_ids(blocks, ids)
        reordered = self._reordered(ids, parents)
        self._merge_properties(self._page, self._file.properties)
        # Where each block's children go: under it, or if it is in the trash, under its own host.
        hosts = {self._page.id: self._page.id}
        latest: dict[str, str] = {}  # Under each parent, the block that the next one follows.
        for index, (block_id, parent, block) in enumerate(zip(ids, parents, blocks, strict=True)):
            host = hosts[parent]
            if index in known:
                self._merge_block(known[index], block, parent, host, latest, block_id in reordered)
            else:
                latest[host] = self._create(block_id, host, latest.get(host), block)
            is_here = self._page.id in self._ancestry(block_id)
            hosts[block_id] = block_id if is_here else host
        if self._has_base:
            self._merge_deletions(set(ids))
        self._plan.repeats_text = self._edits_repeat_text()
        return self._plan

    def _edits_repeat_text(self) -> bool:
        in_file = Counter(block.text for block in self._file.blocks)
        for node_id, text in self._plan.edits.items():
            others = {each.node for each in self._seen.history.with_text(text)} - {node_id}
            if in_file[text] > 1 or any(map(self._is_live, others)):
                return True
        return False

    def _parent_ids(self, blocks: Sequence[Outlined], ids: list[str]) -> list[str]:
        return [self._page.id if parent is None else ids[parent] for parent in parents_of(blocks)]

    def _node(self, node_id: str) -> Node | None:
        return self._on_page.get(node_id) or self._outline.node(node_id)

    def _reordered(self, ids: list[str], parents: list[str]) -> set[str]:
        """The fewest blocks whose moves among their siblings explain the file's order."""
        stayed: dict[str, list[str]] = defaultdict(list)
        for block_id, parent in zip(ids, parents, strict=True):
            if self._base_parents.get(block_id) != parent:
                continue
            if parent not in self._seen.former_parents(block_id):
                stayed[parent].append(block_id)
        rank = {block.id: index for index, block in enumerate(self._base.blocks)}
        logged = {node_id: index for index, node_id in enumerate(self._on_page)}
        moved = set()
        for siblings in stayed.values():
            still_on_page = [each for each in siblings if each in logged]
            if siblings == sorted(still_on_page, key=lambda each: logged[each]):
                continue  # The logs already have the file's order.
            pairs = common_subsequence(sorted(siblings, key=lambda each: rank[each]), siblings)
            moved |= set(siblings) - {siblings[index] for _, index in pairs}
        return moved

    def _parent(self, node_id: str) -> str | None:
        if node_id in self._placed:
            return self._placed[node_id]
        node = self._page if node_id == self._page.id else self._node(node_id)
        return node.parent if node else None

    def _ancestry(self, node_id: str) -> list[str]:
        line = [node_id]
        while line[-1] not in (ROOT, TRASH) and (parent := self._parent(line[-1])):
            line.append(parent)
        return line

    def _is_live(self, node_id: str) -> bool:
        return self._ancestry(node_id)[-1] == ROOT

    def _remark(self, node_id: str, text: str, reason: str) -> None:
        self._plan.remarks.append(Remark(node_id, text, reason))

    def _doubt(self, node_id: str, text: str, reason: str) -> None:
        self._plan.has_doubts = True
        self._remark(node_id, text, reason)

    def _create(self, block_id: str, parent: str, after: str | None, block: ParsedBlock) -> str:
        self._placed[block_id] = parent
        self._plan.placements.append(Placement(block_id, parent, after, block.text))
        self._plan.properties += [(block_id, *pair) for pair in block.properties.items()]
        return block_id

    def _merge_block(
        self,
        identity: Identity,
        block: ParsedBlock,
        parent: str,
        host: str,
        latest: dict[str, str],
        is_reordered: bool,
    ) -> None:
        node = self._node(identity.id)
        assert node is not None
        is_retyped = block.text not in (node.text, identity.edited_from)
        is_changed = self._merge_properties(node, block.properties) or is_retyped
        is_revived = is_changed and not self._is_live(node.id)
        if is_revived:
            self._remark(node.id, block.text, "edited in the file but deleted elsewhere: revived")
        if is_revived or self._is_moved(node, parent, is_reordered):
            if node.id in self._ancestry(host):
                self._remark(node.id, node.text, "not moved: its new parent is now inside it")
            else:
                self._placed[node.id] = host
                self._plan.placements.append(Placement(node.id, host, latest.get(host), None))
        if self._parent(node.id) == host:
            latest[host] = node.id
        if not is_retyped:
            if block.text != node.text == self._base_texts.get(node.id):
                self._doubt(node.id, node.text, _OLDER_TEXT)
        elif not self._merge_text(node, identity, block.text):
            self._remark(node.id, block.text, "edited in the file and elsewhere: both are kept")
            copy = block._replace(properties={})
            latest[host] = self._create(self._new_id(host, copy.text), host, latest.get(host), copy)

    def _merge_text(self, node: Node, identity: Identity, text: str) -> bool:
        """Plan the block's new text. False if that would undo a change made elsewhere."""
        if node.incomplete:
            return False
        if node.text != identity.edited_from:
            merged = merge_words(identity.edited_from, node.text, text)
            if merged is None:
                return False
            text = merged
            self._remark(node.id, text, "edited in the file and elsewhere: merged")
        elif node.text and (identity.is_guess or not self._has_base):
            self._remark(node.id, node.text, "replaced by the line that stands in its place")
        if text != node.text:
            self._plan.edits[node.id] = text
        return True

    def _is_moved(self, node: Node, parent: str, is_reordered: bool) -> bool:
        before = self._base_parents.get(node.id, node.parent)
        if parent != node.parent and parent in self._seen.former_parents(node.id):
            if node.parent == before and node.id in self._on_page:
                self._doubt(node.id, node.text, "moved elsewhere, maybe unseen: not moved back")
            return False
        if node.parent == before:
            is_here = node.id in self._on_page or node.id in self._base_texts
            return is_here and (parent != before or (is_reordered and self._is_live(node.id)))
        return parent not in (before, node.parent) and node.id in self._on_page

    def _merge_properties(self, node: Node, wanted: dict[str, str]) -> bool:
        """Plan the node's property changes. Returns whether the file gives it a new value."""
        current = shown_properties(node, is_page=node is self._page)
        before = self._base.properties.get(node.id) if self._base.properties else None
        gains = False
        for key in sorted(wanted.keys() | current.keys()):
            value, present = wanted.get(key), current.get(key)
            base_value = before.get(key) if before else None
            if value in (present, base_value):
                continue
            if node is self._page and key == FRONT_MATTER and present is not None:
                self._merge_front_matter(present if before is None else base_value, present, value)
                continue
            former = self._seen.former_values(node.id, key)
            if value in former:
                if present is not None and (before is None or present == base_value):
                    self._doubt(node.id, _line(key, present), _OLDER_VALUE)
                if present is not None or value is None:
                    continue
            if value is None:
                if before is not None and present == base_value and not former:
                    self._plan.properties.append((node.id, key, None))
                else:
                    self._remark(node.id, _line(key, present), _CHANGED_SINCE)
            elif before is None and (key, value) in self._seen.history.of(node.id).properties:
                self._remark(node.id, _line(key, value), "an earlier value: not set again")
            elif present is None or (not any(former) and (before is None or present == base_value)):
                self._plan.properties.append((node.id, key, value))
                gains = True
            else:
                self._keep_as_child(node, _line(key, value))
                gains = True
        return gains

    def _merge_front_matter(self, listed: str | None, present: str, wanted: str | None) -> None:
        page, earlier = self._page, self._seen.history.of(self._page.id).properties
        if self._base.properties is None and (FRONT_MATTER, wanted) in earlier:
            self._remark(page.id, wanted or "", "an earlier value: not set again")
            return
        base, overruled = self._seen.front_matter_base(listed, wanted or "")
        merged = wanted
        if base != present:
            merged = present if wanted is None else merge_front_matter(base, present, wanted)
            if merged is None:
                self._keep_as_child(page, f"```yaml\n{wanted}\n```")
                return
        if merged == present:
            for line in lacking_lines(present, wanted or ""):
                self._doubt(page.id, line, _OLDER_VALUE)
            return
        self._plan.properties.append((page.id, FRONT_MATTER, merged))
        if merged != wanted:
            self._remark(page.id, merged or "", "edited in the file and elsewhere: merged")
        told = {*overruled, *dropped_lines(present, merged or "")}
        for line in lacking_lines(present, merged or ""):
            if line in told:
                self._remark(page.id, line, "no longer in the front matter")

    def _keep_as_child(self, node: Node, line: str) -> None:
        self._remark(node.id, line, "set in the file and elsewhere: the file's is kept as a block")
        if all(child.text != line for child in self._outline.children(node.id)):
            self._create(self._new_id(node.id, line), node.id, None, ParsedBlock(0, line, {}))

    def _merge_deletions(self, in_file: set[str]) -> None:
        to_trash, repeated = {}, self._front_matter_blocks() - in_file
        for block in self._base.blocks:
            if block.id in in_file:
                continue
            node = self._node(block.id)
            if node is None or not self._is_live(node.id):
                continue
            if self._page.id not in self._ancestry(node.id):
                self._remark(
                    node.id, node.text, "deleted in the file but now on another page: kept"
                )
            elif self._has_changed(node):
                self._remark(node.id, node.text, _CHANGED_SINCE)
            elif node.id not in repeated and not self._was_seen(node):
                self._doubt(node.id, node.text, NOT_SEEN)
            else:
                to_trash[node.id] = node
        for survivor in [each for each in (*self._on_page, *self._placed) if each not in to_trash]:
            above = self._parent(survivor)
            while above and (node := to_trash.pop(above, None)):
                self._remark(node.id, node.text, "deleted in the file but has new children: kept")
                above = self._parent(above)
        self._plan.trashed = list(to_trash.values())
        self._plan.trashed_as_front_matter = len(repeated & to_trash.keys())

    def _front_matter_blocks(self) -> set[str]:
        """The blocks that outl 0.12 made of the lines that are now the file's front matter."""
        yaml = self._file.properties.get(FRONT_MATTER)
        if yaml is None or RULE not in self._base_texts.values():
            return set()
        lines = bare_lines(f"{yaml}\n...")
        return {
            node.id
            for node in self._on_page.values()
            if bare_lines(node.text) <= lines and not node.properties
        }

    def _was_seen(self, node: Node) -> bool:
        """Whether the person had all that the block holds before them."""
        seen, keys = self._seen, shown_properties(node)
        if not node.text and not keys:
            return True  # There is nothing to lose.
        if any(seen.former_values(node.id, key) for key in keys):
            return False
        return seen.saw_text(node.id, node.text) and was_in_file(self._outline, seen, node.id)

    def _has_changed(self, node: Node) -> bool:
        known = self._base.properties
        return (
            node.incomplete
            or node.text != self._base_texts[node.id]
            or (known is not None and known[node.id] != shown_properties(node))
        )


def _line(key: str, value: str | None) -> str:
    return property_line(0, key, value or "")[:-1]
