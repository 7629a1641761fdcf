"""Merging many conflicts from their history, at two sizes, to show that the cost is linear."""

import os
import shutil
from functools import partial

from measure import OUTL

TAG = ".sync-conflict-20260102-030405-ABCDEFG"


def many_conflicts(bench):
    ratios = []
    for count, required, runs in ((2000, "≤ 100 C", 3), (4000, "", 1)):
        root = bench.directory / f"vault-{count}"
        command = [OUTL, "conflicts", "resolve", "--auto", root]
        work = f"`conflicts resolve --auto`, {count:,} conflicts"
        fill = partial(_fill, bench, root, count)
        ratios.append(bench.compare(work, command, required, before=fill, runs=runs))
        assert not list(root.glob(f"*/*{TAG}*"))
        assert "line 9 " not in (root / "0/note-0.md").read_text()
    print(f"| Twice the conflicts | {ratios[1] / ratios[0]:.1f} times as long | | linear | |")


def _fill(bench, root, count):
    """One side adds a line, and the other adds one and deletes one."""
    shutil.rmtree(root, ignore_errors=True)
    notes = {}
    for number in range(count):
        note = root / f"{number % 20}/note-{number}.md"
        note.parent.mkdir(parents=True, exist_ok=True)
        notes[note] = [f"- line {n} of note {number}, as long as a sentence\n" for n in range(40)]
        note.write_text("".join(notes[note]))
    bench.time([OUTL, "protect", root, "--no-schedule"])
    for note, lines in notes.items():
        note.write_text("".join([*lines, "- water the ferns\n"]))
        other = [*lines[:9], *lines[10:], "- call the bank\n"]
        note.with_name(f"{note.stem}{TAG}.md").write_text("".join(other))
    os.sync()
