"""Moves that were reserved and have not ended."""

from collections.abc import Iterator

from outl_fs.device import moves
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.system.lock_table import exclusive_holders

UNFINISHED = Kind(
    "move.unfinished",
    severities=(Severity.WARN, Severity.INFO),
    many="moves are unfinished",
    cause="`outl workspace move` was interrupted (a warning) or is still running.",
    cure="Run the same `outl workspace move` again, "
    "or undo it with `--abort` if the hint offers that.",
)


def check_moves(device: DeviceContext) -> Iterator[Finding]:
    for move in moves.all_records(device.store):
        if isinstance(move, moves.Unusable):
            problem = move.refusal()
            yield UNFINISHED.finding(problem.message, path=str(move.file), hint=problem.hint)
            continue
        is_running = exclusive_holders([str(moves.mover_lock(device.store, move.workspace_id))])
        state = "is under way" if is_running else "is unfinished, and neither folder opens"
        yield UNFINISHED.finding(
            f"the move of {move.source} to {move.destination} {state}",
            path=str(move.source),
            hint=move.next_step,
            details={
                "source": str(move.source),
                "destination": str(move.destination),
                "stage": move.stage,
            },
            severity=Severity.INFO if is_running else Severity.WARN,
        )


CHECKS = (Check("Device", check_moves, (UNFINISHED,)),)
