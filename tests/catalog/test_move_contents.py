"""Moving a workspace that holds other known folders, or symbolic links."""

import fcntl

import pytest

from tests.support.logs import logs_in
from tests.support.machine import problems
from tests.support.moving import killed_move


@pytest.fixture(params=["one volume", "two volumes"])
def destination(request, tmp_path):
    if request.param == "one volume":
        return tmp_path / "moved"
    return request.getfixturevalue("mounts").tmpfs(tmp_path / "drive", "8m") / "moved"


@pytest.mark.parametrize("is_killed", [False, True])
def test_nested_folders_follow(machine, notes, destination, is_killed):
    nested = machine.init(notes / "projects/inner")
    machine.run("-w", nested, "name", "set", "inner")
    actor, [log] = machine.actor(nested), logs_in(nested)
    earlier = log.read_bytes()
    machine.run("-w", nested, "daily", "append", "--text", "precious")
    (notes / "assets/plan.md").write_text("a plain folder\n")
    machine.run("workspace", "add", notes / "assets")
    if is_killed:
        assert killed_move(notes, destination, lambda _, __, path: "redirects" in path)
        assert "log.lost-ops" not in problems(machine.doctor("--all"))

    machine.run("workspace", "move", notes, destination)

    assert problems(machine.doctor("--all", status=0)) == []
    roots = [entry["root"] for entry in machine.data("workspace", "list")["workspaces"]]
    assert roots == [str(destination / each) for each in ("", "projects/inner", "assets")]
    assert machine.actor("inner") == machine.actor(nested) == actor
    (destination / "projects/inner/ops" / log.name).write_bytes(earlier)
    assert "log.lost-ops" in problems(machine.doctor("inner"))


def test_a_nested_workspace_that_is_open_stops_the_move(machine, notes, tmp_path):
    nested = machine.init(notes / "inner")
    with open(nested / ".outl/.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert machine.error("workspace", "move", notes, tmp_path / "moved")["code"] == "BUSY"


def test_links_that_would_break_are_listed_first(machine, notes, tmp_path):
    (tmp_path / "outside.md").write_text("text\n")
    (tmp_path / "deeper").mkdir()
    links = {
        "up-and-out": "../../outside.md",
        "absolute-inside": notes / "pages",
        "out-and-back": "../../notes/pages",
        "inside": "../pages",
        "absolute-outside": tmp_path / "outside.md",
        "dangling": "../../nowhere",
    }
    for name, target in links.items():
        (notes / "assets" / name).symlink_to(target)
    command = ("workspace", "move", notes, tmp_path / "deeper/moved")

    error = machine.error(*command)

    assert error["code"] == "CONFIRM_REQUIRED"
    assert [name for name in links if f"assets/{name} ->" in error["message"]] == [*links][:3]
    assert notes.exists()
    machine.run(*command, "--confirm")
