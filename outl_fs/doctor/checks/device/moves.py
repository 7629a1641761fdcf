"""Moves that were reserved and have not ended."""

from collections.abc import Iterator

from outl_fs.device import moves
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.system.lock_table import exclusive_holders


def check_moves(device: DeviceContext) -> Iterator[Finding]:
    for move in moves.all_records(device.store):
        if isinstance(move, moves.Unusable):
            problem = move.refusal()
            yield Finding(
                "move.unfinished", Severity.WARN, problem.message, str(move.file), problem.hint
            )
            continue
        is_running = exclusive_holders([str(moves.mover_lock(device.store, move.workspace_id))])
        state = "is under way" if is_running else "is unfinished, and neither folder opens"
        yield Finding(
            "move.unfinished",
            Severity.INFO if is_running else Severity.WARN,
            f"the move of {move.source} to {move.destination} {state}",
            str(move.source),
            move.next_step,
            {"source": str(move.source), "destination": str(move.destination), "stage": move.stage},
        )


CHECKS = (
    Check(
        "Device",
        check_moves,
        (
            Kind(
                "move.unfinished",
                "moves are unfinished",
                "A workspace move was interrupted (a warning) or is still running.",
                "Run the same `outl workspace move` again, or add `--abort` before its handover.",
            ),
        ),
    ),
)
