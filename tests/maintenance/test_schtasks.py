"""Task Scheduler, as a stand-in that holds to its documented rules."""

import json
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

START = ("maintenance", "start", "--scheduler", "schtasks")

# It reads UTF-16, replaces and deletes only with /F, and fails on a task that it lacks.
SCHTASKS = """
    case $1 in
        /Create) [ "$6" = /F ] || [ ! -e "$3.task" ] && iconv -f UTF-16 -t UTF-8 "$5" > "$3.task";;
        /Delete) [ "$4" = /F ] && rm "$3.task";;
        /Query) cat "$3.task";;
        /Run) [ -e "$3.task" ] && touch "$3.ran";;
    esac"""


@pytest.fixture
def system32(stand_ins, monkeypatch):
    monkeypatch.setenv("SYSTEMROOT", str(stand_ins.folder))
    stand_ins.add("schtasks.exe", "exit 9")  # The one on PATH is not to be used.
    return stand_ins.add("System32/schtasks.exe", SCHTASKS).parent


def text_at(file, path):
    return ElementTree.parse(file).find("/".join(f"{{*}}{step}" for step in path.split("/"))).text


@pytest.mark.parametrize(
    ("every", "path", "value"),
    [
        ("hourly", "TimeTrigger/Repetition/Interval", "PT1H"),
        ("daily", "CalendarTrigger/ScheduleByDay/DaysInterval", "1"),
        ("weekly", "CalendarTrigger/ScheduleByWeek/WeeksInterval", "1"),
    ],
)
def test_two_tasks_need_no_administrator_and_stop_removes_them(outl, system32, every, path, value):
    watcher, job = outl.data(*START, "--every", every, "--watch")["definition"]
    assert text_at(job, f"Triggers/{path}") == value
    user = text_at(watcher, "Principals/Principal/UserId")
    assert text_at(watcher, "Triggers/LogonTrigger/UserId") == user
    assert text_at(watcher, "Settings/ExecutionTimeLimit") == "PT0S"
    assert text_at(job, "Settings/DisallowStartIfOnBatteries") == "false"
    assert len(list(system32.glob("*.task"))) == 2
    assert (system32 / f"{Path(watcher).stem}.ran").exists()

    assert outl.data("maintenance", "stop") == {"removed": ["schtasks"]}
    assert [*system32.glob("*.task"), *Path(job).parent.glob("*.xml")] == []


def test_a_task_that_is_disabled_or_deleted_is_not_installed(outl, system32):
    outl.run(*START)
    assert outl.data("maintenance", "status")["installed"]
    [task] = system32.glob("*.task")
    task.write_text(task.read_text().replace("<Settings>", "<Settings><Enabled>false</Enabled>"))
    assert not outl.data("maintenance", "status", status=1)["installed"]
    task.unlink()
    assert not outl.data("maintenance", "status", status=1)["installed"]
    outl.run("maintenance", "stop")


def test_the_task_carries_its_variables_and_offers_none_to_expand(outl, system32, monkeypatch):
    monkeypatch.setenv("OUTL_BACKUP_DIR", "/a %PATH% $(Arg0) & <b>")
    [job] = outl.data(*START)["definition"]
    arguments = text_at(job, "Actions/Exec/Arguments")
    assert not {"%", "$"} & set(arguments)
    command = shlex.split(f"{text_at(job, 'Actions/Exec/Command')} {arguments}")
    assert json.loads(command[3])["OUTL_BACKUP_DIR"] == "/a %PATH% $(Arg0) & <b>"
    assert subprocess.run(command, env={}).returncode == 0
    assert len(outl.data("maintenance", "status")["history"]) == 1
