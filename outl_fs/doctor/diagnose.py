"""Running the checks, and gathering what they say into a report."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.doctor import kinds
from outl_fs.doctor.context import DeviceContext, FolderContext, Options
from outl_fs.doctor.findings import INCOMPLETE, Check, Finding, Kind, Severity, Summary
from outl_fs.errors import OutlError, explain
from outl_fs.repair.model import Repair

_GAPS = (
    INCOMPLETE.id,
    "sync.placeholder",
    "file.unreadable",
    "log.unreadable",
    "workspace.offline",
)


class Area(NamedTuple):
    """One line of the text report, when all is well."""

    name: str
    summaries: list[str]
    findings: list[Finding]
    kinds: dict[str, Kind]


class FolderReport(NamedTuple):
    path: Path
    actor: str | None
    op_count: int | None  # None if the logs were not read.
    providers: list[str]
    ref: str | None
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

    @property
    def only_root(self) -> Path | None:
        return self.folders[0].path if len(self.folders) == 1 else None

    @property
    def is_complete(self) -> bool:
        """Whether everything that was to be checked could be read."""
        return not any(finding.id in _GAPS for finding in self.findings)

    def tally(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.findings)


def diagnose(
    store: DeviceStore,
    options: Options,
    folder: Path | None = None,
    *,
    everywhere: bool = False,
    also: Collection[str] = (),
    each: Callable[[FolderContext], FolderReport] | None = None,
) -> Report:
    """Check the device, and one folder or all that it knows. Nothing is minted or repaired.

    `also` are roots that count as known unless forgotten, and `each` stands in for `examine`.
    """
    subject = DeviceContext(store, options)
    device_areas = _run(kinds.DEVICE_CHECKS, subject)
    if folder is None and not everywhere:
        return Report(device_areas, [])
    from outl_fs.doctor.targets import Targets

    roster = Targets(subject, everywhere=everywhere)
    folders = [] if folder is None else [roster.folder(folder, named=True)]
    if everywhere:
        named = {str(one.layout.root) for one in folders if not one.offline}
        roots = (root for root in roster.roots(also) if root not in named)
        folders += [roster.folder(Path(root), named=False) for root in roots]
    reports, results = [], {}
    while folders:
        # One at a time, so that what was read of each is let go before the next.
        one = folders.pop(0)
        reports.append((each or examine)(one))
        if one.entry and options.ids is None:
            own = Report([], reports[-1:])
            provider = next(iter(reports[-1].providers), None)
            results[one.entry.number] = (
                own.tally(Severity.ERROR),
                own.tally(Severity.WARN),
                provider,
            )
    roster.note(results)
    return Report(device_areas, reports)


def examine(folder: FolderContext) -> FolderReport:
    with folder:
        modules = (
            *kinds.FOLDER_CHECKS,
            *(kinds.LOG_CHECKS if folder.has_logs else ()),
            *(() if folder.offline else kinds.SCAN_CHECKS),
        )
        areas = _run(modules, folder)
    if not folder.offline:
        # Only now that the index is let go, since a custom check may call outl.
        areas += _run(kinds.CUSTOM_CHECKS, folder)
    for area in areas if folder.options.ignore else ():
        area.findings[:] = [each for each in area.findings if not _is_silenced(folder, each)]
    try:
        actor = folder.actor
    except (OSError, OutlError):
        actor = None  # The check that asked has said why.
    providers = list(dict.fromkeys(each.provider for each in folder.providers))
    ref = folder.entry.ref if folder.entry else None
    return FolderReport(folder.path, actor, folder.op_count, providers, ref, areas)


def _is_silenced(folder: FolderContext, finding: Finding) -> bool:
    # An absolute path is the folder itself or one of ours, which no glob is meant for.
    return (
        finding.path is not None
        and not os.path.isabs(finding.path)
        and folder.is_ignored(finding.path)
    )


def _run(modules: Sequence[str], subject: DeviceContext | FolderContext) -> list[Area]:
    areas: dict[str, Area] = {}
    incomplete: set[str] = set()
    wanted = subject.options.ids
    if subject.options.skipped:
        wanted = kinds.without(wanted, subject.options.skipped)
    if wanted is not None and _is_named_and_offline(subject):
        # With the folder away no other check can run, so that is said whatever was asked for.
        wanted |= {"workspace.offline"}
    for check in kinds.checks_in(modules):
        if not any(kinds.is_wanted(kind.id, wanted) for kind in check.kinds):
            continue
        area = areas.setdefault(check.area, Area(check.area, [], [], {INCOMPLETE.id: INCOMPLETE}))
        area.kinds.update({kind.id: kind for kind in check.kinds})
        for said in _guarded(check, subject):
            if isinstance(said, Summary):
                area.summaries.append(said.text)
            elif said.id == INCOMPLETE.id:
                if said.message not in incomplete:
                    incomplete.add(said.message)
                    area.findings.append(said)
            elif kinds.is_wanted(said.id, wanted):
                # A custom check does not declare its ids.
                area.kinds.setdefault(said.id, Kind(said.id, "findings", "", ""))
                area.findings.append(said)
    return [area for area in areas.values() if area.summaries or area.findings]


def _is_named_and_offline(subject: DeviceContext | FolderContext) -> bool:
    return isinstance(subject, FolderContext) and subject.named and bool(subject.offline)


def _guarded(check: Check, subject: DeviceContext | FolderContext) -> Iterator[Finding | Summary]:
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
