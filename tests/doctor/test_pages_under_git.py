"""Two clones of a workspace, with real git and the manual's recipe."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import Commands
from tests.support.machine import problems, with_id
from tests.support.needs import need_programs

DAY = "journals/2026-03-14.md"
MANUAL = (Path(__file__).parents[2] / "docs/reference/providers.md").read_text()
RECIPE, CURE = re.findall(r"(?s)```sh\n(.*?)```", MANUAL.partition("## A workspace under git")[2])
IDENTITY = {
    f"GIT_{role}_{part}": "a@example.invalid"
    for role in ("AUTHOR", "COMMITTER")
    for part in ("NAME", "EMAIL")
}


def shell(clone, script, status=0):
    environment = os.environ | IDENTITY | {"GIT_EDITOR": "true"}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=clone.root, env=environment, capture_output=True, text=True
    )
    assert done.returncode == status, done
    return done.stdout


def commit(clone):
    shell(clone, "git add -A; git commit -qm Notes")


def capture(clone, text):
    return clone.data("daily", "append", "--date", "2026-03-14", "--text", text)["block_id"]


def follow(clone, finding):
    clone.run(*shlex.split(re.search(r"`outl (.*?)`", finding["hint"])[1]))


@pytest.fixture
def clones(outl, tmp_path):
    need_programs("git")
    outl.first = capture(outl, "first")
    capture(outl, "second\nthird\nfourth\nfifth")  # Far enough apart for git to merge each end.
    (outl.root / f"ops/.ops-{'0' * 26}.idx").touch()
    shell(outl, "git init -qb main; git add -A; git commit -qm Start")
    shell(outl, RECIPE)
    shell(outl, "git clone -q . ../clone")
    return outl, Commands(tmp_path / "clone")


def test_the_recipe_keeps_locks_and_caches_out_of_commits(clones):
    _, ours = clones
    capture(ours, "ours")
    commit(ours)
    tracked = shell(ours, "git ls-files").split()
    assert {".outl/workspace-id", DAY} <= set(tracked)
    assert sum(name.endswith(".jsonl") for name in tracked) == 2
    assert [name for name in tracked if "lock" in name or ".idx" in name] == []


@pytest.mark.parametrize(
    ("style", "how", "finish"),
    [
        ("merge", "--no-rebase", CURE.partition("\n")[2]),
        ("diff3", "--rebase", "git add -A; git rebase --continue"),
    ],
    ids=["merge", "rebase with diff3"],
)
def test_a_page_whose_sides_are_both_in_the_logs_is_rendered(clones, style, how, finish):
    theirs, ours = clones
    capture(theirs, "theirs")
    theirs.run("block", "update", theirs.first, "--text", "first, revised")
    capture(ours, "ours")
    commit(theirs)
    commit(ours)
    shell(ours, f"git -c merge.conflictStyle={style} pull {how}", status=1)
    marked, logs = (ours.root / DAY).read_bytes(), ours.logs()

    report = ours.data("doctor", status=1)
    assert problems(report) == ["file.merge-markers", "sync.stalled"]
    (finding,) = with_id(report, "file.merge-markers")
    assert finding["path"] == DAY
    follow(ours, finding)

    lines = (ours.root / DAY).read_text().splitlines()
    assert (lines[1], sorted(lines[-2:])) == ("- first, revised", ["- ours", "- theirs"])
    assert (problems(ours.data("doctor")), ours.logs()) == (["sync.stalled"], logs)
    shell(ours, finish)
    assert problems(ours.data("doctor")) == []
    assert shell(ours, "git status --porcelain") == ""
    ours.run("undo")
    assert (ours.root / DAY).read_bytes() == marked


def test_a_sidecar_that_conflicts_alone_is_rebuilt(clones):
    theirs, ours = clones
    theirs.run("block", "update", theirs.first, "--text", "first, revised")
    capture(ours, "ours")
    commit(theirs)
    commit(ours)
    shell(ours, "git pull --no-rebase", status=1)
    assert problems(ours.data("doctor", status=1)) == ["file.merge-markers", "sync.stalled"]
    assert problems(ours.data("doctor", "--repair")) == ["sync.stalled"]


def test_a_side_that_is_in_no_log_is_left_and_the_hints_keep_it(clones):
    theirs, ours = clones
    capture(theirs, "theirs")
    capture(ours, "ours")
    page = ours.root / DAY
    page.write_text(page.read_text() + "- typed by hand\n")
    commit(theirs)
    commit(ours)
    shell(ours, "git pull --no-rebase", status=1)
    marked = page.read_bytes()
    (finding,) = with_id(ours.data("doctor", "--repair", "--force", status=1), "file.merge-markers")
    assert page.read_bytes() == marked

    follow(ours, finding)
    (finding,) = with_id(ours.data("doctor", status=1), "page.sidecar")
    follow(ours, finding)
    assert problems(ours.data("doctor")) == ["sync.stalled"]
    assert sorted(page.read_text().splitlines()[6:]) == ["- ours", "- theirs", "- typed by hand"]
