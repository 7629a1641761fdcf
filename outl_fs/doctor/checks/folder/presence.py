"""Checks that a folder is there, and that a workspace can be opened."""

from collections.abc import Iterator

from outl_fs.device.observation import observe_roots
from outl_fs.device.verdict import is_on_recorded_volume
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.errors import OutlError
from outl_fs.system.text import shell_word
from outl_fs.workspace.settings import read_claim

OFFLINE = Kind(
    "workspace.offline",
    severities=(Severity.ERROR, Severity.INFO),
    many="folders are absent or empty",
    cause="The folder is absent, empty or not answering.",
    cure="Mount its drive, or correct the path.",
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


def check_online(folder: FolderContext) -> Iterator[Finding | Summary]:
    if not folder.offline:
        if not folder.is_workspace:
            yield Summary("not an outl workspace")
        return
    away = not folder.named and _volume_is_away(folder)
    yield OFFLINE.finding(
        f"{folder.path} {folder.offline}",
        path=str(folder.path),
        hint="Check the path. "
        * folder.named
        + "If it is on a drive or a share, mount that. If you deleted it on purpose, "
        f"run `outl workspace forget {shell_word(folder.path)}`.",
        severity=Severity.INFO if away else Severity.ERROR,
    )


def _volume_is_away(folder: FolderContext) -> bool:
    root = str(folder.path)
    seen = observe_roots([root])[root]
    place = seen.place or seen.above
    sites = [binding.site for binding, _ in folder.device.bindings if binding.root == root]
    sites += [home.site for home in folder.device.witnesses if home.root == root]
    sites += filter(None, [folder.seen_full_on])
    if not sites:
        return folder.is_away
    return place is None or not any(is_on_recorded_volume(site, place) for site in sites)


def check_config(folder: FolderContext) -> Iterator[Finding | Summary]:
    if not folder.is_workspace:
        return
    layout = folder.layout
    readers = {layout.config: lambda: read_claim(layout.config), layout.id_file: layout.read_id}
    for file, read in readers.items():
        path = str(file.relative_to(layout.root))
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
    yield Summary(f"this device writes as {folder.actor}" if folder.actor else "no actor here yet")


CHECKS = (Check("Folder", check_online, (OFFLINE,)), Check("Folder", check_config, (BAD_CONFIG,)))
