"""The job and the watcher as two launch agents."""

import os
import plistlib
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from outl_fs.catalog.schedule import Job
from outl_fs.catalog.schedulers.base import attempt, call, failure, job_name, require_program
from outl_fs.catalog.schedulers.invocation import Invocation
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system import durable

# Exit statuses of launchctl.
_STILL_UNLOADING = 5
_NO_SUCH_SERVICE = 113
_NO_GUI_LOGIN = (112, 125)

# launchd gives an agent 20 seconds to end.
_UNLOAD_SECONDS = 25


class Launchd:
    def __init__(self, store: DeviceStore) -> None:
        folder, name = Path(os.path.expanduser("~"), "Library", "LaunchAgents"), job_name(store)
        # An agent's label is the name of its file.
        self._job, self._watcher = folder / f"{name}.plist", folder / f"{name}-watch.plist"

    def require(self) -> None:
        require_program("launchctl")

    def render(self, job: Job, run: Invocation, watch: Invocation | None) -> dict[str, str]:
        when = {"Minute": job.minute}
        if job.every != "hourly":
            when["Hour"] = job.hour
        if job.every == "weekly":
            when["Weekday"] = job.weekday
        # Unlike StartInterval, this makes up for a run that fell during sleep.
        settings = {"StartCalendarInterval": when, "ProcessType": "Background"}
        agents = {str(self._job): _agent(self._job, run, settings)}
        if watch:
            kept_alive = {"RunAtLoad": True, "KeepAlive": {"SuccessfulExit": False}}
            agents[str(self._watcher)] = _agent(self._watcher, watch, kept_alive)
        return agents

    def install(self, rendered: dict[str, str]) -> list[str]:
        durable.make_directories(self._job.parent, private=False)
        notices = [] if str(self._watcher) in rendered else _remove(self._watcher)
        is_loaded = True
        for path, text in rendered.items():
            durable.replace_file(Path(path), text.encode())
            is_loaded &= _reload(Path(path))
        if not is_loaded:
            notices.append(
                "you are not logged in at this Mac's screen. Nothing runs until you are."
            )
        return notices

    def start_watcher(self, watch: Invocation) -> None:
        if _is_loaded(self._watcher):
            call("launchctl", "kickstart", _target(self._watcher))
        else:
            _reload(self._watcher)

    def remove(self) -> list[str]:
        return _remove(self._watcher) + _remove(self._job)

    def has_traces(self) -> bool:
        return os.path.lexists(self._job) or os.path.lexists(self._watcher)

    def is_active(self) -> bool:
        return self._job.exists() and _is_loaded(self._job)

    def mail_address(self) -> str | None:
        return None


def _agent(plist: Path, invocation: Invocation, settings: Mapping[str, object]) -> str:
    agent = {
        "Label": plist.stem,
        "ProgramArguments": invocation.arguments,
        "EnvironmentVariables": invocation.environment,
        **settings,
    }
    return plistlib.dumps(agent).decode()


def _domain() -> str:
    if sys.platform == "win32":
        raise OutlError("NO_SCHEDULER", "Windows has no launchd", "Choose another --scheduler.")
    return f"gui/{os.getuid()}"


def _target(plist: Path) -> str:
    return f"{_domain()}/{plist.stem}"


def _reload(plist: Path) -> bool:
    """False if there is no login to load the agent into. The next one loads it."""
    # A loaded agent keeps its old definition. Unloading fails harmlessly if there is none.
    attempt("launchctl", "bootout", _target(plist))
    attempt("launchctl", "enable", _target(plist))
    deadline, pause = time.monotonic() + _UNLOAD_SECONDS, 0.05
    while True:
        # `bootout` returns before the agent has gone.
        done = attempt("launchctl", "bootstrap", _domain(), str(plist))
        if done.returncode != _STILL_UNLOADING or time.monotonic() > deadline:
            break
        time.sleep(pause)
        pause = min(2 * pause, 1)
    if done.returncode not in (0, *_NO_GUI_LOGIN):
        raise failure(done)
    return done.returncode == 0


def _remove(plist: Path) -> list[str]:
    if not os.path.lexists(plist):
        return []
    notices = []
    try:
        if _is_loaded(plist):
            call("launchctl", "bootout", _target(plist))
    except OutlError as error:
        notices = [f"{error.message}. An agent already loaded may run until you log out."]
    plist.unlink(missing_ok=True)
    return notices


def _is_loaded(plist: Path) -> bool:
    done = attempt("launchctl", "print", _target(plist))
    if done.returncode not in (0, _NO_SUCH_SERVICE, *_NO_GUI_LOGIN):
        raise failure(done)
    return done.returncode == 0
