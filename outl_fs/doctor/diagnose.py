"""Running the checks, and gathering what they say into a report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from outl_fs.device.store import DeviceStore
from outl_fs.device.verdict import Verdict
from outl_fs.doctor.checks import backups, device, workspace
from outl_fs.doctor.findings import Finding, Repair, Severity, Summary
from outl_fs.doctor.subjects import Device, Folder, Options
from outl_fs.errors import OutlError, explain

Subject = TypeVar("Subject", Device, Folder)


class Check(NamedTuple, Generic[Subject]):
    area: str
    run: Callable[[Subject], Iterable[Finding | Summary]]
    ids: str  # What it can find, separated by spaces. It is not run unless one is wanted.


DEVICE_CHECKS: Sequence[Check[Device]] = (
    Check("Device", device.check_identity, "device.cloned device.no-fingerprint"),
    Check("Device", device.check_location, "device.on-sync-surface"),
    Check("Device", device.check_records, "device.record-damaged"),
    Check("Device", backups.check_set_aside, "device.record-damaged"),
    Check("Device", device.check_bindings, "device.binding-stale device.binding-kept"),
    Check("Device", device.check_scratch, "device.scratch-stale"),
    Check("Device", backups.check_backups, "device.backup-old device.backup-unreadable"),
)
FOLDER_CHECKS: Sequence[Check[Folder]] = (
    Check("Folder", workspace.check_online, "workspace.offline"),
    Check("Folder", workspace.check_config, "workspace.config"),
)


class Area(NamedTuple):
    """One line of the text report, when all is well."""

    name: str
    summaries: list[str]
    findings: list[Finding]


class FolderReport(NamedTuple):
    path: Path
    actor: str | None
    areas: list[Area]


class Report(NamedTuple):
    device: list[Area]
    folders: list[FolderReport]

    @property
    def findings(self) -> list[Finding]:
        areas = self.device + [area for folder in self.folders for area in folder.areas]
        return [finding for area in areas for finding in area.findings]

    @property
    def repairs(self) -> list[Repair]:
        return [finding.repair for finding in self.findings if finding.repair]

    def tally(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.findings)


def diagnose(
    store: DeviceStore, options: Options, folder: Path | None = None, *, everywhere: bool = False
) -> Report:
    """Check the device, and one folder or all that it knows. Nothing is minted or repaired."""
    subject = Device(store, options)
    device_areas = _run(DEVICE_CHECKS, subject)
    folders = [] if folder is None else [Folder(subject, folder)]
    if everywhere:
        named = {str(each.layout.root) for each in folders if not each.offline}
        roots = (root for root in _known_roots(subject) if root not in named)
        folders += [Folder(subject, Path(root), named=False) for root in roots]
    return Report(device_areas, [_examine(each) for each in folders])


def _examine(folder: Folder) -> FolderReport:
    areas = _run(FOLDER_CHECKS, folder)
    try:
        return FolderReport(folder.path, folder.actor, areas)
    except (OSError, OutlError):
        return FolderReport(folder.path, None, areas)  # The check that asked has said why.


def _known_roots(subject: Device) -> list[str]:
    return sorted(
        {
            binding.root
            for binding, judgement in subject.bindings
            if binding.root and not binding.damage and judgement.verdict is not Verdict.STALE
        }
    )


def _run(checks: Sequence[Check[Subject]], subject: Subject) -> list[Area]:
    areas: dict[str, Area] = {}
    wanted = subject.options.ids
    for check in checks:
        # With the folder away no other check can run, so that is said whatever was asked for.
        essential = "workspace.offline" if _is_named_and_offline(subject) else None
        if essential not in check.ids.split() and wanted.isdisjoint(check.ids.split()):
            continue
        area = areas.setdefault(check.area, Area(check.area, [], []))
        for said in _guarded(check, subject):
            if isinstance(said, Summary):
                area.summaries.append(said.text)
            elif said.id == "doctor.incomplete":
                if said not in area.findings:
                    area.findings.append(said)
            elif said.id in wanted or said.id == essential:
                area.findings.append(said)
    return [area for area in areas.values() if area.summaries or area.findings]


def _is_named_and_offline(subject: Device | Folder) -> bool:
    return isinstance(subject, Folder) and subject.named and bool(subject.offline)


def _guarded(check: Check[Subject], subject: Subject) -> Iterator[Finding | Summary]:
    try:
        yield from check.run(subject)
    except (OSError, OutlError) as failure:
        error = explain(failure)
        path = getattr(failure, "filename", None)
        message = f"a check could not finish: {error.message}"
        yield Finding("doctor.incomplete", Severity.ERROR, message, path and str(path), error.hint)
    except Exception as crash:
        message = f"{check.run.__name__} crashed: {crash!r}"
        hint = "This is a bug in outl-fs. Please report it with this message."
        yield Finding("doctor.incomplete", Severity.ERROR, message, hint=hint)
