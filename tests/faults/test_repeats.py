"""A change that reached the log but not the page is finished by making it again."""

from datetime import date

import pytest

from outl_fs import open_workspace
from outl_fs.workspace.workspace import init_workspace
from tests.support.logs import add, page_files
from tests.support.machine import Machine
from tests.support.needs import without_privileges

CHANGES = {
    "create": lambda batch, block: batch.create_page("plans"),
    "journal": lambda batch, block: batch.journal(date(2020, 1, 2)),
    "update": lambda batch, block: batch.update(block, "changed"),
    "property": lambda batch, block: batch.set_property(block, "key", "value"),
}


def change(root, name):
    with open_workspace(root) as workspace, workspace.batch() as batch:
        CHANGES[name](batch, workspace.outline("ideas")[0].id)


def files_in(root, *endings):
    return {path: path.read_bytes() for ending in endings for path in root.glob(f"*/*.{ending}")}


@pytest.mark.parametrize("name", CHANGES)
def test_a_repeat_writes_the_page_and_no_op(tmp_path, name):
    root = tmp_path / "notes"
    init_workspace(root).close()
    add(root, "ideas", "first")
    before = files_in(root, "md", "outl")
    change(root, name)
    finished = files_in(root, "md", "jsonl")
    for path in files_in(root, "md", "outl"):
        path.write_bytes(before[path]) if path in before else path.unlink()
    change(root, name)
    assert files_in(root, "md", "jsonl") == finished


def test_a_repeat_leaves_a_hand_edit_alone(notes):
    add(notes, "ideas", "first")
    (notes / "pages/ideas.md").write_text("- typed by hand\n")
    before = page_files(notes, "ideas")
    add(notes, "ideas")
    assert page_files(notes, "ideas") == before


def test_a_second_init_writes_the_seed_pages(tmp_path):
    root = tmp_path / "notes"
    init_workspace(root).close()
    finished = files_in(root, "md", "jsonl")
    for path in files_in(root, "md", "outl"):
        path.unlink()
    init_workspace(root).close()
    assert files_in(root, "md", "jsonl") == finished


def test_a_second_salvage_writes_the_page_that_the_first_could_not(machine, notes):
    add(notes, "ideas", "first")
    earlier = files_in(notes, "md", "outl", "jsonl")
    add(notes, "ideas", "lost")
    for path, content in earlier.items():
        path.write_bytes(content)
    (notes / "pages").chmod(0o555)
    first = Machine(machine.home, without_privileges()).run("salvage", "-w", notes)
    assert "ideas.md was not updated" in first.stderr
    (notes / "pages").chmod(0o755)
    assert machine.data("salvage", "-w", notes)["ops"] == 0
    assert (notes / "pages/ideas.md").read_text() == "- first\n- lost\n"
