"""Commands that we lack go to the next `outl` on PATH."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from outl_fs.cli.main import run
from outl_fs.cli.rust_line import RustLine
from scripts.manual.tree import name_of, walk
from tests.support.commands import Commands, data_or_code
from tests.support.machine import OUTL

OURS = Path(OUTL).parent


def path_of(*folders):
    return {"PATH": os.pathsep.join(map(str, folders))}


def install(folder, script):
    folder.mkdir()
    (folder / "outl").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "outl").chmod(0o755)
    return folder


@pytest.fixture
def other(tmp_path):
    return install(tmp_path / "other", 'for word; do echo "$word"; done; exit 7')


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["-vv", "--theme", "nord"],
        ["capture", "two words", "--json"],
        ["workspace", "no-such-command"],
        ["init", "/notes", "--scope", "per-page"],
        ["init", "--bare", "/notes"],
    ],
    ids=str,
)
def test_the_other_outl_gets_the_arguments_and_sets_the_exit_code(machine, other, arguments):
    done = machine.run(*arguments, env=path_of(OURS, other), status=7)
    assert done.stdout.splitlines() == arguments


def test_our_own_commands_stay_with_us_even_when_misused(machine, other):
    assert machine.data("device", "list", env=path_of(OURS, other))["bindings"] == []
    machine.run("doctor", "--no-such-flag", env=path_of(OURS, other), status=2)


@pytest.fixture
def handed(machine, outl, other):
    """What the other outl is given. `outl` is named `work`."""
    outl.run("name", "set", "work")

    def hand(words, env=None, status=7, **options):
        environment = path_of(OURS, other) | (env or {})
        done = machine.run(*words.split(), env=environment, status=status, **options)
        return " ".join(done.stdout.replace(str(outl.root), "ROOT").splitlines())

    return hand


@pytest.mark.parametrize(
    ("typed", "given"),
    [
        ("-w X tag list", "-w ROOT tag list"),
        ("tag -wX list", "-w ROOT tag list"),
        ("tag list -w=X", "-w ROOT tag list"),
        ("-w other tag list --workspace=X", "-w ROOT tag list"),
        ("-vvw X --theme serve", "-w ROOT -vv --theme serve"),
        ("--json --workspace X page history a", "-w ROOT page history a --json"),
        ("--json -w X capture -- -w other", "-w ROOT capture --json -- -w other"),
        ("-w other serve --once X", "serve --once ROOT"),
        ("recover --min-lines 2 -w X", "-w ROOT recover --min-lines 2"),
        ("tui -- X", "tui -- ROOT"),
    ],
)
def test_the_workspace_is_found_and_replaced_however_it_was_given(typed, given):
    line = RustLine(typed.split())
    assert (line.path or line.workspace) == "X"
    assert line.arguments_for("ROOT") == given.split()


def test_the_other_outl_gets_the_workspace_that_we_resolved(handed, outl, tmp_path):
    elsewhere = Commands(tmp_path / "elsewhere")
    workspace_id = outl.data("workspace", "info")["workspace_id"]
    for word in ("work", "workspace:1", workspace_id, "notes"):
        assert handed(f"-w {word} tag list") == "-w ROOT tag list"
    named = {"OUTL_WORKSPACE": "work"}
    assert handed("page history a", named, cwd=elsewhere.root) == "-w ROOT page history a"
    assert handed("serve work", {"OUTL_WORKSPACE": str(elsewhere.root)}) == "serve ROOT"
    assert handed("", cwd=outl.root / "pages") == "-w ROOT"
    outl.run("workspace", "set", "default", "on")
    assert handed("compact") == "-w ROOT compact"


def test_help_is_handed_over_only_for_a_command_that_we_lack(handed):
    assert handed("help serve") == "help serve"
    assert handed("help page merge") == "help page merge"
    assert "outl page get garden" in handed("help page get", status=0)


def test_a_command_that_guesses_no_workspace_is_given_none(handed, tmp_path):
    for words in ("init --bare", "theme list", "serve --help"):
        assert handed(words, {"OUTL_WORKSPACE": "work"}) == words
    assert handed("init work --bare") == f"init {tmp_path / 'work'} --bare"


def test_a_name_that_means_no_folder_is_never_handed_over(handed, outl, tmp_path):
    assert "NO_WORKSPACE" in handed("-w wrok tag list --json", status=1)
    assert "REF_NOT_FOUND" in handed("tag list --json", {"OUTL_WORKSPACE": "9"}, status=1)
    assert handed("tui ./wrok") == f"tui {tmp_path / 'wrok'}"
    shutil.rmtree(outl.root)
    assert handed("tui work", status=1) == ""


def test_a_typo_under_a_command_that_only_we_have_stays_with_us(handed):
    assert handed("history lst", status=2) == handed("--no-such-flag history", status=2) == ""


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("serve", "`serve` is a command of the Rust outl"),
        ("-w wrok page merge a b", "`page merge` is a command of the Rust outl"),
        ("init notes --bare", "`init --bare` is an option of the Rust outl"),
        ("page rename a b --merge", "`page rename --merge` is an option of the Rust outl"),
        ("init notes --scope per-page", "does not write them. The Rust outl does."),
        ("srve", "No such command 'srve'"),
        ("page serve", "No such command 'serve'"),
        ("init notes --bear", "No such option"),
        ("", "Commands for any folder:"),
    ],
)
def test_with_no_other_outl_a_usage_error_says_what_is_rusts(machine, tmp_path, words, said):
    stderr = machine.run(*words.split(), env=path_of(OURS), status=2).stderr
    assert said in stderr
    assert ("Rust outl" in stderr) == ("Rust outl" in said)
    assert not (tmp_path / "notes").exists()


def test_every_command_takes_rusts_global_options_and_has_none_of_that_name():
    for context in walk():
        spellings = [each for option in context.command.params for each in option.opts]
        counts = [spellings.count(each) for each in ("-v", "--verbose", "--theme")]
        assert counts == [1, 1, 1], name_of(context)


def test_rusts_global_options_change_nothing(outl, capfd):
    plain = outl.data("page", "list")
    words = "-vv --theme nord page --verbose -v list --theme=light -v -w=notes"
    assert data_or_code(capfd, *words.split()) == plain
    assert run(["page", "list", "--theme"]) == 2


def test_a_second_copy_and_a_shim_back_to_us_do_not_loop(machine, other, tmp_path):
    shim, copy = install(tmp_path / "shim", f'exec "{OUTL}" "$@"'), tmp_path / "copy"
    copy.mkdir()
    shutil.copy(OUTL, copy)
    words = ("--json", "sync", "-w", "./notes")
    machine.run(*words, env=path_of(shim, OURS, copy), status=2)
    done = machine.run(*words, env=path_of(shim, OURS, copy, other), status=7)
    assert done.stdout.splitlines() == ["-w", str(tmp_path / "notes"), "sync", "--json"]


def test_an_outl_in_the_current_directory_is_not_run(machine, other):
    machine.run("serve", env=path_of(OURS, ".", ""), cwd=other, status=2)


def test_outl_fs_hands_nothing_over(machine, other):
    environment = machine.environment | path_of(OURS, other)
    done = subprocess.run([OURS / "outl-fs", "serve"], env=environment, capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"run it with `outl`" in done.stderr
