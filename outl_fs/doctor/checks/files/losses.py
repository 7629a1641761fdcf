"""What a folder's history shows that a look at its files alone cannot."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.history.model import Loss, LossKind
from outl_fs.system.text import NAMES_SHOWN, counted, first_few, shell_word
from outl_fs.system.times import local_text, utc_text

PATHS_LISTED = 10_000
_SALVAGE = "`outl salvage PATH`. If it was meant, `outl doctor PATH --accept ID`."

DELETED = Kind(
    "file.deleted",
    severities=(Severity.ERROR,),
    many="sets of files were deleted",
    cause="20 files, or 5 that are a quarter of the folder, or all of it, went within three days, "
    "and their text is nowhere else in the folder.",
    cure=_SALVAGE,
)
ROLLED_BACK = Kind(
    "file.rolled-back",
    severities=(Severity.ERROR, Severity.WARN),
    many="times, files went back to an earlier version",
    cause="An earlier version is back, and the text written since is gone. An error if its time "
    "went back too, or if it happened to several files at once.",
    cure=_SALVAGE,
)
OVERWRITTEN = Kind(
    "file.overwritten",
    severities=(Severity.WARN,),
    many="times, notes were overwritten",
    cause="An edit of an older version, or another note of that name, took a note's place. "
    "Or a page's file was replaced before its new lines were imported.",
    cure=_SALVAGE,
)
TRUNCATED = Kind(
    "file.truncated",
    severities=(Severity.WARN,),
    many="times, notes were cut short",
    cause="Most of a note went, or it now stops inside a word, and that text is nowhere else.",
    cure=_SALVAGE,
)
DOUBLED = Kind(
    "file.doubled",
    severities=(Severity.WARN,),
    many="times, notes were doubled",
    cause="A note holds itself twice.",
    cure=_SALVAGE,
)
GARBLED = Kind(
    "file.garbled",
    severities=(Severity.WARN,),
    many="times, notes were garbled",
    cause="A note is its earlier text in base64 or the wrong encoding, or is no longer UTF-8.",
    cure=_SALVAGE,
)
RETURNED = Kind(
    "file.returned",
    severities=(Severity.WARN,),
    many="sets of deleted files are back",
    cause="Many files that were deleted or moved are back, as a device that was away brings them.",
    cure="Delete them again. To keep them, `outl doctor PATH --accept file.returned`.",
)
STRANDED = Kind(
    "file.stranded",
    severities=(Severity.WARN,),
    many="times, edits landed at a note's old path",
    cause="An edit arrived at the old path of a note that has moved, so the note lacks it.",
    cure=_SALVAGE,
)

# Each kind, and what it says of one file and of several.
_WORDING = {
    LossKind.DELETED: (DELETED, "was deleted", "were deleted"),
    LossKind.ROLLED_BACK: (
        ROLLED_BACK,
        "went back to an earlier version",
        "went back to earlier versions",
    ),
    LossKind.OVERWRITTEN: (
        OVERWRITTEN,
        "was overwritten by a version that lacks some of its text",
        "were overwritten by versions that lack some of their text",
    ),
    LossKind.TRUNCATED: (TRUNCATED, "was cut short", "were cut short"),
    LossKind.DOUBLED: (DOUBLED, "now holds itself twice", "now hold themselves twice"),
    LossKind.GARBLED: (GARBLED, "was garbled", "were garbled"),
    LossKind.RETURNED: (RETURNED, "is back after being deleted", "are back after being deleted"),
    LossKind.STRANDED: (STRANDED, "was edited at its old path", "were edited at their old paths"),
}
# These add up over several checks, and are told as one.
_ADDED_UP = (LossKind.DELETED, LossKind.RETURNED)


def check_losses(folder: FolderContext) -> Iterator[Finding]:
    """One finding for each event. Accepting is by file, so it gets one for each of those."""
    events: dict[tuple[LossKind, float, bool], list[Loss]] = {}
    for loss in folder.history.losses:
        if loss.kind in _WORDING and not folder.is_ignored(loss.path):
            moment = 0 if loss.kind in _ADDED_UP else loss.at
            events.setdefault((loss.kind, moment, loss.is_certain), []).append(loss)
    for losses in events.values():
        if folder.options.in_full:
            yield from (_finding(folder, [loss]) for loss in losses)
        else:
            yield _finding(folder, losses)


def _finding(folder: FolderContext, losses: Sequence[Loss]) -> Finding:
    kind, of_one, of_many = _WORDING[losses[0].kind]
    paths = sorted({loss.path for loss in losses})
    folders = Counter(posixpath.dirname(path) or "." for path in paths)
    first, last = losses[0].at, losses[-1].at
    when = " and ".join(dict.fromkeys([local_text(first), local_text(last)]))
    seen = f"seen between {when}" if " and " in when else f"seen {when}"
    where, devices = _attribution(folder, losses)
    if len(paths) == 1:
        path, message = paths[0], f"{paths[0]} {of_one}{where} ({seen})"
    else:
        path = posixpath.commonpath(paths)
        what = f"{counted(len(paths), 'file')} {of_many}{where}"
        message = f"{what} ({seen}): {_some(paths, folders, kind)}"
    details = {
        "count": len(paths),
        "paths": paths[:PATHS_LISTED],
        "folders": dict(folders),
        "first": utc_text(first),
        "last": utc_text(last),
        "restorable": sum(loss.id in folder.history.restorable for loss in losses),
        **devices,
    }
    if kind is DELETED and not folder.is_present:
        message = f"the folder was emptied: {message}"
        details["presence"] = folder.look.presence
    severity = None
    if kind is ROLLED_BACK and not losses[0].is_certain:
        severity = Severity.WARN
    return kind.finding(
        message,
        path=path or None,
        hint=loss_hint(folder, kind, losses),
        details=details,
        severity=severity,
        keys=(loss.key for loss in losses),
    )


def with_device(folder: FolderContext, finding: Finding, loss: Loss) -> Finding:
    """A finding of another check, naming the device that caused its loss."""
    where, devices = _attribution(folder, [loss])
    if not where:
        return finding
    message = f"{finding.message}; the device {devices['device']} did that"
    return finding._replace(message=message, details={**finding.details, **devices})


def _attribution(folder: FolderContext, losses: Sequence[Loss]) -> tuple[str, dict[str, object]]:
    from outl_fs.doctor.loss_devices import attribution

    if any(folder.loss_devices.would_ask(loss.key) for loss in losses):
        folder.loss_devices.ask_about(folder.history.losses)
    return attribution([folder.loss_devices.name(loss.key) for loss in losses])


def _some(paths: Sequence[str], folders: Counter[str], kind: Kind) -> str:
    """A few of the files, or for a deletion the folders that they were in."""
    names = list(paths)
    if kind is DELETED and len(paths) > NAMES_SHOWN:
        names = [
            f"{count:,} in {'the top folder' if name == '.' else name + '/'}"
            for name, count in folders.most_common()
        ]
    return first_few(names)


def loss_hint(folder: FolderContext, kind: Kind, losses: Sequence[Loss]) -> str:
    only = losses[0].path if len(losses) == 1 else None
    accept = accept_command(folder, kind, only)
    salvage = f"`outl salvage {shell_word(os.fspath(folder.path))}`"
    if kind is RETURNED:
        them = "it" if only else "them"
        return f"Delete {them} again, or keep {them} with {accept}."
    if kind is STRANDED:
        return f"{salvage} merges that into the note. To keep both files: {accept}."
    if kind is DOUBLED:
        return f"{salvage} takes out the repeat. If it was meant: {accept}."
    if all(loss.id in folder.history.restorable for loss in losses):
        return f"{salvage} brings back what was lost. If it was meant: {accept}."
    return (
        f"This device has no copy of all of it. {salvage} looks among the versions that your "
        f"sync tool or git kept; add --from BACKUP to look in a backup. "
        f"If it was meant: {accept}."
    )


CHECKS = (Check("Files", check_losses, tuple(kind for kind, _, _ in _WORDING.values())),)
