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


def merge_command(sides: Sides) -> tuple[list[str], bool]:
    """The program to run, and whether it takes both files. Raises if these cannot be merged."""
    path, tool = sides.copy.path, os.environ.get("MERGETOOL", "").strip()
    if not sides.original.path.is_file() or sides.conflict.copy.is_directory:
        raise OutlError("INVALID_ARG", f"{path}: a merge needs two files", "Use --keep.")
    try:
        words = shlex.split(tool or os.environ.get("EDITOR", ""))
    except ValueError:
        words = []
    if not words or not shutil.which(words[0]):
        message = f"{'$MERGETOOL' if tool else '$EDITOR'} names no program that can be run"
        raise OutlError("INVALID_ARG", message, "Set MERGETOOL or EDITOR, or use --keep.")
    if not tool and not (_is_plain_text(path) and _is_plain_text(sides.original.path)):
        message = f"{path} or its original is not text that an editor could merge"
        raise OutlError("INVALID_ARG", message, "Set MERGETOOL, or use --keep.")
    return words, bool(tool)


def _read(path: Path) -> bytes:
    return read_file(path, _LARGEST) or b""


def _is_plain_text(path: Path) -> bool:
    return read_lines(path) is not None and b"\0" not in _read(path)


def _with_markers(original: bytes, copy: bytes) -> Iterator[bytes]:
    ours, theirs = (
        (side if side.endswith(b"\n") or not side else side + b"\n").splitlines(keepends=True)
        for side in (original, copy)
    )
    for tag, start, end, their_start, their_end in SequenceMatcher(
        None, ours, theirs
    ).get_opcodes():
        if tag == "equal":
            yield from ours[start:end]
        else:
            yield from (_OPENING, *ours[start:end], _MIDDLE)
            yield from (*theirs[their_start:their_end], _CLOSING)


def merge_by_hand(sides: Sides) -> Repair:
    """Raises Skipped if the person gave up. A draft that holds their work is kept and named."""
    words, takes_both = merge_command(sides)
    original, copy = _read(sides.original.path), _read(sides.copy.path)
    drafts = Path(tempfile.mkdtemp(prefix="outl-merge-"))
    draft, other = drafts / sides.original.path.name, drafts / sides.copy.path.name
    start = original if takes_both else b"".join(_with_markers(original, copy))
    draft.write_bytes(start)
    other.write_bytes(copy)
    files = [draft, other] if takes_both else [draft]
    # With stdout in a pipe, the program's chatter would spoil --json.
    output = None if os.isatty(1) else _STANDARD_ERROR
    status = subprocess.run([*words, *files], stdout=output, check=False).returncode
    content, kept = _read(draft), f"the draft is in {draft}"
    if content == start and (status or sides.conflict.relation not in REDUNDANT):
        shutil.rmtree(drafts)
        raise Skipped(f"{words[0]} saved no change")
    if status:
        raise Skipped(f"{words[0]} exited with {status}; {kept}")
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
