"""The job as a launch agent."""

import os
import plistlib
from pathlib import Path

from outl_fs.catalog.schedule import Job
from outl_fs.errors import OutlError
from outl_fs.schedule.schedulers.base import attempt, call, failure, require_program
from outl_fs.schedule.schedulers.invocation import Invocation
from outl_fs.system import durable

_NO_SUCH_SERVICE = 113


class Launchd:
    def __init__(self, name: str) -> None:
        self._label = name
        self._plist = Path(os.path.expanduser("~"), "Library", "LaunchAgents", f"{name}.plist")

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{self._label}"

    def require(self) -> None:
        require_program("launchctl")

    def render(self, job: Job, invocation: Invocation) -> dict[str, str]:
        when = {"Minute": job.minute}
        if job.every != "hourly":
            when["Hour"] = job.hour
        if job.every == "weekly":
            when["Weekday"] = job.weekday
        agent = {
            "Label": self._label,
            "ProgramArguments": invocation.arguments,
            "EnvironmentVariables": invocation.environment,
            # Unlike StartInterval, this makes up for a run that fell during sleep.
            "StartCalendarInterval": when,
            "ProcessType": "Background",
        }
        return {str(self._plist): plistlib.dumps(agent).decode()}

    def install(self, rendered: dict[str, str]) -> list[str]:
        durable.make_directories(self._plist.parent, private=False)
        durable.replace_file(self._plist, rendered[str(self._plist)].encode())
        # A loaded agent keeps its old definition. Unloading fails harmlessly if there is none.
        attempt("launchctl", "bootout", self._target)
        call("launchctl", "bootstrap", self._domain, str(self._plist))
        return []

    def remove(self) -> list[str]:
        notices = []
        try:
            if self._is_loaded():
                call("launchctl", "bootout", self._target)
        except OutlError as error:
            notices = [f"{error.message}. An agent already loaded may run until you log out."]
        self._plist.unlink(missing_ok=True)
        return notices

    def has_traces(self) -> bool:
        return os.path.lexists(self._plist)

    def is_active(self) -> bool:
        return self._plist.exists() and self._is_loaded()

    def _is_loaded(self) -> bool:
        done = attempt("launchctl", "print", self._target)
        if done.returncode not in (0, _NO_SUCH_SERVICE):
            raise failure(done)
        return done.returncode == 0
