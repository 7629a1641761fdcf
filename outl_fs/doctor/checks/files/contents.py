"""Checks of what is inside text files."""

import glob
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from outl_fs.doctor.accepting import accept_command, state_of
from outl_fs.doctor.checks.files.losses import loss_hint, with_device
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.history.model import Form, LossKind
from outl_fs.outline.sidecar import Sidecar, file_hash, read_sidecar
from outl_fs.sync.content import Zeroed
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.sync.versions import EarlierVersions
from outl_fs.system.files import lstat, read_file
from outl_fs.system.text import counted, shell_arguments, shell_word, short_hash
from outl_fs.system.times import DAY, local_text
from outl_fs.workspace.limits import MAX_PAGE_FILE_BYTES

_SUSPICION_SECONDS = 7 * DAY


UNREADABLE = Kind(
    "file.unreadable",
    severities=(Severity.WARN,),
    many="places cannot be read",
    cause="A folder or a text file cannot be read, so the check is incomplete.",
    cure="Make it readable, or leave it out with `outl workspace set ignore GLOB`.",
    is_gap=True,
)
ZEROED = Kind(
    "file.zeroed",
    severities=(Severity.ERROR,),
    many="files are wiped, wholly or in part",
    cause="All or part of a text file is zero bytes, as a crash or a broken transfer leaves it.",
    cure="`outl salvage PATH`, or take it from a backup or another device.",
)
EMPTIED = Kind(
    "file.emptied",
    severities=(Severity.ERROR, Severity.WARN),
    many="files have been emptied",
    cause="A text file is empty, but had text before. A warning if no copy of its text is known.",
    cure="`outl salvage PATH`. If you emptied it, `outl doctor PATH --accept file.emptied`.",
)
DAMAGED = Kind(
    "file.damaged",
    severities=(Severity.ERROR,),
    many="files are damaged",
    cause="A file's content cannot be what its name says, or changed while its size and time "
    "did not.",
    cure="`outl salvage PATH`, or take it from a backup or another device.",
)
MERGE_MARKERS = Kind(
    "file.merge-markers",
    severities=(Severity.ERROR,),
    many="files have unresolved merges",
    cause="A file holds git's conflict markers.",
    cure="`outl conflicts resolve --auto PATH`, or finish the merge in an editor. "
    "For an outl page whose sides are both in the logs, `outl doctor PATH --repair`.",
)


def check_readable(folder: FolderContext) -> Iterator[Finding | Summary]:
    yield Summary(counted(folder.scan.count, "file or folder", "files and folders") + " checked")
    for path, cause in sorted(folder.scan.unreadable.items()):
        hint = (
            f"It was not checked. Make it readable, or leave it out with {_ignoring(folder, path)}."
        )
        message = f"{path} cannot be read ({cause})"
        yield UNREADABLE.finding(message, path=path, hint=hint, subject=message)


def _ignoring(folder: FolderContext, path: str) -> str:
    """The setting is replaced as a whole, so what it holds already is repeated."""
    own = "/" + glob.escape(path).replace(",", "?")  # Commas separate the globs.
    globs = ",".join([*folder.settings.get("ignore", ()), own])
    return folder.command(f"workspace set ignore {shell_arguments(globs)}")


def check_zeroed(folder: FolderContext) -> Iterator[Finding]:
    losses = _Losses(folder, ZEROED, LossKind.ZEROED)
    for path, run in sorted(folder.scan.zeroed.items()):
        message = f"{path} {_how_wiped(folder.layout.root / path, run)}"
        accept = accept_command(folder, ZEROED, path)
        hint = f"A crash or a transfer does that. {_salvage_hint(folder)} To let it go: {accept}."
        yield losses.joined(ZEROED.finding(message, path=path, hint=hint, details=run))
    yield from losses.others("was wiped")


def _how_wiped(file: Path, run: Zeroed) -> str:
    start, length = run["offset"], run["length"]
    with suppress(OSError):
        size = lstat(file).st_size
        if length >= size:
            return f"is wholly wiped: it holds nothing but zeros ({counted(size, 'byte')})"
        return (
            f"is partly wiped: {length:,} of its {size:,} bytes are zeros, from byte {start:,} on"
        )
    return f"is wiped: it has zeros from byte {start:,} on"


def check_damaged(folder: FolderContext) -> Iterator[Finding]:
    losses = _Losses(folder, DAMAGED, LossKind.DAMAGED)
    for path, problem in sorted(folder.scan.damaged.items()):
        accept = accept_command(folder, DAMAGED, path)
        hint = f"{_salvage_hint(folder)} If it is as it should be: {accept}."
        yield losses.joined(DAMAGED.finding(f"{path} {problem}", path=path, hint=hint))
    for finding in losses.others("was damaged"):
        # A device is named only for a change that Syncthing saw, which a failing disk's is not.
        if finding.details["kept_size_and_time"] and "device" not in finding.details:
            message = (
                f"{finding.path} changed while its size and time did not, as on a failing disk"
            )
            finding = finding._replace(message=message)
        yield finding


