"""The job as a timer and a service of the user's systemd."""

import getpass
import os
import re
from pathlib import Path

from outl_fs.catalog.schedule import Job
from outl_fs.device import locations
from outl_fs.errors import OutlError
from outl_fs.schedule.schedulers.base import attempt, call, failure
from outl_fs.schedule.schedulers.invocation import Invocation
from outl_fs.system import durable

_WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")


class Systemd:
    def __init__(self, name: str) -> None:
        self._folder = locations.global_config_directory().parent / "systemd" / "user"
        self._service = self._folder / f"{name}.service"
        self._timer = self._folder / f"{name}.timer"

    def require(self) -> None:
        _systemctl("list-timers")

    def render(self, job: Job, invocation: Invocation) -> dict[str, str]:
        settings = [_quoted(f"{name}={value}") for name, value in invocation.environment.items()]
        service = [
            "[Unit]",
            "Description=Check this device's outl workspaces",
            "",
            "[Service]",
            "Type=oneshot",
            *(f"Environment={each}" for each in settings),
            f"ExecStart={_command_line(invocation.arguments)}",
        ]
        day = f"{_WEEKDAYS[job.weekday]} " if job.every == "weekly" else ""
        hour = "*" if job.every == "hourly" else f"{job.hour:02}"
        timer = [
            "[Unit]",
            f"Description=Check this device's outl workspaces {job.every}",
            "",
            "[Timer]",
            f"OnCalendar={day}*-*-* {hour}:{job.minute:02}:00",
            "Persistent=true",
            "",
            "[Install]",
            "WantedBy=timers.target",
        ]
        units = {self._service: service, self._timer: timer}
        return {str(path): "\n".join(lines) + "\n" for path, lines in units.items()}

    def install(self, rendered: dict[str, str]) -> list[str]:
        durable.make_directories(self._folder, private=False)
        for path, text in rendered.items():
            durable.replace_file(Path(path), text.encode())
        _systemctl("daemon-reload")
        _systemctl("enable", self._timer.name)
        _systemctl("restart", self._timer.name)
        if os.path.exists(f"/var/lib/systemd/linger/{getpass.getuser()}"):
            return []
        return ["the timer rests while you are logged out, unless you `loginctl enable-linger`."]

    def remove(self) -> list[str]:
        notices = []
        try:
            _systemctl("disable", "--now", self._timer.name)
        except OutlError as error:
            notices = [f"{error.message}. A timer already loaded may fire until systemd reloads."]
        link = self._folder / "timers.target.wants" / self._timer.name
        for path in (link, self._timer, self._service):
            path.unlink(missing_ok=True)
        if not notices:
            _systemctl("daemon-reload")
        return notices

    def has_traces(self) -> bool:
        return os.path.lexists(self._timer) or os.path.lexists(self._service)

    def is_active(self) -> bool:
        if not (self._timer.exists() and self._service.exists()):
            return False
        done = attempt("systemctl", "--user", "is-active", self._timer.name)
        # It names a state whenever it reached the manager.
        if done.returncode and not done.stdout.strip():
            raise failure(done)
        return done.returncode == 0


def _systemctl(*arguments: str) -> None:
    call("systemctl", "--user", *arguments)


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _command_line(arguments: list[str]) -> str:
    if re.search(r"""["'\\$]""", arguments[0]):
        # systemd takes these characters in an argument, but not reliably in the program's path.
        arguments = ["/bin/sh", "-c", 'exec "$0" "$@"', *arguments]
    return " ".join(_quoted(word).replace("$", "$$") for word in arguments)
