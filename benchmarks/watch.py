"""What the watcher costs while idle, and how soon it reports."""

import json
import shutil
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
from measure import OUTL
from notes import USUAL_PAGES, make_workspace

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support.mounts import wait_until
from tests.support.syncthing import SyncthingPair
from tests.support.vault import prose
from tests.support.watching import Webhook

IDLE_SECONDS = 4
GIVE_UP_SECONDS = 120
ALARMS = 5
VAULT_NOTES = 13_000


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
    bench.time([OUTL, "workspace", "forget", root])
    alarm(bench)


def alarm(bench):
    """From a stale edit landing by real Syncthing, to the alert's arrival at a webhook."""
    desk, phone = bench.directory / "desk", bench.directory / "phone"
    desk.mkdir()
    for number in range(ALARMS):
        (desk / f"{number}.md").write_text(prose(number))
    # The bulk of the vault is checked but not synced, to spare a long first transfer.
    (desk / ".stignore").write_text("/bulk\n")
    for number in range(VAULT_NOTES * bench.scale):
        note = desk / f"bulk/{number // 100}/{number}.md"
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(prose(f"bulk {number}", 3) * 20)
    with Webhook() as webhook, SyncthingPair(bench.directory / "syncthing", desk, phone) as pair:
        pair[0].belong_to(bench.home)
        # A scheduler that accepts everything, so that nothing is installed on this machine.
        systemctl = bench.directory / "bin/systemctl"
        systemctl.parent.mkdir()
        systemctl.symlink_to(shutil.which("true"))
        environment = bench.environment | {"PATH": str(systemctl.parent)}
        protect = [OUTL, "protect", desk, "--notify", webhook.url]
        subprocess.run(protect, env=environment, check=True, capture_output=True)
        command = [OUTL, "watch", "--service", "--json"]
        with psutil.Popen(command, env=environment, stdout=subprocess.PIPE) as watcher:
            try:
                _wait_for(watcher, "watching")
                delays = [_lose_a_note(pair, webhook, n) for n in range(ALARMS)]
            finally:
                watcher.terminate()
    print(
        f"| `watch --service` alerts of an overwrite, {VAULT_NOTES * bench.scale:,} notes "
        f"| {statistics.median(delays):.2f} s, at most {max(delays):.2f} s | | ≤ 5 s | |"
    )


def _lose_a_note(pair, webhook, number):
    ours, theirs = (pair[side].folder / f"{number}.md" for side in (0, 1))
    typed, stale = prose(number) + prose(f"typed {number}"), prose(number) + prose(-1 - number, 1)
    written_at = time.monotonic()
    ours.write_text(typed)
    pair[0].scan()
    wait_until(lambda: theirs.exists() and theirs.read_text() == typed, "the note to arrive")
    time.sleep(max(0, written_at + 10 - time.monotonic()))
    theirs.write_text(stale)
    pair[1].scan()
    wait_until(lambda: ours.read_text() == stale, "the stale edit to arrive")
    title = webhook.wait_for(number + 1).title
    if ours.name not in title or "phone" not in title:
        raise SystemExit(f"the alert names the wrong thing: {title}")
    return time.time() - ours.stat().st_ctime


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
