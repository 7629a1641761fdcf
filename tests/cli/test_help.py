"""Help, examples, suggestions and completion."""

import re
import shlex
from pathlib import Path

import click
import pytest

from outl_fs.cli.app import command_name
from outl_fs.cli.examples import EXAMPLES, examples_of
from outl_fs.cli.main import SECTIONS, cli, run
from scripts.manual.tree import walk
from tests.support.folders import TAG
from tests.support.vault import Vault, prose

PRIVATE = re.compile(r"\b(ops?|actors?|bindings?|witness\w*|catalog|refs?|workspace:\d+)\b", re.I)
ANY_FOLDER = SECTIONS["Commands for any folder"]
BLOCK = "01MAP3B4KH96FVRMR037JBCG2A"


@pytest.fixture
def printed(capfd):
    def printed(*words, status=0):
        assert run(words, "outl-fs") == status
        return "".join(capfd.readouterr())

    return printed


def parsed_command(line):
    """The command that a line would run. Raises if it is wrong in any way that click can see."""
    words = shlex.split(re.sub(r"\b(OTHER_)?ID\b", BLOCK, line.partition(" > ")[0]))[1:]
    context = click.Context(cli, info_name="outl")
    name, command, words = cli.resolve_command(context, words)
    while isinstance(command, click.Group):
        context = click.Context(command, context, name)
        name, command, words = command.resolve_command(context, words)
    return command_name(command.make_context(name, words, context))


def test_every_command_shows_an_example_that_parses(printed):
    names = {command_name(each) for each in walk()}
    assert set(EXAMPLES) - names == {"help"}
    for name in sorted(names | {"help"}):
        shown = printed(*name.split(), "--help")
        assert shown == printed("help", *name.split())
        assert examples_of(name), f"Add `{name}` to outl_fs/cli/examples.py."
        for _, line in examples_of(name):
            assert line in shown
            assert parsed_command(line).startswith(name)


@pytest.mark.parametrize("columns", [80, 40])
def test_help_fits_the_terminal(printed, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    for context in walk():
        lines = printed(*command_name(context).split(), "--help").splitlines()
        # An example stays on one line, and so do an option's choices.
        long = [each for each in lines if len(each) > columns and "|" not in each]
        assert [each for each in long if not each.startswith("    outl ")] == []


def test_the_commands_for_any_folder_come_first_and_need_no_glossary(printed):
    top = printed("--help")
    assert [top.index(title) for title in SECTIONS] == sorted(map(top.index, SECTIONS))
    for name in map(command_name, walk()):
        if name.partition(" ")[0] in ANY_FOLDER:
            assert PRIVATE.findall(printed(*name.split(), "--help")) == [], name


def test_what_they_print_about_a_vault_needs_no_glossary(printed, tmp_path):
    vault = Vault(tmp_path / "vault", is_protected=False)
    shown = printed("protect", "vault", "--no-schedule") + printed("salvage", "vault")
    vault.notes[0].write_bytes(bytes(99))
    vault.put({f"topic-1/note-1{TAG}.md": prose(1)})
    for line in (
        "salvage vault",
        "conflicts list vault",
        "conflicts resolve --auto vault",
        "rename vault/topic-2/note-2.md vault/new.md",
        "undo --list",
        "undo",
        "history list vault",
        "history forget vault/topic-3/note-3.md --dry-run",
        "maintenance status",
    ):
        shown += printed(*line.split())
    assert PRIVATE.findall(shown) == []
    assert re.findall(r"\blogs?\b|\bblocks?\b|\b1 [a-z]+s\b", shown) == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("docter", "doctor"),
        ("Protect", "protect"),
        ("maint", "maintenance"),
        ("status", "maintenance status"),
        ("history lsit", "history list"),
        ("page prop st", "page prop set"),
        ("help slavage", "salvage"),
        ("history Plans.md", "history list Plans.md"),
        ("conflicts ./vault", "conflicts list ./vault"),
        ("unprotect", "workspace set history off -w PATH"),
    ],
)
def test_a_near_miss_gets_a_suggestion(printed, typed, meant):
    assert f"Did you mean `outl {meant}`?" in printed(*typed.split(), status=2)


def test_help_works_inside_a_group_and_knows_what_is_rusts(printed):
    assert printed("page", "help", "get") == printed("page", "get", "--help")
    assert "a command of the Rust outl" in printed("help", "page", "merge", status=2)
    assert "Did you mean" not in printed("xyzzy", status=2)


@pytest.fixture
def offered(capfd, monkeypatch, tmp_path):
    def state():
        paths = (tmp_path, *tmp_path.rglob("*"))
        return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in paths}

    def offered(line):
        before = state()
        with monkeypatch.context() as asking, pytest.raises(SystemExit, match="0"):
            asking.setenv("_OUTL_COMPLETE", "bash_complete")
            asking.setenv("COMP_WORDS", f"outl {line}")
            asking.setenv("COMP_CWORD", str(line.count(" ") + 1))
            run([], "outl")
        out, err = capfd.readouterr()
        assert (err, state()) == ("", before)
        return re.findall(r"^plain,(.*)", out, re.M)

    return offered


def test_slugs_finding_ids_backups_and_commands_complete(outl, offered):
    outl.run("page", "create", "garden")
    outl.run("name", "set", "mine")
    (outl.root / "pages/garden.md").unlink()
    backup = outl.data("doctor", "--repair")["repair"]["backup_id"]
    (outl.root / "pages/ga$(odd).md").touch()
    assert offered("-w mine page get ga") == offered("block append -w notes --page g") == ["garden"]
    assert offered("doctor --accept file.del") == ["file.deleted"]
    assert offered("salvage --only file.rol") == ["file.rolled-back"]
    assert offered("undo ") == [backup]
    assert offered("sal") == offered("help sal") == ["salvage"]
    assert offered("help history re") == ["restore"]
    assert offered("page get ga") == []
    outl.run("workspace", "set", "default", "on")
    assert offered("page prop list ga") == ["garden"]


def test_completion_is_silent_with_nothing_or_with_damage(outl, offered):
    assert offered("undo ") == offered("page get -w nowhere ") == []
    outl.run("name", "set", "mine")
    [catalog] = Path.home().rglob("catalog.sqlite")
    catalog.write_bytes(b"damaged" * 999)
    assert offered("doctor mi") == offered("-w mine page get ") == []
