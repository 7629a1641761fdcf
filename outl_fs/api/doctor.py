"""Checking, repairing and accepting findings. Whatever changes something checks again after."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.doctor import kinds
from outl_fs.doctor.accepting import Acceptances
from outl_fs.doctor.context import DeviceContext, FolderContext, Options
from outl_fs.doctor.diagnose import Area, FolderReport, Report, diagnose, examine
from outl_fs.doctor.findings import Finding, Severity
from outl_fs.errors import OutlError
from outl_fs.repair.engine import Outcome, Status, carry_out
from outl_fs.repair.model import Repair
from outl_fs.system.globs import path_matcher
from outl_fs.system.text import shell_word


class Checked(NamedTuple):
    report: Report  # Of the state after any change.
    outcome: Outcome | None = None  # None if no change was asked for.
    accepted: Sequence[Finding] = ()  # Each has the repair that accepted it.

    def has_failed(self, *, strict: bool = False) -> bool:
        """Whether an error stands or a repair failed. With `strict`, a warning counts too."""
        if self.outcome and self.outcome.tally(Status.FAILED):
            return True
        if strict and self.report.tally(Severity.WARN):
            return True
        return self.report.tally(Severity.ERROR) > 0


class Doctor(NamedTuple):
    """A run over the device, and over one folder or all that the device knows."""

    store: DeviceStore
    options: Options
    folder: Path | None = None
    everywhere: bool = False

    def check(self) -> Checked:
        return Checked(self._diagnose(self.options))

    def repair(self) -> Checked:
        report = self._diagnose(self.options)
        outcome = carry_out(
            self.store, report.repairs, "doctor --repair", workspace=report.only_root
        )
        if outcome.actions:
            report = self._diagnose(self.options._replace(no_cache=False))
        return Checked(report, outcome)

    def accept(self, ids: Sequence[str], globs: Sequence[str] = ()) -> Checked:
        """Accept the present findings of these ids, at paths that match a glob if any is given.

        Nothing is accepted unless each id matches some finding.
        """
        choice = _Choice(kinds.acceptable_ids(ids), globs)
        options = self.options._replace(ids=kinds.select_ids(ids, ()), in_full=True)
        report = self._diagnose(options, each=choice.examine)
        choice.add(DeviceContext(self.store, options), report.device)
        choice.require_every_id(report)
        repairs = [repair for _, repair in choice.planned]
        outcome = carry_out(self.store, repairs, "doctor --accept", workspace=report.only_root)
        done = {(each.path, each.detail) for each in outcome.actions if each.status is Status.DONE}
        accepted = [
            finding._replace(repair=repair)
            for finding, repair in choice.planned
            if (repair.path, repair.description) in done
        ]
        return Checked(self._diagnose(self.options._replace(no_cache=False)), outcome, accepted)

    def _diagnose(
        self, options: Options, each: Callable[[FolderContext], FolderReport] | None = None
    ) -> Report:
        return diagnose(self.store, options, self.folder, everywhere=self.everywhere, each=each)


class _Choice:
    """The findings that ids and globs pick out, each with the repair that accepts it."""

    def __init__(self, ids: Sequence[str], globs: Sequence[str]) -> None:
        self._ids = ids
        self._globs = globs
        self._matched: set[str] = set()
        self.planned: list[tuple[Finding, Repair]] = []

    def examine(self, folder: FolderContext) -> FolderReport:
        report = examine(folder)
        with folder:
            self.add(folder, report.areas)
        return report

    def add(self, context: DeviceContext | FolderContext, areas: list[Area]) -> None:
        root = context.path if isinstance(context, FolderContext) else None
        findings = [each for area in areas for each in area.findings if each.id in self._ids]
        if self._globs:
            findings = [each for each in findings if self._is_at_a_glob(each.path, root)]
        self._matched.update(each.id for each in findings)
        waiting = [each for each in findings if not each.is_accepted]
        self.planned += zip(waiting, Acceptances(context).repairs(waiting), strict=True)

    def _is_at_a_glob(self, path: str | None, root: Path | None) -> bool:
        if path is None:
            return False
        globs = self._globs
        if root and not os.path.isabs(path):
            # Under --all the report gives whole paths, and a glob may be copied from it.
            globs = [
                each.removeprefix(str(root)) if each.startswith(f"{root}/") else each
                for each in globs
            ]
        return path_matcher(globs)(path.removeprefix("/"))

    def require_every_id(self, report: Report) -> None:
        unmatched = [each for each in self._ids if each not in self._matched]
        if not unmatched:
            return
        message = f"there is no `{unmatched[0]}` finding"
        if self._globs:
            message += f" at {' or '.join(self._globs)}"
        command = "outl doctor --all"
        if report.only_root:
            message += f" in {report.only_root}"
            command = f"outl doctor {shell_word(report.only_root)}"
        hint = f"`{command}` shows the findings, with their ids."
        raise OutlError("FINDING_NOT_FOUND", f"{message}, so nothing was accepted", hint)


def sweep(store: DeviceStore, *, dry_run: bool) -> Checked:
    """Drop stale bindings, whatever their age, and scratch files. The report is from before."""
    from outl_fs.doctor.checks.device.identity import BINDING_STALE, SCRATCH_STALE

    ids = frozenset({BINDING_STALE.id, SCRATCH_STALE.id})
    report = diagnose(store, Options(ids, binding_ttl=0))
    if dry_run or not report.repairs:
        return Checked(report)
    return Checked(report, carry_out(store, report.repairs, "sweep"))
