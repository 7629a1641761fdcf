import plistlib
from pathlib import Path

from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.device.store import DeviceStore
from outl_fs.schedule.schedulers import is_installed
from tests.support.schedulers import AWKWARD, launcher_in, start_from


def test_each_start_replaces_one_plist_that_parses(machine, stand_ins, tmp_path):
    launcher = launcher_in(tmp_path / f"<&> {AWKWARD}")
    for every, keys in [
        ("hourly", ["Minute"]),
        ("daily", ["Minute", "Hour"]),
        ("weekly", ["Minute", "Hour", "Weekday"]),
    ]:
        job = start_from(launcher, machine, "--scheduler", "launchd", "--every", every)["job"]
        [file] = (machine.home / "Library/LaunchAgents").iterdir()
        agent = plistlib.loads(file.read_bytes())
        assert agent["Label"] == file.stem
        assert agent["ProgramArguments"] == [str(launcher), "maintenance", "run"]
        assert agent["EnvironmentVariables"]["OUTL_DEVICE_DIR"] == str(machine.store)
        assert agent["StartCalendarInterval"] == {key: job[key.lower()] for key in keys}


def test_stop_unloads_the_agent_and_removes_its_plist(machine, stand_ins):
    [file] = machine.data("maintenance", "start", "--scheduler", "launchd")["definition"]
    job = ScheduleRecords(DeviceStore()).job()
    assert is_installed(DeviceStore(), job) is True

    machine.run("maintenance", "stop")
    assert not Path(file).exists()
    assert not (stand_ins.folder / "loaded").exists()
    assert is_installed(DeviceStore(), job) is False
