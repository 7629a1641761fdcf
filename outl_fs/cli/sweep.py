"""What scripts/gc-dev-device-store.sh runs: the doctor's own collection, with no waiting time."""

import os
import sys

from outl_fs.cli.outcome import print_outcome, undo_advice
from outl_fs.cli.output import report_failure, say
from outl_fs.cli.report import print_report
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import diagnose
from outl_fs.doctor.findings import Severity
from outl_fs.errors import OutlError
from outl_fs.repair.engine import Status, carry_out
from outl_fs.system.text import shell_word

_SWEPT = frozenset({"device.binding-stale", "device.scratch-stale"})


def sweep(store: DeviceStore, *, dry_run: bool) -> int:
    report = diagnose(store, Options(_SWEPT, binding_ttl=0))
    print_report(report, quiet=True)
    if not report.repairs:
        say(f"Nothing to sweep in {store.directory}.")
    elif dry_run:
        for repair in report.repairs:
            say(f"would {repair.description}")
    else:
        outcome = carry_out(store, report.repairs, "sweep")
        print_outcome(outcome)
        if advice := undo_advice(outcome):
            say(f"{advice}, with OUTL_DEVICE_DIR={shell_word(store.directory)}")
        if outcome.tally(Status.FAILED):
            return 1
    return 1 if report.tally(Severity.ERROR) else 0


if __name__ == "__main__":
    if not os.environ.get("OUTL_DEVICE_DIR") or set(sys.argv[1:]) - {"--dry-run"}:
        misuse = OutlError("INVALID_ARG", "run this through scripts/gc-dev-device-store.sh")
        sys.exit(report_failure(misuse, as_json=False))
    sys.exit(sweep(DeviceStore(), dry_run="--dry-run" in sys.argv))
