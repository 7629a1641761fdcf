"""Starting other programs on Windows, and pasting hints into cmd.exe."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from outl_fs.cli import pager
from outl_fs.system import host
from outl_fs.system.programs import command_in, find_program, start_program, windows_program
from outl_fs.system.text import shell_word
from tests.support.folders import TAG, PlainFolder
from tests.support.shells import FOR_BOTH_SHELLS, FOR_POWERSHELL_ONLY, PRINT_ARGUMENTS


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A folder on PATH."""
    folder = tmp_path / "O'Neil & Co tools"
    folder.mkdir()
    monkeypatch.setenv("PATH", f'.;"{folder}";{os.environ["PATH"]}')
    return folder


def batch_file(path, code):
    """One that passes its arguments to Python, as `code.cmd` does to the editor."""
    path.with_suffix(".py").write_text(code)
    path.write_text(f'@"{sys.executable}" "%~dpn0.py" %*\n', newline="\r\n")
    return str(path)


def through_cmd(words):
    command = " ".join([f'"{sys.executable}"', "arguments.py", *map(shell_word, words)])
    Path("arguments.py").write_text(PRINT_ARGUMENTS)
    return json.loads(
        subprocess.check_output(f'"{windows_program("cmd.exe")}" /d /s /c "{command}"')
    )


def test_a_quoted_word_passes_through_cmd_unchanged():
    assert through_cmd(FOR_BOTH_SHELLS) == FOR_BOTH_SHELLS


def test_a_word_that_only_powershell_can_spell_stays_one_word_in_cmd():
    assert len(through_cmd(FOR_POWERSHELL_ONLY)) == len(FOR_POWERSHELL_ONLY)


def test_a_program_is_found_by_its_ending_and_never_in_the_current_folder(tools):
    for file in (Path("code.exe"), Path("synced.bat"), tools / "code", tools / "code.cmd"):
        file.touch()
    assert find_program("code") == str(tools / "code.cmd")
    assert find_program("synced") is None
    assert find_program(r".\synced.bat") is None


def test_a_synced_reg_exe_is_not_asked_for_the_machine_id():
    real = host.this_host.__wrapped__()
    shutil.copy(windows_program("hostname.exe"), "reg.exe")
    assert real.fingerprint and host.this_host.__wrapped__() == real


def test_a_command_is_handed_to_the_outl_on_path_and_not_to_a_synced_one(machine, tools):
    Path("outl.bat").write_text("@echo synced\n")
    batch_file(tools / "outl.cmd", PRINT_ARGUMENTS + "; sys.exit(7)")
    words = ["later-command", "a&echo b", "東京 (1)"]
    done = machine.run(*words, status=7, env={"PATH": os.environ["PATH"]})
    assert json.loads(done.stdout)[-3:] == words


def test_a_batch_file_is_refused_a_word_that_would_end_its_quotes(tools):
    with pytest.raises(OSError, match="double quote"):
        start_program([batch_file(tools / "x.cmd", ""), 'a" & echo b'])


@pytest.mark.parametrize(
    ("setting", "arguments"),
    [("{}", []), ('"{}"', []), (r'"{}" -n C:\a\b', ["-n", r"C:\a\b"]), ("edit -n", ["-n"])],
)
def test_an_editor_is_named_as_windows_writes_paths(tools, setting, arguments):
    program = tools / "edit.exe"
    program.touch()
    assert command_in(setting.format(program)) == [str(program), *arguments]


@pytest.mark.usefixtures("no_children")
def test_code_is_waited_for_and_a_notes_name_is_no_command(tmp_path, tools, monkeypatch):
    save = "import sys; assert sys.argv[1] == '--wait'; open(sys.argv[2], 'w').write('merged')"
    batch_file(tools / "code.cmd", save)
    Path("code.bat").write_text("@mkdir ran\n")
    monkeypatch.setenv("EDITOR", "code")
    name = "a&mkdir,ran&%OS%"
    folder = PlainFolder(tmp_path / "vault", {f"{name}.md": "yes\n", f"{name}{TAG}.md": "no\n"})
    folder.run("conflicts", "resolve", "--merge", str(folder.root / f"{name}{TAG}.md"))
    assert (folder.root / f"{name}.md").read_text() == "merged"
    assert not Path("ran").exists()


def test_the_pager_comes_from_path_and_is_sent_utf_8(tools, monkeypatch):
    monkeypatch.setattr(pager, "is_terminal", lambda stream: True)
    monkeypatch.setenv("PAGER", "pages")
    Path("pages.bat").write_text("@mkdir ran\n")
    assert not pager.page(["東京"])
    batch_file(tools / "pages.cmd", "open('paged', 'wb').write(open(0, 'rb').read())")
    assert pager.page(["東京"])
    assert Path("paged").read_text() == "東京\n"
    assert not Path("ran").exists()
