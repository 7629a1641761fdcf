"""`outl block`."""

import pytest

from outl_fs.system import ulid
from outl_fs.workspace.limits import MAX_TEXT_BYTES
from tests.support.commands import Commands

UNKNOWN = ulid.encode(12345)


@pytest.fixture
def outl(tmp_path):
    commands = Commands(tmp_path / "notes")
    commands.run("page", "create", "ideas")
    return commands


def append(outl, *texts):
    return [outl.data("block", "append", "--page=ideas", "--text", text)["id"] for text in texts]


def on_disk(outl, slug="ideas"):
    return (outl.root / f"pages/{slug}.md").read_bytes().decode()


def test_a_block_is_appended_updated_and_read(outl):
    [top] = append(outl, "first")
    child = outl.data("block", "append", "--parent", top.lower(), "--text", " child ")
    assert (child["parent"], child["text"]) == (top, "child")
    updated = outl.data("block", "update", top.lower(), "--text", "[x] hé🚀")
    assert updated == {"id": top, "text": "[x] hé🚀"}
    assert outl.data("block", "get", top) == {
        "id": top,
        "text": "hé🚀",
        "todo": "DONE",
        "raw_text": "[x] hé🚀",
        "parent": outl.data("page", "get", "ideas")["meta"]["id"],
        "child_count": 1,
    }
    assert on_disk(outl) == "- [x] hé🚀\n  - child\n"
    assert outl.run("block", "get", top).decode().startswith(f"{top}  - [x] hé🚀\n")


def test_a_block_moves_last_after_a_sibling_or_to_another_page(outl):
    a, b, c = append(outl, "a", "b", "c")
    outl.run("block", "move", a)
    assert on_disk(outl) == "- b\n- c\n- a\n"
    outl.run("block", "move", a, "--after", b)
    assert on_disk(outl) == "- b\n- a\n- c\n"
    other = outl.data("page", "create", "other")["meta"]["id"]
    assert outl.data("block", "move", c, "--parent", other) == {"id": c, "parent": other}
    assert (on_disk(outl), on_disk(outl, "other")) == ("- b\n- a\n", "- c\n")


def test_impossible_moves_are_refused(outl):
    a, b, c = append(outl, "a", "b", "c")
    outl.run("block", "move", b, "--parent", a)
    assert outl.refusal("block", "move", a, "--parent", b) == "CYCLE_REJECTED"
    assert outl.refusal("block", "move", c, "--after", b) == "INVALID_ARG"
    assert outl.refusal("block", "move", c, "--parent", UNKNOWN) == "BLOCK_NOT_FOUND"


def test_a_deleted_block_leaves_the_page_and_can_still_be_read(outl):
    a, _ = append(outl, "a", "b")
    assert outl.refusal("block", "delete", a) == "CONFIRM_REQUIRED"
    assert outl.data("block", "delete", a, "--confirm") == {"id": a}
    assert on_disk(outl) == "- b\n"
    assert outl.data("block", "get", a)["text"] == "a"


def test_unknown_and_malformed_ids_get_their_own_codes(outl):
    commands = ["get", "update --text=x", "move", "delete --confirm", "append --text=x --parent"]
    for command in commands:
        assert outl.refusal("block", *command.split(), UNKNOWN) == "BLOCK_NOT_FOUND"
        assert outl.refusal("block", *command.split(), "blk-123456") == "INVALID_BLOCK_ID"


def test_a_block_that_never_had_text_is_not_found_as_in_outl(outl):
    assert outl.refusal("block", "get", *append(outl, "")) == "BLOCK_NOT_FOUND"


def test_append_needs_exactly_one_place_that_exists(outl):
    command = ("block", "append", "--text=x")
    assert outl.refusal(*command) == "INVALID_ARG"
    assert outl.refusal(*command, "--page=ideas", "--parent", UNKNOWN) == "INVALID_ARG"
    assert outl.refusal(*command, "--page=nowhere") == "PAGE_NOT_FOUND"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_stdin_with_a_bom_and_crlf_reads_like_clean_text(outl, encoding):
    [block] = append(outl, "old")
    outl.run("block", "update", block, "--text=-", stdin="\ufeffhé🚀\r\ntwo\r\n".encode(encoding))
    assert on_disk(outl) == "- hé🚀\n  two\n"


def test_stdin_whose_lines_end_in_a_carriage_return_reads_like_clean_text(outl):
    outl.run("block", "append", "--page=ideas", "--text=-", stdin=b"one\rtwo\r")
    assert on_disk(outl) == "- one\n  two\n"


def test_an_argument_with_a_bom_and_crlf_reads_like_clean_text(outl):
    append(outl, "\ufeffone\r\ntwo\r")
    assert on_disk(outl) == "- one\n  two\n"


def test_text_that_cannot_be_read_for_certain_is_refused(outl):
    command = ("block", "append", "--page=ideas", "--text")
    for encoding in ("latin-1", "utf-16-le", "utf-32"):
        assert outl.refusal(*command, "-", stdin="café".encode(encoding)) == "INVALID_ARG"
    assert outl.refusal(*command, "-", stdin="plain".encode("utf-16-le")) == "INVALID_ARG"
    assert outl.refusal(*command, "caf\udce9") == "INVALID_ARG"
    assert outl.refusal(*command, "-", stdin=b"x" * (MAX_TEXT_BYTES + 1)) == "LIMIT_EXCEEDED"


def test_an_empty_pipe_does_not_wipe_a_block(outl):
    [block] = append(outl, "keep")
    assert outl.refusal("block", "update", block, "--text=-") == "INVALID_ARG"
    outl.run("block", "update", block, "--text=")
    assert on_disk(outl) == "-\n"


def test_a_hand_edit_is_kept_and_the_notice_names_the_next_step(outl):
    (outl.root / "pages/ideas.md").write_text("- by hand\n")
    [notice] = outl.data("block", "append", "--page=ideas", "--text=new")["notices"]
    assert f"`outl -w {outl.root} reconcile " in notice
    assert outl.stderr == f"note: {notice}\n"
    assert on_disk(outl) == "- by hand\n"
    assert outl.run("page", "render", "ideas") == b"- new\n"
