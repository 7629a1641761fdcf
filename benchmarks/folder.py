"""Checking a large plain folder again, when little has changed."""

import itertools
import shutil

from measure import OUTL

USUAL_FILES = 100_000


def spread_and_flat(bench):
    count = USUAL_FILES * bench.scale
    _again(bench, count, 100, "in folders of 100")
    _again(bench, count, count, "in one folder")


def _again(bench, count, per_folder, shape):
    root = bench.directory / f"vault-{per_folder}"
    for number in range(count):
        folder = root / f"topic-{number // per_folder}"
        if number % per_folder == 0:
            folder.mkdir(parents=True)
        (folder / f"Note about {number}.md").write_text(f"# Note {number}\n\n- water the ferns\n")
    edits = itertools.count()

    def edit():
        (root / "topic-0/Note about 0.md").write_text(f"- edit {next(edits)}\n")

    command = [OUTL, "doctor", root, "--strict"]
    bench.time(command)
    required = "≤ 30 C" if bench.scale == 1 else ""
    bench.compare(
        f"`doctor` again, {count:,} files {shape}", command, required, before=edit, runs=3
    )
    shutil.rmtree(root)
