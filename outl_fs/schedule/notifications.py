"""What a run asks of the machine around it: priority, the battery, the desktop, a hook."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil

_LOW_BATTERY_PERCENT = 30
_NICENESS = 10
_HOOK_SECONDS = 300


def take_low_priority() -> None:
    with suppress(OSError, psutil.Error):
        process = psutil.Process()
        if sys.platform == "win32":
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            process.nice(max(process.nice(), _NICENESS))
        if sys.platform == "linux":
            # The lowest ordinary class: an idle one could starve while it holds a lock.
            process.ionice(psutil.IOPRIO_CLASS_BE, 7)


def battery_is_low() -> bool:
    with suppress(OSError, AttributeError, ValueError):
        battery = psutil.sensors_battery()
        return bool(
            battery and not battery.power_plugged and battery.percent < _LOW_BATTERY_PERCENT
        )
    return False


def notify_desktop(message: str) -> None:
    """Where there is one. Give it counts only, since notifications interpret markup."""
    environment = dict(os.environ)
    if sys.platform == "darwin":
        script = 'on run argv\ndisplay notification (item 1 of argv) with title "outl"\nend run'
        command = ["/usr/bin/osascript", "-e", script, message]
    elif sys.platform == "linux" and (program := shutil.which("notify-send")):
        # cron passes on no session, but its bus is in a known place.
        if os.path.exists(bus := f"/run/user/{os.getuid()}/bus"):
            environment.setdefault("DBUS_SESSION_BUS_ADDRESS", f"unix:path={bus}")
        command = [program, "--", "outl", message]
    else:
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(command, env=environment, capture_output=True, timeout=10, check=False)


def run_hook(command: str, report: bytes) -> str | None:
    """Run the owner's `--after` command with the report on stdin. Returns why it failed."""
    try:
        done = subprocess.run(
            command,
            shell=True,
            input=report,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=_HOOK_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = done.stderr.decode(errors="replace").strip()[-500:]
    return f"it exited with {done.returncode}. {said}".strip() if done.returncode else None
