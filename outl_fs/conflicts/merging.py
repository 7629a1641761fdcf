"""Letting a person merge two files, on drafts outside the synced folder."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from outl_fs.conflicts import settle
from outl_fs.conflicts.judge import REDUNDANT
from outl_fs.conflicts.settle import Sides
from outl_fs.errors import OutlError, Skipped
from outl_fs.repair.model import Repair
from outl_fs.sync.relation import read_lines
from outl_fs.system.files import read_file

_LARGEST = 256 << 20
_OPENING, _MIDDLE, _CLOSING = b"<<<<<<< original\n", b"=======\n", b">>>>>>> copy\n"
_MARKER = rb"(?m)^(<<<<<<< original|>>>>>>> copy)\r?$"
_STANDARD_ERROR = 2


class MergeTool(NamedTuple):
    command: list[str]
    takes_both: bool  # $MERGETOOL is given both files; $EDITOR one, with conflict markers.


def merge_tool_for(sides: Sides) -> MergeTool:
    """The program to run. Raises OutlError if there is none, or if it cannot merge these."""
    path = sides.copy.path
    if not sides.original.path.is_file() or sides.conflict.copy.is_directory:
        raise OutlError("INVALID_ARG", f"{path}: a merge needs two files", "Use --keep.")
    takes_both = bool(os.environ.get("MERGETOOL", "").strip())
    variable = "MERGETOOL" if takes_both else "EDITOR"
    try:
        command = shlex.split(os.environ.get(variable, ""))
    except ValueError:
        command = []
    if not command or not shutil.which(command[0]):
        message = f"${variable} names no program that can be run"
        raise OutlError("INVALID_ARG", message, "Set MERGETOOL or EDITOR, or use --keep.")
    if not takes_both and not (_is_plain_text(path) and _is_plain_text(sides.original.path)):
        message = f"{path} or its original is not text that an editor could merge"
        raise OutlError("INVALID_ARG", message, "Set MERGETOOL, or use --keep.")
    return MergeTool(command, takes_both)


def _read(path: Path) -> bytes:
    return read_file(path, _LARGEST) or b""


def _is_plain_text(path: Path) -> bool:
    return read_lines(path) is not None and b"\0" not in _read(path)


def _whole_lines(content: bytes) -> list[bytes]:
    if content and not content.endswith(b"\n"):
        content += b"\n"
    return content.splitlines(keepends=True)


def _with_markers(original: bytes, copy: bytes) -> Iterator[bytes]:
    ours, theirs = _whole_lines(original), _whole_lines(copy)
    opcodes = SequenceMatcher(None, ours, theirs).get_opcodes()
    for tag, start, end, their_start, their_end in opcodes:
        if tag == "equal":
            yield from ours[start:end]
        else:
            yield from (_OPENING, *ours[start:end], _MIDDLE)
            yield from (*theirs[their_start:their_end], _CLOSING)


def merge_by_hand(sides: Sides) -> Repair:
    """Run the merge tool. If the person gives up, raises Skipped and keeps any edited draft."""
    command, takes_both = merge_tool_for(sides)
    original, copy = _read(sides.original.path), _read(sides.copy.path)
    drafts = Path(tempfile.mkdtemp(prefix="outl-merge-"))
    draft, other = drafts / sides.original.path.name, drafts / sides.copy.path.name
    start = original if takes_both else b"".join(_with_markers(original, copy))
    draft.write_bytes(start)
    other.write_bytes(copy)
    files = [draft, other] if takes_both else [draft]
    # With stdout in a pipe, the program's chatter would spoil --json.
    output = None if os.isatty(1) else _STANDARD_ERROR
    status = subprocess.run([*command, *files], stdout=output, check=False).returncode
    content, kept = _read(draft), f"the draft is in {draft}"
    if content == start and (status or sides.conflict.relation not in REDUNDANT):
        shutil.rmtree(drafts)
        raise Skipped(f"{command[0]} saved no change")
    if status:
        raise Skipped(f"{command[0]} exited with {status}; {kept}")
    if not content.strip() or re.search(_MARKER, content):
        raise Skipped(f"the result is empty or still has markers; {kept}")
    repair = settle.merged(sides, content)

    def apply() -> None:
        try:
            repair.apply()
        except Skipped as reason:
            raise Skipped(f"{reason}; {kept}") from None
        shutil.rmtree(drafts, ignore_errors=True)

    return repair._replace(apply=apply)
