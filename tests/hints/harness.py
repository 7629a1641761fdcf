"""Cause a finding, follow its hint as the doctor prints it, and see it clear with nothing lost.

    @scenario("file.deleted", "salvage", "--accept")
    def test_deleted_notes(case, tmp_path):
        vault = Vault(tmp_path / "vault")
        case.must_return(vault.notes[0].read_text(), unless="--accept")
        shutil.rmtree(...)
        case.see(vault.root)
        case.follow(case.way)

The words after the id name the ways out, and the test runs once for each. A way is usually a
word of the command that it runs. Every command in the hint must be run, or belong to another way.
"""

import functools
import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from outl_fs.alerts.wording import alert_about
from outl_fs.cli.main import run
from outl_fs.doctor.findings import Severity
from outl_fs.doctor.kinds import all_kinds
from tests.support.machine import OUTL

# What else stands between backticks in a hint is a name, or a line to put in a file.
_PROGRAMS = ("outl", "git", "rm", "mv", "cp", "touch", "find", "chmod", "mkdir", "zstd", "unzip")
_HINT_INDENT = 11
_BASH = shutil.which("bash")  # Found now, since the stand-in schedulers take over PATH.


def scenario(finding_id, *ways):
    """Make a test of a function that takes `case`, and any other fixtures."""

    def register(cause_and_follow):
        @functools.wraps(cause_and_follow)
        def test(case, **fixtures):
            cause_and_follow(case, **fixtures)
            case.verify()

        test.finding_id = finding_id
        names = ways or ("",)
        values = [(finding_id, way, ways) for way in names]
        ids = [way.strip("-") or finding_id for way in names]
        return pytest.mark.parametrize("case", values, ids=ids, indirect=True)(test)

    return register


def outl(*arguments, stdin=""):
    """Run a command in this process, with no `-w`. Returns its status, stdout and stderr."""
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="\n"), io.StringIO()
    pipe = io.TextIOWrapper(io.BytesIO(stdin.encode()))
    with redirect_stdout(out), redirect_stderr(err), patch.object(sys, "stdin", pipe):
        status = run([str(each) for each in arguments])
    out.flush()
    return status, out.buffer.getvalue().decode(), err.getvalue()


def commands_in(text):
    return [each for each in re.findall(r"`([^`]+)`", text) if each.split()[0] in _PROGRAMS]


