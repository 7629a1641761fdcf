"""Two devices write before either has seen the other's log."""

import shutil
import time
from contextlib import contextmanager
from datetime import date, datetime

import pytest

from outl_fs import init_workspace, open_workspace
from outl_fs.oplog.ops import MOVE, ROOT, is_far_ahead
from outl_fs.outline.pages import page_id
from outl_fs.workspace import settings
from tests.support.logs import add, log_of, logs_in, ops_in, replayed, texts

DAY = date(2026, 3, 1)


class Pair:
    def __init__(self, directory, monkeypatch):
        self.roots = [directory / "laptop", directory / "phone"]
        self._monkeypatch = monkeypatch

    def on(self, number):
        self._monkeypatch.setenv("OUTL_DEVICE_DIR", f"{self.roots[number]}-store")
        return self.roots[number]

    def __iter__(self):
        return map(self.on, (0, 1))

    def start(self, *template):
        with init_workspace(self.on(0)) as workspace, workspace.batch() as batch:
            batch.delete(workspace.outline("templates-journal")[0].id)
            for line in template:
                batch.append(page_id("templates-journal"), line)
            batch.append(batch.create_page("ideas").id, "first")
        shutil.copytree(*self.roots)

    def sync(self):
        for source, target in (self.roots, self.roots[::-1]):
            for log in logs_in(source):
                copy = target / "ops" / log.name
                if not copy.exists() or copy.stat().st_size < log.stat().st_size:
                    shutil.copy(log, copy)


@pytest.fixture
def pair(tmp_path, monkeypatch):
    return Pair(tmp_path, monkeypatch)


def capture(root, text):
    with open_workspace(root) as workspace, workspace.batch() as batch:
        batch.append(batch.journal(DAY).id, text)


def assert_no_ties(root, parent):
    positions = [node.position for node in replayed(root).children(parent)]
    assert len(set(positions)) == len(positions)


def test_a_journal_that_both_start_has_the_template_once(pair):
    pair.start("Plan {{date}}", "", "", "Done")
    for _ in ("new", "deleted and started again"):
        for root in pair:
            capture(root, root.name)
        pair.sync()
        for root in pair:
            found = texts(root, "2026-03-01")
            assert found[:4] == ["Plan 2026-03-01", "", "", "Done"]
            assert sorted(found[4:]) == ["laptop", "phone"]
        with open_workspace(root) as workspace, workspace.batch() as batch:
            batch.delete_page("2026-03-01")
        pair.sync()


def test_what_was_filled_in_survives_a_later_start_elsewhere(pair):
    pair.start("Mood:")
    with open_workspace(pair.on(0)) as workspace, workspace.batch() as batch:
        batch.set_property(workspace.outline("templates-journal")[0].id, "sleep", "?")
    pair.sync()
    with open_workspace(pair.on(0)) as workspace, workspace.batch() as batch:
        batch.journal(DAY)
        [block] = workspace.outline("2026-03-01")
        assert block.properties == {"sleep": "?"}
        batch.update(block.id, "Mood: good")
        batch.set_property(block.id, "sleep", "8 h")
    capture(pair.on(1), "phone")
    pair.sync()
    with open_workspace(pair.on(1)) as workspace:
        assert workspace.render("2026-03-01") == "- Mood: good\n  sleep:: 8 h\n- phone\n"
    assert_each_log_rises(pair.on(1))


def test_two_times_in_a_template_are_not_joined(pair, monkeypatch):
    pair.start("Began {{time}}", "Plan")
    for hour, root in enumerate(pair, 8):
        monkeypatch.setattr(settings, "now", lambda hour=hour: datetime(2026, 3, 1, hour))
        capture(root, root.name)
    pair.sync()
    expected = ["Began 08:00", "Began 09:00", "Plan", "laptop", "phone"]
    assert sorted(texts(root, "2026-03-01")) == expected


@pytest.mark.parametrize("legacy", [None, ["Plan", "again", "again"]])
def test_init_on_both_makes_one_template(pair, legacy):
    for root in pair:
        if legacy:
            (root / "templates").mkdir(parents=True)
            (root / "templates/journal.md").write_text("".join(f"- {line}\n" for line in legacy))
        with init_workspace(root) as workspace:
            today = workspace.today().isoformat()
    pair.sync()
    assert texts(root, "templates-journal") == texts(root, today) == (legacy or [""])


