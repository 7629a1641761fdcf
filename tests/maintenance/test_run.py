import errno
import json
import shutil
import time

import pytest

from outl_fs.catalog.schedule import Job, Run, ScheduleRecords
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.diagnose import Report
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import Look, Presence
from outl_fs.schedule import folders
from outl_fs.schedule.run import scheduled_run
from outl_fs.system import locks, power
from outl_fs.system.times import DAY
from tests.support.logs import logs_in
from tests.support.machine import OUTL, age, problems, snapshot

CONFLICT = "a.sync-conflict-20260314-091502-K7QW2ZD.md"


@pytest.fixture
def records():
    return ScheduleRecords(DeviceStore())


def run(machine, status=0):
    done = machine.run("maintenance", "run", status=status)
    return done.stdout + done.stderr


def job(**changes):
    return Job("cron", "hourly", 7, 3, 0, OUTL, None, time.time())._replace(**changes)


def roll_back(machine, notes):
    [log] = logs_in(notes)
    older = log.read_bytes()
    machine.run("-w", notes, "daily", "append", "--text", "precious")
    log.write_bytes(older)


def test_a_healthy_device_is_silent_and_does_its_chores(machine, notes, tmp_path):
    stale = machine.plant_binding(tmp_path / "gone")
    orphan = machine.store / "fs/cache" / ("0" * 32)
    orphan.mkdir()
    before = snapshot(notes)

    assert run(machine) == ""

    assert not stale.exists()
    assert not orphan.exists()
    assert DeviceStore().cache_for(str(notes)).exists()
    assert snapshot(notes) == before
    assert machine.error("restore")["code"] == "BACKUP_NOT_FOUND"
    [backup] = machine.data("restore", "--list")["backups"]
    machine.run("restore", backup["id"])
    assert stale.exists()


@pytest.mark.usefixtures("either_way")
def test_a_run_checks_and_repairs_with_or_without_fork(machine, notes, tmp_path):
    vault = plain_folder(tmp_path / "vault")
    machine.run("workspace", "add", vault)
    machine.run("-w", notes, "workspace", "set", "repair-pages", "on")
    machine.run("-w", notes, "page", "create", "ideas", "--content", '{"text": "ferns"}')
    assert run(machine) == ""
    (notes / "pages/ideas.md").unlink()
    (vault / CONFLICT).write_text("another version")

    output = run(machine, 1)

    assert "sync.conflict" in output
    assert "the check of" not in output
    assert "ferns" in (notes / "pages/ideas.md").read_text()


def test_a_check_that_fails_gives_its_cause(machine, notes, monkeypatch):
    def fail(folder):
        raise OSError(errno.EIO, "Input/output error", str(folder.path))

    monkeypatch.setattr(folders, "examine", fail)
    with scheduled_run(DeviceStore()) as result:
        [finding] = Report([], result.report.folders).findings
    assert finding.message.startswith(f"the check of {notes} failed: ")
    assert "input/output error" in finding.message.lower()


def plain_folder(root):
    root.mkdir()
    (root / "a.md").write_text("a note")
    return root


def test_the_record_of_an_unlisted_folder_goes_90_days_after_the_folder(machine, tmp_path):
    known = KnownFolders(DeviceStore())
    roots = [plain_folder(tmp_path / name) for name in ("gone", "recent", "back", "listed")]
    gone, recent, back, listed = (known.open(root).id for root in roots)
    machine.run("workspace", "add", tmp_path / "listed")
    for root in roots:
        (root / "a.md").unlink()
    shutil.rmtree(tmp_path / "gone")
    machine.run("maintenance", "run", status=None)
    assert known.get(gone).lost_at == pytest.approx(time.time(), abs=DAY)
    for folder_id, days in {gone: 91, recent: 89, back: 91, listed: 91}.items():
        lost_at = int(time.time() - days * DAY)
        known.get(folder_id)._replace(lost_at=lost_at, warned_at=lost_at + int(76 * DAY)).save()
    (tmp_path / "back/a.md").write_text("a note")

    done = machine.run("maintenance", "run", status=None)

    assert {folder.id for folder in known.all()} == {recent, back, listed}
    assert str(tmp_path / "gone") not in done.stdout + done.stderr