def run_as_printed(command, stdin=""):
    """A shell reads every command, so quoting and `~` are tested too."""
    if not command.startswith("outl "):
        done = subprocess.run([_BASH, "-c", command], input=stdin, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr
    words = subprocess.check_output([_BASH, "-c", f"printf '%s\\0' {command}"])
    return outl(*words.decode(errors="surrogateescape").split("\0")[1:-1], stdin=stdin)


def lines_of(text):
    """A line without its bullet or indent, so that a block may move."""
    lines = (line.strip("\0 \t").removeprefix("- ") for line in text.splitlines())
    return {line for line in lines if re.search(r"\w", line) and "\0" not in line}


def notes_in(*folders):
    """Every line of every note, outside hidden folders."""
    lines = set()
    for folder in folders:
        for file in Path(folder).rglob("*.md"):
            if not any(part.startswith(".") for part in file.relative_to(folder).parts):
                try:
                    lines |= lines_of(file.read_text(errors="replace"))
                except OSError:
                    continue
    return lines


class Case:
    def __init__(self, finding_id, way, ways, tmp_path):
        self.id, self.way, self._ways = finding_id, way, ways
        self._tmp_path = str(tmp_path)
        self.folders = []  # Where the notes must be in the end. A scenario may add to it.
        self.command = ["doctor"]  # What prints the report.
        self._arguments = None
        self._required, self._let_go = set(), set()
        self._offered, self._followed = set(), set()

    def must_return(self, text, *, unless=None):
        """Text that is missing now, and must be in a note in the end, except by one way."""
        if self.way != unless:
            self._required |= lines_of(text)

    def may_lose(self, text):
        """Lines that are meant to go, such as merge markers."""
        self._let_go |= lines_of(text)

    def see(self, folder=None, *arguments):
        """Run `outl doctor`, which must print the finding. Returns the first, as JSON has it.

        Afterwards `report` is the whole text, `shown` the finding's lines, and `hint` its hints.
        Call it again if following one hint leads to another.
        """
        self.look_at(folder, *arguments)
        self.report = outl(*self.command, *self._arguments)[1]
        self.findings = self._findings()
        assert self.findings, self.report
        entry = rf"^.*\[{re.escape(self.findings[0]['id'])}\]\n(?: .*\n)*"
        self.shown = "".join(re.findall(entry, self.report, re.MULTILINE))
        assert self.shown, f"{self.id} is not printed (try --only):\n{self.report}"
        self.hint = "\n".join(re.findall(rf"^ {{{_HINT_INDENT}}}(\S.*)", self.shown, re.MULTILINE))
        self._take_note()
        return self.findings[0]

    def _take_note(self):
        """Remember what `verify` must find at the end, and see that an alert can tell of this."""
        self._offered.update(commands_in(self.hint))
        self._required |= notes_in(*self.folders)
        for each in self.findings:
            finding = all_kinds()[self.id].finding(
                each["message"],
                path=each["path"],
                hint=each["hint"],
                details=each["details"],
                severity=Severity(each["severity"]),
            )
            title, details, _ = alert_about([(self._tmp_path, finding)])
            # A single word of a note can be a word of the alert by chance.
            phrases = [line for line in self._required if " " in line]
            assert [each for each in phrases if each in title + details] == []

    def look_at(self, folder=None, *arguments):
        """Say what the doctor is run on from here on, as when the folder has moved."""
        self._arguments = [folder, *arguments] if folder else list(arguments)
        if folder:
            self.folders.append(folder)

    def follow(self, word="", *, status=0, stdin="", **blanks):
        """Run the hint's command that holds `word`, and return what it printed.

        `blanks` fill what the reader has to choose, as in `DIR=tmp_path / "new"`.
        A `status` of None allows 0 and 1, as when something else is wrong too.
        """
        matching = [each for each in dict.fromkeys(commands_in(self.hint)) if self._has(each, word)]
        assert len(matching) == 1, f"{word!r} is in {len(matching)} commands of: {self.hint}"
        command = matching[0]
        self._followed.add(command)
        for name, value in blanks.items():
            command, count = re.subn(rf"\b{name}\b", f"'{value}'", command)
            assert count, f"{name} is not in `{command}`"
        exited, out, err = run_as_printed(command, stdin)
        allowed = (0, 1) if status is None else (status,)
        assert exited in allowed, f"`{command}` exited {exited}:\n{out}{err}"
        return out + err

    def answer(self, command, *answers):
        """Run one of the hint's commands on a terminal, and type these at its questions."""
        assert command in commands_in(self.hint)
        self._followed.add(command)
        ours, theirs = os.openpty()
        os.write(ours, "".join(f"{each}\n" for each in answers).encode())
        path = {"PATH": f"{Path(OUTL).parent}{os.pathsep}{os.environ['PATH']}", "PAGER": "cat"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        try:
            subprocess.run([_BASH, "-c", command], env=os.environ | path, timeout=60, **streams)
            return os.read(ours, 65536).decode()
        finally:
            os.close(ours)
            os.close(theirs)

    def follow_all(self):
        """Run every command of the hint, in order."""
        for command in commands_in(self.hint):
            self.follow(command)

    def told(self, words, *, instead_of=None):
        """The scenario is about to do something that is no command, which the hint must ask for.

        `instead_of` is a word of a command that it stands in for, since a test cannot run that.
        """
        assert words in self.hint, self.hint
        if instead_of:
            self._followed.update(each for each in self._offered if self._has(each, instead_of))

    def verify(self):
        assert self._arguments is not None, "the scenario never called see()"
        assert self._findings() == [], outl(*self.command, *self._arguments)[1]
        assert self._required - self._let_go - notes_in(*self.folders) == set()
        others = [way for way in self._ways if way != self.way]
        untried = [
            command
            for command in self._offered - self._followed
            if not any(self._has(command, way) for way in others)
        ]
        assert untried == [], "no way out runs these commands"

    def _has(self, command, word):
        # The temporary folder is named after the test and its way.
        return word == command or word in command.replace(self._tmp_path, "")

    def _findings(self):
        """Those of this id that have not been accepted."""
        _, out, err = outl(*self.command, *self._arguments, "--json")
        envelope = json.loads(out)
        assert envelope["ok"], out + err
        findings = envelope["data"]["findings"]
        if self.id != "doctor.incomplete":
            assert [each for each in findings if each["id"] == "doctor.incomplete"] == []
        pattern = re.escape(self.id).replace(r"\*", ".*")
        return [
            each
            for each in findings
            if re.fullmatch(pattern, each["id"]) and not each["details"].get("accepted")
        ]
