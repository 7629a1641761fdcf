"""Checks that a folder is there, and that a workspace can be opened."""

from collections.abc import Iterator

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.doctor.kinds import is_wanted
from outl_fs.errors import OutlError, download_advice
from outl_fs.folders.presence import Presence, find_renamed
from outl_fs.sync.placeholders import would_download
from outl_fs.system.text import shell_word
from outl_fs.workspace.settings import read_claim

_OUT_OF_REACH = (Presence.VOLUME_AWAY, Presence.NOT_DOWNLOADED, Presence.NO_ANSWER)

OFFLINE = Kind(
    "workspace.offline",
    severities=(Severity.ERROR, Severity.INFO),
    many="folders are absent or empty",
    cause="The folder was emptied or deleted, or is out of reach. In JSON, `details.presence` "
    "says which.",
    cure="Bring its files back, mount its drive, or run `outl workspace forget PATH`.",
    is_gap=True,
    instead_of_accepting="Mount its drive, or run `outl workspace forget "
    "PATH` if it is gone for good.",
)
BAD_CONFIG = Kind(
    "workspace.config",
    severities=(Severity.WARN, Severity.ERROR),
    many="settings files are unusable",
    cause="`.outl/config.toml` or `.outl/workspace-id` is missing or cannot be read.",
    cure="Wait for sync, copy the file from another device, or run `outl init`.",
)


def check_presence(folder: FolderContext) -> Iterator[Finding]:
    if folder.is_present:
        return
    if folder.is_scanned and _history_tells_of_it(folder):
        return
    presence = folder.look.presence
    # An unplugged drive is no fault, unless someone asked for the folder that is on it.
    is_expected = presence in _OUT_OF_REACH and not folder.named
    yield OFFLINE.finding(
        f"{folder.path} {folder.look.problem}",
        path=str(folder.path),
        hint=_advice(folder),
        details={"presence": presence},
        severity=Severity.INFO if is_expected else Severity.ERROR,
    )


def _history_tells_of_it(folder: FolderContext) -> bool:
    """An emptied folder is one event, and `file.deleted` can say what went and bring it back."""
    from outl_fs.doctor.checks.files.losses import DELETED
    from outl_fs.history.model import LossKind

    options = folder.options
    if not is_wanted(DELETED.id, options.ids) or DELETED.id in options.skipped:
        return False
    losses = (*folder.history.losses, *folder.history.accepted)
    return any(loss.kind is LossKind.DELETED for loss in losses)


def _advice(folder: FolderContext) -> str:
    presence, known = folder.look.presence, folder.known
    forget = f"`outl workspace forget {shell_word(folder.path)}`"
    if presence is Presence.DENIED:
        return "Check its permissions; on macOS, also grant access in Privacy settings."
    if presence is Presence.NOT_DOWNLOADED:
        return download_advice()
    if presence is Presence.NO_ANSWER:
        return "Check that its drive or share is connected and working."
    if presence.is_gone and known and (renamed := find_renamed(known)):
        follow = f"`outl doctor {shell_word(renamed)}`"
        return f"It is at {renamed} now, and is not looked after there. To follow it, run {follow}."
    if presence is Presence.EMPTIED:
        return (
            "Pause sync before this reaches your other devices, and bring the files back from "
            f"one of them or from a backup. If you emptied it on purpose, run {forget}."
        )
    if folder.named and not known:
        return (
            "Check the path or name. If it is on a drive or a share, mount that. "
            "`outl workspace list` shows the folders that this device knows."
        )
    if presence is Presence.DELETED and folder.settings.get("history"):
        root = shell_word(folder.path)
        if known and known.workspace_id:
            # Its files alone are no workspace, and would stand where one is to be rebuilt.
            return (
                f"`outl history restore {root} --into DIR` copies its files out. "
                f"If it is not to be rebuilt here, then run {forget}."
            )
        restore = f"`outl history restore {root} --into {root}`"
        return f"{restore} brings its files back. If you deleted it on purpose, run {forget}."
    if presence is Presence.DELETED:
        return (
            "If you moved it, run the doctor on its new path. If you deleted it on purpose, run "
            f"{forget}, or `outl workspace forget --missing` for every deleted folder."
        )
    return f"If it is on a drive or a share, mount that. If it is gone for good, run {forget}."


def check_config(folder: FolderContext) -> Iterator[Finding | Summary]:
    if not folder.is_workspace:
        return
    layout = folder.layout
    readers = {layout.config: lambda: read_claim(layout.config), layout.id_file: layout.read_id}
    for file, read in readers.items():
        path = str(file.relative_to(layout.root))
        if would_download(file):
            continue  # That is the sync check's to report.
        try:
            if read() is None:
                hint = (
                    "If sync is still running, wait for it. "
                    f"Otherwise `outl init {shell_word(layout.root)}` writes one."
                )
                yield BAD_CONFIG.finding(f"{path} is missing", path=path, hint=hint)
        except OutlError as error:
            yield BAD_CONFIG.finding(
                error.message, path=path, hint=error.hint, severity=Severity.ERROR
            )
    if folder.actor:
        yield Summary("an outl workspace, in use on this device")
    else:
        yield Summary("an outl workspace, not yet opened on this device")


CHECKS = (Check("Folder", check_presence, (OFFLINE,)), Check("Folder", check_config, (BAD_CONFIG,)))
