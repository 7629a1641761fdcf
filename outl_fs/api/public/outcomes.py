"""Restating what the repair engine did."""

from collections.abc import Iterable
from pathlib import Path

from outl_fs.api.public.results import Action
from outl_fs.repair import engine


def done(path: Path, detail: str, *, dry_run: bool) -> Action:
    return Action(path=path, status="planned" if dry_run else "done", detail=detail)


def actions_of(actions: Iterable[engine.Action], *, dry_run: bool = False) -> list[Action]:
    restated = []
    for each in actions:
        if each.status is engine.Status.DONE:
            restated.append(done(Path(each.path), each.detail, dry_run=dry_run))
        else:
            status = each.status.value
            restated.append(Action(path=Path(each.path), status=status, detail=each.detail))
    return restated


def backup_id_of(outcome: engine.Outcome) -> str | None:
    return outcome.backup.id if outcome.backup else None
