import subprocess
import time

import pytest

from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.catalog.schedulers import is_installed
from outl_fs.device.store import DeviceStore
from tests.support.needs import need_programs, need_root
from tests.support.schedulers import AWKWARD, launcher_in

START = ("maintenance", "start", "--scheduler", "cron")


def test_other_lines_stay_byte_for_byte_and_the_job_keeps_its_place(machine, stand_ins):
    above, below = b"# caf\xe9\r\n\n\nMAILTO=me \n", b"MAILTO=\n@daily  echo \\% \x0c\n"
    stand_ins.table.write_bytes(above)
    machine.run(*START)
    stand_ins.table.write_bytes(stand_ins.table.read_bytes() + below)

    data = machine.data(*START, "--every", "weekly")
    line = data["definition"]["crontab"]
    assert line.startswith("{minute} {hour} * * {weekday} ".format(**data["job"]))
    assert stand_ins.table.read_bytes() == above + line.encode() + below
    machine.run("maintenance", "stop")
    assert stand_ins.table.read_bytes() == above + below


def test_a_last_line_without_a_newline_is_not_joined_to_the_job(machine, stand_ins):
    stand_ins.table.write_text("@daily true")
    line = machine.data(*START)["definition"]["crontab"]
    assert stand_ins.table.read_text() == "@daily true\n" + line


def test_a_crontab_that_cannot_be_read_is_never_written(machine, stand_ins):
    machine.run(*START)
    job = ScheduleRecords(DeviceStore()).job()
    assert is_installed(DeviceStore(), job) is True
    stand_ins.refuse("crontab", "-l")

    assert "Permission denied" in machine.error(*START, "--every", "daily")["message"]
    assert machine.error("maintenance", "stop")["code"] == "SCHEDULER_FAILED"
    assert stand_ins.calls("crontab").count("-") == 1
    assert ScheduleRecords(DeviceStore()).job() == job
    assert is_installed(DeviceStore(), job) is None


def test_a_line_that_was_commented_out_is_not_installed(machine, stand_ins):
    machine.run(*START)
    stand_ins.table.write_text("#" + stand_ins.table.read_text())
    assert is_installed(DeviceStore(), ScheduleRecords(DeviceStore()).job()) is False


@pytest.mark.parametrize("folder", ["/a\nb", "/long" * 200], ids=["newline", "long"])
def test_a_path_that_cron_would_cut_short_is_refused(machine, stand_ins, folder):
    assert machine.error(*START, env={"OUTL_BACKUP_DIR": folder})["code"] == "INVALID_ARG"
    assert not stand_ins.table.exists()


PRIVATE_CRON = """
set -e
for folder in /var/spool/cron /etc/cron.d /run; do mount -t tmpfs -o mode=755 none $folder; done
mkdir -m 1730 /var/spool/cron/crontabs
chgrp crontab /var/spool/cron/crontabs
touch /run/empty
mount --bind /run/empty /etc/crontab
"$1" maintenance start --scheduler cron --after 'cat > "$HOME/report" && touch "$HOME/ran"'
crontab -l | sed 's/^[0-9]* /* /' > /run/table
crontab /run/table
exec cron -f
"""


def test_a_real_cron_runs_the_job_from_an_awkward_path_and_it_collects_a_binding(machine, tmp_path):
    need_root()
    need_programs("cron", "crontab", "unshare")
    environment = {k: v for k, v in machine.environment.items() if not k.startswith("XDG_")}
    environment["OUTL_DEVICE_DIR"] = machine.environment["OUTL_DEVICE_DIR"] = str(
        tmp_path / AWKWARD / "store"
    )
    launcher = launcher_in(tmp_path / AWKWARD)
    stale = machine.plant_binding(tmp_path / "gone")

    command = ["unshare", "-m", "--propagation", "private", "sh", "-c", PRIVATE_CRON, "-", launcher]
    with subprocess.Popen(command, env=environment) as daemon:
        try:
            deadline = time.monotonic() + 100
            while not (machine.home / "ran").exists():
                assert daemon.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
        finally:
            daemon.terminate()
    assert not stale.exists()
    assert [run.errors for run in ScheduleRecords(DeviceStore(machine.store)).runs()] == [0]
