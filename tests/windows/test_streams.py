"""Pipes, NUL and the console."""

import io
import os
import subprocess
from contextlib import redirect_stdout

import pytest

from outl_fs.cli.output import can_print, say
from outl_fs.system import console


def test_a_pipe_gets_utf_8_and_line_feeds(machine):
    done = subprocess.run(machine.command("doctor", "--accept", "東京"), capture_output=True)
    assert "東京".encode() in done.stderr
    assert done.stderr.endswith(b"\n") and b"\r" not in done.stderr


def test_a_closed_pipe_ends_a_command_quietly(machine, outl):
    outl.run("daily", "append", "text")
    reader, writer = os.pipe()
    os.close(reader)
    process = machine.start("search", "text", "-w", outl.root, stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == ""
    assert process.returncode == 1


def test_stdin_in_a_code_page_is_refused_with_the_cure(outl):
    outl.run("daily", "append", stdin="café\r\n".encode("cp850"), status=1)
    assert "chcp 65001" in outl.stderr


def test_nul_is_no_terminal():
    with open(os.devnull, "w") as nul:
        assert nul.isatty()
        assert not console.is_terminal(nul)
        assert not console.enable_colours(nul)


class Console(io.StringIO):
    """Acts on colour codes only in mode 4, which consoles before Windows 10 refuse."""

    def __init__(self, has_colours):
        super().__init__()
        self.has_colours, self.mode = has_colours, 3

    def isatty(self):
        return True

    def call(self, function, stream, argument):
        if function == "GetConsoleMode":
            argument._obj.value = self.mode
        elif argument & 4 and not self.has_colours:
            return False
        else:
            self.mode = argument
        return True


@pytest.mark.parametrize(
    ("has_colours", "mode", "shown"), [(True, 7, "\x1b[31mx\x1b[0m!\n"), (False, 3, "x!\n")]
)
def test_the_classic_console_gets_only_what_it_can_show(monkeypatch, has_colours, mode, shown):
    screen = Console(has_colours)
    monkeypatch.setattr(console, "_call", screen.call)
    for name in ("NO_COLOR", "TERM", "TERM_PROGRAM", "WT_SESSION"):
        monkeypatch.delenv(name, raising=False)
    with redirect_stdout(screen):
        say("!", mark="x", colour="red")
        assert not can_print("x")
        monkeypatch.setenv("WT_SESSION", "1")
        assert can_print("x")
    assert (screen.mode, screen.getvalue()) == (mode, shown)
