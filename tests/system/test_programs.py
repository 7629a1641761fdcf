import os
from pathlib import Path

from outl_fs.system.programs import command_in, find_program


def program(path):
    path.parent.mkdir(exist_ok=True)
    path.touch(0o700)
    return str(path)


def test_a_relative_entry_of_path_is_passed_over(tmp_path, monkeypatch):
    program(tmp_path / "edit")
    program(tmp_path / "synced" / "edit")
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", "synced", str(tmp_path / "bin")]))
    assert find_program("edit") is None
    assert command_in("edit -n") is None
    installed = program(tmp_path / "bin" / "edit")
    assert command_in("edit -n 'a b' #c") == [installed, "-n", "a b", "#c"]


def test_a_setting_may_spell_out_a_path(tmp_path):
    editor = program(tmp_path / "my tools" / "edit")
    assert command_in(editor) == command_in("'./my tools/edit'") == [editor]
    assert command_in("'unclosed") is None
    Path(editor).chmod(0o600)
    assert command_in(editor) is None
