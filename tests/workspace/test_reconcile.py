"""Importing edits made in an editor."""

import random

import pytest

from outl_fs import open_workspace
from tests.support.logs import add, logged_texts, page_files
from tests.support.machine import snapshot

PIECES = ["a", "b", "", " a ", "- a", "  - b", "k:: v", "```", "\ta", "# h", "é🚀", "a\r"]
PIECES += ["\\- a", "\\k:: v", "\\```", "~~~", "---", "| a |", "|---|"]


def reconcile(root, *slugs, **options):
    with open_workspace(root) as workspace:
        return workspace.reconcile(*slugs, **options)


def ids(root):
    with open_workspace(root) as workspace:
        return [block.id for block in workspace.outline("p")]


@pytest.fixture
def page(notes):
    add(notes, "p", "water the ferns", "second", "third")
    return notes / "pages" / "p.md"


def test_an_edit_is_imported_reported_and_backed_up(machine, notes, page):
    first, second, third = ids(notes)
    edited = "- third\r\n\t- child\r\n- water the ferns!\r\n\tk:: v\r\n# Heading".encode("utf-16")
    page.write_bytes(edited)
    assert f"trashed {second}: second" in machine.run("reconcile", "-w", notes).stdout
    assert page.read_text() == "- third\n  - child\n- water the ferns!\n  k:: v\n- # Heading\n"
    assert ids(notes)[:2] == [third, first]
    assert (notes / ".outl" / "orphans.log").read_text() == ""
    assert machine.data("reconcile", "-w", notes)["pages"] == []
    machine.run("restore")
    assert page.read_bytes() == edited
    assert reconcile(notes).ops == 0


def test_a_dry_run_changes_nothing(machine, notes, page):
    page.write_text("- second\n- third\n")
    before = snapshot(notes)
    (report,) = machine.data("reconcile", "p", "--dry-run", "-w", notes)["pages"]
    assert [block["text"] for block in report["trashed"]] == ["water the ferns"]
    assert snapshot(notes) == before


def test_an_append_made_while_the_file_was_edited_survives(notes, page):
    page.write_text("- water the ferns\n- second\n")
    add(notes, "p", "from cron")
    reconcile(notes)
    assert page.read_text() == "- water the ferns\n- second\n- from cron\n"


def test_new_files_become_pages_and_journals(notes):
    (notes / "pages" / "new.md").write_text("title:: New\n\n- a\n")
    (notes / "journals" / "2020-01-02.md").write_text("- b\n")
    reconcile(notes)
    with open_workspace(notes) as workspace:
        assert (workspace.page("new").title, workspace.page("2020-01-02").kind) == (
            "New",
            "journal",
        )
        assert workspace.render("2020-01-02") == "- b\n"


def test_a_mass_deletion_needs_force(machine, notes):
    add(notes, "p", *map(str, range(20)))
    (notes / "pages" / "p.md").write_text("- 7\n")
    assert "19 of 20" in machine.run("reconcile", "-w", notes, status=1).stdout
    assert len(logged_texts(notes, "p")) == 20
    reconcile(notes, force=True)
    assert logged_texts(notes, "p") == ["7"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("- café noir\n".encode("cp1252"), "Windows-1252"),
        (b"- a\n" + bytes(64), "NUL"),
        ("".join(f"{'  ' * depth}- x\n" for depth in range(300)).encode(), "limit"),
    ],
    ids=["encoding", "zeroed", "too deep"],
)
def test_a_refused_page_is_untouched_and_stops_no_other(notes, page, content, reason):
    page.write_bytes(content)
    page.with_name("q.md").write_text("- q\n")
    refused, imported = reconcile(notes).pages
    assert (refused.status, imported.status) == ("refused", "imported")
    assert reason in refused.reason
    assert (page.read_bytes(), len(logged_texts(notes, "p"))) == (content, 3)


def test_an_unknown_slug_is_an_error(machine, notes):
    assert machine.error("reconcile", "nope", "-w", notes)["code"] == "PAGE_NOT_FOUND"


def test_reconciling_a_rendered_page_writes_no_op(notes):
    with open_workspace(notes) as workspace:
        with workspace.batch() as batch:
            for seed in range(30):
                chance, parents = random.Random(seed), [batch.create_page(f"p{seed}").id]
                if seed % 3:
                    yaml = "\n".join(chance.choices(PIECES, k=chance.randint(0, 4)))
                    batch.set_property(parents[0], "page-frontmatter", yaml)
                    batch.set_property(parents[0], "page-source", "/private")
                for _ in range(8):
                    parents.append(batch.append(chance.choice(parents), ""))
                    batch.update(
                        parents[-1], "\n".join(chance.choices(PIECES, k=chance.randint(1, 3)))
                    )
                    batch.set_property(chance.choice(parents), "k", chance.choice(["v", "x\n- y"]))
        rendered = {seed: page_files(notes, f"p{seed}")[0] for seed in range(30)}
        assert workspace.reconcile().pages == []
        # A byte order mark makes each file differ from its sidecar, so that it is really parsed.
        for seed, markdown in rendered.items():
            (notes / "pages" / f"p{seed}.md").write_bytes(b"\xef\xbb\xbf" + markdown)
            if seed % 2:
                (notes / "pages" / f"p{seed}.outl").unlink()
        assert workspace.reconcile(force=True).ops == 0
    assert {seed: page_files(notes, f"p{seed}")[0] for seed in range(30)} == rendered


def test_after_any_edit_the_logs_hold_exactly_the_file(notes, page):
    chance = random.Random(1)
    with open_workspace(notes) as workspace:
        for _ in range(60):
            lines, depth = [], -1
            for word in chance.choices(
                ["a", "b", "c", "long text 1", "long text 2"], k=chance.randint(1, 9)
            ):
                depth = chance.randint(0, depth + 1)
                lines.append(f"{'  ' * depth}- {word}\n")
                lines += chance.choice([[], [f"{'  ' * depth}  k:: {chance.randrange(2)}\n"]])
            page.write_text("".join(lines))
            workspace.reconcile("p")
            assert workspace.render("p") == "".join(lines)
