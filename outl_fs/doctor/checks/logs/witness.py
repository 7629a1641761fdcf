"""Checks of one folder's witness, and of whether the logs held still during the run."""

from collections.abc import Iterator
from functools import partial

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Recording, Severity
from outl_fs.errors import OutlError, explain
from outl_fs.oplog.listing import list_logs
from outl_fs.oplog.marks import Marks
from outl_fs.oplog.reading import only_grew

WITNESS_DAMAGED = Kind(
    "witness.damaged",
    severities=(Severity.WARN,),
    many="files of this device's copy of the changes were damaged",
    cause="Part of this device's copy of the changes fails its checksum.",
    cure="What the logs hold is copied again by itself.",
)
WITNESS_UNWRITABLE = Kind(
    "witness.unwritable",
    severities=(Severity.WARN,),
    many="workspaces have no up-to-date copy on this device",
    cause="This device's copy of the changes cannot be kept up.",
    cure="Free space in the state directory, or make it writable.",
)
LOG_CHANGED = Kind(
    "log.changed",
    severities=(Severity.WARN, Severity.ERROR),
    many="logs changed during the check",
    cause="A log grew (a warning) or was replaced (an error) while the doctor ran.",
    cure="Run it again.",
    instead_of_accepting="Run the doctor again once sync and outl are idle.",
)


def check_witness(folder: FolderContext) -> Iterator[Finding | Recording]:
    replica = folder.replica
    if folder.index and replica.witness_problem:
        yield _unwritable(replica.witness_problem)
    yield Recording(partial(_maintain_witness, folder))
    if folder.actor:
        marks = Marks(replica.store, replica.layout.ops)
        yield Recording(partial(marks.catch_up, folder.actor))


def _maintain_witness(folder: FolderContext) -> Iterator[Finding]:
    """Copy anew what fails its checksum, and drop what the logs hold again."""
    index, replica = folder.index, folder.replica
    witness = replica.witness
    if witness is None:
        return
    if replica.witness_problem is None:
        try:
            loss = folder.loss
            if not witness.verify():
                replica.feed_witness(index)
                loss = replica.loss(index)
            replica.tidy_witness(loss)
            problem: OutlError | None = replica.witness_problem
        except (OSError, OutlError) as error:
            problem = explain(error)
        if problem:
            yield _unwritable(problem)
    for path in dict.fromkeys(witness.damaged):
        hint = (
            f"What the logs hold has been copied again, as {folder.command('doctor')} will show. "
            "Check that disk if this recurs."
        )
        message = f"this device's copy of the changes was damaged, in {path}"
        yield WITNESS_DAMAGED.finding(message, path=str(path), hint=hint)


def _unwritable(problem: OutlError) -> Finding:
    message = (
        "this device cannot keep its copy of the changes, so a loss may go unnoticed: "
        f"{problem.message}"
    )
    return WITNESS_UNWRITABLE.finding(message, hint=problem.hint or WITNESS_UNWRITABLE.cure)


def check_stillness(folder: FolderContext) -> Iterator[Finding]:
    read = folder.index.progress()
    now = {log.name: log for log in list_logs(folder.layout.ops).logs}
    for before in folder.logs:
        path, after = f"ops/{before.name}", now.get(before.name)
        if after and (after.signature == before.signature or not before.signature):
            continue
        hint = f"Run {folder.command('doctor')} again once sync and outl are idle."
        if after is None or not only_grew(after, read[before.name]):
            message = f"{path} was replaced or removed during the check"
            yield LOG_CHANGED.finding(message, path=path, hint=hint, severity=Severity.ERROR)
        elif after.size > before.size:
            yield LOG_CHANGED.finding(f"{path} grew during the check", path=path, hint=hint)


CHECKS = (
    Check("Logs", check_witness, (WITNESS_DAMAGED, WITNESS_UNWRITABLE)),
    Check("Logs", check_stillness, (LOG_CHANGED,)),
)
