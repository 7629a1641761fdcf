"""Which of a page's changes the person who edited its file had seen. There is no I/O here.

An open editor or a sync tool can put an older version, edited, over a newer one. What that file
lacks then looks deleted. So a change counts as seen only if something shows that it was.
"""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from outl_fs.oplog.ops import CREATE, SET_PROPERTY, Op
from outl_fs.outline.changes import Source, change_of, source_of, written_ms
from outl_fs.outline.dialect import bare, lines_of
from outl_fs.outline.front_matter import dropped_lines, key_of, lacking_lines
from outl_fs.outline.model import printed
from outl_fs.outline.page_history import PageHistory, Wording
from outl_fs.outline.pages import FRONT_MATTER
from outl_fs.system.times import DAY_MS

DAYS_OPEN_IN_EDITOR = 14
DAYS_OUT_OF_SYNC = 90
_TELLING_LENGTH = 10


class FileEvidence(NamedTuple):
    """What the file system and this device's own records say about the file."""

    saved_ms: int = 0
    is_saved_here: bool = False  # And not brought by sync.
    # When the version that the sidecar describes came here, if this device saw it in place last.
    in_place_ms: int | None = None
    is_sidecar_foreign: bool = False  # This device last saw another version in place.
    last_import: tuple[str, int] | None = None  # The latest change from a file saved here.
    is_only_device: bool = False
    has_conflict_copy: bool = False
    is_certain: bool = False  # The person says that they edited what the sidecar describes.


class FrontMatterBase(NamedTuple):
    yaml: str | None
    overruled: list[str]  # Lines to which the file gives a new value, maybe without seeing them.


