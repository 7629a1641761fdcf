"""Checking a large workspace for the first time, and again after a few new ops; and salvage."""

import shutil
import sys
from functools import partial

from measure import OUTL
from notes import MAKE_WORKSPACE, USUAL_PAGES, make_workspace, parse_logs


def first_and_again(bench):
    root = make_workspace(bench)
    size, outl = f"{USUAL_PAGES * bench.scale:,} pages", [OUTL, "-w", root]

    def forget_everything():
        shutil.rmtree(bench.home)
        bench.home.mkdir()

    def append():
        bench.time([*outl, "daily", "append", "--text", "water the ferns"])

    is_usual = bench.scale == 1
    compare = partial(bench.compare, baseline=parse_logs(root), forks=True, with_peer=True)
    compare(
        f"First `doctor`, {size}",
        [*outl, "doctor"],
        "≤ 2 J in five runs of five, ≤ 2.5 J of processor time, ≤ 250 MiB" if is_usual else "",
        before=forget_everything,
        runs=5,
        in_detail=True,
    )
    compare(
        f"`doctor` after a few new ops, {size}",
        [*outl, "doctor"],
        "≤ 0.2 J" if is_usual else "",
        before=append,
        runs=3,
    )


def zeroed_lines(bench):
    """Four times the damage must take no more than four times as long."""
    seconds = []
    for count in (1200 * bench.scale, 4800 * bench.scale):
        root = bench.directory / f"zeroed-{count}"
        bench.time([sys.executable, MAKE_WORKSPACE, root, "--pages", count // 10])
        bench.time([OUTL, "-w", root, "page", "list"])
        log = max(root.glob("ops/*.jsonl"), key=lambda each: each.stat().st_size)
        lines = log.read_bytes().split(b"\n")
        for number in range(0, 2 * count, 2):
            lines[number] = bytes(len(lines[number]))
        log.write_bytes(b"\n".join(lines))
        seconds.append(bench.time([OUTL, "-w", root, "salvage"]).seconds)
    ratio = seconds[1] / seconds[0]
    print(f"| `salvage`, four times as many zeroed lines | {ratio:.1f} times | | ≤ 4.4 | |")
