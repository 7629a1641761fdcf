"""Files that outl (Rust) imported. It leaves them as typed, beside a sidecar with their hash."""

import pytest

from outl_fs.outline.model import walk
from outl_fs.outline.pages import page_id
from outl_fs.outline.sidecar import write_sidecar
from tests.support.logs import Peer, logged_texts, page_files, replayed

PAGE = page_id("p")
KV = {"k": "v"}
# Each file, with the blocks that the parser of outl 0.12 makes of it, worked out from its source.
IMPORTED = {
    "prose after a property": ("- a\n  k:: v\n  prose\n- b\n", [(0, "a\nprose", KV), (0, "b")]),
    "top-level fence": (
        "- a\n```py\ndef f():\n    k:: v\n\n- x\n```\n",
        [(0, "a"), (0, "```py"), (0, "def f():"), (0, "k:: v"), (0, "x"), (0, "```")],
    ),
    "unclosed fence": ("- ```\n  - x\n\n- b\n", [(0, "```\n- x\n\n```"), (0, "b")]),
    "unclosed fence after a property": (
        "- a\n  k:: v\n  ```\n  j:: w\n",
        [(0, "a\n```\nj:: w\n```", KV)],
    ),
    "fence closed too far left": ("- ```\n  x\n```\n", [(0, "```\nx\n```"), (0, "```")]),
    "prose after a fence": ("- ```\n  x\n  ```\n  prose\n", [(0, "```\nx\n```"), (1, "prose")]),
    "CRLF": ("- a\r\n  b\r\n  k:: v\r\n\t- c\r\n", [(0, "a\nb", KV), (1, "c")]),
    "stray spaces": ("-  a \n   b  \n  k :: v \n# h \n", [(0, "a\nb", KV), (0, "# h ")]),
    "four spaces": ("- a\n    - b\n      more\n", [(0, "a"), (1, "b"), (1, "more")]),
    "no-break space": ("-\xa0a\n- b\n", [(0, "-\xa0a"), (0, "b")]),
    "byte order mark": ("\ufeff- a\n- b\n", [(0, "\ufeff- a"), (0, "b")]),
}
each_file = pytest.mark.parametrize(("markdown", "blocks"), IMPORTED.values(), ids=IMPORTED)


def import_as_rust(root, markdown, blocks):
    peer = Peer()
    parents = [peer.page("p")]
    for depth, text, *properties in blocks:
        parents[depth + 1 :] = [peer.block(parents[depth], text)]
        for pair in dict(*properties).items():
            peer.set_property(parents[-1], *pair)
    peer.deliver(root)
    sidecar = write_sidecar(PAGE, markdown.encode(), rows(root), "2026-01-01T00:00:00+00:00")
    (root / "pages/p.md").write_bytes(markdown.encode())
    (root / "pages/p.outl").write_bytes(sidecar)
    return peer


def rows(root):
    return walk(replayed(root), PAGE)


def page_findings(outl):
    return [each["id"] for each in outl.data("doctor", "--only", "page")["findings"]]


@each_file
def test_there_is_nothing_to_do_until_a_write_updates_the_page(outl, markdown, blocks):
    import_as_rust(outl.root, markdown, blocks)
    before = page_files(outl.root, "p"), outl.logs()
    assert page_findings(outl) == []
    assert outl.data("reconcile")["pages"] == []
    assert (page_files(outl.root, "p"), outl.logs()) == before
    outl.run("block", "append", "--page", "p", "--text", "ours")
    assert page_files(outl.root, "p")[0].endswith(b"\n- ours\n")


@each_file
def test_a_line_added_by_hand_leaves_the_other_blocks_alone(outl, markdown, blocks):
    import_as_rust(outl.root, markdown, blocks)
    before = rows(outl.root)
    (outl.root / "pages/p.md").write_bytes(f"{markdown}- mine\n".encode())
    outl.run("reconcile")
    *kept, (_, added) = rows(outl.root)
    assert (kept, added.text) == (before, "mine")


@pytest.mark.parametrize("change", ["text", "property"])
def test_it_is_stale_once_the_logs_move_on(outl, change):
    peer = import_as_rust(outl.root, *IMPORTED["prose after a property"])
    first = rows(outl.root)[0][1].id
    if change == "text":
        peer.edit(first, "z")
    else:
        peer.set_property(first, "k", "w")
    peer.deliver(outl.root)
    assert "page.stale" in page_findings(outl)


@pytest.mark.parametrize("extra", ["  more\n", "  k:: v\n", "- b\n", "```\n"])
def test_a_line_that_no_block_accounts_for_is_kept(outl, extra):
    markdown, blocks = IMPORTED["prose after a property"]
    import_as_rust(outl.root, markdown + extra, blocks)
    assert "page.unlogged" in page_findings(outl)
    outl.run("block", "append", "--page", "p", "--text", "ours")
    assert page_files(outl.root, "p")[0].count(extra.encode()) == (markdown + extra).count(extra)
    assert "ours" in logged_texts(outl.root, "p")
