"""The three-way plan, and telling an earlier rendering from an edit."""

import itertools

import pytest

from outl_fs.oplog import ops
from outl_fs.outline.base import recover_base
from outl_fs.outline.earlier_renderings import is_earlier_rendering
from outl_fs.outline.history import History
from outl_fs.outline.merge import is_mass_deletion, plan_merge
from outl_fs.outline.model import walk
from outl_fs.outline.page_history import PageHistory
from outl_fs.outline.parse import parse_page
from outl_fs.outline.render import render
from outl_fs.outline.seen import FileEvidence, SeenByEditor
from outl_fs.outline.sidecar import Sidecar, content_hash, file_hash
from outl_fs.outline.sidecar_schema import SidecarBlock
from outl_fs.outline.text import write_text
from tests.support.logs import replay


class Logs:
    """One page, whose blocks have their first texts as ids."""

    def __init__(self, *texts):
        self.ops, self.actor = [], "A"
        self.write(ops.CREATE, "page", ops.ROOT, "a")
        for text in texts:
            self.add(text)
        self.project()

    def write(self, *body):
        self.ops.append(ops.Op(ops.make_stamp(len(self.ops), 0, self.actor), *body))

    def add(self, text, parent="page"):
        self.write(ops.CREATE, text, parent, "b" * len(self.ops))
        self.edit(text, text)

    def edit(self, node, text):
        earlier = [op.value for op in self.history(node).ops if op.kind == ops.EDIT]
        self.write(ops.EDIT, node, "", write_text(earlier, text))

    def move(self, node, parent):
        self.write(ops.MOVE, node, parent, "b" * len(self.ops))

    def set(self, node, key, value):
        self.write(ops.SET_PROPERTY, node, key, ops.compact_json({"Text": value}))

    def history(self, node):
        return History([op for op in self.ops if op.node == node])

    def project(self):
        tree = replay(self.ops)
        rows = walk(tree, "page")
        entries = [SidecarBlock(n.id, depth, content_hash(n.text), n.text) for depth, n in rows]
        self.sidecar = Sidecar("page", file_hash(render(tree.node("page"), rows).encode()), entries)

    def plan(self, text):
        tree, numbers = replay(self.ops), itertools.count()
        base = self.sidecar and recover_base(self.sidecar, self.history)
        page, file = tree.node("page"), parse_page(text)
        texts, evidence = (
            [block.text for block in file.blocks],
            FileEvidence(is_certain=base is not None),
        )
        seen = SeenByEditor(PageHistory("page", self.ops), texts, evidence)
        return plan_merge(tree, page, file, base, seen, lambda *_: f"new{next(numbers)}")


def test_what_the_file_left_alone_stays_as_the_logs_have_it():
    logs = Logs("a", "b", "c")
    logs.edit("a", "other")
    logs.move("b", ops.TRASH)
    logs.move("c", "a")
    logs.set("a", "k", "v")
    logs.add("d")
    assert logs.plan("- a\n- b\n- c\n").is_empty


def test_a_reorder_moves_the_fewest_blocks():
    plan = Logs("a", "b", "c").plan("- c\n- a\n- b\n")
    assert plan.placements == [("c", "page", None, None)]


def test_an_edit_keeps_its_id_below_many_insertions():
    plan = Logs("top", "water the ferns").plan("- 1\n- 2\n- 3\n- 4\n- top\n- water the ferns!\n")
    assert (plan.edits, plan.trashed) == ({"water the ferns": "water the ferns!"}, [])


def test_a_block_retyped_in_place_keeps_its_id():
    assert Logs("a", "b").plan("- a\n- z\n").edits == {"b": "z"}


def test_the_right_one_of_equal_blocks_is_trashed():
    logs = Logs("x", "a", "twin", "b")
    logs.edit("twin", "x")
    logs.project()
    plan = logs.plan("- a\n- x\n- b\n")
    assert ([node.id for node in plan.trashed], plan.placements) == (["x"], [])


