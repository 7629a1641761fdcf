"""The workspace's own checks, which run only once this device has approved them."""

import os
from collections.abc import Iterable, Iterator

from outl_fs.catalog.approvals import Status
from outl_fs.catalog.database import Catalog
from outl_fs.doctor import kinds
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.custom.approval import Approvals, CheckApproval
from outl_fs.doctor.custom.code import INSIDE_A_CHECK, Code
from outl_fs.doctor.custom.output import CUSTOM, findings_in, shortened
from outl_fs.doctor.findings import Check, Finding, Kind, Recording, Severity, Summary
from outl_fs.errors import OutlError, cause_of, explain
from outl_fs.system.text import counted

_WHY_NOT = {
    Status.PENDING: "is not approved on this device",
    Status.CHANGED: "has changed since it was approved",
    Status.REJECTED: "was rejected on this device",
}


UNAPPROVED = Kind(
    "check.unapproved",
    severities=(Severity.INFO, Severity.WARN),
    many="custom checks were not run",
    cause="A check in .outl/checks is pending or rejected on this device. "
    "A warning if it was approved, and has since changed or gone.",
    cure="Read it with `outl check approve NAME`, and approve it if you trust it. "
    "Otherwise run `outl check reject NAME`.",
)
FAILED = Kind(
    "check.failed",
    severities=(Severity.ERROR,),
    many="custom checks failed",
    cause="An approved check crashed, ran out of time, or printed too much or nonsense.",
    cure="Mend it and approve it again, or run `outl check reject NAME`.",
)
UNREADABLE = Kind(
    "check.unreadable",
    severities=(Severity.WARN,),
    many="places with custom checks cannot be read",
    cause="`.outl`, `.outl/checks` or a check in it cannot be read, so checks may be left out.",
    cure="Make it readable.",
    is_gap=True,
)
_KINDS = (UNAPPROVED, FAILED, UNREADABLE, CUSTOM)
_FOLDER = ".outl/checks"


def check_custom(folder: FolderContext) -> Iterator[Finding | Summary | Recording]:
    options = folder.options
    own_ids = [kind.id for kind in _KINDS]
    ids = kinds.without(own_ids if options.ids is None else options.ids, options.skipped)
    if os.environ.get(INSIDE_A_CHECK) or kinds.is_left_out(CUSTOM.id, ids):
        return
    if not folder.is_workspace:
        yield from _check_marker(folder)
        return
    approvals = Approvals(Catalog(folder.device.store), folder.entry, folder.layout.root)
    yield Recording(approvals.record)
    present: Iterable[CheckApproval] = ()
    try:
        present = approvals.read()
    except OSError as error:
        yield _unreadable(_FOLDER, cause_of(error), explain(error))
    except OutlError as error:
        if error.code != "UNSAFE_PATH":
            raise
        message = f"no custom check was run: {error.message}"
        severity = Severity.WARN if approvals.missing else Severity.INFO
        yield UNAPPROVED.finding(message, path=_FOLDER, hint=error.hint, severity=severity)
        return
    yield from _run_approved(folder, present, ids)
    for name in approvals.missing:
        if _is_selected(name, ids):
            yield _vanished(folder, name)


def _check_marker(folder: FolderContext) -> Iterator[Finding]:
    """A workspace whose `.outl` cannot be looked at would pass for a plain folder."""
    try:
        os.stat(folder.layout.meta)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        yield _unreadable(".outl", cause_of(error), explain(error))


def _is_selected(name: str, ids: frozenset[str]) -> bool:
    """Whether the run concerns this check, even if only to say that it cannot be run."""
    if kinds.custom_names(ids):
        return kinds.is_wanted(f"custom.{name}", ids)
    return not kinds.is_left_out(f"custom.{name}", ids)


def _run_approved(
    folder: FolderContext, present: Iterable[CheckApproval], ids: frozenset[str]
) -> Iterator[Finding | Summary]:
    not_found, ran = kinds.custom_names(ids), 0
    for each in present:
        not_found.discard(each.name)
        if not _is_selected(each.name, ids):
            continue
        if each.status is not Status.APPROVED:
            yield _unapproved(folder, each)
        elif each.problem:
            message = f"could not be read: {each.problem.message}"
            yield _failed(each.name, message, each.problem.hint)
        elif each.code and (kinds.is_wanted(f"custom.{each.name}", ids) or FAILED.id in ids):
            ran += 1
            yield from _run(folder, each.name, each.code)
    if folder.named:
        hint = f"{folder.command('check list')} shows those that do."
        for name in sorted(not_found):
            yield _failed(name, "does not exist", hint)
    if ran:
        yield Summary(f"ran {counted(ran, 'check')}")


def _unreadable(path: str, cause: str, problem: OutlError) -> Finding:
    message = f"{path} cannot be read ({cause}), so no custom check in it was run"
    hint = problem.hint if problem.code == "NOT_DOWNLOADED" else UNREADABLE.cure
    return UNREADABLE.finding(message, path=path, hint=hint)


def _unapproved(folder: FolderContext, approval: CheckApproval) -> Finding:
    name, status, problem = approval.name, approval.status, approval.problem
    if problem and approval.is_unreadable and status is not Status.REJECTED:
        return _unreadable(_path_of(name), problem.message, problem)
    message = f"the check `{name}` {_WHY_NOT[status]}, so it was not run"
    if problem:
        message, hint = f"{message}: {problem.message}", problem.hint
    else:
        hint = f"To read it and decide: {folder.command(f'check approve {name}')}."
    return UNAPPROVED.finding(
        message,
        path=_path_of(name),
        hint=hint,
        details={"check": name, "status": status},
        severity=Severity.WARN if status is Status.CHANGED else Severity.INFO,
    )


def _vanished(folder: FolderContext, name: str) -> Finding:
    return UNAPPROVED.finding(
        f"the check `{name}` was approved and is now gone, so it was not run",
        path=_path_of(name),
        hint=f"If it was removed on purpose, run {folder.command(f'check reject {name}')}.",
        details={"check": name, "status": Status.CHANGED},
        severity=Severity.WARN,
    )


def _run(folder: FolderContext, name: str, code: Code) -> Iterator[Finding]:
    from outl_fs.doctor.custom.running import run_code

    ran = run_code(code, folder.layout.root)
    findings, flaw = findings_in(name, ran.stdout)
    yield from findings
    if failure := ran.failure or flaw:
        last_line = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        hint = f"Mend it and approve it again, or run {folder.command(f'check reject {name}')}."
        yield _failed(name, f"{failure}: {shortened(last_line)}" if last_line else failure, hint)


def _failed(name: str, failure: str, hint: str) -> Finding:
    message = f"the check `{name}` {failure}"
    return FAILED.finding(message, path=_path_of(name), hint=hint, details={"check": name})


def _path_of(name: str) -> str:
    return f"{_FOLDER}/{name}"


CHECKS = (Check("Custom", check_custom, _KINDS),)
