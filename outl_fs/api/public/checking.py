"""`outl doctor` for programs."""

import json
from collections.abc import Iterable

from outl_fs.api.doctor import Doctor
from outl_fs.api.here import folder_to_check
from outl_fs.api.public.arguments import Place, explaining_os_errors, path_meant, strings
from outl_fs.api.public.outcomes import actions_of, backup_id_of
from outl_fs.api.public.results import CheckReport, Finding, RepairOutcome
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import Report
from outl_fs.doctor.kinds import select_ids
from outl_fs.workspace.arguments import require_flags


@explaining_os_errors()
def check(
    path: Place, *, only: Iterable[str] = (), skip: Iterable[str] = (), ignore: Iterable[str] = ()
) -> CheckReport:
    """Check a folder and this device, as `outl doctor` does. Nothing in the folder is changed."""
    notices: list[str] = []
    store, options, folder = DeviceStore(), _options(only, skip, ignore), path_meant(path, notices)
    folder = folder_to_check(store, folder, notices.extend, may_widen=not options.ignore)
    return _restated(Doctor(store, options, folder).check().report, notices)


@explaining_os_errors()
def repair_folder(
    path: Place,
    *,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    ignore: Iterable[str] = (),
    force: bool = False,
) -> RepairOutcome:
    """Back up, apply the safe fixes and check again, as `outl doctor --repair` does."""
    require_flags(force=force)
    notices: list[str] = []
    options = _options(only, skip, ignore)._replace(force=force)
    checked = Doctor(DeviceStore(), options, path_meant(path, notices)).repair()
    assert checked.outcome is not None
    report = _restated(checked.report, [])
    return RepairOutcome(
        ok=not checked.has_failed(),
        actions=actions_of(checked.outcome.actions, report.root),
        backup_id=backup_id_of(checked.outcome),
        notices=notices,
        report=report,
    )


def _options(only: Iterable[str], skip: Iterable[str], ignore: Iterable[str]) -> Options:
    ids = select_ids(strings("only", only), strings("skip", skip))
    return Options(ids, ignore=strings("ignore", ignore))


def _restated(report: Report, notices: list[str]) -> CheckReport:
    findings = [
        Finding(
            id=each.id,
            severity=each.severity.value,
            message=each.message,
            path=each.path,
            hint=each.hint,
            # Through JSON, as a check may put paths and enums of ours there.
            details=json.loads(json.dumps(each.details, default=str)),
            repair=each.repair.description if each.repair else None,
        )
        for each in report.findings
    ]
    return CheckReport(
        root=report.folders[0].path.absolute(),
        findings=findings,
        is_complete=report.is_complete,
        is_healthy=report.is_healthy,
        notices=notices,
    )
