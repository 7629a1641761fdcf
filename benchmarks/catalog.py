"""What a name or ref adds to a command, and listing a large catalog."""

import json
import statistics
import subprocess
import sys

from measure import OUTL

USUAL_ENTRIES = 1000
INIT_MANY = """
import sys
from pathlib import Path
from outl_fs.device.store import DeviceStore
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.opening import initialise
for number in range(int(sys.argv[2])):
    initialise(Layout(Path(sys.argv[1], str(number))), DeviceStore())
"""


def refs_and_listing(bench):
    root, total = bench.directory / "notes", USUAL_ENTRIES * bench.scale
    bench.time([OUTL, "init", root])
    bench.time([OUTL, "-w", root, "name", "set", "garden"])
    bench.time([sys.executable, "-c", INIT_MANY, bench.directory / "roots", total - 1])
    listing = [OUTL, "workspace", "list", "--json"]
    listed = json.loads(subprocess.check_output(listing, env=bench.environment))
    assert len(listed["data"]["workspaces"]) == total

    for kind, word in (("name", "garden"), ("ref", "workspace:1")):
        against_path(bench, f"`daily append` by {kind}, {total:,} entries", word, root)
    required = "≤ 6 C" if bench.scale == 1 else ""
    bench.compare(f"`workspace list`, {total:,} entries", listing, required)


def against_path(bench, work, word, root, runs=21):
    """Print one row, whose baseline P is the same command given the path."""

    def append(workspace):
        return bench.time([OUTL, "-w", workspace, "daily", "append", "--text", "water the ferns"])

    append(root)
    by_path, by_word = zip(*((append(root), append(word)) for _ in range(runs)), strict=True)
    unit = statistics.median(sample.seconds for sample in by_path)
    seconds = statistics.median(sample.seconds for sample in by_word)
    peak = max(sample.mebibytes for sample in by_word)
    print(
        f"| {work} | {seconds / unit:.2f} P | {peak:.0f} MiB | < 1.1 P "
        f"| P = {unit * 1000:,.0f} ms, by path |",
        flush=True,
    )
