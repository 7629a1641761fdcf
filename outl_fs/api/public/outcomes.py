"""Restating what the repair engine did."""

from collections.abc import Iterable
from pathlib import Path

from outl_fs.api.public.results import Action
from outl_fs.repair import engine


def done(path: Path, detail: str, *, dry_run: bool) -> Action:
    return Action(path=path, status="planned" if dry_run else "done", detail=detail)


def actions_of(
    actions: Iterable[engine.Action], root: Path, *, dry_run: bool = False
) -> list[Action]:
    """Some repairs give their path from `root`, and others in full."""
    restated = []
    for each in actions:
        path = root / each.path
        if each.status is engine.Status.DONE:
            restated.append(done(path, each.detail, dry_run=dry_run))
        elif each.status is engine.Status.SKIPPED:
            restated.append(Action(path=path, status="skipped", detail=each.detail))
        else:
            restated.append(Action(path=path, status="failed", detail=each.detail))
    return restated


def backup_id_of(outcome: engine.Outcome) -> str | None:
    return outcome.backup.id if outcome.backup else None
