import json
import shutil
import subprocess
import sys

import pytest

from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.catalog.schedulers import cron
from outl_fs.catalog.schedulers.invocation import current_invocation
from outl_fs.device.store import DeviceStore
from tests.support.machine import OUTL, isolated_environment

START = ("maintenance", "start")
WITH_CRON = (*START, "--scheduler", "cron")

pytestmark = pytest.mark.usefixtures("stand_ins")


def test_start_adds_the_paths_and_keeps_after_out_of_the_crontab(machine, stand_ins, tmp_path):
    (tmp_path / "plain").mkdir()
    done = machine.run(*WITH_CRON, "plain", "--after", "report-it")
    assert f"Covers {tmp_path}/plain\n" in done.stdout
    [entry] = machine.data("workspace", "list")["workspaces"]
    assert entry["root"] == str(tmp_path / "plain")
    job = ScheduleRecords(DeviceStore()).job()
    assert (job.every, job.after, job.executable) == ("hourly", "report-it", OUTL)
    table = stand_ins.table.read_text()
    assert "report-it" not in table

    assert machine.data(*WITH_CRON, "--after", "")["job"]["after"] is None
    assert stand_ins.table.read_text() == table


def test_adding_a_folder_keeps_every_option(outl):
    outl.run(
        *WITH_CRON, "--every", "daily", "--after", "report-it", "--notify", "http://127.0.0.1/t"
    )
    job = outl.data(*START, str(outl.root))["job"]
    assert (job["scheduler"], job["every"], job["after"]) == ("cron", "daily", "report-it")
    assert "webhook" in outl.data("maintenance", "status")["channels"]
    outl.run(*START, "--notify", "")
    assert "webhook" not in outl.data("maintenance", "status")["channels"]


def test_strict_status_fails_with_no_job_or_no_watcher(outl):
    outl.run("maintenance", "status")
    outl.run("maintenance", "status", "--strict", status=1)
    outl.run(*START)
    outl.run("maintenance", "status", "--strict")
    outl.run(*START, "--watch")
    assert b"not running" in outl.run("maintenance", "status", "--strict", status=1)


def test_the_doctor_says_checked_hourly_only_of_a_loaded_job(outl, stand_ins, monkeypatch):
    outl.run(*WITH_CRON)
    monkeypatch.setattr(cron, "daemon_is_running", lambda: False)
    said = outl.run("doctor")
    assert b"no cron daemon" in said
    assert b"checked hourly" not in said
    monkeypatch.setattr(cron, "daemon_is_running", lambda: True)
    assert b"checked hourly" in outl.run("doctor")
    stand_ins.refuse("crontab", "-l")
    assert b"checked hourly" not in outl.run("doctor")
    stand_ins.refuse("crontab")
    stand_ins.table.write_text("")
    said = outl.run("doctor")
    assert b"not loaded in cron" in said
    assert b"checked hourly" not in said
    outl.run(*START)
    assert b"maintenance.stopped" not in outl.run("doctor")


def test_neither_a_dry_run_nor_a_wrong_path_adds_or_installs_anything(machine, stand_ins, tmp_path):
    (tmp_path / "plain").mkdir()
    assert f"{OUTL} maintenance run" in machine.run(*WITH_CRON, "plain", "--dry-run").stdout
    assert machine.error(*WITH_CRON, "plain", "absent")["code"] == "NO_WORKSPACE"
    assert not stand_ins.table.exists()
    assert ScheduleRecords(DeviceStore()).job() is None
    assert "covers nothing" in machine.run(*WITH_CRON).stderr


def test_auto_falls_back_from_systemd_to_cron_to_an_error(machine, stand_ins):
    assert machine.data(*START, "--dry-run")["job"]["scheduler"] == "systemd"
    stand_ins.refuse("systemctl", "list-timers")
    assert machine.data(*START, "--dry-run")["job"]["scheduler"] == "cron"
    (stand_ins.folder / "crontab").unlink()
    assert machine.error(*START)["code"] == "NO_SCHEDULER"


def test_changing_scheduler_removes_the_old_job_even_if_its_record_is_lost(machine, stand_ins):
    machine.run(*WITH_CRON)
    shutil.rmtree(ScheduleRecords(DeviceStore()).directory)
    machine.run(*START, "--scheduler", "systemd")
    assert stand_ins.table.read_text() == ""
    assert machine.data("maintenance", "stop") == {"removed": ["systemd"]}
    assert ScheduleRecords(DeviceStore()).job() is None


def test_a_change_of_scheduler_that_fails_leaves_only_the_old_job(machine, stand_ins):
    machine.run(*WITH_CRON)
    stand_ins.refuse("systemctl", "enable")
    assert machine.error(*START, "--scheduler", "systemd")["code"] == "SCHEDULER_FAILED"
    assert ScheduleRecords(DeviceStore()).job().scheduler == "cron"
    assert machine.data("maintenance", "stop") == {"removed": ["cron"]}


def test_each_store_has_a_job_of_its_own(machine, stand_ins):
    machine.run(*WITH_CRON)
    real = stand_ins.table.read_text()
    line = machine.data(*WITH_CRON, env={"OUTL_DEVICE_DIR": "dev"})["definition"]["crontab"]
    assert stand_ins.table.read_text() == real + line
    machine.run("maintenance", "stop", env={"OUTL_DEVICE_DIR": "dev"})
    assert stand_ins.table.read_text() == real


def test_the_environment_is_carried_with_absolute_paths(tmp_path, monkeypatch):
    paths = {"OUTL_DEVICE_DIR": "dev", "OUTL_BACKUP_DIR": "safe", "XDG_CONFIG_HOME": "settings"}
    for name, value in (paths | {"OUTL_LOCAL_COPIES": "off", "OUTL_WORKSPACE": "w"}).items():
        monkeypatch.setenv(name, value)
    usual = isolated_environment(tmp_path / "home").items()
    assert current_invocation().environment == {
        **{name: value for name, value in usual if name.startswith(("HOME", "OUTL_", "XDG_"))},
        **{name: str(tmp_path / value) for name, value in paths.items()},
        "OUTL_LOCAL_COPIES": "0",
    }


def test_run_as_a_module_the_job_names_our_outl_and_not_the_one_on_path(machine, stand_ins):
    shutil.copy(stand_ins.folder / "crontab", stand_ins.folder / "outl")
    command = [sys.executable, "-m", "outl_fs", *WITH_CRON, "--json"]
    printed = subprocess.check_output(command, env=machine.environment)
    assert json.loads(printed)["data"]["job"]["executable"] == OUTL


def test_without_a_launcher_of_ours_the_job_runs_the_interpreter(stand_ins, monkeypatch):
    shutil.copy(stand_ins.folder / "crontab", stand_ins.folder / "outl")
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(stand_ins.folder))
    arguments, environment = current_invocation()
    assert arguments[0] == sys.executable
    assert subprocess.run(arguments, env=environment).returncode == 0
    assert len(ScheduleRecords(DeviceStore()).runs()) == 1
