"""Judging whether Syncthing still carries a folder. It loads only where Syncthing is in use."""

import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Finding, Recording, Summary
from outl_fs.doctor.stalls import WEEK, stalled
from outl_fs.sync.syncthing_config import short_id
from outl_fs.sync.syncthing_share import Share
from outl_fs.system.disposable import DisposableDatabase
from outl_fs.system.files import status_of
from outl_fs.system.text import counted, first_few
from outl_fs.system.times import DAY, local_text, utc_text

if TYPE_CHECKING:
    from outl_fs.sync.syncthing_health import Health, Peer

_SCHEMA = "CREATE TABLE IF NOT EXISTS absences (who TEXT PRIMARY KEY, since INTEGER NOT NULL)"
_SYNCTHING = "syncthing"  # In the table of absences, beside the ids of devices.
_PRESENT = 0


class _Absences:
    """Since when the checks have missed something, where Syncthing itself cannot say."""

    def __init__(self, folder: FolderContext) -> None:
        file = folder.known.state_directory / "absences-1.sqlite" if folder.known else None
        self._database = DisposableDatabase(file, _SCHEMA)
        self._since: dict[str, int] = dict(self._database.read("SELECT who, since FROM absences"))
        self._changes: dict[str, int] = {}

    def since(self, who: str) -> int:
        if not _PRESENT < self._since.get(who, _PRESENT) <= time.time():
            self._since[who] = self._changes[who] = int(time.time())
        return self._since[who]

    def end(self, who: str) -> None:
        if self._since.get(who):
            self._since[who] = self._changes[who] = _PRESENT

    def save(self) -> None:
        self._database.write("REPLACE INTO absences VALUES (?, ?)", list(self._changes.items()))


def judge_syncthing(folder: FolderContext, share: Share) -> Iterator[Finding | Summary | Recording]:
    if findings := list(_from_settings(folder, share)):
        yield from findings
        return
    absences = _Absences(folder)
    yield Recording(absences.save)
    if not folder.may_ask_syncthing:
        absences.end(_SYNCTHING)
        yield Summary("Syncthing was not asked")
        return
    from outl_fs.sync.syncthing_api import NoAnswer, NotRunning
    from outl_fs.sync.syncthing_health import health_of

    try:
        health = health_of(share)
    except NoAnswer as cause:
        # At first it may only be starting up, as the hourly job does after a boot.
        if isinstance(cause, NotRunning) and time.time() - absences.since(_SYNCTHING) >= DAY:
            yield _not_running(folder, absences.since(_SYNCTHING), str(cause))
        else:
            yield Summary(f"Syncthing could not be asked: {cause}")
        return
    absences.end(_SYNCTHING)
    findings = list(_from_health(folder, share, health, absences))
    yield from findings
    if not findings:
        yield Summary(_progress(health))


def _from_settings(folder: FolderContext, share: Share) -> Iterator[Finding]:
    if share.folder.is_paused:
        message = "Syncthing has this folder paused, so no change leaves or arrives"
        yield stalled(folder, "syncthing", "paused", message, "Resume it on Syncthing's page.")
    marker = share.root / share.folder.marker
    if status_of(marker) is None:
        message = f"Syncthing has stopped this folder, because its marker {marker} is missing"
        advice = (
            "First see that no notes went with it: once sync resumes, what is missing here is "
            f"deleted on every device. Then make an empty folder at {marker}, and press Rescan."
        )
        yield stalled(folder, "syncthing", "marker-missing", message, advice, marker=str(marker))


def _not_running(folder: FolderContext, since: int, cause: str) -> Finding:
    message = f"Syncthing has answered no check since {local_text(since)}: {cause}"
    turn_off = folder.command("workspace set ask-syncthing off")
    advice = f"Start it. If it runs at another address, stop asking with {turn_off}."
    return stalled(folder, "syncthing", "not-running", message, advice, since=utc_text(since))


def _from_health(
    folder: FolderContext, share: Share, health: "Health", absences: _Absences
) -> Iterator[Finding]:
    if health.error:
        message = f"Syncthing has stopped this folder: {health.error}"
        advice = "Remove that cause, then press Rescan on Syncthing's page."
        yield stalled(folder, "syncthing", "stopped", message, advice, error=health.error)
    if failures := _failures_within(folder, share, health):
        paths = sorted(failures)
        message = f"Syncthing cannot sync {counted(len(paths), 'item')}: {first_few(paths)}"
        advice = (
            f"Of {paths[0]} it says: {failures[paths[0]]}. "
            "Its page lists each cause under Failed Items."
        )
        yield stalled(
            folder, "syncthing", "failing", message, advice, count=len(paths), paths=paths
        )
    for peer in health.peers:
        if finding := _unseen(folder, share, peer, absences):
            yield finding


def _failures_within(folder: FolderContext, share: Share, health: "Health") -> dict[str, str]:
    failures = {}
    for name, cause in health.failures.items():
        path = name.replace(os.sep, "/")
        if path.startswith(share.prefix):
            path = path.removeprefix(share.prefix)
            if not folder.is_ignored(path):
                failures[path] = cause
    return failures


def _unseen(
    folder: FolderContext, share: Share, peer: "Peer", absences: _Absences
) -> Finding | None:
    if peer.is_connected:
        return None
    since = peer.last_seen or absences.since(peer.id)
    if time.time() - since < WEEK:
        return None
    name = share.config.name_of(peer.id)
    message = f"Syncthing has not seen the device {name} since {local_text(since)}"
    if peer.last_seen is None:
        message = f"Syncthing has never seen the device {name}"
    advice = "Start Syncthing there, or stop sharing the folder with it."
    device = share.config.devices.get(short_id(peer.id))
    if device and device.is_paused:
        advice = "It is paused here. Resume it on Syncthing's page."
    return stalled(
        folder, "syncthing", "peer-unseen", message, advice, peer=name, since=utc_text(since)
    )


def _progress(health: "Health") -> str:
    if not health.peers:
        return "Syncthing shares this folder with no other device"
    connected = sum(peer.is_connected for peer in health.peers)
    devices = f"{connected} of {counted(len(health.peers), 'other device')} connected"
    if health.waiting:
        return (
            f"Syncthing is running, with {counted(health.waiting, 'item')} to fetch and {devices}"
        )
    return f"Syncthing is running, with {devices}"
