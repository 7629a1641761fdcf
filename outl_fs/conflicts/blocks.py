"""The conflicts inside a workspace's logs, in the terms in which they are reported and settled."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

_PREVIEW_LENGTH = 200
_TEXTS_SHOWN = 5


class Method(StrEnum):
    MERGE = "merge"
    SPLIT = "split"
    RESTORE = "restore"
    KEEP_VALUE = "keep-value"


class BlockConflict(NamedTuple):
    method: Method
    node: str  # The block that was edited twice, or the block or page that was deleted.
    slug: str
    path: str  # Of the page's file, from the workspace.
    is_page: bool
    texts: list[str]  # Each side's (a lost value first), or those that the deleter had not seen.
    nodes: list[str]  # The blocks that hold them.
    keys: list[str]  # What accepting it records.
    merged: str | None = None

    @property
    def is_in_trash(self) -> bool:
        return self.method is Method.RESTORE

    @property
    def _subject(self) -> str:
        return f"page {self.slug}" if self.is_page else f"block {self.node} on {self.slug}"

    @property
    def problem(self) -> str:
        texts = _quoted(self.texts)
        if self.is_in_trash:
            return f"{self._subject} was deleted while another device wrote there: {texts}"
        return f"{self._subject} was changed on several devices at once: {texts}"

    @property
    def remedy(self) -> str:
        if self.method is Method.RESTORE:
            return f"bring back to {self.slug}: {_quoted(self.texts)}"
        if self.method is Method.KEEP_VALUE:
            return f"keep {_quoted(self.texts[:1])} as a block under {self._subject}"
        if self.method is Method.MERGE:
            return f"merge the edits of {self._subject}: {_quoted([self.merged or ''])}"
        return f"keep the texts of {self._subject} as separate blocks: {_quoted(self.texts)}"


def _quoted(texts: Sequence[str]) -> str:
    shown = []
    for text in texts[:_TEXTS_SHOWN]:
        line = " ".join(text.split())
        if len(line) > _PREVIEW_LENGTH:
            line = f"{line[:_PREVIEW_LENGTH]}…"
        shown.append(f'"{line}"')
    if len(texts) > _TEXTS_SHOWN:
        shown.append(f"{len(texts) - _TEXTS_SHOWN:,} more")
    return " and ".join(shown)
