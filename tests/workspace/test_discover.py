"""Which workspace a command means."""

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.workspace.discover import discover_workspace
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.opening import initialise

ORDER = ["argument", "option", "variable", "enclosing", "last"]


def make(root):
    initialise(Layout(root), DeviceStore())
    return root


def write_global_config(machine, text):
    config = machine.home / ".config/outl/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(text)


@pytest.mark.parametrize("winner", ORDER)
def test_each_way_of_naming_a_workspace_beats_those_after_it(machine, tmp_path, winner):
    roots = {name: make(tmp_path / name) for name in ORDER[ORDER.index(winner) :]}
    write_global_config(machine, f'[workspace]\nlast = "{roots["last"]}"\n')
    report = machine.doctor(
        *([roots["argument"]] if "argument" in roots else []),
        *(["-w", roots["option"]] if "option" in roots else []),
        env={"OUTL_WORKSPACE": str(roots.get("variable", ""))},
        cwd=roots["enclosing"] / "pages" if "enclosing" in roots else tmp_path,
    )
    assert report["workspace"] == str(roots[winner])


def test_the_option_may_come_before_the_command(machine, notes):
    assert machine.data("-w", notes, "workspace", "info")["root"] == str(notes)


def test_the_nearest_of_two_nested_workspaces_wins(tmp_path, monkeypatch):
    inner = make(make(tmp_path / "outer") / "inner")
    monkeypatch.chdir(inner / "pages")
    assert discover_workspace() == inner


@pytest.mark.parametrize("text", ['[workspace]\nlast = "gone"', "[workspace", "workspace = 1"])
def test_an_unusable_last_workspace_counts_as_none(machine, text):
    write_global_config(machine, text)
    assert discover_workspace() is None


def test_the_sync_key_in_home_does_not_make_it_a_workspace(machine, monkeypatch):
    (machine.home / ".outl").mkdir()
    (machine.home / ".outl/identity.key").write_text("made up")
    monkeypatch.chdir(machine.home)
    assert discover_workspace() is None


def test_a_wrong_name_does_not_fall_back_to_the_enclosing_workspace(machine, notes, tmp_path):
    wrong = {"OUTL_WORKSPACE": str(tmp_path / "gone")}
    assert machine.error("workspace", "info", env=wrong, cwd=notes)["code"] == "NO_WORKSPACE"
    assert machine.error("workspace", "info", "-w", "", cwd=notes)["code"] == "INVALID_ARG"
