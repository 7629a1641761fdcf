"""What the watcher costs while idle, and how soon it reports."""

import json
import subprocess
import threading
import time

import psutil
from measure import OUTL
from notes import USUAL_PAGES, make_workspace

IDLE_SECONDS = 4
GIVE_UP_SECONDS = 120


def idle_and_delay(bench):
    root = make_workspace(bench)
    size = f"{USUAL_PAGES * bench.scale:,} pages"
    command = [OUTL, "watch", "--json", str(root)]
    with psutil.Popen(command, env=bench.environment, stdout=subprocess.PIPE) as watcher:
        deadline = threading.Timer(GIVE_UP_SECONDS * bench.scale, watcher.terminate)
        deadline.start()
        try:
            _wait_for(watcher, "watching")
            _idle(watcher, size)
            page, log = next(root.glob("pages/*.md")), next(root.glob("ops/*.jsonl"))
            copy = page.with_suffix(".sync-conflict-20260102-030405-ABCDEFG.md")
            copy.write_text("- written elsewhere\n")
            _delay(watcher, "finding", f"a conflict copy, {size}", "≤ 2 s")
            log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-5]))
            _delay(watcher, "shrunk", f"a rollback, {size}", "≤ 2 s")
            _delay(watcher, "finding", "which ops it lost, after a further", "")
        finally:
            deadline.cancel()
            watcher.terminate()


def _wait_for(watcher, event):
    if not any(json.loads(line)["data"]["event"] == event for line in watcher.stdout):
        raise SystemExit(f"the watcher ended before any `{event}` event")


def _usage(watcher):
    family = [each for each in (watcher, *watcher.children()) if each.status() != "zombie"]
    seconds = sum(sum(each.cpu_times()[:4]) for each in family)
    return seconds, sum(each.memory_info().rss for each in family) / (1 << 20)


def _idle(watcher, size):
    time.sleep(1)
    cpu_before, memory_before = _usage(watcher)
    time.sleep(IDLE_SECONDS)
    cpu, memory = _usage(watcher)
    print(
        f"| `watch`, idle, {size} | {(cpu - cpu_before) / IDLE_SECONDS:.1%} of a core "
        f"| {memory:.0f} MiB ({memory - memory_before:+.1f}) | < 1%, flat | |",
        flush=True,
    )


def _delay(watcher, event, what, required):
    started = time.perf_counter()
    _wait_for(watcher, event)
    print(f"| `watch` reports {what} | {time.perf_counter() - started:.2f} s | | {required} | |")
