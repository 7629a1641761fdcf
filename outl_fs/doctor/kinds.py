"""Every finding id. Ids are added freely and never renamed."""

from collections.abc import Iterable
from typing import NamedTuple

from outl_fs.errors import OutlError


class Kind(NamedTuple):
    id: str
    many: str  # Follows a count when the text report folds several into one line.
    meaning: str
    cure: str


_KINDS = (
    Kind(
        "device.binding-stale",
        "bindings name deleted folders",
        "A binding over 30 days old names a folder that is gone from a volume that is present.",
        "`outl doctor --repair` backs it up and drops it.",
    ),
    Kind(
        "device.binding-kept",
        "bindings are kept because their folders cannot be judged",
        "A binding's folder is out of reach, so nothing shows whether it still exists.",
        "None is needed. `outl device forget` drops one whose folder is gone for good.",
    ),
    Kind(
        "device.scratch-stale",
        "scratch files were left by interrupted commands",
        "A killed command left a scratch file in the device store over a day ago.",
        "`outl doctor --repair` deletes it.",
    ),
    Kind(
        "device.cloned",
        "stores came from another machine",
        "The device store was last used on another machine.",
        "The next write gives this machine its own actors. Stop copying or syncing the store.",
    ),
    Kind(
        "device.no-fingerprint",
        "machines have no fingerprint",
        "This machine has no id of its own, so a copied store cannot be detected.",
        "On Linux, run `systemd-machine-id-setup`.",
    ),
    Kind(
        "device.record-damaged",
        "records are damaged",
        "A record in the device store is empty, cut short or unreadable.",
        "Opening its workspace sets it aside and forks once. `outl device forget` drops it.",
    ),
    Kind(
        "device.on-sync-surface",
        "device folders would travel to other machines",
        "The device store is inside a workspace, so other devices would share its identity.",
        "Point OUTL_DEVICE_DIR at a folder that is not synced.",
    ),
    Kind(
        "device.backup-old",
        "backups have expired",
        "A backup is over 14 days old and outside the newest 10.",
        "`outl doctor --repair` deletes it; one that holds the only copy of text needs `--force`.",
    ),
    Kind(
        "device.backup-unreadable",
        "backups cannot be read",
        "A backup is damaged, or was made by a newer outl-fs.",
        "Upgrade outl-fs, or unzip what you need and delete that folder.",
    ),
    Kind(
        "workspace.offline",
        "folders are absent or empty",
        "The folder is absent, empty or not answering.",
        "Mount its drive, or correct the path.",
    ),
    Kind(
        "workspace.config",
        "settings files are unusable",
        "`.outl/config.toml` or `.outl/workspace-id` is missing or cannot be read.",
        "Wait for sync, copy the file from another device, or run `outl init`.",
    ),
    Kind(
        "doctor.incomplete",
        "checks could not finish",
        "A check crashed or could not read what it needed. The others still ran.",
        "Remove the cause that the finding names, then run the doctor again.",
    ),
)
KINDS = {kind.id: kind for kind in _KINDS}


def matching_ids(patterns: Iterable[str]) -> set[str]:
    """Expand ids and areas, such as `device` or `device.*`. A misspelt one must not pass."""
    ids = set()
    for pattern in (word.strip() for listed in patterns for word in listed.split(",")):
        area = pattern.removesuffix("*").removesuffix(".")
        matches = {each for each in KINDS if each == pattern or each.startswith(f"{area}.")}
        if not matches:
            hint = "`outl doctor --list-checks` shows every id."
            raise OutlError("INVALID_ARG", f"no check is called `{pattern}`", hint)
        ids |= matches
    return ids
