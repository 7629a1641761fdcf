"""What an import did to each page, as data and in words."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from outl_fs.outline.encoding import decode_markdown
from outl_fs.outline.merge import NOT_SEEN, Remark
from outl_fs.system.text import counted, split_lines


class Status(StrEnum):
    IMPORTED = "imported"
    REWRITTEN = "rewritten"  # It held nothing new, and its files now match the logs.
    SKIPPED = "skipped"
    REFUSED = "refused"


class TrashedBlock(NamedTuple):
    id: str
    text: str


class PageReport(NamedTuple):
    slug: str
    path: str
    status: Status
    reason: str = ""
    created: int = 0
    edited: int = 0
    moved: int = 0
    properties: int = 0
    trashed: Sequence[TrashedBlock] = ()
    remarks: Sequence[Remark] = ()
    diff: Sequence[str] = ()  # In a dry run, how the file would be rewritten.


def diff_of(path: str, before: bytes, after: bytes) -> list[str]:
    from difflib import unified_diff

    old, new = (split_lines(decode_markdown(each)) for each in (before, after))
    return list(unified_diff(old, new, path, path, lineterm=""))


def summary_of(page: PageReport) -> str:
    """What an import changed, as in "2 new, 1 edited". Empty if nothing."""
    blocks = {"new": page.created, "edited": page.edited, "moved": page.moved}
    blocks["trashed"] = len(page.trashed)
    parts = [f"{number:,} {what}" for what, number in blocks.items() if number]
    if page.properties:
        parts.append(counted(page.properties, "property", "properties"))
    return ", ".join(parts)


def details_of(page: PageReport, trashed: str = "trashed") -> list[str]:
    lines = [f"{trashed} {block.id}: {block.text}" for block in page.trashed]
    for block, text, reason in page.remarks:
        lines.append(f"{reason} {block}: {text}" if reason == NOT_SEEN else f"{reason}: {text}")
    if any(remark.reason == NOT_SEEN for remark in page.remarks):
        lines.append("If you did delete one, `outl block delete ID --confirm` removes it.")
    return lines


class Report(NamedTuple):
    pages: list[PageReport]  # Those that were not in step with the logs.
    unchanged: int
    ops: int
    backup_id: str | None
