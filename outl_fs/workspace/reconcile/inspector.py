"""Observing where a page's file was saved, and what this device had seen in its place."""

import os
import time
from functools import cached_property

from outl_fs.oplog.ops import stamp_parts
from outl_fs.outline.seen import FileEvidence
from outl_fs.system.files import status_of
from outl_fs.workspace.page_files import OnDisk
from outl_fs.workspace.replica import Replica

# Sync tools give a file the mtime that it had where it was saved, and so a later ctime.
_SAVING_NS = 50_000_000
_LOG_DELAY_SECONDS = 60


def _is_saved_here(status: os.stat_result) -> bool:
    return abs(status.st_ctime_ns - status.st_mtime_ns) < _SAVING_NS


class FileInspector:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._files = replica.files
        self.command = replica.command

    def evidence(self, disk: OnDisk, *, has_conflict_copy: bool) -> FileEvidence:
        markdown, sidecar = map(status_of, self._files.paths(disk.stem))
        if markdown is None:
            return FileEvidence(has_conflict_copy=has_conflict_copy)
        seen = self._files.hashes.page_hash(disk.stem)
        described = disk.sidecar.markdown_hash if disk.sidecar else None
        in_place_ms = None
        if sidecar and seen is not None and seen == described:
            in_place_ms = sidecar.st_ctime_ns // 1_000_000
        last_import = None
        if stamp := self._files.hashes.last_import(disk.stem):
            ms, _, actor = stamp_parts(stamp)
            last_import = actor, ms
        return FileEvidence(
            saved_ms=markdown.st_mtime_ns // 1_000_000,
            is_saved_here=_is_saved_here(markdown),
            in_place_ms=in_place_ms,
            is_sidecar_foreign=seen not in (None, described),
            last_import=last_import,
            is_only_device=self.is_only_device,
            has_conflict_copy=has_conflict_copy,
        )

    def is_saved_here(self, stem: str) -> bool:
        status = status_of(self._files.paths(stem)[0])
        return status is not None and _is_saved_here(status)

    def may_be_ahead_of_its_log(self, stem: str) -> bool:
        """Whether sync brought the file so lately that its lines may be another device's ops."""
        status = status_of(self._files.paths(stem)[0])
        if status is None:
            return True
        return not _is_saved_here(status) and time.time() - status.st_ctime < _LOG_DELAY_SECONDS

    @cached_property
    def is_only_device(self) -> bool:
        """Whether nothing shows that another device has this workspace."""
        if len({log.actor for log in self._replica.listing.logs}) > 1:
            return False
        from outl_fs.sync.detect import detect

        return not detect(self._replica.layout.root)
