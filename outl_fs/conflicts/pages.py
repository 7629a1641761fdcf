"""Merging the versions of a workspace's page, whose logs know which lines are one block."""

from collections import Counter
from contextlib import suppress

from outl_fs.conflicts.ancestry import Earlier
from outl_fs.conflicts.evidence import evidence_in
from outl_fs.conflicts.judge import page_stem
from outl_fs.conflicts.notes import Note
from outl_fs.conflicts.proposals import Method, Proposal, damage_in, propose
from outl_fs.errors import OutlError, Skipped
from outl_fs.history.lookup import text_lines
from outl_fs.outline.model import Node
from outl_fs.outline.pages import file_stem
from outl_fs.workspace.page_files import OnDisk
from outl_fs.workspace.reconcile.combining import combine_versions


def propose_for_page(note: Note, base: Earlier | None) -> Proposal:
    """As `propose`, but a page's versions can always be combined. Raises Skipped."""
    page = _page_of(note)
    if page is None or damage_in(note, base):
        return propose(note, base)
    with suppress(Skipped):
        proposal = propose(note, base)
        if proposal.is_sure and not _repeats_a_line(proposal):
            return proposal
    folder = note.copies[0].folder
    if folder.loss.newer or folder.replica.files.read(file_stem(page)).is_newer:
        raise Skipped("a newer outl has written here; upgrade outl-fs to combine these versions")
    try:
        combined = combine_versions(folder.index, page.id, note.sides)
    except ValueError as error:
        raise Skipped(f"one version {error}") from None
    except OutlError as error:
        raise Skipped(error.message) from None
    content = folder.replica.files.to_write(OnDisk(combined.stem), combined).markdown
    return Proposal(note, content, Method.ADDED)


def _page_of(note: Note) -> Node | None:
    if not note.copies or note.path.suffix != ".md":
        return None
    folder, stem = note.copies[0].folder, page_stem(note.copies[0].copy)
    return evidence_in(folder).page_at(stem) if stem and folder.has_logs else None


def _repeats_a_line(proposal: Proposal) -> bool:
    """Whether the merge has some line more often than any version has it."""
    extra = _line_counts(proposal.content)
    most: Counter[str] = Counter()
    for side in proposal.note.sides:
        most |= _line_counts(side.content)
    return any(count > max(most[line], 1) for line, count in extra.items())


def _line_counts(content: bytes) -> Counter[str]:
    return Counter(filter(None, map(str.strip, text_lines(content))))
