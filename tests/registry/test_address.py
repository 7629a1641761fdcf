import pytest
from hypothesis import given
from hypothesis import strategies as st

from outl_fs.errors import OutlError
from outl_fs.registry.address import (
    Address,
    Url,
    parse_address,
    parse_name,
    parse_origin,
    parse_target,
    parse_url,
)
from outl_fs.system import ulid

ID, BLOCK = "01K9Z3V7Q8R2M4N6P0T1W5X7YB", "01K9Z3V7Q8R2M4N6P0T1W5X7YC"

ids = st.integers(1 << 120, (1 << 128) - 1).map(ulid.encode)
names = st.from_regex(r"u[a-z0-9-]{0,61}7", fullmatch=True)
namespaces = st.from_regex(r"([a-z0-9]{1,9}\.){0,3}[a-z]{1,9}", fullmatch=True)
addresses = st.builds(Address, names | ids, st.just("") | namespaces, st.none() | ids)


def refusal(parse, text):
    with pytest.raises(OutlError) as caught:
        parse(text)
    assert caught.value.code == "INVALID_ARG"
    return caught.value.message


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("", Address()),
        ("handbook", Address("handbook")),
        ("h" * 63, Address("h" * 63)),
        (ID, Address(ID)),
        (f"handbook/{BLOCK}", Address("handbook", "", BLOCK)),
        ("@team.example/hand-book", Address("hand-book", "team.example")),
        (f"@team.example/{ID}/{BLOCK}", Address(ID, "team.example", BLOCK)),
    ],
)
def test_an_address_is_parsed_and_formatted_alike(text, address):
    assert parse_address(text) == address
    assert str(address) == text


@pytest.mark.parametrize(
    "text",
    [
        *("Handbook", "hand book", "hand_book", "-book", "book-", "bücher", "h" * 64, "42", ".."),
        *("/", "/book", "book/", "book//", "book?x=1", "book#x", "book\n", "book\0", " book"),
        *(ID.lower(), f"book/{BLOCK.lower()}", "book/page", f"book/{BLOCK}/{BLOCK}", f"{ID}\n"),
        *("@team.example", "@team.example/", "@/book", "@Team.example/book", "@a..b/book"),
        *("@team.example./book", "@team.example:1/book", "@127.0.0.1/book", "@0x7f/book"),
        pytest.param(f"@{'a.' * 127}a/book", id="long-namespace"),
    ],
)
def test_a_malformed_address_is_refused_and_never_corrected(text):
    refusal(parse_address, text)


def test_escapes_are_decoded_once():
    assert parse_address("%40team.example/hand%62ook") == Address("handbook", "team.example")
    for text in ("hand%2562ook", f"book%2F{BLOCK}", "@team.example%2Fbook", "book%", "book%ff"):
        refusal(parse_address, text)


@given(addresses)
def test_every_address_survives_a_round_trip(address):
    escaped = "".join(each if each == "/" else f"%{ord(each):02X}" for each in str(address))
    assert parse_address(str(address)) == parse_address(escaped) == address
    url = Url("https://notes.example", address)
    assert parse_url(str(url)) == url


@given(st.text("ab1-./@A \n\0é?", max_size=8) | st.text().filter(lambda text: "%" not in text))
def test_any_text_is_refused_or_kept_as_it_was_written(text):
    try:
        assert str(parse_address(text)) == text
    except OutlError as error:
        assert error.code == "INVALID_ARG"


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        ("https://notes.example/", "https://notes.example"),
        ("https://notes.example:443", "https://notes.example"),
        ("https://notes.example:8443", "https://notes.example:8443"),
        ("http://localhost:80", "http://localhost"),
        ("http://127.0.0.1:8750", "http://127.0.0.1:8750"),
        ("http://[::1]:8750", "http://[::1]:8750"),
    ],
)
def test_an_origin_has_one_spelling(text, origin):
    assert parse_origin(text) == origin


@pytest.mark.parametrize(
    "text",
    [
        *("notes.example", "ftp://notes.example", "HTTPS://notes.example", "https://N.example"),
        *("https://", "https://me@notes.example", "https://notes.example/a", "https://a.example\n"),
        *("https://a.example:0", "https://a.example:65536", "https://a.example:0443"),
        *("https://127.1", "https://2130706433", "https://0x7f.0.0.1", "https://[0:0::1]"),
    ],
)
def test_a_malformed_origin_is_refused(text):
    assert "is not a registry's address" in refusal(parse_origin, text)


@pytest.mark.parametrize("host", ["a.example", "192.0.2.1", "localhost.example", "[2001:db8::1]"])
def test_only_loopback_may_go_without_https(host):
    assert "is not HTTPS" in refusal(parse_url, f"http://{host}/book")
    assert parse_url(f"https://{host}/book") == Url(f"https://{host}", Address("book"))


def test_a_target_is_one_of_four_kinds():
    for text in (ID, f"https://a.example/{ID}", "https://a.example/book", "@a.example/book"):
        assert str(parse_target(text)) == text
    for text in ("", "book", "https://a.example/", f"{ID}/{BLOCK}"):
        assert "is not a target" in refusal(parse_target, text)


@pytest.mark.parametrize("text", ["", ID, f"book/{BLOCK}"])
def test_other_addresses_are_not_names(text):
    assert "is not a name" in refusal(parse_name, text)
