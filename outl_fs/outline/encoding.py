"""Turning a Markdown file, as an editor may have saved it, into text with LF line ends."""

import codecs

from outl_fs.system.text import with_line_feeds

_SAMPLE_BYTES = 4096
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_REFUSED_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    b"+/v8": "UTF-7",
    b"\x84\x31\x95\x33": "GB18030",
}
_UTF16_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class UnsupportedEncoding(ValueError):
    """The message completes "the file ..."."""


def decode_markdown(content: bytes) -> str:
    """Read UTF-8 or UTF-16, with or without a byte order mark, and with any line ends."""
    codec = _codec_of(content)
    try:
        text = content.decode(codec).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise UnsupportedEncoding(_diagnosis(content, codec, error)) from error
    return with_line_feeds(text)


def _codec_of(content: bytes) -> str:
    for mark, name in _REFUSED_MARKS.items():
        if content.startswith(mark):
            raise UnsupportedEncoding(f"is encoded as {name}")
    if content[:2] in _UTF16_MARKS:
        return _UTF16_MARKS[content[:2]]
    sample = content[:_SAMPLE_BYTES]
    if b"\0" not in sample:
        return "utf-8"
    if _looks_like_utf32(sample):
        raise UnsupportedEncoding("is encoded as UTF-32")
    # In UTF-16 every bullet, space and line end sits beside a zero byte, always on one side.
    for codec in _UTF16_MARKS.values():
        units = sample.decode(codec, errors="replace")
        marks = sum(map(units.count, "- \n"))
        is_plausible = marks * 2 > sum(map(sample.count, b"- \n")) or units.isascii()
        if is_plausible and "\0" not in units:
            return codec
    return "utf-8"


def _looks_like_utf32(sample: bytes) -> bool:
    """Whether it starts with a character, and the same half of every four bytes is zero."""
    uses_first_half = any(sample[0::4]) or any(sample[1::4])
    uses_second_half = any(sample[2::4]) or any(sample[3::4])
    return any(sample[:4]) and not (uses_first_half and uses_second_half)


def _diagnosis(content: bytes, codec: str, error: UnicodeDecodeError) -> str:
    if codec != "utf-8":
        return f"is UTF-16 that is damaged or cut short at byte {error.start}"
    if error.reason == "unexpected end of data" and not content[: error.start].isascii():
        return "is UTF-8 that is cut short in its last character"
    line = content.count(b"\n", 0, error.start) + 1
    return (
        f"is not UTF-8 (byte 0x{content[error.start]:02x} on line {line}), "
        "but probably Windows-1252, Latin-1 or another legacy encoding"
    )