def test_appends_moves_and_new_pages_do_not_tie(pair):
    pair.start()
    for root in pair:
        add(root, root.name)
        add(root, "ideas", *(f"{root.name} {number}" for number in range(30)))
        with open_workspace(root) as workspace, workspace.batch() as batch:
            first, *_, last = workspace.outline("ideas")
            batch.move(last.id, after=first.id)
    pair.sync()
    assert_no_ties(root, ROOT)
    assert_no_ties(root, page_id("ideas"))
    own = [text for text in texts(root, "ideas") if text.startswith("phone")]
    assert own == [f"phone {number}" for number in (29, *range(29))]


def test_pasted_lines_stay_together_and_shift_no_other_block(pair):
    pair.start()
    pasted = [[f"{name} {number}" for number in range(300)] for name in ("laptop", "phone")]
    for root, lines in zip(pair, pasted, strict=True):
        (root / "pages/ideas.md").write_text("".join(f"- {line}\n" for line in [*lines, "first"]))
        with open_workspace(root) as workspace:
            workspace.reconcile("ideas")
        assert MOVE not in [op.kind for op in ops_in(log_of(root, workspace.actor))[-600:]]
    pair.sync()
    one, two = pasted
    assert texts(root, "ideas") in ([*one, *two, "first"], [*two, *one, "first"])
    assert max(len(node.position) for node in replayed(root).children(page_id("ideas"))) < 30


@contextmanager
def clock_off_by(days):
    real = time.time_ns
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: real() + days * 86400 * 10**9)
        yield


def assert_each_log_rises(root):
    for log in logs_in(root):
        stamps = [op.stamp for op in ops_in(log)]
        assert stamps == sorted(set(stamps))


def test_a_wrong_clock_dates_only_what_was_written_under_it(pair):
    pair.start()
    with clock_off_by(365):
        before = add(pair.on(0), "ideas", "early").actor
    after = add(pair.on(0), "ideas", "on time")
    assert "ahead of the clock" in after.notices[0]
    assert after.actor != before
    assert add(pair.on(0), "ideas", "later").notices == []
    assert not any(is_far_ahead(op.stamp) for op in ops_in(log_of(pair.on(0), after.actor)))
    pair.sync()
    with open_workspace(pair.on(1)) as workspace, workspace.batch() as batch:
        batch.delete(workspace.outline("ideas")[2].id)
    assert texts(pair.on(1), "ideas") == ["first", "early", "later"]
    assert_each_log_rises(pair.on(1))


@pytest.mark.parametrize("device", [0, 1])
def test_a_block_from_next_year_can_be_changed_now(pair, device):
    pair.start()
    with clock_off_by(365), open_workspace(pair.on(0)) as workspace, workspace.batch() as batch:
        early = batch.append(page_id("ideas"), "early")
        batch.set_property(early, "key", "old")
    pair.sync()
    root = pair.on(device)
    page = root / "pages/ideas.md"
    with open_workspace(root) as workspace:
        first = workspace.outline("ideas")[0].id
        with workspace.batch() as batch:
            batch.move(early, parent=first)
            batch.set_property(early, "key", "new")
            batch.update(early, "changed")
            batch.append(first, "on time")
        assert page.read_text() == "- first\n  - changed\n    key:: new\n  - on time\n"
        with workspace.batch() as batch:
            batch.update(early, "changed again")
        assert "changed again" in page.read_text()
        with workspace.batch() as batch:
            batch.delete(early)
    assert page.read_text() == "- first\n  - on time\n"
    assert not any(is_far_ahead(op.stamp) for op in ops_in(log_of(root, workspace.actor)))
    assert_each_log_rises(root)


def test_a_clock_that_is_years_behind_can_still_delete(pair):
    pair.start()
    with clock_off_by(-3650), open_workspace(pair.on(0)) as workspace, workspace.batch() as batch:
        batch.delete(workspace.outline("ideas")[0].id)
        batch.append(page_id("ideas"), "second")
    assert texts(pair.on(0), "ideas") == ["second"]
    assert_each_log_rises(pair.on(0))
