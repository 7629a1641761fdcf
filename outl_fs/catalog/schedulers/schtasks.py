"""The job and the watcher as two tasks of Windows' Task Scheduler."""

import getpass
import json
import os
import re
import subprocess
import sys
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

from outl_fs.catalog.schedule import Job, ScheduleRecords
from outl_fs.catalog.schedulers import windowless
from outl_fs.catalog.schedulers.base import attempt, call, job_name
from outl_fs.catalog.schedulers.invocation import Invocation
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system import durable, patient
from outl_fs.system.programs import windows_program

# Elements by name. Each holds text or more elements.
_Tree = dict[str, "str | _Tree"]

_NAMESPACE = "http://schemas.microsoft.com/windows/2004/02/mit/task"
_WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


class TaskScheduler:
    def __init__(self, store: DeviceStore) -> None:
        folder, name = ScheduleRecords(store).directory, job_name(store)
        # A task has the name of the file that it was made from.
        self._job, self._watcher = folder / f"{name}.xml", folder / f"{name}-watch.xml"
        self._program = windows_program("schtasks.exe")

    def require(self) -> None:
        if not os.path.isfile(self._program):
            hint = "Task Scheduler is part of Windows. Choose another --scheduler."
            raise OutlError("NO_SCHEDULER", f"there is no {self._program}", hint)

    def render(self, job: Job, run: Invocation, watch: Invocation | None) -> dict[str, str]:
        purpose = f"Check this device's notes {job.every}"
        tasks = {str(self._job): _task(purpose, _job_trigger(job), run, "PT12H")}
        if watch:
            triggers: _Tree = {
                # Without a user it would mean anyone's logon, which takes an administrator.
                "LogonTrigger": {"UserId": _user()},
                # This brings back a watcher that has ended, and is ignored while one runs.
                "TimeTrigger": _repeated("PT5M", f"{date.today()}T00:00:00"),
            }
            tasks[str(self._watcher)] = _task("Watch this device's notes", triggers, watch, "PT0S")
        return tasks

    def install(self, rendered: dict[str, str]) -> list[str]:
        for path, text in rendered.items():
            file = Path(path)
            durable.make_directories(file.parent)
            durable.replace_file(file, text.encode("utf-16"))
            call(self._program, "/Create", "/TN", file.stem, "/XML", path, "/F")
        if str(self._watcher) not in rendered:
            self._delete(self._watcher)
        return []

    def start_watcher(self, watch: Invocation) -> None:
        call(self._program, "/Run", "/TN", self._watcher.stem)

    def remove(self) -> list[str]:
        self._delete(self._watcher)
        self._delete(self._job)
        return []

    def _delete(self, file: Path) -> None:
        done = attempt(self._program, "/Delete", "/TN", file.stem, "/F")
        # Its messages are translated, so only a query tells a refusal from a missing task.
        if done.returncode and self._definition(file):
            call(self._program, "/Delete", "/TN", file.stem, "/F")
        patient.unlink(file, missing_ok=True)

    def has_traces(self) -> bool:
        if self._job.exists() or self._watcher.exists():
            return True
        return sys.platform == "win32" and bool(self._definition(self._job))

    def is_active(self) -> bool:
        definition = self._definition(self._job)
        if definition == b"":
            raise OutlError("SCHEDULER_FAILED", "`schtasks /Query` printed nothing")
        return definition is not None and not re.search(rb"<Enabled>\s*false", definition)

    def _definition(self, file: Path) -> bytes | None:
        done = attempt(self._program, "/Query", "/TN", file.stem, "/XML")
        # Only its ASCII is read, whether it comes in UTF-16 or in a code page.
        return None if done.returncode else done.stdout.replace(b"\0", b"")

    def mail_address(self) -> str | None:
        return None


def _user() -> str:
    name = os.environ.get("USERNAME") or getpass.getuser()
    domain = os.environ.get("USERDOMAIN")
    return f"{domain}\\{name}" if domain else name


def _repeated(interval: str, start: str) -> _Tree:
    return {"Repetition": {"Interval": interval}, "StartBoundary": start}


def _job_trigger(job: Job) -> _Tree:
    if job.every == "hourly":
        return {"TimeTrigger": _repeated("PT1H", f"{date.today()}T00:{job.minute:02}:00")}
    trigger: _Tree = {"StartBoundary": f"{date.today()}T{job.hour:02}:{job.minute:02}:00"}
    if job.every == "daily":
        trigger["ScheduleByDay"] = {"DaysInterval": "1"}
    else:
        days: _Tree = {_WEEKDAYS[job.weekday]: {}}
        trigger["ScheduleByWeek"] = {"DaysOfWeek": days, "WeeksInterval": "1"}
    return {"CalendarTrigger": trigger}


def _task(purpose: str, triggers: _Tree, invocation: Invocation, time_limit: str) -> str:
    principal: _Tree = {"UserId": _user(), "LogonType": "InteractiveToken"}
    content: _Tree = {
        "RegistrationInfo": {"Description": purpose},
        "Triggers": triggers,
        "Principals": {"Principal": principal},
        "Settings": {
            "MultipleInstancesPolicy": "IgnoreNew",
            # By default a task does not run on a battery, and is ended after three days.
            "DisallowStartIfOnBatteries": "false",
            "StopIfGoingOnBatteries": "false",
            "StartWhenAvailable": "true",
            "ExecutionTimeLimit": time_limit,
        },
        "Actions": {"Exec": _action(invocation)},
    }
    task = ElementTree.Element("Task", version="1.2", xmlns=_NAMESPACE)
    _fill(task, content)
    ElementTree.indent(task)
    text = ElementTree.tostring(task, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-16"?>\n{text}\n'


def _action(invocation: Invocation) -> _Tree:
    pythonw = Path(sys.executable).with_name("pythonw.exe")
    # Task Scheduler would replace %NAME% and $(Arg0).
    given = [
        json.dumps(each).replace("%", "\\u0025").replace("$", "\\u0024")
        for each in (invocation.environment, invocation.arguments)
    ]
    return {
        "Command": f'"{pythonw if pythonw.exists() else sys.executable}"',
        "Arguments": subprocess.list2cmdline(["-I", windowless.__file__, *given]),
    }


def _fill(parent: ElementTree.Element, content: _Tree) -> None:
    for name, value in content.items():
        element = ElementTree.SubElement(parent, name)
        if isinstance(value, str):
            element.text = value
        else:
            _fill(element, value)
