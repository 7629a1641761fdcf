import itertools
import random

import pytest
from pycrdt import Doc, Text

from outl_fs.outline.text import Document, read_text, write_text
from outl_fs.outline.whole_texts import last_text

FIRST = bytes([1, 1, 1, 0, 4, 1, 7, *b"content", 7, 104, 195, 169, 240, 159, 154, 128, 0])
SECOND = bytes([1, 1, 2, 0, 132, 1, 3, 2, 111, 107, 1, 1, 1, 0, 4])
TEXTS = ["a", "hé🚀", "two\nlines\0", "x" * 127, "x" * 128, "é" * 8192, "\ufeffmark"]


def as_pycrdt_reads(updates):
    document = Doc()
    text = document.get("content", type=Text)
    for update in updates:
        document.apply_update(update)
    return str(text)


def successive(*texts):
    updates = []
    for text in texts:
        updates.append(write_text(updates, text))
    return updates


def test_updates_from_rust_give_its_text_in_any_order():
    assert read_text([]) == ("", False)
    assert read_text([FIRST]) == ("hé🚀", False)
    for updates in ([FIRST, SECOND], [SECOND, FIRST], [FIRST, SECOND, FIRST, SECOND]):
        assert read_text(updates) == ("ok", False)


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_pycrdt_reads_a_first_update_of_ours_and_can_replace_it(text):
    updates = successive(text, "next")
    assert as_pycrdt_reads(updates[:1]) == text
    assert as_pycrdt_reads(updates) == "next"


@pytest.mark.parametrize("client", [1, 128, 2**32, 2**53 - 1])
def test_a_first_update_from_pycrdt_is_read(client):
    for text in TEXTS:
        document = Doc(client_id=client)
        document.get("content", type=Text).insert(0, text)
        assert read_text([document.get_update()]) == (text, False)


def test_a_first_update_with_a_deletion_or_another_root_is_not_read_naively():
    document = Doc()
    document.get("content", type=Text).insert(0, "abc")
    del document["content"][0:1]
    assert read_text([document.get_update()]) == ("bc", False)
    assert read_text([FIRST.replace(b"content", b"another")])[0] == ""


def test_a_replacement_leaves_nothing_of_the_text_before():
    chance = random.Random(2)
    texts = ["".join(chance.choices("aé🚀\n", k=chance.randrange(5))) for _ in range(40)]
    updates = successive(*texts)
    for count, text in enumerate(texts, 1):
        assert read_text(updates[:count]) == (text, False)


def test_every_order_of_updates_gives_the_last_text():
    for updates in itertools.permutations(successive("one", "two", "", "three", "four")):
        assert read_text(updates) == ("four", False)


def test_rival_replacements_are_both_kept():
    ours, theirs = write_text([FIRST], "ours"), write_text([FIRST], "theirs")
    assert read_text([FIRST, ours, theirs]) == read_text([FIRST, theirs, ours])
    assert read_text([FIRST, ours, theirs])[0] in ("ourstheirs", "theirsours")


@pytest.mark.parametrize("kept", [[1], [2], [0, 2], [1, 2], [3], [0, 1, 3]])
def test_an_update_without_its_predecessor_is_incomplete(kept):
    updates = successive("one", "two", "three", "")
    assert read_text([updates[each] for each in kept])[1] is True


@pytest.mark.parametrize("junk", [b"", b"\xff\xff\xff", FIRST[:-4]])
def test_an_undecodable_update_is_skipped(junk):
    assert read_text([junk]) == ("", False)
    assert read_text([FIRST, junk, SECOND]) == ("ok", False)


def test_the_same_change_to_the_same_state_is_the_same_update():
    assert write_text([], "call bob") == write_text([], "call bob")
    base = successive("x", "TODO call bob about the red car")
    one = write_text(base, "DONE call bob about the red car")
    other = write_text(base, "TODO call bob about the blue car")
    updates = [*base, one, other]
    written = {
        write_text([*order, one], "DONE call ann about the blue car")
        for order in itertools.permutations(updates)
    }
    assert len(written) == 1
    assert read_text([*updates, *written, *written]) == ("DONE call ann about the blue car", False)


@pytest.mark.parametrize("other", ["", "b", "a long text", "a long text again"])
def test_a_text_can_go_back_and_forth(other):
    texts = ["a long text too", other] * 3
    updates = successive(*texts)
    assert [read_text(updates[:count])[0] for count in range(1, 7)] == texts


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (
            "meet at 10 in room A",
            "meet at 11 in room A",
            "meet at 10 in room B",
            "meet at 11 in room B",
        ),
        ("🚀 é one 👩‍👧 two", "🚀 è one 👩‍👧 two", "🚀 é one 👩‍👧 2 🎉", "🚀 è one 👩‍👧 2 🎉"),
        ("明天去北京开会", "后天去北京开会", "明天去上海开会", "后天去上海开会"),
    ],
)
def test_changes_to_different_words_merge(base, ours, theirs, merged):
    first = successive(base)
    updates = [*first, write_text(first, ours), write_text(first, theirs)]
    assert as_pycrdt_reads(updates) == merged


def test_any_series_of_word_edits_gives_each_text():
    chance = random.Random(5)
    pieces = ["a ", "é ", "🚀", "北", "京", "\n", " ", "word ", "[[a b]]", "e\u0301", "\r\n"]
    words, updates = chance.choices(pieces, k=20), []
    for _ in range(80):
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(words) + 1)
            words[at : at + chance.randrange(3)] = chance.choices(pieces, k=chance.randrange(3))
        updates.append(write_text(updates, "".join(words)))
        assert as_pycrdt_reads(updates) == "".join(words)
    chance.shuffle(updates)
    assert read_text(updates) == ("".join(words), False)


def replaced_as_rust_does(texts, clients):
    updates = []
    for text, client in zip(texts, clients, strict=False):
        document = Doc(client_id=client)
        content = document.get("content", type=Text)
        for update in updates:
            document.apply_update(update)
        before = document.get_state()
        content.clear()
        content.insert(0, text)
        updates.append(document.get_update(before))
    return updates


def test_whole_replacements_are_read_without_pycrdt():
    assert last_text([FIRST, SECOND]) == "ok"
    updates = replaced_as_rust_does(TEXTS, [2**53 - 1, 1, 2**32, 128, 5, 2**49, 2**49 - 1])
    for count, text in enumerate(TEXTS, 1):
        assert last_text(updates[:count]) == text == as_pycrdt_reads(updates[:count])


def test_what_is_read_without_pycrdt_is_what_pycrdt_reads():
    updates = replaced_as_rust_does(["hé🚀", "two", "three"], [3, 2, 2**53 - 1])
    rival = replaced_as_rust_does(["hé🚀", "rival"], [3, 9])[1]
    cases = [
        list(chosen)
        for count in (2, 3)
        for chosen in itertools.product([*updates, rival], repeat=count)
    ]
    for number, update in enumerate(updates):
        for at, byte in enumerate(update):
            for new in (b"", b"\0", b"\2", b"\3", bytes([byte ^ 1]), bytes([byte | 128, 0])):
                cases.append([*updates[:number], update[:at] + new + update[at + 1 :]])
    answered = [case for case in cases if last_text(case) is not None]
    assert 10 < len(answered) < len(cases) / 2
    for case in answered:
        document = Document()
        assert all(map(document.apply, case))
        assert (last_text(case), False) == (document.text, document.is_incomplete)
