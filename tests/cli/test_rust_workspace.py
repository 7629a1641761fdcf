"""A workspace that outl (Rust) wrote gives what outl printed for it."""

import json
import shutil

import pytest

from outl_fs.cli.main import run
from tests.support.machine import VECTORS, snapshot

EXPECTED = json.loads((VECTORS / "rust-workspace/expected.json").read_bytes())


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(VECTORS / "rust-workspace/workspace", tmp_path / "copy")


def without_tokens(value):
    if isinstance(value, dict):
        return {key: without_tokens(each) for key, each in value.items() if key != "tokens"}
    return list(map(without_tokens, value)) if isinstance(value, list) else value


def test_every_recorded_command_gives_the_same_answer_and_changes_no_note(copy, capsys):
    before = snapshot(copy / "pages"), snapshot(copy / "journals")
    for case in EXPECTED["cases"]:
        status = run(["-w", str(copy), *case["args"], "--json"])
        ours, theirs = json.loads(capsys.readouterr().out), without_tokens(case["output"])
        if theirs["ok"]:
            assert (status, ours) == (0, theirs), case["args"]
        else:
            assert (status, ours["error"]["code"]) == (1, theirs["error"]["code"]), case["args"]
    assert (snapshot(copy / "pages"), snapshot(copy / "journals")) == before


def test_info_counts_every_op_and_page(machine, copy):
    info = machine.data("workspace", "info", "-w", copy)
    assert (info["ops"], info["pages"], info["journals"]) == (EXPECTED["op_count"], 5, 3)
    assert info["ephemeral_actor"] is False


def test_render_gives_the_bytes_of_each_file(copy, capsysbinary):
    files = sorted(copy.glob("*/*.md"))
    assert len(files) == 8
    for file in files:
        assert run(["-w", str(copy), "page", "render", file.stem]) == 0
        assert capsysbinary.readouterr().out == file.read_bytes()


def test_an_append_extends_the_page_and_leaves_the_other_logs_alone(machine, copy):
    logs = {log: log.read_bytes() for log in copy.glob("ops/*.jsonl")}
    before = (copy / "pages/ideas.md").read_bytes()
    machine.run("block", "append", "--page", "ideas", "--text", "ours", "-w", copy)
    assert (copy / "pages/ideas.md").read_bytes() == before + b"- ours\n"
    assert {log: log.read_bytes() for log in logs} == logs
