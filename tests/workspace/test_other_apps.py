"""A workspace in the folder of Logseq or Obsidian, and files that are never pages."""

import pytest

from tests.support.commands import Commands, data_or_code
from tests.support.logs import add, logged_texts

QUERY = "- tasks\n#+BEGIN_QUERY\n{:query [:find ?b]}\n#+END_QUERY\n"
THEIRS = {
    "pages/query.md": QUERY,
    "pages/heading.md": "# Plan\nid:: 6512-ab\n\t- step\n",
    "pages/empty.md": "",
    "pages/agenda.org": "* task\n",
    "pages/sub/deep.md": "- deep\n",
    "journals/2021_04_19.md": "- that day\n",
}
REPORTED = sorted({*THEIRS, "pages/sub"} - {"pages/sub/deep.md"})


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def page_findings(outl):
    return outl.data("doctor", "--only", "page")["findings"]


@pytest.fixture(params=["logseq/config.edn", ".obsidian/app.json"])
def graph(request, tmp_path):
    write(tmp_path / "graph", {**THEIRS, request.param: "{}"})
    return Commands(tmp_path / "graph")


def test_init_points_to_protect(graph, outl):
    assert f"`outl protect {graph.root}`" in graph.stderr
    assert "protect" not in outl.stderr


def test_each_file_is_reported_once_and_reconcile_is_not_advised(graph):
    write(graph.root, {"pages/plain.md": "- a\n"})
    findings = page_findings(graph)
    assert sorted(each["path"] for each in findings) == sorted([*REPORTED, "pages/plain.md"])
    assert {(each["id"], each["severity"]) for each in findings} == {("page.not-imported", "info")}
    assert not any("reconcile" in each["hint"] for each in findings)


def test_reconcile_takes_only_what_keeps_its_structure(graph):
    write(graph.root, {"pages/plain.md": "- a\n  b:: 1\n  a:: 2\n\t- c"})
    statuses = {each["slug"]: each["status"] for each in graph.data("reconcile")["pages"]}
    assert statuses.pop("plain") == "imported"
    assert set(statuses.values()) == {"skipped"}
    assert {name: (graph.root / name).read_text() for name in THEIRS} == THEIRS


def test_force_imports_and_a_dry_run_shows_how(graph):
    shown = graph.run("reconcile", "query", "--force", "--dry-run").decode()
    assert "\n-#+BEGIN_QUERY\n" in shown
    assert "\n+- #+BEGIN_QUERY\n" in shown
    assert (graph.root / "pages/query.md").read_text() == QUERY
    graph.run("reconcile", "query", "--force")
    assert len(logged_texts(graph.root, "query")) == 4


def test_their_file_is_spared_when_a_page_has_its_name(graph):
    graph.run("page", "create", "query")
    graph.run("reconcile", "--ahead-of-log")
    assert (graph.root / "pages/query.md").read_text() == QUERY
    assert sorted(each["path"] for each in page_findings(graph)) == REPORTED


def test_in_our_own_folder_the_hint_is_a_cure_and_no_refusal(outl):
    write(outl.root, {"journals/2021_04_19.md": "- that day\n"})
    (outl.root / "pages/latin.md").write_bytes(b"- caf\xe9 noir\n")
    assert [(each["severity"], each["hint"]) for each in page_findings(outl)] == [
        ("warn", "Rename it, or move it to pages/."),
        ("warn", "Save it as UTF-8."),
    ]


@pytest.mark.parametrize("word", ["{root}", "{root}/pages/p.md"])
def test_a_path_names_the_workspace_or_a_page(outl, tmp_path, word):
    other = Commands(tmp_path / "other")
    write(other.root, {"pages/p.md": "- typed\n"})
    outl.run("reconcile", word.format(root=other.root))
    assert logged_texts(other.root, "p") == ["typed"]


def test_a_bare_word_is_a_folder_only_if_no_workspace_is_named(outl, tmp_path, monkeypatch, capfd):
    write(Commands(tmp_path / "other").root, {"pages/p.md": "- typed\n"})
    monkeypatch.chdir(tmp_path)
    assert outl.refusal("reconcile", "other") == "PAGE_NOT_FOUND"
    assert [each["slug"] for each in data_or_code(capfd, "reconcile", "other")["pages"]] == ["p"]


def test_a_path_that_is_no_page_is_refused(graph):
    assert graph.refusal("reconcile", str(graph.root / "pages/sub/deep.md")) == "INVALID_ARG"


def test_a_bulk_deletion_can_be_allowed(outl):
    add(outl.root, "p", *(f"line {number}" for number in range(30)))
    write(outl.root, {"pages/p.md": "- line 29\n"})
    outl.run("reconcile", status=1)
    outl.run("reconcile", "--allow-bulk-delete")
    assert logged_texts(outl.root, "p") == ["line 29"]


def test_a_day_that_no_calendar_has_is_no_journal(outl):
    write(outl.root, {"journals/2021-13-04.md": "- that day\n"})
    assert [each["id"] for each in page_findings(outl)] == ["page.not-imported"]
    outl.run("reconcile", status=1)
