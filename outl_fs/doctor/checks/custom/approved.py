"""The workspace's own checks, which run only once this device has approved them."""

import os
from collections.abc import Iterator

from outl_fs.catalog.approvals import Status
from outl_fs.catalog.database import Catalog
from outl_fs.doctor import kinds
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.custom.approval import CheckApproval, approvals_of
from outl_fs.doctor.custom.code import INSIDE_A_CHECK, Code
from outl_fs.doctor.custom.output import findings_in, shortened
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.errors import OutlError
from outl_fs.system.text import counted

_WHY_NOT = {
    Status.PENDING: "is not approved on this device",
    Status.CHANGED: "has changed since it was approved",
    Status.REJECTED: "was rejected on this device",
}


def check_custom(folder: FolderContext) -> Iterator[Finding | Summary]:
    if os.environ.get(INSIDE_A_CHECK) or not folder.is_workspace:
        return
    root, options = folder.layout.root, folder.options
    ids = kinds.without(_own_ids() if options.ids is None else options.ids, options.skipped)
    if kinds.is_left_out(kinds.ANY_CUSTOM, ids):
        return
    asked_for = kinds.custom_names(ids)
    unmet, ran = set(asked_for), 0
    try:
        for each in approvals_of(Catalog(folder.device.store), folder.entry, root):
            unmet.discard(each.name)
            prefix = f"custom.{each.name}"
            is_wanted = kinds.is_wanted(prefix, ids)
            if not is_wanted and (asked_for or kinds.is_left_out(prefix, ids)):
                continue
            if each.status is not Status.APPROVED:
                yield _unapproved(folder, each)
            elif each.problem:
                message = f"could not be read: {each.problem.message}"
                yield _failed(each.name, message, each.problem.hint)
            elif each.code and (is_wanted or "check.failed" in ids):
                ran += 1
                yield from _run(folder, each.name, each.code)
    except OutlError as error:
        if error.code != "UNSAFE_PATH":
            raise
        message = f"no custom check was run: {error.message}"
        yield Finding("check.unapproved", Severity.INFO, message, ".outl/checks", error.hint)
    for name in sorted(unmet) if folder.named else ():
        yield _failed(
            name, "does not exist", f"{folder.command('check list')} shows those that do."
        )
    if ran:
        yield Summary(f"ran {counted(ran, 'check')}")


def _own_ids() -> list[str]:
    return [kind.id for check in CHECKS for kind in check.kinds]


def _unapproved(folder: FolderContext, standing: CheckApproval) -> Finding:
    name, status, _, problem = standing
    message = f"the check `{name}` {_WHY_NOT[status]}, so it was not run"
    if problem:
        message, hint = f"{message}: {problem.message}", problem.hint
    else:
        hint = f"To read it and decide: {folder.command(f'check approve {name}')}"
    details = {"check": name, "status": status}
    return Finding("check.unapproved", Severity.INFO, message, _path_of(name), hint, details)


def _run(folder: FolderContext, name: str, code: Code) -> Iterator[Finding]:
    from outl_fs.doctor.custom.running import run_code

    ran = run_code(code, folder.layout.root)
    findings, flaw = findings_in(name, ran.stdout)
    yield from findings
    if failure := ran.failure or flaw:
        last_line = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        hint = f"Mend it and approve it again, or {folder.command(f'check reject {name}')}"
        yield _failed(name, f"{failure}: {shortened(last_line)}" if last_line else failure, hint)


def _failed(name: str, failure: str, hint: str) -> Finding:
    message = f"the check `{name}` {failure}"
    return Finding("check.failed", Severity.ERROR, message, _path_of(name), hint, {"check": name})


def _path_of(name: str) -> str:
    return f".outl/checks/{name}"


CHECKS = (
    Check(
        "Custom",
        check_custom,
        (
            Kind(
                "check.unapproved",
                "custom checks were not run",
                "A check in .outl/checks is pending, changed or rejected on this device.",
                "Read it with `outl check approve NAME`, and approve it if you trust it.",
            ),
            Kind(
                "check.failed",
                "custom checks failed",
                "An approved check crashed, ran out of time, or printed too much or nonsense.",
                "Mend it and approve it again, or run `outl check reject NAME`.",
            ),
            Kind(
                kinds.ANY_CUSTOM,
                "findings",
                "What a workspace's own check found, as custom.NAME.ID.",
                "See the finding's hint, or ask whoever wrote the check.",
            ),
        ),
    ),
)
