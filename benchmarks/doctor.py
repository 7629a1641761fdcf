"""Checking a large workspace for the first time, and again after a few new ops."""

import shutil

from measure import OUTL
from notes import USUAL_PAGES, make_workspace, parse_logs


def first_and_again(bench):
    root = make_workspace(bench)
    size, outl = f"{USUAL_PAGES * bench.scale:,} pages", [OUTL, "-w", root]

    def forget_everything():
        shutil.rmtree(bench.home)
        bench.home.mkdir()

    def append():
        bench.time([*outl, "daily", "append", "--text", "water the ferns"])

    for work, required, before in (
        (f"First `doctor`, {size}", "≤ 2 J, ≤ 250 MiB", forget_everything),
        (f"`doctor` after a few new ops, {size}", "≤ 0.2 J", append),
    ):
        required = required if bench.scale == 1 else ""
        command, baseline = [*outl, "doctor"], parse_logs(root)
        bench.compare(
            work,
            command,
            required,
            baseline=baseline,
            before=before,
            runs=3,
            forks=True,
            with_peer=True,
        )
