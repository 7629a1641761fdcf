"""Names that collide or are refused elsewhere."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from outl_fs.sync.portable import collisions, unportable, unportable_among


def test_names_collide_by_case_and_unicode_form_only():
    names = ["inbox", "café.md", "Inbox", "cafe\u0301.md", "cafe.md", "INBOX", "e\u0301"]
    assert collisions(names) == [["INBOX", "Inbox", "inbox"], ["cafe\u0301.md", "café.md"]]


@pytest.mark.parametrize(
    ("name", "problem", "suggestion"),
    [
        ("What is it?.md", "contains `?`", "What is it.md"),
        ("Book: one.md", "contains `:`", "Book - one.md"),
        ("a\x1bb", "contains `\\x1b`", "a-b"),
        ("etc.", "ends with a dot", "etc"),
        ("aux.tar.gz", "uses the reserved name AUX", "_aux.tar.gz"),
        ("caf\udce9.md", "is not valid UTF-8", "café.md"),
        ("日" * 90 + ".md", "is longer than 255 bytes", "日" * 83 + ".md"),
    ],
)
def test_a_refused_name_gets_its_reason_and_a_better_name(name, problem, suggestion):
    found = unportable(name, ())
    assert (found.problem, found.suggestion) == (problem, suggestion)


@pytest.mark.parametrize("name", [" a.md", "~$a.docx", ".lock", "COM0.md", "a_vti_b"])
def test_onedrives_own_rules_apply_only_under_it(name):
    assert unportable(name, {"syncthing"}) is None
    assert unportable(name, {"onedrive"}).refused_by == "OneDrive"


@pytest.mark.parametrize("name", ["console.md", "com10", "cafe\u0301.md", "a" * 255, "Icon\r"])
def test_a_healthy_name_is_silent(name):
    assert unportable(name, {"onedrive"}) is None


@given(st.lists(st.sampled_from([*' .?:"\n\udc81', "con", "~$", "_vti_", "é" * 70]), min_size=1))
def test_a_suggestion_is_itself_portable(pieces):
    found = unportable("".join(pieces), {"onedrive"})
    assert found is None or unportable(found.suggestion, {"onedrive"}) is None


def test_the_shortcut_for_ordinary_names_passes_no_unportable_one():
    stems = ["note", "CON", "Nul ", "com1", "LPT9", "prn", "aux", "a?", "\udcff", "\U0001f600" * 64]
    names = [stem + ending for stem in stems for ending in ("", ".md", ".", " ", "\n")]
    expected = [(name, unportable(name, ())) for name in names if unportable(name, ())]
    assert list(unportable_among(names, ())) == expected
