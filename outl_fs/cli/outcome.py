"""Rendering what a command that backs up and acts has done."""

from collections import Counter
from collections.abc import Iterable, Mapping

from outl_fs.cli.app import App
from outl_fs.cli.output import print_json, say
from outl_fs.cli.wrapping import say_wrapped
from outl_fs.repair.engine import Action, Outcome, Status
from outl_fs.repair.model import RepairKind
from outl_fs.system.text import counted

EXAMPLES = 3
_COLOURS = {Status.DONE: "green", Status.SKIPPED: "yellow", Status.FAILED: "red"}


def phrases(kinds: Iterable[RepairKind], *, past: bool = False) -> list[str]:
    return [
        f"{kind.past if past else kind.verb} {counted(number, kind.noun, kind.plural)}"
        for kind, number in Counter(kinds).items()
    ]


def outcome_data(outcome: Outcome) -> dict[str, object]:
    return {
        "backup_id": outcome.backup.id if outcome.backup else None,
        "backup_dir": outcome.backup.directory if outcome.backup else None,
        "actions": [_action_data(action) for action in outcome.actions],
        "repaired": outcome.tally(Status.DONE),
        "skipped": outcome.tally(Status.SKIPPED),
        "failed": outcome.tally(Status.FAILED),
    }


def _action_data(action: Action) -> dict[str, object]:
    kind, path, status, detail = action
    return {
        "kind": kind.name,
        "path": path,
        "ok": status is Status.DONE,
        "status": status,
        "detail": detail,
    }


def print_outcome(outcome: Outcome, statuses: Iterable[Status] = Status) -> None:
    for status in statuses:
        actions = [action for action in outcome.actions if action.status is status]
        if status is Status.DONE:
            lines = phrases((action.kind for action in actions), past=True)
        else:
            lines = [
                detail if number == 1 else f"{counted(number, 'item')}: {detail}"
                for detail, number in Counter(action.detail for action in actions).items()
            ]
        paths = [action.path for action in actions[:EXAMPLES]]
        for line in lines:
            say_wrapped(line, mark=f"  {status:<8} ", colour=_COLOURS[status], whole=paths)


def undo_advice(outcome: Outcome) -> str:
    if outcome.backup and outcome.tally(Status.DONE):
        return f"To undo: outl undo {outcome.backup.id}"
    return ""


def conclude(app: App, outcome: Outcome, extra: Mapping[str, object] | None = None) -> int:
    """Print an outcome as a command's whole result, and return the exit code."""
    if app.as_json:
        print_json({**outcome_data(outcome), **(extra or {})})
    else:
        print_outcome(outcome)
        if advice := undo_advice(outcome):
            say(advice)
    return 1 if outcome.tally(Status.FAILED) else 0
