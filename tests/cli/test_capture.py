"""Adding to the journal quickly, and reading it without writing."""

import pytest

DAY = "2026-03-14"


def added(outl):
    """The journal's file, less the template's empty block."""
    return (outl.root / f"journals/{DAY}.md").read_text().partition("\n")[2]


def test_the_text_may_be_words_or_a_pipe(outl):
    outl.run("daily", "append", "water", "the", "ferns", "--date", DAY)
    outl.run("daily", "append", "--date", DAY, stdin=b"piped\n")
    outl.run("daily", "append", "--date", DAY, "--", "-5", "outside")
    assert added(outl) == "- water the ferns\n- piped\n- -5 outside\n"
    outl.run("daily", "append", "one", "--text", "two", status=2)


@pytest.mark.parametrize("form", [[], ["-"], ["--text=-"], ["--outline"]])
def test_empty_stdin_adds_nothing_and_says_so(outl, form):
    logs = outl.logs()
    assert outl.data("daily", "append", "--date", DAY, *form, stdin=b" \n")["block_id"] is None
    assert "nothing was added" in outl.stderr
    assert outl.logs() == logs


def test_piped_bullets_become_blocks(outl):
    text = "- one\n  due:: soon\n  - below\n    more\n- two\n"
    made = outl.data("daily", "append", "--outline", "--date", DAY, stdin=text.encode())
    assert (added(outl), len(made["block_ids"])) == (text, 3)
    assert outl.data("block", "prop", "get", made["block_id"], "due")["value"] == "soon"


@pytest.mark.parametrize(
    "text",
    [
        "---\na: 1\n---\n- x\n",
        "title:: Other\ntitle:: Again\npage-slug:: y\npage-source:: /z\n\n- x\n",
        "      - deep\n- x\n  k:: 1\n  k:: 2\n  empty::\nprose\n```\nopen\n",
    ],
)
def test_an_outline_loses_no_line_and_leaves_the_journal_itself_alone(outl, text):
    outl.run("daily", "append", "--outline", "--date", DAY, stdin=text.encode())
    for line in text.splitlines():
        assert line.strip() in added(outl)
    assert outl.data("page", "prop", "list", DAY)["properties"] == []
    assert outl.data("reconcile")["ops"] == 0


def test_reading_can_leave_a_journal_unmade(outl):
    logs = outl.logs()
    absent = {"date": DAY, "exists": False, "meta": None, "outline": [], "md": ""}
    assert outl.data("daily", "get", DAY, "--no-create") == absent
    assert outl.run("daily", "range", "--from", DAY, "--to", DAY) == b""
    assert (
        outl.refusal("daily", "range", "--from=0001-01-01", "--to=9999-12-31") == "LIMIT_EXCEEDED"
    )
    assert outl.logs() == logs
    made = outl.data("daily", "get", DAY)
    assert outl.data("daily", "get", DAY, "--no-create") == {**made, "exists": True}


@pytest.mark.parametrize("option", [["-v"], ["--theme", "dark"]])
def test_a_word_that_is_taken_for_an_option_is_not_dropped_in_silence(outl, option):
    outl.run("daily", "append", "--date", DAY, "run", "it", *option)
    assert f"{option[0]} was taken for an option" in outl.stderr
    for text in (["--", "run", "it", *option], [*option, "--text=quiet"]):
        outl.run("daily", "append", "--date", DAY, *text)
        assert outl.stderr == ""
    assert added(outl) == f"- run it\n- run it {' '.join(option)}\n- quiet\n"


@pytest.mark.parametrize("command", [["daily", "append"], ["search"]])
def test_a_text_that_starts_with_a_dash_is_refused_with_the_cure(outl, command):
    outl.run(*command, "-5 outside", status=2)
    assert "put -- before the text" in outl.stderr
    outl.run(*command, "--", "-5 outside")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("* one\n  due:: soon\n  + below\n• two\n", "- one\n  due:: soon\n  - below\n- two\n"),
        ("* a\n  ```\n  * b\n  - c\n  ```\n* d\n", "- a\n  ```\n  * b\n  - c\n  ```\n- d\n"),
        ("* * *\n*bold*\n", "- * * *\n- *bold*\n"),
        ("- a\n  * text\n", "- a\n  * text\n"),
    ],
)
def test_other_programs_bullets_become_blocks_too(outl, text, expected):
    outl.run("daily", "append", "--outline", "--date", DAY, stdin=text.encode())
    assert added(outl) == expected
