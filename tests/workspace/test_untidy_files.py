"""Files that outl (Rust) imported. It leaves them as typed, beside a sidecar with their hash."""

import pytest

from outl_fs.outline.model import walk
from outl_fs.outline.pages import page_id
from outl_fs.outline.sidecar import write_sidecar
from tests.support.logs import Peer, page_files, replayed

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
PROSE = "prose after a property"


def import_as_rust(root, slug, markdown, blocks):
    peer = Peer()
    parents = [peer.page(slug)]
    for depth, text, *properties in blocks:
        parents[depth + 1 :] = [peer.block(parents[depth], text)]
        for pair in dict(*properties).items():
            peer.set_property(parents[-1], *pair)
    peer.deliver(root)
    content = markdown.encode()
    sidecar = write_sidecar(parents[0], content, rows(root, slug), "2026-01-01T00:00:00+00:00")
    (root / f"pages/{slug}.md").write_bytes(content)
    (root / f"pages/{slug}.outl").write_bytes(sidecar)
    return peer


def rows(root, slug):
    return walk(replayed(root), page_id(slug))


def page_findings(outl):
    findings = outl.data("doctor", "--only", "page")["findings"]
    return {(each["id"], each["path"]) for each in findings}


@pytest.fixture
def peers(outl):
    return {slug: import_as_rust(outl.root, slug, *IMPORTED[slug]) for slug in IMPORTED}


def test_there_is_nothing_to_do_until_a_write_updates_the_page(outl, peers):
    before = [page_files(outl.root, slug) for slug in peers], outl.logs()
    assert page_findings(outl) == set()
    assert outl.data("reconcile")["pages"] == []
    assert ([page_files(outl.root, slug) for slug in peers], outl.logs()) == before
    for slug in peers:
        outl.run("block", "append", "--page", slug, "--text", "ours")
        assert page_files(outl.root, slug)[0].endswith(b"\n- ours\n"), slug


def test_a_line_added_by_hand_leaves_the_other_blocks_alone(outl, peers):
    before = {slug: rows(outl.root, slug) for slug in peers}
    for slug, (markdown, _) in IMPORTED.items():
        (outl.root / f"pages/{slug}.md").write_bytes(f"{markdown}- mine\n".encode())
    outl.run("reconcile")
    for slug in peers:
        *kept, (_, added) = rows(outl.root, slug)
        assert (kept, added.text) == (before[slug], "mine"), slug


def test_it_is_stale_once_a_text_or_a_property_moves_on(outl, peers):
    peers[PROSE].edit(rows(outl.root, PROSE)[0][1].id, "z")
    peers["CRLF"].set_property(rows(outl.root, "CRLF")[0][1].id, "k", "w")
    for slug in (PROSE, "CRLF"):
        peers[slug].deliver(outl.root)
    stale = {path for found, path in page_findings(outl) if found == "page.stale"}
    assert stale == {f"pages/{PROSE}.md", "pages/CRLF.md"}


def test_a_line_that_no_block_accounts_for_is_kept(outl):
    markdown, blocks = IMPORTED[PROSE]
    extras = {"text": "  more\n", "property": "  k:: v\n", "bullet": "- b\n", "fence": "```\n"}
    for slug, extra in extras.items():
        import_as_rust(outl.root, slug, markdown + extra, blocks)
        outl.run("block", "append", "--page", slug, "--text", "ours")
        assert page_files(outl.root, slug)[0] == (markdown + extra).encode()
    assert page_findings(outl) >= {("page.unlogged", f"pages/{slug}.md") for slug in extras}
