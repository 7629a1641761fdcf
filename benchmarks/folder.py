"""Checking a large plain folder again, when little has changed."""

import itertools
import os

from measure import OUTL

USUAL_FILES = 100_000


def spread_and_flat(bench):
    count = USUAL_FILES * bench.scale
    spread, flat = bench.directory / "spread", bench.directory / "flat"
    for number in range(count):
        folder = spread / f"topic-{number // 100}"
        if number % 100 == 0:
            folder.mkdir(parents=True)
        (folder / f"Note about {number}.md").write_text(f"# Note {number}\n\n- water the ferns\n")
    _again(bench, spread, count, "in folders of 100")
    (flat / "topic-0").mkdir(parents=True)
    for folder in spread.iterdir():
        for name in os.listdir(folder):
            os.rename(folder / name, flat / "topic-0" / name)
    _again(bench, flat, count, "in one folder")


def _again(bench, root, count, shape):
    edits = itertools.count()

    def edit():
        (root / "topic-0/Note about 0.md").write_text(f"- edit {next(edits)}\n")

    command = [OUTL, "doctor", root, "--strict"]
    bench.time(command)
    required = "≤ 30 C" if bench.scale == 1 else ""
    bench.compare(
        f"`doctor` again, {count:,} files {shape}", command, required, before=edit, runs=3
    )
