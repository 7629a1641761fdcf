"""The scheduled run and the watcher agree on what is news."""

from pathlib import Path

import pytest

from outl_fs.alerts.news import LiveNews, StoredNews
from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.diagnose import Area, FolderReport, Report
from outl_fs.doctor.findings import Kind, Severity
from outl_fs.system.times import DAY

NOW = 1_800_000_000.0


def kind(name):
    return Kind(name, (Severity.ERROR, Severity.WARN, Severity.INFO), "", "", "")


def lost(count=2, severity=Severity.ERROR, path="ops/a.jsonl"):
    return kind("log.lost-ops").finding(
        "missing", path=path, details={"count": count}, severity=severity
    )


def stalled(reason):
    return kind("sync.stalled").finding("stalled", details={"reason": reason})


def scheduled(findings, now=NOW, unchecked=()):
    folder = FolderReport(Path("/notes"), None, None, [], None, [Area("Logs", [], findings)])
    news = StoredNews(ScheduleRecords(DeviceStore()), now, now)
    found = news.of(Report([], [folder]), unchecked).findings
    news.save(is_told=True)
    return found


@pytest.fixture(params=["scheduled", "live"])
def news_of(request):
    if request.param == "scheduled":
        return scheduled
    live = LiveNews()
    return lambda findings: live.update(findings, lambda _: True).found


@pytest.mark.parametrize(
    ("before", "after", "is_news"),
    [
        ([], [lost()], True),
        ([], [lost(severity=Severity.INFO)], False),
        ([lost()], [lost()], False),
        ([lost(2)], [lost(3)], True),
        ([lost(3)], [lost(2)], False),
        ([lost(severity=Severity.WARN)], [lost()], True),
        ([lost()], [lost(severity=Severity.WARN)], False),
        ([lost()], [lost(path="ops/b.jsonl")], True),
        ([lost(2)], [lost(2), lost(1)], True),
        ([stalled("paused")], [stalled("paused")], False),
        ([stalled("paused")], [stalled("marker-missing")], True),
        ([lost(1), lost(2)], [lost(2), lost(1)], False),
    ],
)
def test_what_is_new_or_worse_is_news_once(news_of, before, after, is_news):
    news_of(before)
    assert news_of(after) == (after if is_news else [])
    assert news_of(after) == []


def test_a_problem_that_cleared_is_news_when_it_returns(news_of):
    news_of([lost()])
    news_of([])
    assert news_of([lost()]) == [lost()]


def test_a_reminder_comes_a_week_after_the_last_telling():
    told_on = [day for day in range(16) if scheduled([lost()], NOW + day * DAY)]
    assert told_on == [0, 7, 14]


def test_a_problem_on_a_drive_that_was_away_is_not_new():
    scheduled([lost()])
    scheduled([], unchecked=["/notes"])
    assert scheduled([lost()]) == []


def watched(findings, now=NOW, held=(), *, is_told=True):
    news = StoredNews(ScheduleRecords(DeviceStore()), now, now)
    news.of_watched("/notes", findings, held, {"log.lost-ops"})
    news.save(is_told=is_told)
    return [finding for _, finding in news.findings]


def test_the_watcher_clears_only_what_it_looks_for_and_has_seen_go():
    other = kind("page.missing").finding("")
    scheduled([lost(), other])
    assert watched([], held=[lost()]) == watched([lost()]) == watched([]) == []
    assert scheduled([lost(), other]) == [lost()]


def test_a_slow_run_does_not_clear_what_the_watcher_told_meanwhile():
    watched([lost()], NOW + 5)
    slow = StoredNews(ScheduleRecords(DeviceStore()), NOW + 9, looked_at=NOW)
    slow.of(Report([], []), ())
    slow.save(is_told=True)
    assert scheduled([lost()], NOW + 10) == []


def test_what_got_worse_and_was_not_taken_is_still_news():
    watched([lost(2)])
    assert watched([lost(3)], is_told=False) == scheduled([lost(3)]) == [lost(3)]


def test_what_the_first_release_told_stays_told_until_its_reminder():
    told = {"/notes": {"37d539f4175f4e202bdf2e8e691ecc22": NOW - 6 * DAY}}
    ScheduleRecords(DeviceStore()).write("told", told)
    assert scheduled([], unchecked=["/notes"]) == []
    assert scheduled([lost()]) == []
    assert scheduled([lost(1)]) == []
    assert scheduled([lost(1)], NOW + DAY) == [lost(1)]


@pytest.mark.parametrize("damaged", [[], {"/notes": 3}, {"/notes": {"key": "soon"}}])
def test_a_damaged_record_hides_nothing(damaged):
    ScheduleRecords(DeviceStore()).write("told", damaged)
    assert scheduled([lost()]) == [lost()]


@pytest.mark.parametrize("gap", ["doctor.incomplete", "workspace.offline", "log.unreadable"])
def test_what_a_watcher_could_not_look_at_has_not_cleared(gap):
    live, blind = LiveNews(), kind(gap).finding("")
    live.update([lost()], lambda _: True)
    assert live.update([blind], lambda _: True) == ([], [blind])
    assert live.update([], lambda _: False) == ([], [])
    assert live.update([], lambda _: True) == ([lost(), blind], [])
