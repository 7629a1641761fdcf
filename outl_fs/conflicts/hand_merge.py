"""Letting a person settle what a merge could not, on drafts outside the synced folder."""

import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.conflicts.ancestry import Earlier
from outl_fs.conflicts.notes import Note, repairs_for
from outl_fs.conflicts.plan import ConflictPlan
from outl_fs.conflicts.proposals import propose
from outl_fs.errors import OutlError, Skipped
from outl_fs.history.text import readable
from outl_fs.merge.files import Draft, Unmergeable, draft
from outl_fs.repair.model import Repair
from outl_fs.system import patient
from outl_fs.system.console import is_terminal
from outl_fs.system.files import read_file
from outl_fs.system.programs import (
    command_in,
    find_program,
    is_batch_file,
    start_program,
    windows_program,
)

_LARGEST = 256 << 20
_LABELS = ("original", "copy")
_USUAL_EDITORS: tuple[str, ...] = ("sensible-editor", "nano", "vi")
if sys.platform == "win32":
    _USUAL_EDITORS = (windows_program("notepad.exe"), "notepad")
# Without --wait, these open a window and return before anything is saved.
_DETACHING_EDITORS = ("code", "code-insiders", "codium", "subl")
_STANDARD_ERROR = 2
_INTERRUPTED = "the merge was interrupted"


class MergeTool(NamedTuple):
    command: list[str]
    takes_both: bool  # $MERGETOOL is given both files; an editor one, with conflict markers.


def merge_tool() -> MergeTool | None:
    """None if no variable names one, and there is no terminal for the system's own editor."""
    for variable in ("MERGETOOL", "EDITOR", "VISUAL"):
        if not os.environ.get(variable, "").strip():
            continue
        command = command_in(os.environ[variable].strip())
        if command is None:
            message = f"${variable} names no program that can be run"
            raise OutlError("INVALID_ARG", message, "Set MERGETOOL or EDITOR, or use --keep.")
        detaches = Path(command[0]).stem.lower() in _DETACHING_EDITORS
        if detaches and not {"-w", "--wait"}.intersection(command):
            command.append("--wait")
        return MergeTool(command, takes_both=variable == "MERGETOOL")
    editor = next(filter(None, map(find_program, _USUAL_EDITORS)), None)
    return MergeTool([editor], takes_both=False) if editor and is_terminal(sys.stdin) else None


def draft_of(note: Note, base: Earlier | None, ours: bytes, theirs: bytes) -> Draft | None:
    """None unless they are text."""
    try:
        return draft(note.path.name, base.content if base else None, ours, theirs, _LABELS)
    except Unmergeable:
        return None


class HandMerge:
    """Raises OutlError at once if the note cannot be merged here."""

    def __init__(self, note: Note, base: Earlier | None) -> None:
        self.note, self._base, self._tool = note, base, merge_tool()
        self.drafts = Path(tempfile.gettempdir())
        if len(note.sides) < 2:
            raise OutlError("INVALID_ARG", f"{note.path}: a merge needs two files", "Use --keep.")
        try:
            proposal = propose(note, base)
            # Lines that were only put together are shown to a person who can look at them.
            self.settled = proposal.content if proposal.is_sure or not self._tool else None
        except Skipped:
            self.settled = None
        if self.settled is not None:
            return
        if self._tool is None:
            message = f"{note.path} needs a person to merge it, and there is no editor"
            raise OutlError("INVALID_ARG", message, "Set MERGETOOL or EDITOR, or use --keep.")
        if self._tool.takes_both:
            return
        first, *others = (side.content for side in note.sides)
        if not all(draft_of(note, None, first, other) for other in others):
            message = f"{note.path} or its copy is not text that an editor could merge"
            raise OutlError("INVALID_ARG", message, "Set MERGETOOL, or use --keep.")

    def run(self) -> list[Repair]:
        """Run the tool where it is needed. If the person gives up, raises Skipped."""
        if self.settled is not None:
            return repairs_for(self.note, self.settled)
        content, *others = (side.content for side in self.note.sides)
        drafts = self.drafts = Path(tempfile.mkdtemp(prefix="outl-merge-"))
        for number, other in enumerate(others):
            content = self._edit(drafts, content, other, has_work=number > 0)
        first, *rest = repairs_for(self.note, content)

        def apply() -> None:
            try:
                first.apply()
            except Skipped as reason:
                raise Skipped(f"{reason}; the draft is in {drafts}") from None
            patient.rmtree(drafts, ignore_errors=True)

        return [first._replace(apply=apply), *rest]

    def _edit(self, drafts: Path, ours: bytes, theirs: bytes, *, has_work: bool) -> bytes:
        assert self._tool
        command, takes_both = self._tool
        merged = draft_of(self.note, self._base, ours, theirs)
        name, tool = self.note.path.name, os.path.basename(command[0])
        if is_batch_file(command[0]):
            # However we quote it, the script may have cmd.exe read the name again.
            name = re.sub(r"[^\w.-]", "_", name)
        file, other = drafts / name, drafts / "copy" / name
        if merged and self._base:
            ours, theirs = merged.ours, merged.theirs
        start = merged.marked if merged and not takes_both else ours
        is_complete = ours == theirs if takes_both else not (merged and merged.disagreements)
        other.parent.mkdir(exist_ok=True)
        file.write_bytes(start)
        other.write_bytes(theirs)
        files = [file, other] if takes_both else [file]
        # With stdout in a pipe, the program's chatter would spoil --json.
        output = None if os.isatty(1) else _STANDARD_ERROR
        with start_program([*command, *map(str, files)], stdout=output) as process:
            try:
                status = process.wait()
            except KeyboardInterrupt:
                process.kill()
                raise
        content, kept = read_file(file, _LARGEST) or b"", f"the draft is in {file}"
        if content == start and (status or not is_complete) and not has_work:
            patient.rmtree(drafts, ignore_errors=True)
            raise Skipped(f"{tool} saved no change")
        if status or (content == start and not is_complete):
            raise Skipped(f"{tool} did not finish the merge; {kept}")
        markers = {f"<<<<<<< {_LABELS[0]}", f">>>>>>> {_LABELS[1]}"}
        if not content.strip() or markers.intersection(readable(content).splitlines()):
            raise Skipped(f"the result is empty or still has markers; {kept}")
        return content


def add_hand_merges(
    plan: ConflictPlan, merges: Sequence[HandMerge], *, dry_run: bool, may_edit: bool = True
) -> None:
    """Run each merge's tool in turn. After Ctrl-C, the merges that are finished still count."""
    for merge in merges:
        try:
            if dry_run and merge.settled is None:
                plan.add_note(merge.note, repairs_for(merge.note, b""))
            elif may_edit or merge.settled is not None:
                plan.add_note(merge.note, merge.run())
            else:
                plan.leave_note(merge.note, _INTERRUPTED)
        except Skipped as reason:
            plan.leave_note(merge.note, str(reason))
        except KeyboardInterrupt:
            may_edit, plan.was_interrupted = False, True
            plan.leave_note(merge.note, f"{_INTERRUPTED}; any draft is in {merge.drafts}")