def _salvage_hint(folder: FolderContext) -> str:
    salvage = f"`outl salvage {shell_word(folder.path)}`"
    return f"{salvage} looks for an earlier version; add --from BACKUP to look in a backup."


class _Losses:
    """What history knows of one kind of damage that a scan can also see by itself."""

    def __init__(self, folder: FolderContext, kind: Kind, loss_kind: LossKind) -> None:
        self._folder, self._kind = folder, kind
        self._standing = {loss.path: loss for loss in folder.history.of_kind(loss_kind)}
        accepted = folder.history.accepted
        self._accepted = {loss.path: loss for loss in accepted if loss.kind is loss_kind}

    def has(self, path: str) -> bool:
        return path in self._standing or path in self._accepted

    def joined(self, finding: Finding) -> Finding:
        """A finding of the scan, with history's cure, and accepted together with its loss."""
        path = finding.path or ""
        loss = self._standing.pop(path, None) or self._accepted.get(path)
        if loss is None:
            return finding
        finding = with_device(self._folder, finding, loss)._replace(
            keys=(loss.key, short_hash(f"{finding.id} {state_of(self._folder.layout.root / path)}"))
        )
        if loss.id not in self._folder.history.restorable:
            return finding
        hint = loss_hint(self._folder, self._kind, [loss])
        return finding._replace(hint=hint, severity=Severity.ERROR)

    def others(self, what: str) -> Iterator[Finding]:
        """A loss stands though the file has been written to since."""
        for path, loss in self._standing.items():
            good, bad = loss.good, loss.bad
            finding = self._kind.finding(
                f"{path} {what} (seen {local_text(loss.at)}), and still lacks what it had",
                path=path,
                hint=loss_hint(self._folder, self._kind, [loss]),
                details={
                    "kept_size_and_time": bad.form is not Form.DAMAGED and good.size == bad.size
                },
                keys=[loss.key],
            )
            yield with_device(self._folder, finding, loss)


def check_markers(folder: FolderContext) -> Iterator[Finding]:
    covered = _covered_by_page_checks(folder) if folder.scan.markers else set()
    for path, found in sorted(folder.scan.markers.items()):
        if path in covered:
            continue
        message = (
            f"{path} has an unresolved merge at lines {found['lines'][0]} to {found['lines'][2]}"
        )
        hint = (
            f"`outl conflicts resolve --auto {shell_word(folder.path)}` merges what it can, and "
            f"`outl conflicts resolve {shell_word(folder.path)}` asks about the rest."
        )
        yield MERGE_MARKERS.finding(message, path=path, hint=hint, details=found)


def _covered_by_page_checks(folder: FolderContext) -> set[str]:
    """The files of a workspace whose markers are reported with their page, which has the cure."""
    if not folder.has_logs:
        return set()
    from outl_fs.workspace.page_states import PageState

    covered = set()
    for state, _, disk in folder.pages.mismatches:
        if state in (PageState.MARKED, PageState.MARKED_UNLOGGED):
            covered.add(f"{disk.stem}.md")
        if state is not PageState.BLOCKED:
            covered.add(f"{disk.stem}.outl")
    return covered


def check_emptied(folder: FolderContext) -> Iterator[Finding]:
    root = folder.layout.root
    versions = EarlierVersions(root)
    losses = _Losses(folder, EMPTIED, LossKind.EMPTIED)
    for path, emptied_at in sorted(folder.scan.empty.items()):
        sidecar = _sidecar_of(root / path)
        if sidecar and sidecar.markdown_hash == file_hash(b""):
            continue
        if sidecar and any(each.text for each in sidecar.entries):
            yield losses.joined(_emptied(folder, path, (root / path).with_suffix(".outl")))
        elif path in folder.history.harmlessly_empty:
            continue
        elif source := versions.latest(path):
            yield losses.joined(_emptied(folder, path, source))
        elif losses.has(path) or (emptied_at and time.time() - emptied_at < _SUSPICION_SECONDS):
            yield losses.joined(_emptied(folder, path, None))
    yield from losses.others("was emptied")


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
        message = f"{path} is empty, but had text at an earlier check"
        hint = _salvage_hint(folder)
    else:
        shown = os.path.relpath(source, root) if source.is_relative_to(root) else str(source)
        message = f"{path} is empty, but {shown} has an earlier version"
        hint = f"`outl salvage {shell_word(folder.path)}` brings its text back."
        if source.suffix == ".outl" and folder.has_logs:
            repair = folder.command("doctor --repair")
            hint = f"Delete the empty file, and {repair} writes it again from the logs."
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
    Check("Files", check_damaged, (DAMAGED,)),
    Check("Files", check_emptied, (EMPTIED,)),
    Check("Files", check_markers, (MERGE_MARKERS,)),
)
