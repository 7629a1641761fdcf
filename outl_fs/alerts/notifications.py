"""Sending an alert by each channel, and a report to the owner's own command."""

import subprocess
from typing import NamedTuple

from outl_fs.alerts import desktop, webhook
from outl_fs.alerts.wording import Alert
from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.catalog.schedulers.cron import find_mailer

DESKTOP, WEBHOOK, AFTER, MAIL = "desktop", "webhook", "after", "mail"

_HOOK_SECONDS = 300
_DESKTOP_SEEN = "desktop-seen"


class Delivery(NamedTuple):
    channel: str
    problem: str | None = None
    is_certain: bool = True  # If not, the channel hides its failures.

    @property
    def is_taken(self) -> bool:
        return self.is_certain and not self.problem


def send(records: ScheduleRecords, alert: Alert, *, is_repeat: bool = False) -> list[Delivery]:
    """A repeat leaves out a desktop that may well have shown the alert already."""
    deliveries = []
    if url := records.webhook():
        deliveries.append(Delivery(WEBHOOK, webhook.post(url, alert)))
    is_certain = trusts_desktop(records)
    if (sender := desktop.program()) and (is_certain or not is_repeat):
        deliveries.append(Delivery(DESKTOP, desktop.show(sender, alert), is_certain))
    return deliveries


def trusts_desktop(records: ScheduleRecords) -> bool:
    return desktop.reports_failure() or records.read(_DESKTOP_SEEN) is True


def confirm_desktop(records: ScheduleRecords) -> None:
    """Record that its owner has seen a notification on this desktop."""
    records.write(_DESKTOP_SEEN, True)


def send_mail(address: str, alert: Alert) -> str | None:
    """Mail an alert as cron mails a job's output. Returns why it failed."""
    letter = f"To: {address}\nSubject: {alert.title}\n\n{alert.details}\n"
    return _feed([find_mailer() or "sendmail", "-i", "-t"], letter.encode(errors="replace"))


def run_hook(command: str, report: bytes) -> str | None:
    """Run the owner's `--after` command with the report on stdin. Returns why it failed."""
    return _feed(command, report)


def _feed(command: str | list[str], content: bytes) -> str | None:
    try:
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=content,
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
