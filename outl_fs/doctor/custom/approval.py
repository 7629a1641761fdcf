"""Whether this device has approved each of a workspace's checks, as it is now."""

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
    is_unreadable: bool = False


class Approvals:
    """The checks of one workspace. Reading them changes nothing; `record` does."""

    def __init__(self, catalog: Catalog, entry: Entry | None, root: Path) -> None:
        self._catalog = catalog
        self._entry = entry
        self._root = root
        self._decided = approvals.decisions(catalog, entry) if entry else {}
        self._lapsed: list[str] = []
        self.missing: list[str] = []  # Checks that were approved once, and are not there now.

    def read(self) -> Iterator[CheckApproval]:
        """One check at a time, so that only one's code is in memory."""
        try:
            names = names_in(self._root)
        except OutlError:
            self._note_missing(present=[])
            raise
        self._note_missing(present=names)
        return map(self._read_one, names)

    def _note_missing(self, present: list[str]) -> None:
        self.missing = [
            name
            for name, decision in sorted(self._decided.items())
            if name not in present and decision.status is not Status.REJECTED
        ]
        self._lapsed += self.missing

    def _read_one(self, name: str) -> CheckApproval:
        status, seal = self._decided.get(name, Decision(Status.PENDING, None))
        code, problem = None, None
        try:
            code = read_code(self._root, name)
        except OutlError as refusal:
            problem = refusal
        except OSError as failure:
            # A failed read says nothing of whether the code has changed.
            return CheckApproval(name, status, None, explain(failure), is_unreadable=True)
        if status is Status.APPROVED and (code is None or code.seal != seal):
            self._lapsed.append(name)
            status = Status.CHANGED
        return CheckApproval(name, status, code, problem)

    def record(self) -> None:
        """End for good each approval whose code was found changed or gone."""
        for name in self._lapsed:
            if self._entry and (seal := self._decided[name].seal):
                approvals.lapse(self._catalog, self._entry, name, seal)
