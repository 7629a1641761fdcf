"""What scripts/gc-dev-device-store.sh runs: the doctor's own collection, with no waiting time."""

import os
import sys

from outl_fs.api import doctor
from outl_fs.cli.outcome import print_outcome, undo_advice
from outl_fs.cli.output import report_failure, say
from outl_fs.cli.report import print_report
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system.text import shell_word


def sweep(store: DeviceStore, *, dry_run: bool) -> int:
    checked = doctor.sweep(store, dry_run=dry_run)
    print_report(checked.report, quiet=True)
    if checked.outcome:
        print_outcome(checked.outcome)
        if advice := undo_advice(checked.outcome):
            say(f"{advice}, with OUTL_DEVICE_DIR={shell_word(store.directory)}")
    elif checked.report.repairs:
        for repair in checked.report.repairs:
            say(f"would {repair.description}")
    else:
        say(f"Nothing to sweep in {store.directory}.")
    return 1 if checked.has_failed() else 0


if __name__ == "__main__":
    if not os.environ.get("OUTL_DEVICE_DIR") or set(sys.argv[1:]) - {"--dry-run"}:
        misuse = OutlError("INVALID_ARG", "run this through scripts/gc-dev-device-store.sh")
        sys.exit(report_failure(misuse, as_json=False))
    sys.exit(sweep(DeviceStore(), dry_run="--dry-run" in sys.argv))
