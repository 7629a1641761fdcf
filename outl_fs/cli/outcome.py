"""Rendering what a command that backs up and acts has done."""

from collections import Counter
from collections.abc import Iterable, Mapping

from outl_fs.cli.app import App
from outl_fs.cli.output import print_json, say
from outl_fs.doctor.repair import Action, Outcome, Status
from outl_fs.system.text import counted

EXAMPLES = 3
_COLOURS = {Status.DONE: "green", Status.SKIPPED: "yellow", Status.FAILED: "red"}

# For each kind of action: the verb, its past tense, what it acts on, and any odd plural.
_WORDING: dict[str, tuple[str, ...]] = {
    "accept_finding": ("accept", "accepted", "warning"),
    "reproject": ("render", "rendered", "page"),
    "rebuild_sidecar": ("rebuild", "rebuilt", "sidecar"),
    "delete_snapshot": ("delete", "deleted", "snapshot"),
    "note_parse_warnings": ("note the odd lines of", "noted the odd lines of", "page"),
    "prune_witness": ("delete", "deleted", "expired witness folder"),
    "prune_binding": ("drop", "dropped", "binding"),
    "forget_binding": ("drop", "dropped", "binding"),
    "prune_scratch": ("delete", "deleted", "scratch file"),
    "prune_backup": ("delete", "deleted", "expired backup"),
    "restore_record": ("put back", "put back", "record"),
    "restore_file": ("put back", "put back", "file"),
    "remove_file": ("remove", "removed", "created file"),
    "restore_directory": ("put back", "put back", "folder"),
    "remove_directory": ("remove", "removed", "created folder"),
    "retire_copy": ("retire", "retired", "conflict copy", "conflict copies"),
    "promote_copy": ("replace", "replaced", "original"),
    "rename_copy": ("rename", "renamed", "conflict copy", "conflict copies"),
    "merge_copy": ("merge", "merged", "conflict copy", "conflict copies"),
}


def phrases(kinds: Iterable[str], *, past: bool = False) -> list[str]:
    return [
        f"{_WORDING[kind][past]} {counted(number, *_WORDING[kind][2:])}"
        for kind, number in Counter(kinds).items()
    ]


def outcome_data(outcome: Outcome) -> dict[str, object]:
    return {
        "backup_id": outcome.backup and outcome.backup.id,
        "backup_dir": outcome.backup and outcome.backup.directory,
        "actions": [_action_data(action) for action in outcome.actions],
        "repaired": outcome.tally(Status.DONE),
        "skipped": outcome.tally(Status.SKIPPED),
        "failed": outcome.tally(Status.FAILED),
    }


def _action_data(action: Action) -> dict[str, object]:
    kind, path, status, detail = action
    return {
        "kind": kind,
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
        for line in lines:
            say(line, mark=f"  {status:<8} ", colour=_COLOURS[status])


def undo_advice(outcome: Outcome) -> str:
    if outcome.backup and outcome.tally(Status.DONE):
        return f"To undo: outl restore {outcome.backup.id}"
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
