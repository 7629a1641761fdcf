"""`outl daily`, and the journal that `init` seeds."""

from pathlib import Path

import pytest

from tests.support.machine import snapshot


def test_init_seeds_the_template_and_the_journal_that_it_names(outl):
    journal = Path(outl.data("init")["journal"])
    assert journal.read_text() == "-\n"
    assert f"\n  journal: {journal}\n" in outl.run("init").decode()
    assert outl.data("daily", "today")["date"] == journal.stem
    info = outl.data("workspace", "info")
    assert [info[key] for key in ("pages", "journals", "ops", "tree_nodes")] == [1, 1, 10, 4]


def test_append_creates_the_journal_and_get_reads_it(outl):
    added = outl.data("daily", "append", "--date", "July 3rd, 2026", "--text=-", stdin=b"ferns\n")
    assert (added["date"], added["text"]) == ("2026-07-03", "ferns")
    read = outl.data("daily", "get", "03/07/2026")
    assert sorted(read) == ["date", "md", "meta", "outline"]
    assert (read["meta"]["id"], read["meta"]["kind"]) == ("3NJDQ4MMH20P0G6TA9SAV118EM", "journal")
    assert read["outline"][-1]["id"] == added["block_id"]
    assert read["md"] == (outl.root / "journals/2026-07-03.md").read_text() == "-\n- ferns\n"


def test_get_creates_a_journal_from_the_template(outl):
    outl.run("block", "append", "--page=templates-journal", "--text=Plan for {{date}}")
    assert outl.data("daily", "get", "2026-07-03")["md"] == "-\n- Plan for 2026-07-03\n"


def test_reading_a_journal_that_exists_writes_nothing(outl):
    outl.run("daily", "get", "2026-07-03")
    (outl.root / "journals/2026-07-03.md").write_text("- by hand\n")
    before = snapshot(outl.root)
    assert outl.data("daily", "get", "2026-07-03")["md"] == "-\n"
    assert snapshot(outl.root) == before


def test_a_bad_date_is_refused(outl):
    assert outl.refusal("daily", "get", "2026-02-30") == "INVALID_DATE"
    assert outl.refusal("daily", "append", "--text=x", "--date=") == "INVALID_DATE"


def test_capture_from_cron_keeps_utf_8_under_an_ascii_locale(outl, machine):
    bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = ("-w", outl.root, "daily", "append", "--date=2026-07-03", "--text")
    assert machine.run(*command, "café", env=bare).stderr == ""
    assert machine.run(*command, "-", stdin="東京\n", env=bare).stderr == ""
    assert outl.data("daily", "get", "2026-07-03")["md"] == "-\n- café\n- 東京\n"


@pytest.mark.parametrize("command", ["daily append --text=x", "page get templates-journal"])
def test_the_quick_commands_load_no_heavy_library(outl, machine, command):
    done = machine.run("-w", outl.root, *command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"rich", "pycrdt", "rapidfuzz", "psutil"}
