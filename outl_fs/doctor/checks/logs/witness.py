"""Checks of one folder's witness, and of whether the logs held still during the run."""

from collections.abc import Iterator

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import OutlError, explain
from outl_fs.oplog.listing import list_logs
from outl_fs.oplog.marks import Marks
from outl_fs.oplog.reading import only_grew
from outl_fs.workspace.loss import tidy_witness


def check_witness(folder: FolderContext) -> Iterator[Finding]:
    index, replica = folder.index, folder.replica
    witness, problem = replica.witness, replica.witness_problem
    if witness and not problem:
        try:
            loss = folder.loss
            if not witness.verify():
                replica.feed_witness(index)
                loss = replica.loss(index)
            if replica.witness_is_current:
                tidy_witness(witness, loss)
        except (OSError, OutlError) as error:
            problem = explain(error)
    if problem := problem or replica.witness_problem:
        message = f"the witness is not being kept, so a loss may go unnoticed: {problem.message}"
        yield Finding("witness.unwritable", Severity.WARN, message, None, problem.hint)
    for path in dict.fromkeys(witness.damaged if witness else ()):
        hint = "What the logs hold has been copied again. Check that disk if this recurs."
        yield Finding("witness.damaged", Severity.WARN, f"{path} was damaged", str(path), hint)
    if folder.actor:
        Marks(replica.store, replica.layout.ops).catch_up(folder.actor)


def check_stillness(folder: FolderContext) -> Iterator[Finding]:
    read = folder.index.progress()
    now = {log.name: log for log in list_logs(folder.layout.ops).logs}
    for before in folder.logs:
        path, after = f"ops/{before.name}", now.get(before.name)
        if after and (after.signature == before.signature or not before.signature):
            continue
        hint = "Run the doctor again once sync and outl are idle."
        if after is None or not only_grew(after, read[before.name]):
            message = f"{path} was replaced or removed during the check"
            yield Finding("log.changed", Severity.ERROR, message, path, hint)
        elif after.size > before.size:
            yield Finding("log.changed", Severity.WARN, f"{path} grew during the check", path, hint)


WITNESS_DAMAGED = Kind(
    "witness.damaged",
    "witness files are damaged",
    "Part of this device's copy of the ops fails its checksum.",
    "What the logs hold is copied again by itself.",
)
CHECKS = (
    Check(
        "Logs",
        check_witness,
        (
            WITNESS_DAMAGED,
            Kind(
                "witness.unwritable",
                "witnesses cannot be written",
                "This device's copy of the ops cannot be kept up.",
                "Free space in the state directory, or make it writable.",
            ),
        ),
    ),
    Check(
        "Logs",
        check_stillness,
        (
            Kind(
                "log.changed",
                "logs changed during the check",
                "A log grew (a warning) or was replaced (an error) while the doctor ran.",
                "Run it again.",
            ),
        ),
    ),
)
