"""Sending news to the desktop, and a report to the owner's own command."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

_HOOK_SECONDS = 300


def notify_desktop(message: str) -> None:
    """Show a notification if there is a desktop. It may interpret markup, so send no paths."""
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
    if done.returncode == 0:
        return None
    complaint = done.stderr.decode(errors="replace").strip()[-500:]
    return f"it exited with {done.returncode}. {complaint}".strip()
