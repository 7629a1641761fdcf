"""Start-up, and collecting a store that is mostly stale."""

import os
import shutil
import sys
import time

from measure import OUTL

from outl_fs.system import ulid


def start_up(bench):
    for flag in ("--version", "--help"):
        bench.compare(f"`{flag}`", [OUTL, flag], "≤ 1.5 C", runs=21, with_peer=True)


def repair(bench):
    total, stale = 1208 * bench.scale, 1166 * bench.scale
    actors, roots = bench.store / "actors", bench.directory / "roots"
    for number in range(stale, total):
        (roots / str(number)).mkdir(parents=True)

    def fill():
        shutil.rmtree(actors, ignore_errors=True)
        actors.mkdir(parents=True)
        machine, device, long_ago = ulid.fresh(), roots.stat().st_dev, time.time() - 40 * 86400
        for number in range(total):
            file = actors / ulid.fresh()
            root = roots / str(number)
            file.write_text(f"actor={ulid.fresh()}\nroot={root}\nmachine={machine}\ndev={device}\n")
            os.utime(file, (long_ago, long_ago))
        os.sync()

    runs = 9 if bench.scale == 1 else 3
    work = f"{stale:,} of {total:,} bindings stale"
    required = "≤ 8 C" if bench.scale == 1 else ""
    bench.compare(
        f"`doctor --repair`, {work}", [OUTL, "doctor", "--repair"], required, before=fill, runs=runs
    )
    assert len(os.listdir(actors)) == total - stale
    bench.environment["OUTL_DEVICE_DIR"] = str(bench.store)
    sweep = [sys.executable, "-m", "outl_fs.cli.sweep"]
    bench.compare(f"The sweep, {work}", sweep, required, before=fill, runs=runs)
    assert len(os.listdir(actors)) == total - stale
