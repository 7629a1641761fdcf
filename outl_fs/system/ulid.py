"""ULIDs as outl reads them. The ulid packages reject forms that it accepts, and load slowly."""

import hashlib
import json
import os
import re
import time

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
PATTERN = "[0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{26}"
_matches = re.compile(PATTERN).fullmatch


def encode(number: int) -> str:
    return "".join([ALPHABET[number >> shift & 31] for shift in range(125, -1, -5)])


def fresh() -> str:
    milliseconds = time.time_ns() // 1_000_000
    return encode((milliseconds << 80) | int.from_bytes(os.urandom(10)))


def derived(*parts: str | int) -> str:
    """An id that every device and release works out alike, so this encoding must never change.

    It is the first 16 bytes of the SHA-256 of the parts as a JSON array, in ASCII, with a space
    after each comma.
    """
    text = json.dumps(parts, ensure_ascii=True, separators=(", ", ": "))
    return encode(int.from_bytes(hashlib.sha256(text.encode()).digest()[:16]))


def parse(text: str | None) -> str | None:
    """The normal form, which sorts like the number, or None if `text` is no ULID."""
    if text is None or not _matches(text):
        return None
    text = text.upper()
    if text[0] <= "7":
        return text
    # 26 characters hold 130 bits; the top two are dropped.
    return ALPHABET[ALPHABET.index(text[0]) & 7] + text[1:]
