"""Running approved checks, and reporting what they say."""

import fcntl
import sys
from pathlib import Path

import pytest

from outl_fs.doctor.custom import running
from outl_fs.doctor.custom.code import read_code
from tests.support.checks import Checks, printing
from tests.support.machine import OUTL


@pytest.fixture
def outl(tmp_path):
    return Checks(tmp_path / "my notes")


def test_the_bytes_that_were_read_run_from_a_copy_that_then_goes(outl):
    run = outl.write("a", 'cat extra -; echo "$1"; pwd')
    run.with_name("extra").write_text("approved\n")
    code = read_code(outl.root, "a")
    outl.write("a", "echo swapped")
    run.with_name("extra").write_text("swapped\n")
    extra, root, copy = running.run_code(code, outl.root).stdout.decode().splitlines()
    assert (extra, root, Path(copy).exists()) == ("approved", str(outl.root), False)


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        ("echo oh no >&2; exit 3", "exited with status 3: oh no"),
        ("kill -9 $$", "was killed by signal 9"),
        ("yes", "printed more than 1 MiB"),
        ("yes >&2", "printed more than 1 MiB"),
        ("echo hello", "line 1 is not a JSON object"),
        (printing(id="a.b"), "needs an `id`"),
        (printing(message=None), "needs a `message`"),
        (printing(severity="fatal"), "has a `severity`"),
        (printing(path="../up"), "has a `path`"),
        (printing(hint=[]), "as its `hint`"),
    ],
)
def test_a_failing_check_is_a_finding_and_the_next_still_runs(outl, script, failure):
    outl.approved("a", script)
    outl.approved("b", printing())
    failed, found = outl.findings("--only", "custom", status=1)
    assert (failed["id"], found["id"]) == ("check.failed", "custom.b.found")
    assert failure in failed["message"]


def test_a_missing_interpreter_and_a_flood_of_findings_are_failures(outl):
    outl.approved("a", "", shell="/no/such/shell")
    outl.approved("b", printing() * 1001)
    assert outl.ids(status=1) == ["check.failed", *["custom.b.found"] * 1000, "check.failed"]


@pytest.mark.parametrize(("ending", "status"), [("time.sleep(600)", 1), ("", 0)])
def test_a_child_ends_with_its_check(outl, tmp_path, monkeypatch, ending, status):
    monkeypatch.setattr(running, "TIMEOUT_SECONDS", 2 if ending else 30)
    lock = tmp_path / "lock"
    script = f"import fcntl, os, time\nheld = open({str(lock)!r}, 'w')\n"
    script += f"fcntl.flock(held, fcntl.LOCK_EX)\nos.fork() or time.sleep(600)\n{ending}"
    outl.approved("a", script, shell=sys.executable)
    messages = [each["message"] for each in outl.findings(status=status)]
    assert messages == ["the check `a` did not finish in 2 s, and was stopped"] * status
    with open(lock) as file:
        fcntl.flock(file, fcntl.LOCK_EX)


def test_a_check_may_call_outl_and_even_the_doctor(outl):
    calls = f"set -e\n'{OUTL}' page list >&2\n'{OUTL}' doctor >&2\n"
    outl.approved("a", calls + printing())
    assert outl.ids() == ["custom.a.found"]


def test_output_is_grouped_inert_and_offers_no_repair(outl):
    outl.approved("a", printing(message="red\x1b[31m\n\ud800", repair="delete it") * 2)
    text = outl.run("doctor").decode()
    assert "2 findings  [custom.a.found]" in text
    assert "red\\x1b[31m\\n\\ud800" in text
    assert outl.data("doctor")["repairable"] == []


@pytest.mark.parametrize(
    ("arguments", "expected", "started"),
    [
        ("--only custom", "a.one a.two ab.one unapproved", "a ab"),
        ("--only custom.a", "a.one a.two", "a"),
        ("--only custom.a.* --skip custom.a.one --skip check", "a.two", "a"),
        ("--only custom.a.two", "a.two", "a"),
        ("--only custom.c", "unapproved", ""),
        ("--only check.unapproved", "unapproved", ""),
        ("--only log", "", ""),
        ("--skip log", "a.one a.two ab.one unapproved", "a ab"),
        ("--skip custom", "", ""),
        ("--skip custom.a,custom.c", "ab.one", "ab"),
        ("--skip check --ignore pages/*", "a.two ab.one", "a ab"),
    ],
)
def test_checks_and_their_ids_can_be_chosen(outl, tmp_path, arguments, expected, started):
    log = tmp_path / "started"
    log.touch()
    both = printing(id="one", path="pages/x.md") + printing(id="two")
    outl.approved("a", f"echo a >>{log}\n{both}")
    outl.approved("ab", f"echo ab >>{log}\n{printing(id='one')}")
    outl.write("c", f"echo c >>{log}")
    assert [each.partition(".")[2] for each in outl.ids(*arguments.split())] == expected.split()
    assert log.read_text().split() == started.split()


def test_the_skip_setting_takes_custom_ids(outl):
    outl.approved("a", printing(id="one") + printing(id="two"))
    outl.approved("b", "exit 1")
    outl.run("workspace", "set", "skip", "custom.a.one,custom.b")
    assert outl.ids() == ["custom.a.two"]


def test_asking_for_a_misspelt_check_does_not_pass(outl):
    [finding] = outl.findings("--only", "custom.huose", status=1)
    assert finding["message"] == "the check `huose` does not exist"


@pytest.mark.parametrize(
    ("encoding", "newline", "cause"),
    [("utf-8", "\r\n", "CRLF"), ("utf-8-sig", "\n", "byte order"), ("utf-16", "\n", "byte order")],
)
def test_a_script_saved_on_windows_fails_with_the_cause(outl, encoding, newline, cause):
    run = outl.write("house", "true\n")
    run.write_text(run.read_text(), encoding=encoding, newline=newline)
    outl.run("check", "approve", "house", "--confirm")
    [finding] = outl.findings(status=1)
    assert (finding["id"], cause in finding["message"]) == ("check.failed", True)
