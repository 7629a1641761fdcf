"""Whatever an earlier version stored still works. tests/stored/make.py adds a version."""

import re
import stat

import pytest

from outl_fs.system import ulid
from tests.stored.history import (
    DIARY,
    DRAFTS,
    ENTRY,
    NOTES,
    OLD_PLACE,
    PRIVATE,
    SHED,
    TRAVELLING,
    VAULT,
    live_through,
)
from tests.stored.laptop import DRIVE, Laptop
from tests.stored.packing import STORED, listing, unpack, versions
from tests.support.machine import problems, with_id
from tests.support.watching import COPY

# These depend on how today's clock stands to the day on which a fixture was made.
OF_ITS_AGE = ("--skip", "maintenance.stopped,log.future-stamp,file.bad-time,sync.stalled")
VARYING = re.compile(rf"[0-9a-f]{{32}}|{ulid.PATTERN}|\d{{8}}T\d{{6}}Z[^/]*|\d{{4}}-\d\d-\d\d")


@pytest.fixture(params=versions())
def laptop(request, tmp_path, mounts):
    """As that version left it, but for the drive, which is unplugged."""
    made = Laptop(tmp_path, mounts)
    unpack(request.param, made.home)
    return made


def logs(laptop):
    return {log.name: log.read_bytes() for log in laptop.outside(NOTES).glob("ops/*.jsonl")}


def test_the_doctor_finds_what_was_wrong_and_remembers_what_was_accepted(laptop):
    report = laptop.doctor("--all", *OF_ITS_AGE)
    # These have tests of their own, since release 0.1 stored nothing of the kind.
    later = {str(DIARY), str(DRAFTS), str(SHED)}
    report["findings"] = [
        x for x in report["findings"] if x["details"].get("workspace") not in later
    ]
    assert problems(report) == ["doctor.incomplete", "log.lost-ops", "move.unfinished"]
    (unread,) = with_id(report, "doctor.incomplete")
    assert f"{TRAVELLING} is being moved" in unread["message"]
    for accepted in ("log.torn-tail", "log.unknown-node"):
        assert [each["severity"] for each in with_id(report, accepted)] == ["info"]
    kept = [each["details"]["root"] for each in with_id(report, "device.binding-kept")]
    assert kept == [str(DRIVE / "archive")] * 2


def test_the_witness_gives_back_the_lost_note_and_the_actor_is_kept(laptop):
    before = logs(laptop)
    assert f"ops-{laptop.actor(NOTES)}.jsonl" in before
    assert laptop.data("salvage", NOTES)["ops"] == 2
    page = laptop.outside(NOTES / "pages/garden.md").read_text()
    assert page.endswith("- Ferns\n- By the standby\n- From an editor\n- Lost by sync\n")


def test_the_mark_keeps_a_rolled_back_log_from_being_extended(laptop):
    before = logs(laptop)
    laptop.run("-w", NOTES, "block", "append", "--page", "garden", "--text", "Moss")
    assert logs(laptop).items() > before.items()


def test_the_backup_is_restored(laptop):
    backups = laptop.data("restore", "--list")["backups"]
    (settled,) = [each for each in backups if each["workspace"] == str(VAULT)]
    laptop.run("restore", settled["id"])
    assert laptop.outside(VAULT / COPY).read_text() == "- theirs\n"


def test_the_catalog_has_its_names_settings_approval_and_history(laptop):
    entries = {each["root"]: each for each in laptop.data("workspace", "list")["workspaces"]}
    assert (entries[str(NOTES)]["ref"], entries[str(NOTES)]["label"]) == ("workspace:2", "Café")
    assert entries[str(PRIVATE)]["settings"] == {"local-copies": False}
    (check,) = laptop.data("-w", "garden", "check", "list")["checks"]
    assert (check["name"], check["status"]) == ("house", "approved")
    laptop.run("catalog", "undo")
    assert laptop.data("name", "list")["names"] == []


def test_a_corrupt_catalog_is_rebuilt_from_the_snapshot(laptop):
    (laptop.home / "store/fs/state/catalog.sqlite").write_bytes(b"not a database" * 100)
    (name,) = laptop.data("name", "list")["names"]
    assert (name["name"], name["root"], name["created_by"]) == ("garden", str(NOTES), "ada@laptop")


def test_no_text_is_kept_of_a_workspace_that_forbade_it(laptop):
    def copies():
        return {*laptop.home.glob("store/**/*.zst"), *laptop.home.glob("store/fs/cache/*/*")}

    before = copies()
    laptop.run("-w", PRIVATE, "page", "create", "diary", "--content", '{"text": "A secret"}')
    assert copies() == before != set()


def test_the_old_path_leads_on_and_the_interrupted_move_holds(laptop):
    assert laptop.data("-w", OLD_PLACE, "workspace", "info")["root"] == str(NOTES)
    assert laptop.error("-w", TRAVELLING, "page", "list")["code"] == "WORKSPACE_MOVING"


def test_the_last_scan_shows_that_a_file_was_emptied(laptop):
    laptop.outside(VAULT / "plan.md").write_text("")
    assert [each["path"] for each in with_id(laptop.doctor(VAULT), "file.emptied")] == ["plan.md"]


@pytest.mark.parametrize("laptop", versions()[1:], indirect=True)
def test_the_history_still_knows_a_loss_and_has_the_text(laptop):
    report = laptop.doctor(DIARY, *OF_ITS_AGE, "--only", "file")
    assert problems(report) == ["file.truncated"]
    assert with_id(report, "file.truncated")[0]["details"]["device"] == "phone"
    laptop.run("salvage", DIARY)
    assert laptop.outside(DIARY / "monday.md").read_text() == ENTRY


@pytest.mark.parametrize("laptop", versions()[1:], indirect=True)
def test_a_hand_edit_is_kept_and_a_killed_salvage_finishes(laptop):
    laptop.run("salvage", DRAFTS)
    assert "- Typed by hand\n" in laptop.outside(DRAFTS / "pages/letter.md").read_text()
    laptop.run("salvage", SHED)
    assert laptop.outside(SHED / "pages/tools.md").read_text().endswith("- Spade\n- Rake\n")


@pytest.mark.parametrize("laptop", versions()[1:], indirect=True)
def test_the_webhook_is_on_record(laptop):
    assert "webhook" in laptop.data("maintenance", "status", status=1)["channels"]


def test_the_job_and_its_run_are_on_record(laptop):
    status = laptop.data("maintenance", "status", status=1)
    assert (status["scheduler"], status["every"]) == ("cron", "daily")
    assert [run["errors"] for run in status["history"]] == [1]


def kinds_of(names):
    return {VARYING.sub("*", name) for name in names}


def test_the_newest_fixture_has_every_kind_of_file_that_is_stored_today(tmp_path, mounts):
    laptop = Laptop(tmp_path, mounts)
    live_through(laptop, mounts)
    today = kinds_of(str(path.relative_to(laptop.home)) for path in laptop.home.rglob("*"))
    missing = today - kinds_of(name for _, _, name in listing(versions()[-1]))
    assert missing == set(), "Add a fixture: .venv/bin/python -m tests.stored.make VERSION"


@pytest.mark.parametrize("version", versions())
def test_a_fixture_has_just_the_files_that_it_lists(version):
    home = STORED / version / "home"
    present = {str(path.relative_to(home)) for path in home.rglob("*") if path.is_file()}
    assert present == {name for mode, _, name in listing(version) if stat.S_ISREG(mode)}