@pytest.mark.parametrize(
    "change",
    [
        lambda logs: logs.edit("b", "changed"),
        lambda logs: logs.set("b", "k", "v"),
        lambda logs: logs.add("child", "b"),
        lambda logs: (logs.add("other page", ops.ROOT), logs.move("b", "other page")),
    ],
)
def test_a_deletion_gives_way_to_a_change_elsewhere(change):
    logs = Logs("a", "b")
    change(logs)
    plan = logs.plan("- a\n")
    assert plan.is_empty
    assert [remark.id for remark in plan.remarks] == ["b"]


def test_both_edits_of_one_block_are_kept():
    logs = Logs("a")
    logs.edit("a", "theirs")
    plan = logs.plan("- mine\n")
    assert (plan.placements, plan.edits) == ([("new0", "page", "a", "mine")], {})


def test_an_edit_revives_a_trashed_block():
    logs = Logs("a", "b")
    logs.move("b", ops.TRASH)
    plan = logs.plan("- a\n- mine\n")
    assert (plan.placements, plan.edits) == ([("b", "page", "a", None)], {"b": "mine"})


def test_a_new_child_of_a_trashed_block_stays_on_the_page():
    logs = Logs("a", "b")
    logs.move("b", ops.TRASH)
    assert logs.plan("- a\n- b\n  - c\n").placements == [("new0", "page", "a", "c")]


def test_opposite_moves_make_no_cycle():
    logs = Logs("a", "b")
    logs.move("a", "b")
    assert logs.plan("- a\n  - b\n").is_empty


def test_a_block_that_only_the_sidecar_lacks_is_not_duplicated():
    logs = Logs("a")
    logs.add("b")
    assert logs.plan("- a\n- b\n- c\n").placements == [("new0", "page", "b", "c")]


def test_without_a_sidecar_nothing_is_trashed_or_reverted():
    logs = Logs("a", "b")
    logs.edit("a", "newer")
    logs.sidecar = None
    plan = logs.plan("- a\n- z\n")
    assert (plan.placements, plan.edits, plan.trashed) == ([("new0", "page", "a", "z")], {}, [])


def test_properties_merge_against_the_recovered_base():
    logs = Logs("a")
    for key in ("both", "gone", "mine", "theirs"):
        logs.set("a", key, "0")
    logs.project()
    logs.set("a", "theirs", "1")
    logs.set("a", "both", "1")
    plan = logs.plan("- a\n  both:: 2\n  mine:: 2\n  theirs:: 0\n")
    assert plan.properties == [("a", "gone", None), ("a", "mine", "2")]
    assert plan.placements == [("new0", "a", None, "both:: 2")]


def test_with_unknown_base_properties_only_new_values_are_set():
    logs = Logs("a")
    for key, value in (("gone", "0"), ("old", "0"), ("old", "1")):
        logs.set("a", key, value)
    logs.sidecar = logs.sidecar._replace(markdown_hash="")
    assert logs.plan("- a\n  old:: 0\n  new:: 1\n").properties == [("a", "new", "1")]


def test_the_guard_has_the_thresholds_of_outl():
    cases = [(19, 19), (15, 20), (16, 20), (500, 5000), (501, 5000)]
    assert [is_mass_deletion(*case) for case in cases] == [False, False, True, False, True]


@pytest.mark.parametrize(
    ("text", "is_earlier"),
    [
        ("- a\n- b\n", True),
        ("- a\n- b\n- c\n  - d\n", True),
        ("- a\n- b\n- x\n", True),
        ("- a\n- c\n- x\n", False),
        ("- b\n- a\n- c\n", False),
        ("- a\n- b\n- new\n", False),
    ],
)
def test_only_a_state_that_some_device_had_is_an_earlier_rendering(text, is_earlier):
    logs = Logs("a", "b", "c")
    logs.add("d", "c")
    logs.move("c", ops.TRASH)
    logs.edit("a", "newer")
    logs.actor = "B"
    logs.add("x")
    assert is_earlier_rendering(text, "page", logs.ops) is is_earlier
