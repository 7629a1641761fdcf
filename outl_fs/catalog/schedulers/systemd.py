"""The job as a timer and a service of the user's systemd, and the watcher as another service."""

import getpass
import os
import re
from pathlib import Path

from outl_fs.catalog.schedule import Job
from outl_fs.catalog.schedulers.base import attempt, call, failure, job_name
from outl_fs.catalog.schedulers.invocation import Invocation
from outl_fs.device import locations
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system import durable

_WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")


class Systemd:
    def __init__(self, store: DeviceStore) -> None:
        name = job_name(store)
        self._folder = locations.global_config_directory().parent / "systemd" / "user"
        self._service = self._folder / f"{name}.service"
        self._timer = self._folder / f"{name}.timer"
        self._watcher = self._folder / f"{name}-watch.service"

    def require(self) -> None:
        _systemctl("list-timers")

    def render(self, job: Job, run: Invocation, watch: Invocation | None) -> dict[str, str]:
        service = [
            "[Unit]",
            "Description=Check this device's outl workspaces",
            "",
            "[Service]",
            "Type=oneshot",
            *_command_settings(run),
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
        if watch:
            units[self._watcher] = [
                "[Unit]",
                "Description=Watch this device's notes",
                "",
                "[Service]",
                "Restart=on-failure",
                "RestartSec=10",
                "RestartPreventExitStatus=203",  # The program has been uninstalled.
                *_command_settings(watch),
                "",
                "[Install]",
                "WantedBy=default.target",
            ]
        return {str(path): "\n".join(lines) + "\n" for path, lines in units.items()}

    def install(self, rendered: dict[str, str]) -> list[str]:
        durable.make_directories(self._folder, private=False)
        for path, text in rendered.items():
            durable.replace_file(Path(path), text.encode())
        if str(self._watcher) not in rendered and os.path.lexists(self._watcher):
            _systemctl("disable", "--now", self._watcher.name)
            self._watcher.unlink(missing_ok=True)
        _systemctl("daemon-reload")
        if str(self._watcher) in rendered:
            _systemctl("enable", self._watcher.name)
        _systemctl("enable", self._timer.name)
        _systemctl("restart", self._timer.name)
        if os.path.exists(f"/var/lib/systemd/linger/{getpass.getuser()}"):
            return []
        return ["nothing runs while you are logged out, unless you `loginctl enable-linger`."]

    def start_watcher(self, watch: Invocation) -> None:
        _systemctl("restart", self._watcher.name)

    def remove(self) -> list[str]:
        notices = []
        try:
            _systemctl("disable", "--now", self._timer.name)
            if os.path.lexists(self._watcher):
                _systemctl("disable", "--now", self._watcher.name)
        except OutlError as error:
            notices = [f"{error.message}. What is already loaded may fire until systemd reloads."]
        links = (
            self._folder / "timers.target.wants" / self._timer.name,
            self._folder / "default.target.wants" / self._watcher.name,
        )
        for path in (*links, self._watcher, self._timer, self._service):
            path.unlink(missing_ok=True)
        if not notices:
            # A run that found an error has left its service listed as failed.
            attempt("systemctl", "--user", "reset-failed", self._service.name, self._watcher.name)
            _systemctl("daemon-reload")
        return notices

    def has_traces(self) -> bool:
        return any(map(os.path.lexists, (self._timer, self._service, self._watcher)))

    def is_active(self) -> bool:
        if not (self._timer.exists() and self._service.exists()):
            return False
        done = attempt("systemctl", "--user", "is-active", self._timer.name)
        # It names a state whenever it reached the manager.
        if done.returncode and not done.stdout.strip():
            raise failure(done)
        return done.returncode == 0

    def mail_address(self) -> str | None:
        return None


def _command_settings(invocation: Invocation) -> list[str]:
    variables = [_quoted(f"{name}={value}") for name, value in invocation.environment.items()]
    return [
        *(f"Environment={each}" for each in variables),
        f"ExecStart={_command_line(invocation.arguments)}",
    ]


def _systemctl(*arguments: str) -> None:
    call("systemctl", "--user", *arguments)


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _command_line(arguments: list[str]) -> str:
    if re.search(r"""["'\\$]""", arguments[0]):
        # systemd takes these characters in an argument, but not reliably in the program's path.
        arguments = ["/bin/sh", "-c", 'exec "$0" "$@"', *arguments]
    return " ".join(_quoted(word).replace("$", "$$") for word in arguments)
