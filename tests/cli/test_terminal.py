"""Narrow terminals, closed pipes and Ctrl-C."""

import os
import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

from outl_fs.cli.main import run
from tests.support.folders import TAG
from tests.support.vault import Vault, prose


@pytest.mark.parametrize("columns", [80, 40])
def test_tables_fit_and_break_no_id(outl, tmp_path, monkeypatch, capsys, columns):
    vault = Vault(tmp_path / "a folder with a long name, 東京", count=2)
    vault.put({f"topic-1/note-1{TAG}.md": prose(1)})
    backup = vault.data("conflicts", "resolve", "--auto")["backup_id"]
    outl.run("name", "set", "garden")
    outl.run("page", "create", "ferns", "--title", "long words " * 20)
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for words, whole in [
        (["workspace", "list"], "workspace:2"),
        (["undo", "--list"], backup),
        (["history", "list", str(vault.root)], "topic-0/note-0.md"),
        (["doctor", "--list-checks"], "page.concurrent-edit"),
        (["page", "list", "-w", "garden"], "ferns"),
        (["name", "list"], "garden"),
        (["catalog", "log"], "garden"),
        (["device", "list"], outl.data("workspace", "info")["actor"]),
    ]:
        assert run(words) == 0
        shown = re.sub(r"\x1b\[\d*m", "", capsys.readouterr().out)
        assert max(map(cell_len, shown.splitlines())) <= columns, shown
        assert whole in shown


@pytest.mark.parametrize("line", ["--help", "help doctor", "doctor --list-checks"])
def test_a_closed_pipe_ends_a_command_quietly(machine, line):
    reader, writer = os.pipe()
    os.close(reader)
    process = machine.start(*line.split(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert not process.communicate()[1]
    assert process.returncode == 1


def test_a_usage_error_keeps_its_exit_code_when_nobody_reads_it(machine):
    reader, writer = os.pipe()
    os.close(reader)
    process = machine.start("doctor", "--no-such-flag", stdout=writer, stderr=writer)
    os.close(writer)
    assert process.wait() == 2


INTERRUPTED = """
import signal, sys
module = sys.argv.pop(1)
def press_ctrl_c(event, details):
    if event == "import" and details[0] == module:
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(press_ctrl_c)
from outl_fs.cli.main import main
main()
"""


@pytest.mark.parametrize("module", ["click", "outl_fs.cli.app", "outl_fs.api.doctor"])
def test_ctrl_c_during_an_import_ends_quietly(machine, module):
    command = [sys.executable, "-c", INTERRUPTED, module, "doctor"]
    done = subprocess.run(command, env=machine.environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, b"", b"")
