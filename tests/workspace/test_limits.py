"""Very wide, very deep and very large: it works, or a stated limit refuses it."""

import pytest

from outl_fs import OutlError, open_workspace
from outl_fs.outline.pages import page_id
from outl_fs.workspace.limits import MAX_DEPTH, MAX_SLUG_BYTES, MAX_TEXT_BYTES
from tests.support.logs import Peer, add, logged_texts, page_files, replayed, texts
from tests.support.machine import Machine
from tests.support.needs import need_programs


def chain(batch, parent, length):
    blocks = [parent]
    for _ in range(length):
        blocks.append(batch.append(blocks[-1], "deeper"))
    return blocks[1:]


def test_ten_thousand_appends_keep_their_order_and_short_positions(notes):
    expected = [str(number) for number in range(10_000)]
    add(notes, "wide", *expected)
    children = replayed(notes).children(page_id("wide"))
    assert [node.text for node in children] == texts(notes, "wide") == expected
    assert len({node.position for node in children}) == 10_000
    assert max(len(node.position) for node in children) <= 32


def test_moving_into_one_gap_again_and_again_keeps_positions_short(notes):
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        page = batch.create_page("wide").id
        first, *others = [batch.append(page, str(number)) for number in range(400)]
        for block in others:
            batch.move(block, after=first)
    children = replayed(notes).children(page)
    assert [node.id for node in children] == [first, *reversed(others)]
    assert max(len(node.position) for node in children) <= 64


@pytest.mark.parametrize("positions", ["n n n", "a aa aaa", "~ ~ é", "A B C"])
def test_a_move_or_an_append_finds_room_among_awkward_synced_positions(notes, positions):
    peer = Peer()
    page = peer.page("ideas")
    blocks = [peer.block(page, text) for text in "abc"]
    for block, position in zip(blocks, positions.split(), strict=True):
        peer.move(block, page, position)
    peer.deliver(notes)
    with open_workspace(notes) as workspace, workspace.batch() as batch:
        one, two, three = workspace.outline("ideas")
        batch.move(three.id, after=one.id)
        batch.append(page, "last")
    assert logged_texts(notes, "ideas") == [one.text, three.text, two.text, "last"]


def test_nesting_works_up_to_the_limit_and_is_refused_beyond(notes):
    with open_workspace(notes) as workspace:
        with workspace.batch() as batch:
            page = batch.create_page("deep").id
            deep, short = chain(batch, page, MAX_DEPTH), chain(batch, page, 2)
        for change in (
            lambda batch: batch.append(deep[-1], "too deep"),
            lambda batch: batch.move(short[0], parent=deep[-2]),
        ):
            with (
                pytest.raises(OutlError, match=str(MAX_DEPTH)) as error,
                workspace.batch() as batch,
            ):
                change(batch)
            assert error.value.code == "LIMIT_EXCEEDED"
    assert len(logged_texts(notes, "deep")) == MAX_DEPTH + 2


def test_a_synced_page_two_thousand_deep_can_be_rendered_changed_and_deleted(machine, notes):
    peer = Peer()
    parent = peer.page("deep")
    for _ in range(2000):
        parent = peer.block(parent, "x")
    peer.deliver(notes)
    add(notes, "deep", "last")
    expected = "".join(f"{'  ' * depth}- x\n" for depth in range(2000)) + "- last\n"
    assert (notes / "pages/deep.md").read_text() == expected
    assert machine.data("page", "render", "deep", "-w", notes)["md"] == expected
    assert machine.error("page", "get", "deep", "-w", notes)["code"] == "LIMIT_EXCEEDED"
    machine.data("page", "delete", "deep", "--confirm", "-w", notes)
    assert not (notes / "pages/deep.md").exists()


def test_text_works_up_to_the_limit_and_is_refused_beyond(notes):
    largest = "é" * (MAX_TEXT_BYTES // 2)
    with pytest.raises(OutlError) as refusal:
        add(notes, "ideas", largest + "x")
    assert refusal.value.code == "LIMIT_EXCEEDED"
    add(notes, "ideas", largest)
    assert texts(notes, "ideas") == [largest]


def test_a_slug_of_the_greatest_length_gets_its_files(notes):
    longest = "x" * MAX_SLUG_BYTES
    assert add(notes, longest, "kept").notices == []
    assert page_files(notes, longest)[0] == b"- kept\n"
    with pytest.raises(OutlError, match=str(MAX_SLUG_BYTES)):
        add(notes, longest + "x", "refused")


@pytest.fixture
def capped(machine):
    need_programs("prlimit")
    return Machine(machine.home, ["prlimit", f"--as={400 << 20}"])


@pytest.mark.parametrize(
    ("line", "count", "size", "reason"),
    [
        ("- x\n", 1, 4 << 30, "limit of 268,435,456 bytes"),
        ("- x\n", 5_000_000, None, "limit of 1,000,000 lines"),
        ("- x\r", 5_000_000, None, "limit of 1,000,000 lines"),
        ("x", MAX_TEXT_BYTES + 1, None, "the limit is 4,194,304"),
    ],
)
def test_a_page_past_a_limit_is_named_and_kept_in_little_memory(
    capped, notes, line, count, size, reason
):
    page = notes / "pages/huge.md"
    with page.open("wb") as file:
        file.write(line.encode() * count)
        file.truncate(size)
    before = page.stat()
    [report] = capped.data("reconcile", "-w", notes, status=None)["pages"]
    assert reason in report["reason"]
    assert (page.stat().st_size, page.stat().st_mtime_ns) == (before.st_size, before.st_mtime_ns)


def test_a_huge_import_is_refused_in_little_memory(capped, tmp_path):
    with (tmp_path / "names.json").open("wb") as file:
        file.truncate(4 << 30)
    assert capped.error("catalog", "import", "names.json")["code"] == "LIMIT_EXCEEDED"
