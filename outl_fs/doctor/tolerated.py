"""Warnings that no edit can clear, and that this device's owner has chosen to live with."""

from functools import cached_property, partial

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Finding, Severity
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.system.durable import make_directories
from outl_fs.system.files import entries_of
from outl_fs.system.text import short_hash

ACCEPT_FINDING = RepairKind("accept_finding", "accept", "accepted", "warning")


class Tolerated:
    """Each is an empty file, named by a hash, in the workspace's state directory."""

    def __init__(self, folder: FolderContext) -> None:
        self._folder = folder
        self._directory = folder.state_directory / "tolerated"

    @cached_property
    def _names(self) -> set[str]:
        return {entry.name for entry in entries_of(self._directory)}

    def offer(self, finding: Finding, subject: str) -> Finding:
        """The finding as info if it was accepted for `subject`, else with the way to accept it."""
        name = short_hash(f"{finding.id} {subject}")
        if name in self._names:
            return finding._replace(severity=Severity.INFO, message=f"{finding.message} (accepted)")
        command = f"outl doctor --repair --force --only {finding.id}"
        finding = finding._replace(hint=f"{finding.hint} `{command}` accepts it as it is.")
        options = self._folder.options
        # A --force that was meant for pages must not accept anything by the way.
        if not options.force or options.ids != frozenset([finding.id]):
            return finding
        path, accept = str(self._directory / name), partial(self._accept, name)
        return finding._replace(
            repair=Repair(ACCEPT_FINDING, path, f"accept that {finding.message}", accept)
        )

    def _accept(self, name: str) -> None:
        make_directories(self._directory)
        (self._directory / name).touch(0o600)