def test_a_problem_is_told_when_new_then_weekly_and_never_salvaged(machine, notes, records):
    roll_back(machine, notes)
    assert "log.lost-ops" in run(machine, 1)
    assert run(machine, 1) == ""
    told = records.read("told")
    records.write(
        "told",
        {r: {k: [at - 8 * DAY, *rest] for k, (at, *rest) in v.items()} for r, v in told.items()},
    )
    assert "log.lost-ops" in run(machine, 1)
    assert len(logs_in(notes)) == 1
    assert machine.data("maintenance", "status", status=1)["last_run"]["errors"] == 1


def test_pages_are_repaired_only_where_the_settings_say_so(machine, notes):
    page = notes / "pages/templates-journal.md"
    page.unlink()
    assert "page.missing" in run(machine)
    assert not page.exists()
    machine.run("-w", notes, "workspace", "set", "repair-pages", "on")
    assert run(machine) == ""
    assert page.exists()


@pytest.mark.parametrize("ending", ["put back", "a month passes", "forgotten"])
def test_a_folder_that_a_run_saw_keeps_its_binding_for_a_month(machine, notes, records, ending):
    actor, [binding] = machine.actor(notes), machine.binding_files()
    age(binding, 400)
    run(machine)
    saved = shutil.copytree(notes, machine.home / "saved")
    shutil.rmtree(notes)
    assert "workspace.offline" in run(machine, 1)
    assert binding.exists()

    if ending == "put back":
        shutil.copytree(saved, notes)
    elif ending == "forgotten":
        machine.run("workspace", "forget", notes)
    else:
        records.write("folders", {str(notes): [0, time.time() - 31 * DAY]})
    assert run(machine) == ""
    assert binding.exists() == (ending == "put back")
    assert ending != "put back" or machine.actor(notes) == actor


def test_an_unplugged_drive_is_not_news(machine, mounts, tmp_path):
    point = mounts.plug(mounts.drive(), tmp_path / "drive")
    machine.init(point / "notes")
    run(machine)
    mounts.unplug(point)
    assert run(machine) == ""


@pytest.mark.parametrize("presence", [Presence.DENIED, Presence.NOT_DOWNLOADED, Presence.NO_ANSWER])
@pytest.mark.parametrize("is_skipped", [False, True])
def test_a_folder_that_cannot_be_read_is_an_error_even_on_its_first_run(
    outl, monkeypatch, in_process, presence, is_skipped
):
    if is_skipped:
        outl.run("workspace", "set", "skip", "workspace.offline")
    look = Look(presence, str(outl.root), "cannot be read")
    monkeypatch.setattr("outl_fs.doctor.context.look_at", lambda store, path: look)
    [finding] = in_process().news.findings
    assert (finding.severity, finding.message) == ("error", f"{outl.root} cannot be read")
    assert b"cannot be read" in outl.run("maintenance", "status", status=1)


def test_runs_never_overlap(machine, notes, records):
    with locks.exclusive(records.directory / "run.lock"):
        assert machine.data("maintenance", "run") == {"skipped": True}
    assert records.runs() == []


@pytest.fixture
def in_process(monkeypatch):
    monkeypatch.setattr(power, "take_low_priority", lambda: None)

    def run_here():
        with scheduled_run(DeviceStore()) as result:
            return result

    return run_here


def test_a_folder_that_hangs_does_not_stop_the_rest(
    machine, notes, tmp_path, monkeypatch, in_process
):
    stuck = machine.init(tmp_path / "a-stuck")
    roll_back(machine, notes)
    tend = folders._check_and_repair
    monkeypatch.setattr(folders, "_PATIENCE_SECONDS", 4)
    monkeypatch.setattr(
        folders,
        "_check_and_repair",
        lambda f, root: time.sleep(60) if f.path == stuck else tend(f, root),
    )
    assert {"doctor.incomplete", "log.lost-ops"} <= {f.id for f in in_process().news.findings}


