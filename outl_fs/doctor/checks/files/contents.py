"""Checks of what is inside text files."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from outl_fs.doctor.accepting import accept_command, state_of
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.outline.sidecar import Sidecar, file_hash, read_sidecar
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.sync.versions import EarlierVersions
from outl_fs.system.files import read_file
from outl_fs.system.text import counted, shell_word
from outl_fs.system.times import DAY
from outl_fs.workspace.limits import MAX_PAGE_FILE_BYTES

_SUSPICION_SECONDS = 7 * DAY


UNREADABLE = Kind(
    "file.unreadable",
    severities=(Severity.WARN,),
    many="places cannot be read",
    cause="A folder or a text file cannot be read, so the scan is incomplete.",
    cure="Make it readable, or pass `--ignore`.",
    is_gap=True,
)
ZEROED = Kind(
    "file.zeroed",
    severities=(Severity.ERROR,),
    many="files are partly wiped",
    cause="A text file holds a run of NUL bytes.",
    cure="Take it from a backup or another device.",
)
EMPTIED = Kind(
    "file.emptied",
    severities=(Severity.ERROR, Severity.WARN),
    many="files have been emptied",
    cause="A text file is empty despite evidence of content. A warning, for a week, "
    "if the last scan is the only evidence.",
    cure="Copy the text back from where the finding says. "
    "If you emptied it, `outl doctor PATH --accept file.emptied`.",
)
MERGE_MARKERS = Kind(
    "file.merge-markers",
    severities=(Severity.ERROR,),
    many="files have unresolved merges",
    cause="A file holds git's conflict markers.",
    cure="Finish the merge.",
)


def check_readable(folder: FolderContext) -> Iterator[Finding | Summary]:
    yield Summary(counted(folder.scan.count, "name") + " checked")
    for path, cause in sorted(folder.scan.unreadable.items()):
        hint = "It was not checked. Make it readable, or pass --ignore."
        message = f"{path} cannot be read ({cause})"
        yield UNREADABLE.finding(message, path=path, hint=hint, subject=message)


def check_zeroed(folder: FolderContext) -> Iterator[Finding]:
    for path, run in sorted(folder.scan.zeroed.items()):
        message = f"{path} has {counted(run['length'], 'NUL byte')} at offset {run['offset']:,}"
        hint = (
            "A crash or a transfer wiped that part. Take the file from a backup or another device."
        )
        yield ZEROED.finding(message, path=path, hint=hint, details=run)


def check_markers(folder: FolderContext) -> Iterator[Finding]:
    for path, found in sorted(folder.scan.markers.items()):
        message = (
            f"{path} has an unresolved merge at lines {found['lines'][0]} to {found['lines'][2]}"
        )
        hint = "Keep the right side, or both, and delete the marker lines."
        yield MERGE_MARKERS.finding(message, path=path, hint=hint, details=found)


def check_emptied(folder: FolderContext) -> Iterator[Finding]:
    root = folder.layout.root
    versions = EarlierVersions(root)
    for path, emptied_at in sorted(folder.scan.empty.items()):
        sidecar = _sidecar_of(root / path)
        if sidecar and sidecar.markdown_hash == file_hash(b""):
            continue
        if sidecar and any(each.text for each in sidecar.entries):
            yield _emptied(folder, path, (root / path).with_suffix(".outl"))
        elif source := versions.latest(path):
            yield _emptied(folder, path, source)
        elif emptied_at is not None and time.time() - emptied_at < _SUSPICION_SECONDS:
            yield _emptied(folder, path, None)


def _sidecar_of(page: Path) -> Sidecar | None:
    file = page.with_suffix(".outl")
    with suppress(OSError, ValueError):
        if page.suffix == ".md" and not is_not_downloaded(file):
            return read_sidecar(read_file(file, MAX_PAGE_FILE_BYTES) or b"")
    return None


def _emptied(folder: FolderContext, path: str, source: Path | None) -> Finding:
    """`source` holds an earlier version. Without one, the last scan is the only evidence."""
    root, severity, shown = folder.layout.root, Severity.ERROR, None
    if source is None:
        severity = Severity.WARN
        message = f"{path} is empty, and was not at an earlier scan"
        hint = "If that was not you, take it from another device. This lapses after a week."
    else:
        shown = os.path.relpath(source, root) if source.is_relative_to(root) else str(source)
        message = f"{path} is empty, but {shown} has an earlier version"
        hint = f"Copy the text back from {shell_word(source)}."
        if source.suffix == ".outl" and folder.has_logs:
            hint = "Delete the empty file, and `outl doctor --repair` renders it from the logs."
    return EMPTIED.finding(
        message,
        path=path,
        hint=f"{hint} If you emptied it: {accept_command(folder, EMPTIED, path)}.",
        details={"source": shown},
        severity=severity,
        subject=f"{path} {state_of(root / path)}",
    )


CHECKS = (
    Check("Files", check_readable, (UNREADABLE,)),
    Check("Files", check_zeroed, (ZEROED,)),
    Check("Files", check_emptied, (EMPTIED,)),
    Check("Files", check_markers, (MERGE_MARKERS,)),
)
