"""One target for each parser. Each takes any bytes, and raises only if the parser is wrong."""

import json
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import pycrdt

from outl_fs.catalog import transfer
from outl_fs.catalog.database import Catalog
from outl_fs.device import records
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.oplog import decode, ops
from outl_fs.outline import text as yjs
from outl_fs.outline.encoding import UnsupportedEncoding, decode_markdown
from outl_fs.outline.model import Node
from outl_fs.outline.parse import parse_page
from outl_fs.outline.render import render
from outl_fs.outline.sidecar import SidecarError, read_sidecar, write_sidecar
from outl_fs.sync.names import classify_directory

ID = "01ARZ3NDEKTSV4RRFFQ69G5FAV"


def node(text="", properties=None, node_id=ID):
    values = {key: {"Text": value} for key, value in (properties or {}).items()}
    return Node(node_id, ops.ROOT, "a", text, values, False, True, False)


def record(data):
    found, damage = records.inspect(data)
    try:
        parsed = records.parse(data)
    except UnicodeDecodeError:
        assert damage == "is not UTF-8"
        return
    if parsed is None:
        assert damage == "is empty"
    else:
        assert found == parsed
        assert records.parse(records.serialise(parsed.values)) == (parsed.values, False)


def op_line(data):
    line = data.partition(b"\n")[0] + b"\n"
    found, flaw = decode.decode_line(line)
    if plain := decode.plain_op(line):
        # The fast path takes no line that holds two ops, so this one goes the careful way.
        assert decode.decode_line(line[:-1] + line) == ([plain, plain], decode.GLUED)
    assert not (found and flaw in (decode.BAD, decode.TORN))
    for op in [*found, *decode.ops_inside(line)]:
        assert decode.decode_line(ops.encode_op(op)) == ([op], None)


def text_update(data):
    read, _, is_garbled = yjs.merge_updates([data])
    document = yjs.Document()
    assert (document.apply(data), document.text) == (not is_garbled, read)
    yjs.merge_updates([UPDATES[0], data])

    typed = data.decode(errors="replace")
    written, peer = yjs.write_text([], typed), pycrdt.Doc()
    peer.apply_update(written)
    assert str(peer.get("content", type=pycrdt.Text)) == typed
    assert yjs.read_text([written]) == (typed, False)


def markdown(data):
    def marks(text):
        # Zero-width marks are dropped before a bullet or a property, and `...` becomes `---`.
        return sorted(re.sub(r"[\\.\s\u200b-\u200f\u2060\ufeff-]", "", text))

    try:
        text = decode_markdown(data)
    except UnsupportedEncoding:
        return
    page = parse_page(text)
    rows = [(block.depth, node(block.text, block.properties)) for block in page.blocks]
    assert marks(render(node("", page.properties), rows)) == marks(text)
    depths = [-1, *(block.depth for block in page.blocks)]
    assert all(depths[at] <= depths[at - 1] + 1 for at in range(1, len(depths)))


def sidecar(data):
    try:
        read = read_sidecar(data)
    except SidecarError:
        return
    rows = [(each.depth, node(each.text or "", node_id=each.id)) for each in read.entries]
    again = read_sidecar(write_sidecar(read.page_id, b"", rows, ""))
    assert again.page_id == read.page_id
    assert [(each.id, each.depth, each.text) for each in again.entries] == [
        (each.id, depth, each.text) for depth, each in rows
    ]
    "".join([read.markdown_hash, *(each.content_hash for each in read.entries)]).encode()


def conflict_names(data):
    names = [name[:255] for name in data.decode(errors="surrogateescape").split("/") if name]
    found = classify_directory(names, "desk")
    assert found == classify_directory(names[::-1], "desk")
    for name, each in found.items():
        assert name in names
        assert each.sibling is None or each.sibling in names
        assert each.original is None or 0 < len(each.original) < len(name)
    for name in names:
        copy = f"{name}.sync-conflict-20260102-030405-ABCDEFG.md"
        seen = classify_directory([copy], "desk")[copy]
        assert (seen.kind, seen.original) == ("conflict", f"{name}.md") or seen.kind == "temp"


_scratch = tempfile.TemporaryDirectory(prefix="outl-fs-fuzz-")


def catalog_import(data):
    catalog = Catalog(DeviceStore(Path(_scratch.name)))
    with suppress(OutlError):
        _, unmatched = transfer.import_document(catalog, data, "file", len, force=False)
        "".join(unmatched).encode()
        assert transfer.export(catalog)["workspaces"] == []


def _updates():
    first, second = pycrdt.Doc(client_id=7), pycrdt.Doc(client_id=300)
    first.get("content", type=pycrdt.Text).insert(0, "ferns é 🌿")
    second.apply_update(start := first.get_update())
    text = second.get("content", type=pycrdt.Text)
    del text[1:3]
    text.insert(2, "shade")
    return [start, second.get_update(first.get_state()), second.get_update()]


UPDATES = _updates()
_STAMP = ops.make_stamp(1_700_000_000_000, 2, ID)
_LINES = [
    ops.encode_op(ops.Op(_STAMP, kind, ID, *rest))
    for kind, *rest in [
        (ops.CREATE, ops.ROOT, "a"),
        (ops.MOVE, ops.TRASH, "b", (ops.ROOT, "a")),
        (ops.EDIT, "", UPDATES[0]),
        (ops.SET_PROPERTY, "key", '{"Text":"é"}'),
        (ops.SET_PROPERTY, "key", '{"List":[{"Tag":"a"}]}', '{"PageRef":"b"}'),
        (ops.SET_COLLAPSED, "", True, False),
        (ops.SNOOZE, "", "12"),
    ]
]
_PAGE = "title:: T\n\n- a\n  k:: v\n  more\n\t- b\n    ```sh\n    - c\n    ```\n# prose\n-\n"
_EXPORTED = {"workspace_id": ID, "root": "/n", "names": [{"name": "n"}], "settings": {"skip": []}}

SEEDS = {
    record: [f"actor={ID}\nroot=/a b\r\nmachine = m\ndev=5".encode(), ID.encode()],
    op_line: [*_LINES, _LINES[0][:-1] + _LINES[3]],
    text_update: UPDATES,
    markdown: [_PAGE.encode(), _PAGE.replace("\n", "\r\n").encode("utf-16")],
    sidecar: [write_sidecar(ID, b"- a\n", [(0, node("a")), (1, node("é\nb"))], "today")],
    conflict_names: [
        b"a.md/a 2.md/a (1).md/A-desk.md/a (Mo's conflicted copy 2026-01-02).md",
        f"ops-{ID}.jsonl/ops-{ID} 2.jsonl/.syncthing.a.md.tmp/a.md.conflict1".encode(),
    ],
    catalog_import: [json.dumps({"version": 1, "workspaces": [_EXPORTED]}).encode()],
}
TARGETS = {target.__name__: target for target in SEEDS}
# Pieces that random bytes would seldom spell.
WORDS = [b"\\ud800", b"\\u0000", b"null", b"NaN", b"-0", b"1e999", b"true", b"[]", b"{}", b'"x":1,']
WORDS += [b"\xff\xff\xff\xff\x0f", b"\xef\xbb\xbf", b"\r", b"\n", b"- ", b":: ", b"```", b"\t"]
