"""Running the checks, and gathering what they say into a report."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.doctor import kinds
from outl_fs.doctor.accepting import Acceptances
from outl_fs.doctor.context import DeviceContext, FolderContext, Options
from outl_fs.doctor.findings import INCOMPLETE, Finding, Recording, Severity, Summary
from outl_fs.errors import OutlError, explain
from outl_fs.repair.model import Repair


class Area(NamedTuple):
    """One line of the text report, when all is well."""

    name: str
    summaries: list[str]
    findings: list[Finding]


class FolderReport(NamedTuple):
    path: Path
    actor: str | None
    op_count: int | None  # None if the logs were not read.
    providers: list[str]
    ref: str | None
    areas: list[Area]
    history: dict[str, object] | None = None  # None unless it was looked at.
    is_workspace: bool = False
    is_named: bool = False  # It was asked for, and not just one of all.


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
        return not any(finding.kind.is_gap for finding in self.findings)

    @property
    def needs_attention(self) -> bool:
        return bool(self.repairs or self.tally(Severity.ERROR) or self.tally(Severity.WARN))

    @property
    def is_healthy(self) -> bool:
        return self.is_complete and not self.needs_attention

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
    device_areas = _run(subject, ["device"])
    if folder is None and not everywhere:
        return Report(device_areas, [])
    from outl_fs.doctor.targets import Targets

    targets = Targets(subject, everywhere=everywhere)
    folders = [] if folder is None else [targets.folder(folder, named=True)]
    if everywhere:
        named = {one.root for one in folders}
        roots = (root for root in targets.roots(also) if root not in named)
        folders += [targets.folder(Path(root), named=False) for root in roots]
    reports, results = [], {}
    while folders:
        # One at a time, so that what was read of each is let go before the next.
        one = folders.pop(0)
        reports.append((each or examine)(one))
        if one.entry and options.ids is None:
            results[one.entry.number] = _result_for_catalog(reports[-1])
    targets.note(results)
    return Report(device_areas, reports)


def _result_for_catalog(folder: FolderReport) -> tuple[int, int, str | None]:
    report, provider = Report([], [folder]), next(iter(folder.providers), None)
    return report.tally(Severity.ERROR), report.tally(Severity.WARN), provider


def examine(folder: FolderContext) -> FolderReport:
    """Run one folder's checks, then record what they saw."""
    with folder:
        groups = ["folder"]
        if folder.has_logs:
            groups.append("logs")
        if folder.is_scanned:
            groups.append("files")
        areas = _run(folder, groups, last=Recording(folder.record))
    if folder.is_present:
        # Only now that the index is let go, since a custom check may call outl.
        with folder:
            areas += _run(folder, ["custom"])
    for area in areas:
        area.findings[:] = [
            _with_folder(each, folder) for each in area.findings if not _is_silenced(folder, each)
        ]
    try:
        actor = folder.actor
    except (OSError, OutlError):
        actor = None  # The check that asked has said why.
    providers = list(dict.fromkeys(each.provider for each in folder.providers))
    ref = folder.entry.ref if folder.entry else None
    return FolderReport(
        folder.path,
        actor,
        folder.op_count,
        providers,
        ref,
        areas,
        _history_of(folder),
        is_workspace=bool(folder.look.workspace_id or (folder.entry and folder.entry.workspace_id)),
        is_named=folder.named,
    )


def _history_of(folder: FolderContext) -> dict[str, object] | None:
    if "history" not in vars(folder):
        return None
    status = folder.history
    return {
        "protected": status.policy.keeps_contents,
        "first_look": status.is_first,
        "bytes": status.bytes_used,
        "budget": status.policy.budget,
        "not_covered": sum(status.gaps.values()),
    }


def _with_folder(finding: Finding, folder: FolderContext) -> Finding:
    if finding.repair is None or finding.repair.folder is not None:
        return finding
    return finding._replace(repair=finding.repair._replace(folder=folder.layout.root))


def _is_silenced(folder: FolderContext, finding: Finding) -> bool:
    # An absolute path is the folder itself or one of ours, which no glob is meant for.
    if not folder.options.ignore or finding.path is None or os.path.isabs(finding.path):
        return False
    return folder.is_ignored(finding.path)


def _run(
    subject: DeviceContext | FolderContext, groups: Sequence[str], last: Recording | None = None
) -> list[Area]:
    """Run the wanted checks of these groups, then their recordings, then `last`."""
    wanted = _wanted_ids(subject)
    areas: dict[str, Area] = {}
    recordings: list[tuple[str, Recording]] = []
    failures: set[str] = set()

    def gather(name: str, results: Iterable[Finding | Summary | Recording]) -> None:
        area = areas.setdefault(name, Area(name, [], []))
        for result in results:
            if isinstance(result, Summary):
                area.summaries.append(result.text)
            elif isinstance(result, Recording):
                recordings.append((name, result))
            elif result.kind is INCOMPLETE:
                # One cause, such as an index that cannot be read, stops many checks.
                if result.message not in failures:
                    failures.add(result.message)
                    area.findings.append(result)
            elif kinds.is_wanted(result.id, wanted):
                area.findings.append(result)

    for group in groups:
        for check in kinds.checks_in(group):
            if any(kinds.is_wanted(kind.id, wanted) for kind in check.kinds):
                gather(check.area, _guarded(check.run, subject))
    if last:
        recordings.append(("Folder", last))
    for name, recording in recordings:
        gather(name, _guarded(recording.run, failure="what was seen could not be recorded"))
    acceptances = Acceptances(subject)
    for area in areas.values():
        area.findings[:] = map(acceptances.mark, area.findings)
    return [area for area in areas.values() if area.summaries or area.findings]


def _wanted_ids(subject: DeviceContext | FolderContext) -> frozenset[str] | None:
    wanted = subject.options.ids
    if subject.options.skipped:
        wanted = kinds.without(wanted, subject.options.skipped)
    if wanted is None:
        return None
    if isinstance(subject, FolderContext) and subject.named and not subject.is_present:
        from outl_fs.doctor.checks.folder.presence import OFFLINE

        # With the folder away no other check can run, so that is said whatever was asked for.
        wanted |= {OFFLINE.id}
    return wanted


def _guarded(
    step: Callable[..., Iterable[Finding | Summary | Recording] | None],
    *arguments: object,
    failure: str = "a check could not finish",
) -> Iterator[Finding | Summary | Recording]:
    """What a check or a recording yields. If it fails, that is one more finding."""
    try:
        yield from step(*arguments) or ()
    except (OSError, OutlError) as cause:
        error = explain(cause)
        filename = getattr(cause, "filename", None)
        path = str(filename) if filename else None
        yield INCOMPLETE.finding(
            f"{failure}: {error.message}", path=path, hint=error.hint or INCOMPLETE.cure
        )
    except Exception as crash:
        name = getattr(step, "func", step).__name__
        hint = "This is a bug in outl-fs. Please report it with this message."
        yield INCOMPLETE.finding(f"{name} crashed: {crash!r}", hint=hint)
