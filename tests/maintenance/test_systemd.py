import shutil
import subprocess
from pathlib import Path

import pytest

from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.catalog.schedulers import is_installed
from outl_fs.device.store import DeviceStore
from tests.support.needs import need_programs
from tests.support.schedulers import AWKWARD, StandIns, launcher_in, start_from

START = ("maintenance", "start", "--scheduler", "systemd")


@pytest.mark.parametrize(
    ("every", "folder", "calendar"),
    [
        ("hourly", "plain", "*-*-* *:{minute:02}:00"),
        ("daily", "50% off", "*-*-* {hour}:{minute:02}:00"),
        ("weekly", AWKWARD, "{day} *-*-* {hour}:{minute:02}:00"),
    ],
    ids=["hourly", "daily", "weekly"],
)
def test_systemd_accepts_the_units(machine, tmp_path, monkeypatch, every, folder, calendar):
    need_programs("systemd-analyze")
    verify = [shutil.which("systemd-analyze"), "--user", "verify", "--recursive-errors=no"]
    StandIns(machine, monkeypatch)
    machine.environment["OUTL_BACKUP_DIR"] = str(tmp_path / folder)
    data = start_from(launcher_in(tmp_path / folder), machine, "--every", every, "--watch")

    environment = machine.environment | {"XDG_RUNTIME_DIR": str(tmp_path)}
    done = subprocess.run([*verify, *data["definition"]], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    day = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"][data["job"]["weekday"]]
    _, _, timer = map(Path, data["definition"])
    expected = calendar.format(day=day, **data["job"])
    assert f"OnCalendar={expected}\nPersistent=true\n" in timer.read_text()


def test_a_dollar_is_doubled_in_the_command_but_not_in_the_environment(
    machine, stand_ins, tmp_path
):
    machine.environment["OUTL_BACKUP_DIR"] = '/a $b 5% "c"'
    service, _ = start_from(launcher_in(tmp_path / "$x %h"), machine)["definition"].values()
    assert 'Environment="OUTL_BACKUP_DIR=/a $b 5%% \\"c\\""\n' in service
    assert service.endswith(f' "{tmp_path}/$$x %%h/outl" "maintenance" "run"\n')


def test_the_timer_is_enabled_and_stop_takes_it_all_away(machine, stand_ins):
    service, timer = map(Path, machine.data(*START)["definition"])
    job = ScheduleRecords(DeviceStore()).job()
    assert f"--user enable {timer.name}" in stand_ins.calls("systemctl")
    assert is_installed(DeviceStore(), job) is True

    assert machine.data("maintenance", "stop") == {"removed": ["systemd"]}
    assert f"--user disable --now {timer.name}" in stand_ins.calls("systemctl")
    assert list(service.parent.iterdir()) == []
    assert is_installed(DeviceStore(), job) is False


@pytest.mark.parametrize("ending", [("maintenance", "stop"), (*START, "--no-watch")])
def test_the_watcher_is_enabled_started_and_taken_away(outl, stand_ins, ending):
    unit, _, _ = map(Path, outl.data(*START, "--watch")["definition"])
    calls = stand_ins.calls("systemctl")
    assert calls.index(f"--user enable {unit.name}") < calls.index(f"--user restart {unit.name}")
    outl.run(*ending)
    assert f"--user disable --now {unit.name}" in stand_ins.calls("systemctl")
    assert not unit.exists()


def test_without_a_manager_the_state_is_unknown_and_stop_still_removes_the_units(
    machine, stand_ins
):
    service, _ = map(Path, machine.data(*START)["definition"])
    stand_ins.refuse("systemctl", "--user")
    assert is_installed(DeviceStore(), ScheduleRecords(DeviceStore()).job()) is None
    assert "may fire until" in machine.run("maintenance", "stop").stderr
    assert list(service.parent.iterdir()) == []
