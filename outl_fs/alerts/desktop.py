"""Showing an alert on the desktop. Its text is passed as data, and never as part of a script."""

import html
import os
import subprocess
import sys

from outl_fs.alerts.wording import Alert
from outl_fs.errors import cause_of
from outl_fs.system.programs import find_program, windows_program

_PATIENCE_SECONDS = 20
_OSASCRIPT = "/usr/bin/osascript"
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)
# A toast needs the id of an installed app, so it borrows PowerShell's.
_TOAST = "; ".join(
    [
        "$ErrorActionPreference = 'Stop'",
        "$manager = [Windows.UI.Notifications.ToastNotificationManager,"
        " Windows.UI.Notifications, ContentType = WindowsRuntime]",
        "$xml = $manager::GetTemplateContent('ToastText02')",
        "$lines = $xml.GetElementsByTagName('text')",
        "$null = $lines.Item(0).AppendChild($xml.CreateTextNode($env:OUTL_ALERT_TITLE))",
        "$null = $lines.Item(1).AppendChild($xml.CreateTextNode($env:OUTL_ALERT_DETAILS))",
        "$notifier = $manager::CreateToastNotifier("
        r"'{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe')",
        "$notifier.Show([Windows.UI.Notifications.ToastNotification]::new($xml))",
        "Write-Output ([string]$notifier.Setting)",
    ]
)


def program() -> str | None:
    """What shows notifications here."""
    if sys.platform == "darwin":
        return find_program(_OSASCRIPT)
    if sys.platform == "win32":
        return find_program(windows_program(r"WindowsPowerShell\v1.0\powershell.exe"))
    return find_program("notify-send")


def is_present() -> bool:
    """Whether this seems to be a machine with a desktop."""
    has_display = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))
    return program() is not None and (has_display or sys.platform in ("darwin", "win32"))


def reports_failure() -> bool:
    """osascript exits 0 even when it is not allowed to show anything."""
    return sys.platform != "darwin"


def show(sender: str, alert: Alert) -> str | None:
    """Have `program()` show an alert. Returns why it did not, as far as that is known."""
    environment = dict(os.environ)
    if sys.platform == "darwin":
        arguments = ["-e", _APPLESCRIPT, "--", alert.title, alert.details]
    elif sys.platform == "win32":
        environment |= {"OUTL_ALERT_TITLE": alert.title, "OUTL_ALERT_DETAILS": alert.details}
        arguments = ["-NoProfile", "-NonInteractive", "-Command", _TOAST]
    else:
        # cron passes on no session, but its bus is in a known place.
        if os.path.exists(bus := f"/run/user/{os.getuid()}/bus"):
            environment.setdefault("DBUS_SESSION_BUS_ADDRESS", f"unix:path={bus}")
        # The body, unlike the title, is read for markup and for backslash escapes.
        body = html.escape(alert.details, quote=False).replace("\\", "\\\\")
        urgency = "critical" if alert.is_urgent else "normal"
        arguments = ["--app-name=outl", f"--urgency={urgency}", "--", alert.title, body]
    try:
        done = subprocess.run(
            [sender, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
    except OSError as error:
        return f"{sender}: {cause_of(error)}"
    except subprocess.TimeoutExpired:
        return f"{sender} gave no answer"
    if done.returncode:
        complaint = " ".join(done.stderr.decode(errors="replace").split())[:200]
        return f"{sender} exited with {done.returncode}. {complaint}".strip()
    if sys.platform == "win32" and done.stdout.strip() != b"Enabled":
        return "notifications from Windows PowerShell are not turned on"
    return None
