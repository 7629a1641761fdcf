import json

import pytest

from outl_fs.oplog.decode import decode_line
from outl_fs.oplog.ops import encode_op
from tests.support.machine import VECTORS

LINES = (VECTORS / "op-lines.jsonl").read_bytes().splitlines(keepends=True)
CREATE, MOVE, EDIT, SET_TEXT, SET_LIST, UNSET, COLLAPSE, SNOOZE, WAKE, DELETE = LINES
NODE = b"01J9ZQ4T6B8W3N5K7M2P4R6S8V"


def changed(line, old, new):
    assert old in line
    return line.replace(old, new, 1)


def rewritten(line):
    decoded = decode_line(line)
    return b"".join(map(encode_op, decoded.ops)), decoded.flaw


@pytest.mark.parametrize("number", range(len(LINES)))
def test_a_line_from_rust_is_written_back_byte_for_byte(number):
    assert rewritten(LINES[number]) == (LINES[number], None)


def test_every_line_of_a_rust_workspace_is_written_back_byte_for_byte():
    logs = sorted((VECTORS / "rust-workspace/workspace/ops").glob("ops-*.jsonl"))
    assert len(logs) == 2
    for line in b"".join(log.read_bytes() for log in logs).splitlines(keepends=True):
        assert rewritten(line) == (line, None)


SPELLINGS = {
    "outer whitespace": (b" \t" + CREATE.strip() + b" \r\n", CREATE),
    "no newline": (CREATE.strip(), CREATE),
    "spaces and sorted keys": (json.dumps(json.loads(MOVE), sort_keys=True).encode(), MOVE),
    "escaped text": (json.dumps(json.loads(SET_TEXT)).encode(), SET_TEXT),
    "lowercase ids": (changed(CREATE, NODE, NODE.lower()), CREATE),
    "unknown outer field": (changed(CREATE, b'{"ts"', b'{"extra":[{}],"ts"'), CREATE),
    "unknown inner field": (changed(CREATE, b'{"node"', b'{"extra":1,"node"'), CREATE),
    "no old value": (changed(SET_TEXT, b',"old_value":null', b""), SET_TEXT),
    "no value": (changed(UNSET, b'"value":null,', b""), UNSET),
    "no time": (changed(WAKE, b'"until_ms":null,', b""), WAKE),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_another_spelling_reads_as_the_same_op(name):
    line, usual = SPELLINGS[name]
    assert rewritten(line) == (usual, None)


EXTREMES = {
    "last millisecond": changed(CREATE, b"1760000000000", b"%d" % (2**64 - 1)),
    "last counter": changed(CREATE, b'"logical":0', b'"logical":%d' % (2**32 - 1)),
    "last snooze": changed(SNOOZE, b"1767225600000", b"%d" % (2**64 - 1)),
    "invalid position": changed(CREATE, b'"position":"a"', b'"position":"A 9"'),
    "text like a repeated field": changed(SET_LIST, b"inbox", rb"\"key\":1,\"key\":2}{"),
    "line separator": changed(SET_LIST, b"inbox", "a\u2028b\x85".encode()),
}


@pytest.mark.parametrize("name", EXTREMES)
def test_an_unusual_value_is_kept(name):
    assert rewritten(EXTREMES[name]) == (EXTREMES[name], None)


BAD = {
    "unknown op": changed(CREATE, b"Create", b"Destroy"),
    "two ops in one": changed(
        CREATE, b'"op":{', b'"op":{"Edit":{"node":"%s","text_op":[]},' % NODE
    ),
    "unknown value kind": changed(SET_TEXT, b'"Text"', b'"Number"'),
    "two value kinds": changed(SET_TEXT, b'{"Text"', b'{"Tag":"a","Text"'),
    "wrong type in a list": changed(SET_LIST, b'"todo"', b"3"),
    "bad old value": changed(SET_LIST, b'"draft"', b"3"),
    "missing field": changed(CREATE, b',"position":"a"', b""),
    "missing old parent": changed(MOVE, b"old_parent", b"other"),
    "missing old state": changed(COLLAPSE, b',"old_value":false', b""),
    "number for a bool": changed(COLLAPSE, b"true", b"1"),
    "bool for a number": changed(CREATE, b'"logical":0', b'"logical":false'),
    "float for a number": changed(CREATE, b'"logical":0', b'"logical":0.0'),
    "negative time": changed(CREATE, b"1760000000000", b"-1"),
    "time too large": changed(CREATE, b"1760000000000", b"%d" % 2**64),
    "counter too large": changed(CREATE, b'"logical":0', b'"logical":%d' % 2**32),
    "snooze too large": changed(SNOOZE, b"1767225600000", b"%d" % 2**64),
    "byte too large": changed(EDIT, b"210", b"256"),
    "string for bytes": changed(EDIT, b'"text_op":', b'"text_op":"AAAA","other":'),
    "short id": changed(CREATE, NODE, NODE[1:]),
    "id with a U": changed(CREATE, NODE, NODE[:-1] + b"U"),
    "id with a newline": changed(CREATE, NODE, NODE + rb"\n"),
    "bad outer actor": changed(CREATE, b'},"actor":"0', b'},"actor":"'),
    "repeated field": changed(CREATE, b'"position":"a"', b'"position":"a","position":"b"'),
    "repeated stamp field": changed(CREATE, b'"logical":0', b'"logical":0,"logical":0'),
    "lone surrogate": changed(SET_LIST, b"inbox", rb"\ud800"),
    "bad UTF-8": changed(SET_LIST, b"inbox", b"\xff"),
    "junk after a good op": CREATE.strip() + b"junk\n",
    "not an object": b"[]\n",
    "endless nesting": b"[" * 100_000 + b"]" * 100_000,
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_line_is_dropped_whole(name):
    assert rewritten(BAD[name]) == (b"", "bad")


@pytest.mark.parametrize("line", [b"", b"\n", b" \t\r\n"])
def test_a_blank_line_is_no_flaw(line):
    assert rewritten(line) == (b"", None)


@pytest.mark.parametrize("gap", [b"", b" "])
def test_glued_ops_are_all_kept(gap):
    assert rewritten(gap.join(line.strip() for line in LINES)) == (b"".join(LINES), "glued")


def test_a_line_cut_at_any_byte_is_torn():
    for line in LINES:
        for end in range(1, len(line) - 1):
            assert rewritten(line[:end]) == (b"", "torn"), line[:end]


def test_a_good_op_glued_to_a_torn_one_is_dropped_with_it():
    for line in (CREATE.strip() + MOVE[:50], MOVE[:50] + CREATE):
        written, flaw = rewritten(line)
        assert written == b""
        assert flaw in ("torn", "bad")
