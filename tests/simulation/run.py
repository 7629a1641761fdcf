"""Runs many seeds of the simulation, on every core. See docs/internals/testing.md."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.simulation.world import simulate


def attempt(seed):
    """What was counted, or else the story of the failure."""
    in_memory = "/dev/shm" if os.path.isdir("/dev/shm") else None
    with tempfile.TemporaryDirectory(dir=in_memory) as directory:
        try:
            return simulate(Path(directory), seed)
        except AssertionError as error:
            return str(error)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--stories", type=Path, help="a folder for the story of each failure")
    # Each run spends some of its time waiting for sync.
    parser.add_argument("--jobs", type=int, default=2 * (os.cpu_count() or 1))
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    total, failures = Counter(), 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for seed, result in zip(seeds, pool.map(attempt, seeds), strict=True):
            if isinstance(result, Counter):
                total += result
                continue
            failures += 1
            print(f"seed {seed}: {result.splitlines()[-1]}", flush=True)
            if options.stories:
                options.stories.mkdir(parents=True, exist_ok=True)
                (options.stories / f"{seed}.txt").write_text(result)
    for name, count in sorted(total.items()):
        print(f"{count:>9,}  {name}")
    print(f"{len(seeds):,} seeds, {failures:,} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
