"""Timing whole commands against a baseline taken in the same run."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

OUTL = str(Path(sys.executable).with_name("outl"))
PEER = os.environ.get("OUTL_PEER")  # Another `outl`, to measure beside ours.
LAUNCH = Path(__file__).resolve().with_name("launch.py")
IMPORT_CLICK = [sys.executable, "-c", "import click"]


class Sample(NamedTuple):
    seconds: float
    mebibytes: float
    processor_seconds: float  # Its children's included.


class Bench:
    """A throwaway home, with the store, state and cache in their default places inside it."""

    def __init__(self, directory, scale, corpus):
        """`corpus` is a large workspace to copy, which the first group to need it makes."""
        self.directory = directory
        self.scale = scale
        self.corpus = corpus
        self.home = directory / "home"
        self.store = self.home / ".config" / "outl"
        self.home.mkdir()
        unset = ("OUTL_", "XDG_", "PYTHON")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(unset)}
        self.environment["HOME"] = str(self.home)

    def time(self, command):
        launch = [sys.executable, "-I", "-S", LAUNCH, *map(str, command)]
        printed = subprocess.check_output(launch, env=self.environment, cwd=self.home, text=True)
        code, *figures = printed.split()
        if int(code):
            raise SystemExit(f"{command} exited with {code}")
        return Sample(*map(float, figures))

    def summed_peak(self, command):
        """The most MiB that a command and its children held at once. Shared pages count in each."""
        process = psutil.Popen(
            [*map(str, command)], env=self.environment, cwd=self.home, stdout=subprocess.DEVNULL
        )
        peak = 0
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.005)
        if process.returncode:
            raise SystemExit(f"{command} exited with {process.returncode}")
        return peak / (1 << 20)

    def compare(
        self,
        work,
        command,
        required,
        *,
        baseline=IMPORT_CLICK,
        unit_name="J",
        before=None,
        runs=9,
        forks=False,
        with_peer=False,
        in_detail=False,
    ):
        """Print one row, and return its ratio.

        Baseline and command take turns, so that load falls on both alike.
        """
        ours, theirs = [], []
        # Above the usual size, one run against J already takes a minute.
        for _ in range(runs if self.scale == 1 or baseline is IMPORT_CLICK else 1):
            if before:
                before()
            theirs.append(self.time(baseline))
            ours.append(self.time(command))
        seconds = statistics.median(sample.seconds for sample in ours)
        unit = statistics.median(sample.seconds for sample in theirs)
        name = "C" if baseline is IMPORT_CLICK else unit_name
        peak = max(sample.mebibytes for sample in ours)
        if forks:
            # In a run of its own, because watching takes time from the command.
            if before:
                before()
            peak = max(peak, self.summed_peak(command))
        figure = f"{seconds / unit:.2f} {name}"
        if in_detail:
            figure += _detail(ours, theirs, name)
        print(
            f"| {work} | {figure} | {peak:.0f} MiB | {required} | {name} = {unit * 1000:,.0f} ms |",
            flush=True,
        )
        if PEER and with_peer:
            self._compare_peer(work, [PEER, *command[1:]], unit, name)
        return seconds / unit

    def _compare_peer(self, work, command, unit, name):
        """Last, and after a run to warm it, because it may leave caches in the workspace."""
        self.time(command)
        samples = [self.time(command) for _ in range(3)]
        ratio = statistics.median(sample.seconds for sample in samples) / unit
        peak = max(sample.mebibytes for sample in samples)
        print(f"| {work}, by the peer | {ratio:.2f} {name} | {peak:.0f} MiB | | |", flush=True)


def _detail(ours, theirs, name):
    """Each run against the baseline just before it, and the median of processor time."""
    pairs = list(zip(ours, theirs, strict=True))
    ratios = [run.seconds / unit.seconds for run, unit in pairs]
    busy = statistics.median(run.processor_seconds / unit.processor_seconds for run, unit in pairs)
    each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    return f"; worst {max(ratios):.2f} {name} (of {each}); processor time {busy:.2f} {name}"
