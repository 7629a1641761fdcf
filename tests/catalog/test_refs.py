"""Every way to say which workspace is meant, and what happens when it could be two."""

import json
import shutil

import pytest

from tests.support.commands import Commands


@pytest.fixture
def garden(outl, tmp_path):
    """The second entry, named plants."""
    garden = Commands(tmp_path / "deep" / "garden")
    garden.run("name", "set", "plants")
    return garden


def root_of(outl, word):
    return outl.data("doctor", word)["workspace"]


def ambiguity(outl, word):
    error = json.loads(outl.run("page", "list", "-w", word, "--json", status=1))["error"]
    assert error["code"] == "AMBIGUOUS_REF"
    return error["message"]


def test_every_spelling_reaches_the_same_workspace(outl, garden):
    info = garden.data("workspace", "info")
    for word in ("deep/garden", "workspace:2", "2", info["workspace_id"], "plants"):
        assert outl.data("workspace", "info", "-w", word)["actor"] == info["actor"]
        assert root_of(outl, word) == str(garden.root)


def test_a_name_in_the_environment_is_written_to(outl, garden, machine):
    untouched = outl.logs()
    machine.run("daily", "append", "--text", "water the ferns", env={"OUTL_WORKSPACE": "plants"})
    [journal] = garden.root.glob("journals/*.md")
    assert "water the ferns" in journal.read_text()
    assert outl.logs() == untouched


def test_conflicts_takes_a_name_for_its_path(outl, garden):
    for name in ("a.txt", "a.sync-conflict-20260102-030405-ABCDEFG.txt"):
        (garden.root / name).write_text("the same\n")
    assert b"ABCDEFG" in outl.run("conflicts", "list", "plants")


@pytest.mark.parametrize("word", ["workspace:9", "9", "0", "9" * 30, "workspace:" + "9" * 30])
def test_an_unknown_ref_is_refused(outl, word):
    assert outl.refusal("page", "list", "-w", word) == "REF_NOT_FOUND"


def test_a_forgotten_entry_answers_to_no_ref(outl, garden):
    outl.run("workspace", "forget", "plants")
    assert outl.refusal("page", "list", "-w", "2") == "REF_NOT_FOUND"
    assert outl.refusal("workspace", "forget", "plants") == "REF_NOT_FOUND"


def test_a_label_is_no_ref(outl, garden):
    garden.run("workspace", "set", "label", "flowers")
    outl.run("page", "list", "-w", "flowers", status=1)


def test_an_id_with_two_copies_is_ambiguous(outl, garden, tmp_path):
    copy = shutil.copytree(garden.root, tmp_path / "copy")
    message = ambiguity(outl, outl.data("workspace", "info", "-w", "copy")["workspace_id"])
    for candidate in ("workspace:2", "workspace:3", str(garden.root), str(copy)):
        assert candidate in message


@pytest.mark.parametrize("word", ["plants", "2"])
def test_a_word_that_is_also_another_directory_is_ambiguous(outl, garden, tmp_path, word):
    (tmp_path / word / "drafts").mkdir(parents=True)
    message = ambiguity(outl, word)
    assert "workspace:2" in message
    assert f"/{word}" in message
    assert root_of(outl, f"./{word}") == str(tmp_path / word)
    assert root_of(outl, "workspace:2") == str(garden.root)


def test_a_word_that_is_also_the_same_directory_is_not(outl, garden, tmp_path):
    (tmp_path / "plants").symlink_to(garden.root)
    outl.run("name", "set", "notes")
    assert root_of(outl, "plants") == str(garden.root)
    assert root_of(outl, "notes") == str(outl.root)


def test_a_file_of_the_same_name_is_no_second_reading(outl, garden, tmp_path):
    (tmp_path / "plants").touch()
    assert root_of(outl, "plants") == str(garden.root)


@pytest.mark.parametrize("word", ["plants", "workspace:2"])
def test_another_workspace_at_the_root_is_refused(outl, garden, word):
    shutil.rmtree(garden.root)
    stranger = Commands(garden.root)
    untouched = stranger.logs()
    assert outl.refusal("daily", "append", "--text", "x", "-w", word) == "WORKSPACE_MISMATCH"
    assert stranger.logs() == untouched


def test_a_name_whose_folder_is_gone_creates_nothing(outl, garden):
    shutil.rmtree(garden.root)
    outl.run("daily", "append", "--text", "x", "-w", "plants", status=1)
    assert not garden.root.exists()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("outl -w pl", "plants"),
        ("outl doctor pl", "plants"),
        ("outl daily append -w pl", "plants"),
        ("outl name remove pl", "plants"),
        ("outl workspace forget work", "workspace:2"),
    ],
)
def test_the_shell_completes_names_and_refs(garden, machine, line, offered):
    asked = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    shown = machine.run(env=asked | {"_OUTL_COMPLETE": "bash_complete"}).stdout
    assert f"plain,{offered}" in shown.splitlines()
