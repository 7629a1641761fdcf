"""What is in the trash, and where each deletion would go back to."""

from collections.abc import Callable
from typing import NamedTuple

from outl_fs.errors import OutlError
from outl_fs.oplog.ops import ROOT, TRASH, stamp_parts
from outl_fs.outline.model import Node, ancestry
from outl_fs.outline.pages import SLUG, slug_of, title_of
from outl_fs.system.text import shell_arguments, trim
from outl_fs.workspace.index.tables import Index

_PREVIEW_LENGTH = 80

# Quotes a command for this workspace. Another may have a page of the same slug, and so the same id.
QuoteCommand = Callable[[str], str]


class Deleted(NamedTuple):
    """A block or a page in the trash, with all that was under it."""

    id: str
    preview: str
    blocks: int  # Itself included.
    page: str | None  # Its slug, if it is a page.
    parent: str | None  # What it was deleted from.
    deleted_at_ms: int  # By the clock of the device that deleted it.
    refusal: OutlError | None  # Why it cannot be restored now.


def deletions(index: Index, command: QuoteCommand) -> list[Deleted]:
    """Oldest first."""
    found = [describe(index, node, command) for node in index.children(TRASH)]
    return sorted(found, key=lambda each: (each.deleted_at_ms, each.id))


def describe(index: Index, node: Node, command: QuoteCommand) -> Deleted:
    placings = index.effective_placings(node.id)
    parent = next((op.target for op in reversed(placings) if op.target != TRASH), None)
    slug = node.text_property(SLUG) if parent == ROOT else None
    text = node.text if slug is None else title_of(node._replace(parent=ROOT))
    preview = trim(text).partition("\n")[0]
    if len(preview) > _PREVIEW_LENGTH:
        preview = preview[:_PREVIEW_LENGTH] + "…"
    return Deleted(
        node.id,
        preview,
        1 + sum(1 for _ in index.descendants(node.id)),
        slug,
        parent,
        stamp_parts(placings[-1].stamp)[0] if placings else 0,
        _refusal(index, node, parent, slug, command),
    )


def _refusal(
    index: Index, node: Node, parent: str | None, slug: str | None, command: QuoteCommand
) -> OutlError | None:
    if ancestry(index, node.id)[-1] != TRASH:
        hint = f"{command('trash list')} shows what is."
        return OutlError("NOT_TRASHED", f"{node.id} is not in the trash", hint)
    move_it = f"Choose a place with {command(f'block move {node.id} --parent ID')}."
    if parent is None:
        message = f"the logs do not say where {node.id} was deleted from"
        return OutlError("TRASH_ORIGIN_UNKNOWN", message, move_it)
    *line, end = ancestry(index, parent)
    if node.id in line:
        message = f"{node.id} was deleted from {parent}, which has since been moved under it"
        return OutlError("TRASH_ORIGIN_INSIDE_SUBTREE", message, move_it)
    if end == TRASH:
        message = f"{node.id} was under {line[-1]}, which is in the trash too"
        hint = f"Run {command(f'trash restore {line[-1]}')} first."
        return OutlError("TRASH_PARENT_TRASHED", message, hint)
    if end != ROOT:
        message = f"{node.id} was under {end}, which is in no log here"
        return OutlError("TRASH_PARENT_MISSING", message, f"Wait for sync. {move_it}")
    if slug is not None and (rivals := index.pages_like(slug)):
        taken = slug_of(rivals[0]) or ""
        hint = f"Run {command(f'page rename {shell_arguments(taken)} NEW')} first."
        return OutlError("SLUG_CONFLICT", f"another page is now called `{taken}`", hint)
    return None
