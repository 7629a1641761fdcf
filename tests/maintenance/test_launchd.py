import plistlib
from pathlib import Path

from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.catalog.schedulers import is_installed
from outl_fs.device.store import DeviceStore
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


WITH_WATCHER = ("maintenance", "start", "--scheduler", "launchd", "--watch")


def test_both_agents_are_reloaded_though_bootout_returns_early(outl, stand_ins):
    outl.run(*WITH_WATCHER)
    watcher, _ = outl.data(*WITH_WATCHER)["definition"]
    assert len(list(stand_ins.folder.glob("*.loaded"))) == 2
    assert sum(call.startswith("bootstrap") for call in stand_ins.calls("launchctl")) == 6
    agent = plistlib.loads(Path(watcher).read_bytes())
    assert agent["ProgramArguments"][1:] == ["watch", "--service"]
    assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})

    outl.run("maintenance", "stop")
    assert [*stand_ins.folder.glob("*.loaded"), *Path(watcher).parent.iterdir()] == []


def test_without_a_gui_login_the_agents_wait_for_the_next_one(outl, stand_ins):
    (stand_ins.folder / "no-login").touch()
    files = list(map(Path, outl.data(*WITH_WATCHER)["definition"]))
    assert "not logged in" in outl.stderr
    assert [file.exists() for file in files] == [True, True]
    assert b"checked hourly" not in outl.run("doctor")
    assert b"not yet; once you log in" in outl.run("protect")
    outl.run("maintenance", "stop")
    assert ([file.exists() for file in files], outl.stderr) == ([False, False], "")


def test_stop_unloads_the_agent_and_removes_its_plist(machine, stand_ins):
    [file] = machine.data("maintenance", "start", "--scheduler", "launchd")["definition"]
    job = ScheduleRecords(DeviceStore()).job()
    assert is_installed(DeviceStore(), job) is True

    machine.run("maintenance", "stop")
    assert not Path(file).exists()
    assert list(stand_ins.folder.glob("*.loaded")) == []
    assert is_installed(DeviceStore(), job) is False