@pytest.mark.parametrize("is_low", [True, False])
def test_the_weekly_reread_waits_for_the_battery(notes, records, monkeypatch, in_process, is_low):
    records.write("folders", {str(notes): [1, None]})
    monkeypatch.setattr(power, "battery_is_low", lambda: is_low)
    in_process()
    assert (records.read("folders")[str(notes)][0] == 1) == is_low


def test_the_hook_gets_every_report_and_the_desktop_gets_news(machine, notes, records, tmp_path):
    records.set_job(job(after=f"cat >> {tmp_path}/reports"))
    sender = tmp_path / "bin/notify-send"
    sender.parent.mkdir()
    sender.write_text(f'#!/bin/sh\necho "$4 at niceness $(nice)" >> {tmp_path}/shown\n')
    sender.chmod(0o755)
    machine.environment["PATH"] = f"{sender.parent}:{machine.environment['PATH']}"
    (notes / "assets" / CONFLICT).write_text("only here")
    run(machine, 1)
    run(machine, 1)

    reports = [json.loads(line)["data"] for line in (tmp_path / "reports").read_text().splitlines()]
    assert [(each["error_count"], len(each["news"])) for each in reports] == [(1, 1), (1, 0)]
    [shown] = (tmp_path / "shown").read_text().splitlines()
    assert CONFLICT in shown
    assert int(shown.split()[-1]) >= 10


def test_a_failing_hook_is_reported(machine, records):
    records.set_job(job(after="echo down >&2; exit 3"))
    assert "exited with 3. down" in run(machine, 1)
    assert run(machine, 1) == ""
    assert "down" in records.runs()[-1].failure


def test_a_run_that_could_not_finish_shows_in_the_status(machine, records):
    (records.directory / "folders.json").mkdir(parents=True)
    assert "folders.json" in run(machine, 1)
    assert not machine.data("maintenance", "status", status=1)["last_run"]["ok"]


def test_a_plain_folder_that_was_emptied_is_an_error(machine, tmp_path):
    note = tmp_path / "vault/a.md"
    note.parent.mkdir()
    note.write_text("text")
    machine.run("workspace", "add", note.parent)
    assert run(machine) == ""
    note.unlink()
    assert "file.deleted" in run(machine, 1)


def test_a_workspace_made_and_lost_between_two_runs_is_an_error(machine, tmp_path):
    run(machine)
    shutil.rmtree(machine.init(tmp_path / "brief"))
    assert "log.lost-ops" in run(machine, 1)


def test_the_doctor_warns_of_a_job_that_cannot_work(machine, records, stand_ins, tmp_path):
    machine.run("maintenance", "start", "--scheduler", "cron")
    assert problems(machine.doctor()) == []
    records.set_job(job(executable=str(tmp_path / "gone"), installed_at=time.time() - 9 * DAY))
    records.add_run(Run(time.time() - DAY, 1, 0, 0, ["/notes"]))
    expected = ["maintenance.denied", "maintenance.executable-gone", "maintenance.stopped"]
    assert problems(machine.doctor()) == expected
    assert machine.data("maintenance", "status", status=1)["overdue"]


def test_the_history_is_bounded_and_the_next_run_follows_the_schedule(records):
    for number in range(105):
        records.add_run(Run(number, 0, 0, 0, []))
    assert [each.at for each in records.runs()] == list(range(5, 105))
    friday_noon = time.mktime((2026, 3, 6, 12, 0, 0, 0, 0, -1))
    moments = [job(every=every).next_run(friday_noon) for every in ("hourly", "daily", "weekly")]
    assert [time.localtime(each)[2:5] for each in moments] == [(6, 12, 7), (7, 3, 7), (8, 3, 7)]
