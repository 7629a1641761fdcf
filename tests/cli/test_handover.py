"""Commands that we lack go to the next `outl` on PATH."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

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
        ["search", "two words", "--json"],
        ["-w", "notes", "serve"],
        ["workspace", "no-such-command"],
        ["init", "notes", "--scope", "per-page"],
    ],
    ids=str,
)
def test_the_other_outl_gets_the_arguments_and_sets_the_exit_code(machine, other, arguments):
    done = machine.run(*arguments, env=path_of(OURS, other), status=7)
    assert done.stdout.splitlines() == arguments


def test_our_own_commands_stay_with_us_even_when_misused(machine, other):
    assert machine.data("device", "list", env=path_of(OURS, other))["bindings"] == []
    machine.run("doctor", "--no-such-flag", env=path_of(OURS, other), status=2)


def test_with_no_other_outl_it_is_a_usage_error(machine):
    assert "No such command 'serve'" in machine.run("serve", env=path_of(OURS), status=2).stderr


def test_a_second_copy_and_a_shim_back_to_us_do_not_loop(machine, other, tmp_path):
    shim, copy = install(tmp_path / "shim", f'exec "{OUTL}" "$@"'), tmp_path / "copy"
    copy.mkdir()
    shutil.copy(OUTL, copy)
    machine.run("serve", env=path_of(shim, OURS, copy), status=2)
    assert machine.run("serve", env=path_of(shim, OURS, copy, other), status=7).stdout == "serve\n"


def test_an_outl_in_the_current_directory_is_not_run(machine, other):
    machine.run("serve", env=path_of(OURS, ".", ""), cwd=other, status=2)


def test_outl_fs_hands_nothing_over(machine, other):
    environment = machine.environment | path_of(OURS, other)
    done = subprocess.run([OURS / "outl-fs", "serve"], env=environment, capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
