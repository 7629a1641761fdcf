"""Print the table in docs/internals/performance.md, for the `outl` installed beside this Python."""

import argparse
import sys
import tempfile
import time
import traceback
from pathlib import Path

import catalog
import conflicts
import doctor
import folder
import history
import maintenance
import notes
import registry
import store
import watch
from measure import Bench

GROUPS = {
    "start-up": store.start_up,
    "repair": store.repair,
    "notes": notes.read_and_append,
    "paste": notes.paste,
    "doctor": doctor.first_and_again,
    "salvage": doctor.zeroed_lines,
    "folder": folder.spread_and_flat,
    "history": history.first_and_again,
    "versions": history.many_versions,
    "million": history.million_files,
    "conflicts": conflicts.many_conflicts,
    "catalog": catalog.refs_and_listing,
    "watch": watch.idle_and_delay,
    "maintenance": maintenance.ten_workspaces,
    "registry": registry.steady_and_overloaded,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=GROUPS, help="run just this group")
    parser.add_argument("--scale", type=int, default=1, help="a multiple of the usual size")
    parser.add_argument("--corpus", type=Path, help="an output of make_workspace.py, to copy")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    print("| Work | Time | Peak memory | Required | Baseline |\n|---|---|---|---|---|")
    failed = []
    with tempfile.TemporaryDirectory(prefix="outl-fs-corpus-") as shared:
        corpus = (arguments.corpus or Path(shared, "corpus")).resolve()
        for name in arguments.only or GROUPS:
            if not run_group(name, arguments.scale, corpus):
                failed.append(name)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


def run_group(name, scale, corpus):
    """False if it failed, which must not cost the figures of the groups after it."""
    started = time.monotonic()
    try:
        with tempfile.TemporaryDirectory(prefix="outl-fs-bench-") as directory:
            GROUPS[name](Bench(Path(directory).resolve(), scale, corpus))
    except (Exception, SystemExit):
        traceback.print_exc()
        return False
    print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    return True


if __name__ == "__main__":
    main()
