"""The README and docs/ say what the program does."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from urllib.parse import unquote

import click
import pytest

from outl_fs.cli.main import COMMANDS, cli
from outl_fs.doctor.kinds import all_kinds
from scripts.manual import findings
from scripts.manual.pages import DOCS, PAGES, is_current
from tests.support.machine import OUTL, REPOSITORY
from tests.support.schedulers import StandIns

README = REPOSITORY / "README.md"
MANUAL = [README, *sorted(DOCS.rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
INLINE = re.compile(r"`([^`]+)`")
# `outl` where a shell would take it for the program, and the words after it.
CALL = re.compile(
    r"(?:^|[|;&(] *|^\$ )(?:\w+=\S+ +)*(?:\S*/bin/)?outl(?:-fs)? +"
    r"(?![|&>#])((?:'[^']*'|.)*?)(?=$| [|&>#])"
)


def blocks(page, language=None):
    found = FENCED.findall(page.read_text(encoding="utf-8"))
    return [body for marked, body in found if language in (None, marked)]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def inline_code(page):
    return [" ".join(span.split()).replace("\\|", "|") for span in INLINE.findall(prose(page))]


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    assert is_current(name, PAGES[name]()), "Run scripts/generate-docs."


@pytest.mark.parametrize("gap", [{"cause": ""}, {"cure": " "}, {"severities": ()}])
def test_a_finding_needs_a_cause_a_cure_and_a_severity(monkeypatch, gap):
    kind = all_kinds()["log.glued"]._replace(**gap)
    monkeypatch.setattr(findings, "all_kinds", lambda: {kind.id: kind})
    with pytest.raises(click.ClickException, match=f"{kind.id} needs"):
        findings.page()


def test_the_picture_fetches_nothing():
    picture = (DOCS / "doctor.svg").read_text(encoding="utf-8")
    assert re.findall(r"\w+://[^\"]*", picture) == ["http://www.w3.org/2000/svg"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", INLINE.sub("", prose(page))):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_every_link_leads_somewhere():
    assert [(page.name, link) for page in MANUAL for link in broken_links(page)] == []


def test_every_page_that_the_code_mentions_exists():
    sources = [
        file
        for folder in ("outl_fs", "scripts", "benchmarks")
        for file in (REPOSITORY / folder).rglob("*.py")
    ]
    text = "".join(file.read_text(encoding="utf-8") for file in sources)
    mentioned = set(re.findall(r"\bdocs/[\w/-]+\.md", text))
    assert mentioned and [name for name in mentioned if not (REPOSITORY / name).exists()] == []


def test_a_broken_link_would_be_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# The `top`, 0.1\n[a](#the-top-01) [b](a.md#end) [c](c.md) [d](https://d)\n")
    assert list(broken_links(page)) == ["a.md#end", "c.md"]


def examples(page):
    """The words after `outl` in each. Inline code may leave that name out."""
    spans = [
        f"outl {span}" if span.partition(" ")[0] in COMMANDS else span for span in inline_code(page)
    ]
    lines = [line for block in blocks(page) for line in block.replace("\\\n", "").splitlines()]
    return [words for line in (*spans, *lines) for words in CALL.findall(line)]


def unknown_word(example):
    """The command or flag that does not exist. Values may be placeholders, or be left out."""
    # A synopsis has `[--flag]` and `--this|--that`, and the parser must see each flag.
    words = shlex.split(re.sub(r"[\[\]]|\|(?=-)", " ", example))
    context = click.Context(cli, **cli.context_settings)
    while True:
        command = context.command
        try:
            words = command.make_parser(context).parse_args([*words])[1]
        except click.NoSuchOption as error:
            return error.option_name
        except click.BadOptionUsage:
            return None
        if not isinstance(command, click.Group) or not words or re.match("[A-Z…]", words[0]):
            return None
        if (below := command.get_command(context, words[0])) is None:
            return words[0]
        context, words = click.Context(below, context), words[1:]


def test_every_example_uses_commands_and_flags_that_exist():
    shown = [(page.name, example) for page in MANUAL for example in examples(page)]
    assert len(shown) > 200
    assert [each for each in shown if unknown_word(each[1])] == []


def test_a_wrong_example_would_be_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "`outl -w W page\nburn` `page list [--all]` `outl doctor --only`\n"
        "```sh\ndf | $HOME/bin/outl daily append --text - && outl-fs heal # --no\n```\n"
    )
    assert list(map(unknown_word, examples(page))) == ["burn", "--all", None, None, "heal"]


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([^)#]+)", prose(README)))
    assert {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")} <= linked


def test_the_guides_use_none_of_the_glossarys_private_words():
    private = re.compile(r"(?:ops?|actors?|bindings?|witness(?:es)?|marks?)", re.IGNORECASE)
    for page in (README, *DOCS.glob("guides/*.md")):
        words = re.sub(r"\]\([^)]*\)", "", INLINE.sub("", prose(page)))
        assert private.findall(words) == [], page.name


@pytest.fixture
def schedulers(machine, monkeypatch):
    return StandIns(machine, monkeypatch)


@pytest.fixture
def shell(machine, schedulers):
    """Runs a script in the home folder, with `outl` and stand-ins for the schedulers on PATH."""

    def run(script):
        path = f"{schedulers.folder}:{Path(OUTL).parent}:{os.defpath}"
        done = subprocess.run(
            ["/bin/sh", "-ec", script],
            env=machine.environment | {"PATH": path},
            cwd=machine.home,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_examples_of_notes_write_what_they_say(shell, machine):
    page = DOCS / "guides/notes.md"
    (machine.home / ".local/bin").mkdir(parents=True)
    (machine.home / ".local/bin/outl").symlink_to(OUTL)
    jobs = [block.split(maxsplit=5)[5] for block in blocks(page, "crontab")]
    assert "Ferns like shade" in shell("".join([*blocks(page, "sh"), *jobs]))
    (journal,) = machine.home.glob("notes/journals/*.md")
    assert "Moss likes it too" in machine.run("-w", machine.home / "notes", "search", "moss").stdout
    assert "- TODO water the ferns\n- Filesystem" in journal.read_text()
