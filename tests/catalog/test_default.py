"""The default workspace, which a command means when nothing else names one."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.commands import Commands, data_or_code
from tests.support.logs import texts
from tests.support.released import Released, unpack_release


@pytest.fixture
def other(outl, tmp_path):
    return Commands(tmp_path / "other")


@pytest.fixture
def chosen(outl, capfd):
    """The root that a command with no -w uses, or its error code. `outl` is the default."""
    outl.run("workspace", "set", "default", "on")

    def ask(status=0):
        answer = data_or_code(capfd, "workspace", "info", status=status)
        return answer if status else Path(answer["root"])

    return ask


def defaults(outl):
    listed = outl.data("workspace", "list")["workspaces"]
    return [Path(each["root"]) for each in listed if "default" in each["settings"]]


def test_the_refusal_says_how_to_have_a_default(machine, outl):
    command = machine.run("page", "list", status=1).stderr.split("`")[-2]
    machine.run(*command.replace("PATH", str(outl.root)).split()[1:])
    machine.run("daily", "append", "--text", "milk", "--date", "2026-01-02")
    assert "milk" in texts(outl.root, "2026-01-02")
    assert "workspace:1 (default)" in outl.run("workspace", "list").decode()


def test_every_other_way_of_choosing_comes_first(chosen, outl, other, monkeypatch):
    assert chosen() == outl.root
    assert other.data("workspace", "info")["root"] == str(other.root)
    with monkeypatch.context() as patch:
        patch.setenv("OUTL_WORKSPACE", str(other.root))
        assert chosen() == other.root
    monkeypatch.chdir(other.root / "pages")
    assert chosen() == other.root


def test_it_comes_before_the_one_that_outls_app_opened_last(chosen, outl, other):
    config = Path(os.environ["XDG_CONFIG_HOME"], "outl", "config.toml")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(f'[workspace]\nlast = "{other.root}"\n')
    assert chosen() == outl.root
    outl.run("workspace", "set", "default", "off")
    assert chosen() == other.root


def test_there_is_one_at_a_time_and_an_undo_brings_the_earlier_back(chosen, outl, other):
    other.run("workspace", "set", "default", "off")
    assert chosen() == outl.root
    other.run("workspace", "set", "default", "on")
    assert (chosen(), defaults(outl)) == (other.root, [other.root])
    outl.run("catalog", "undo")
    assert (chosen(), defaults(outl)) == (outl.root, [outl.root])


def test_it_ends_when_forgotten_until_that_is_undone(chosen, outl):
    outl.run("workspace", "forget", "1")
    assert chosen(status=1) == "NO_WORKSPACE"
    outl.run("catalog", "undo")
    assert chosen() == outl.root


def test_it_follows_a_move_and_a_rename(chosen, outl, tmp_path):
    outl.run("workspace", "move", "1", str(tmp_path / "moved"))
    assert chosen() == tmp_path / "moved"
    outl.root = (tmp_path / "moved").rename(tmp_path / "renamed")
    assert chosen(status=1) == "NO_WORKSPACE"
    outl.run("page", "list")
    assert chosen() == outl.root


def test_nothing_stands_in_for_a_default_that_is_gone(chosen, outl, other, capfd):
    shutil.rmtree(outl.root)
    assert chosen(status=1) == "NO_WORKSPACE"
    other.root.rename(outl.root)
    assert chosen(status=1) == "WORKSPACE_MISMATCH"
    assert data_or_code(capfd, "workspace", "set", "default", "off")["settings"] == {}
    assert chosen(status=1) == "NO_WORKSPACE"


def test_a_plain_folder_cannot_be_the_default(chosen, outl, tmp_path, capfd):
    (tmp_path / "vault").mkdir()
    arguments = ("-w", "./vault", "workspace", "set", "default", "on")
    assert data_or_code(capfd, *arguments, status=1) == "NO_WORKSPACE"
    assert chosen() == outl.root


@pytest.mark.parametrize(
    "command",
    ["doctor", "salvage", "conflicts list", "protect --no-schedule", "history list", "init"],
)
def test_it_does_not_steer_a_command_for_any_folder(machine, outl, tmp_path, command):
    outl.run("workspace", "set", "default", "on")
    (outl.root / "pages" / "a.sync-conflict-20260102-030405-ABCDEFG.md").write_text("- a\n")
    (tmp_path / "vault").mkdir()
    done = machine.run(*command.split(), "--json", cwd=tmp_path / "vault", status=None)
    assert str(outl.root) not in done.stdout + done.stderr
    assert "sync-conflict" not in done.stdout


@pytest.mark.parametrize("words", [["add"], ["set", "local-copies", "off"]], ids=str)
def test_it_is_not_set_up_by_someone_who_may_mean_a_plain_folder(chosen, capfd, words):
    assert data_or_code(capfd, "workspace", *words, status=1) == "NO_WORKSPACE"


def test_an_import_carries_it_but_replaces_another_only_by_force(chosen, outl, other):
    exported = outl.run("catalog", "export")
    outl.run("workspace", "set", "default", "")
    outl.run("catalog", "import", "-", stdin=exported)
    assert chosen() == outl.root
    other.run("workspace", "set", "default", "on")
    assert outl.refusal("catalog", "import", "-", stdin=exported) == "CONFIRM_REQUIRED"
    assert chosen() == other.root
    outl.run("catalog", "import", "-", "--force", stdin=exported)
    assert defaults(outl) == [outl.root]


def test_a_file_with_two_defaults_is_refused(chosen, outl):
    document = outl.data("catalog", "export")
    document["workspaces"].append({"root": "/elsewhere", "settings": {"default": True}})
    content = json.dumps(document).encode()
    assert outl.refusal("catalog", "import", "-", stdin=content) == "INVALID_ARG"


def test_release_0_1_reads_the_catalog_and_keeps_the_default(chosen, outl, machine, tmp_path):
    released = Released(machine, unpack_release(tmp_path / "release"))
    assert released.data("-w", "1", "workspace", "set", "label", "mine")["label"] == "mine"
    assert chosen() == outl.root
