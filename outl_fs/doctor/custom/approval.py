"""Where each of a workspace's checks stands with this device."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from outl_fs.catalog import approvals
from outl_fs.catalog.approvals import Decision, Status
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry
from outl_fs.doctor.custom.code import Code, names_in, read_code
from outl_fs.errors import OutlError, explain


class CheckApproval(NamedTuple):
    name: str
    status: Status
    code: Code | None
    problem: OutlError | None  # Why there is no code.


def approvals_of(catalog: Catalog, entry: Entry | None, root: Path) -> Iterator[CheckApproval]:
    """One check at a time. An approval whose code is changed or gone lapses here."""
    decided = approvals.decisions(catalog, entry) if entry else {}

    def lapse(name: str) -> None:
        if entry and (seal := decided[name].seal):
            approvals.lapse(catalog, entry, name, seal)

    try:
        names = names_in(root)
    except OutlError:
        for name in decided:
            lapse(name)
        raise
    for name in decided.keys() - names:
        lapse(name)
    for name in names:
        status, seal = decided.get(name, Decision(Status.PENDING, None))
        code, problem = None, None
        try:
            code = read_code(root, name)
        except OutlError as refusal:
            problem = refusal
        except OSError as failure:
            # A failed read says nothing of whether the code has changed.
            yield CheckApproval(name, status, None, explain(failure))
            continue
        if status is Status.APPROVED and (code is None or code.seal != seal):
            lapse(name)
            status = Status.CHANGED
        yield CheckApproval(name, status, code, problem)