class SeenByEditor:
    def __init__(self, history: PageHistory, texts: Sequence[str], evidence: FileEvidence) -> None:
        """`texts` are those of the file's blocks."""
        self.history = history
        self.evidence = evidence
        self._shown: set[str] = set()  # The stamps of ops whose result is in the file.
        self._changes: set[tuple[str, int]] = set()  # Seen whole.
        self._seen_before: dict[str, int] = {}  # By actor, a time before which all was seen.
        counts = Counter(filter(None, texts))
        self._adds_nothing = all(len(history.with_text(text)) >= n for text, n in counts.items())
        # Two people can add `milk` to one list without seeing each other's.
        may_be_chance = evidence.is_sidecar_foreign and not self._adds_nothing
        for text, count in counts.items():
            is_proof = len(text) >= _TELLING_LENGTH or not may_be_chance
            for wording in history.with_text(text)[:count]:
                self.note_shown(wording, is_proof=is_proof)
        self._note_own_typing()

    def note_shown(self, wording: Wording, *, is_proof: bool) -> None:
        """The file has this text, or an edit of it. If not by chance, that proves more."""
        creates = [op for op in self.history.of(wording.node).ops if op.kind == CREATE]
        self._shown.update(op.stamp for op in (*creates, *wording.ops))
        if is_proof:
            self._note_seen(wording.ops[0])

    def _note_seen(self, op: Op) -> None:
        """A log is read from its start, so whoever saw an op saw its actor's earlier ones.

        That fails for typed text, which was in a file before it was in a log.
        """
        source = source_of(op)
        if source is not Source.OLDER_FILE:
            latest = max(self._seen_before.get(op.actor, 0), written_ms(op))
            self._seen_before[op.actor] = latest
        # What one import took may have been typed over several saves, which sync carried apart.
        if source is Source.COMMAND or self._is_own_edit:
            self._changes.add(change_of(op))

    @property
    def _is_own_edit(self) -> bool:
        return self.evidence.is_saved_here and self.evidence.in_place_ms is not None

    def _note_own_typing(self) -> None:
        """An editor still has what it saved itself, unless it has since loaded a synced file."""
        evidence = self.evidence
        if not self._is_own_edit:
            return
        if evidence.last_import and (evidence.is_only_device or self._adds_nothing):
            self._changes.add(evidence.last_import)
        if evidence.is_only_device:
            for op in self.history.ops:
                is_first = op.node == self.history.page_id and op.kind == CREATE
                if change_of(op) == evidence.last_import or is_first:
                    self._note_seen(op)

    def saw(self, op: Op) -> bool:
        if self.evidence.is_certain or op.stamp in self._shown:
            return True
        if self.evidence.has_conflict_copy:
            return False
        is_before = written_ms(op) < self._seen_before.get(op.actor, 0)
        return is_before or change_of(op) in self._changes or self._is_long_past(op)

    def _is_long_past(self, op: Op) -> bool:
        evidence = self.evidence
        days = DAYS_OPEN_IN_EDITOR if evidence.is_saved_here else DAYS_OUT_OF_SYNC
        if evidence.in_place_ms is None or written_ms(op) > evidence.saved_ms - days * DAY_MS:
            return False
        # An old change may have reached this device only just now.
        return self._adds_nothing or evidence.in_place_ms < evidence.saved_ms - DAY_MS

    def saw_wording(self, wording: Wording) -> bool:
        return any(map(self.saw, wording.ops))

    def typed_here(self, wording: Wording) -> bool:
        """Whether the text came from the last file that was saved and imported on this device."""
        return any(change_of(op) == self.evidence.last_import for op in wording.ops)

    def saw_text(self, node: str, text: str) -> bool:
        """Whether the block's last change to this text was seen."""
        wordings = [each for each in self.history.wordings(node) if each.text == text]
        return self.saw_wording(wordings[-1]) if wordings else self.evidence.is_certain

    def saw_arrive(self, node: str) -> bool:
        """Whether the node was seen to come under its present parent."""
        placings = self.history.placings(node)
        while len(placings) > 1 and placings[-2].target == placings[-1].target:
            placings.pop()
        if len(placings) == 1:
            return any(self.saw(op) for op in self.history.of(node).ops if op.kind == CREATE)
        return not placings or self.saw_move(placings[-1])

    def saw_move(self, op: Op) -> bool:
        # A move takes no text away, so one that was made in an editor needs less proof.
        return self.saw(op) or (self._is_own_edit and source_of(op) is not Source.COMMAND)

    def possible_wordings(self, node: str, listed: str | None) -> list[Wording]:
        """The texts that the person may have had before them. `listed` is the sidecar's."""
        wordings = self.history.wordings(node)
        texts = [each.text for each in wordings]
        if listed not in texts:
            return wordings
        start = len(texts) - 1 - texts[::-1].index(listed)
        while start and not self.saw_wording(wordings[start]):
            start -= 1
        return wordings[start:]

    def former_parents(self, node: str) -> set[str]:
        """The parents that a node had before its moves that may not have been seen."""
        placings, parents = self.history.placings(node), set()
        while len(placings) > 1 and not self.saw_move(placings.pop()):
            parents.add(placings[-1].target)
        return parents

    def _settings(self, node: str, key: str) -> list[Op]:
        ops = self.history.of(node).ops
        return [op for op in ops if op.kind == SET_PROPERTY and op.target == key]

    def former_values(self, node: str, key: str) -> list[str | None]:
        """The values that a property had before its changes that may not have been seen."""
        ops = self._settings(node, key)
        values: list[str | None] = []
        while ops and not self.saw(ops.pop()):
            values.append(_value_set_by(ops[-1]) if ops else None)
        return values

    def front_matter_base(self, listed: str | None, in_file: str) -> FrontMatterBase:
        """What to merge the file's front matter from: the `listed` one, less what was not seen."""
        ops = self._settings(self.history.page_id, FRONT_MATTER)
        while ops and _value_set_by(ops[-1]) != listed:
            ops.pop()
        if listed is None or not ops:
            return FrontMatterBase(None, [])
        versions = [_value_set_by(op) or "" for op in ops]
        lines_by_version = [set(map(bare, lines_of(version))) for version in versions]
        lacking, dropped = set(lacking_lines(listed, in_file)), set(dropped_lines(listed, in_file))
        new_lines = [line for line in lines_of(in_file) if bare(line) not in lines_by_version[-1]]
        once_logged = set().union(*lines_by_version)
        older = {key_of(line): line for line in new_lines if bare(line) in once_logged}
        base, overruled = [], []
        for line in lines_of(listed):
            text, since = bare(line), len(ops) - 1
            while text in lacking and since and text in lines_by_version[since - 1]:
                since -= 1
            if text not in lacking or self._had_line(ops[since:], is_dropped=text in dropped):
                base.append(line)
            elif text in dropped:
                continue
            elif key_of(line) in older:
                base.append(older[key_of(line)])
            elif since == 0 or not self.evidence.has_conflict_copy:
                # A value that the key never had was typed on purpose, whichever one it replaced.
                base.append(line)
                overruled.append(text)
        return FrontMatterBase("\n".join(base), overruled)

    def _had_line(self, settings: list[Op], *, is_dropped: bool) -> bool:
        """Whether the editor had a line of front matter, which the first of `settings` added."""
        for op in settings:
            # Such an import may have merged in lines that the editor, still open, never showed.
            if op != settings[0] and source_of(op) is Source.OLDER_FILE:
                continue
            # Apps change values at every save, so those of the last import count as seen.
            is_own = self._is_own_edit and change_of(op) == self.evidence.last_import
            if self.saw(op) or (is_own and not is_dropped):
                return True
        return False


def _value_set_by(op: Op) -> str | None:
    return printed(json.loads(op.value)) if op.value else None
