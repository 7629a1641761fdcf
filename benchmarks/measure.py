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
IMPORT_CLICK = [sys.executable, "-c", "import click"]


class Sample(NamedTuple):
    seconds: float
    mebibytes: float


class Bench:
    """A throwaway home, with the store, state and cache in their default places inside it."""

    def __init__(self, directory, scale, corpus=None):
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
        started = time.perf_counter()
        process = subprocess.Popen(
            [*map(str, command)], env=self.environment, cwd=self.home, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{command} exited with {process.returncode}")
        return Sample(seconds, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)))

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
    ):
        """Print one row. Baseline and command take turns, so that load falls on both alike."""
        ours, theirs = [], []
        # Above the usual size, one run against J already takes a minute.
        for _ in range(runs if self.scale == 1 or baseline is IMPORT_CLICK else 1):
            if before:
                before()
            theirs.append(self.time(baseline).seconds)
            ours.append(self.time(command))
        seconds = statistics.median(sample.seconds for sample in ours)
        unit = statistics.median(theirs)
        name = "C" if baseline is IMPORT_CLICK else unit_name
        peak = max(sample.mebibytes for sample in ours)
        if forks:
            # In a run of its own, because watching takes time from the command.
            if before:
                before()
            peak = max(peak, self.summed_peak(command))
        print(
            f"| {work} | {seconds / unit:.2f} {name} | {peak:.0f} MiB | {required} "
            f"| {name} = {unit * 1000:,.0f} ms |",
            flush=True,
        )
        if PEER and with_peer:
            self._compare_peer(work, [PEER, *command[1:]], unit, name)

    def _compare_peer(self, work, command, unit, name):
        """Last, and after a run to warm it, because it may leave caches in the workspace."""
        self.time(command)
        samples = [self.time(command) for _ in range(3)]
        ratio = statistics.median(sample.seconds for sample in samples) / unit
        peak = max(sample.mebibytes for sample in samples)
        print(f"| {work}, by the peer | {ratio:.2f} {name} | {peak:.0f} MiB | | |", flush=True)
