"""Telling a loss from an edit, by comparing a file with its earlier versions. There is no I/O here.

Content alone is weak evidence, since people undo, cut and rewrite. The thresholds were measured on
real editing: see docs/reference/history.md. A rule only suspects. Whether the text went elsewhere,
or git or outl made the change, is asked afterwards.
"""

import base64
import binascii
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from outl_fs.history.model import Form, LossKind, Version, content_hash
from outl_fs.history.text import (
    Text,
    Unit,
    can_compare_words,
    count_words,
    decoded,
    letters_in,
    readable,
    words_missing,
)
from outl_fs.system.times import DAY

WORDS_WORTH_AN_ALARM = 7
SMALLEST_TRUNCATED_BYTES = 200
MANY_FILES = 20
A_FEW_FILES = 5
SEVERAL_ROLLBACKS = 3
OVERWRITE_SECONDS = 14 * DAY
_CLOCKS_DIFFER_SECONDS = 120
_LEAST_OVERWRITTEN_LINES = 3
_FEWEST_PAIRS_LOST = 3
_WORDS_IN_A_LINE = 25
_WORDS_IN_A_PARAGRAPH = 60
_BYTES_WORTH_AN_ALARM = 40
_LEGACY_ENCODINGS = ("cp1252", "latin-1", "mac-roman", "cp1251", "cp437")


class Suspicion(NamedTuple):
    kind: LossKind
    lost: set[Unit]  # What went. Unless it turns up elsewhere, that is a loss.
    needs_words: float = 0  # Alarm only if so many words are found nowhere else. 0 always alarms.
    base: Version | None = None
    is_certain: bool = False


class Edit(NamedTuple):
    """One change to a file's bytes. Either content may be unknown, as for a large file."""

    before: Text
    after: Text
    is_note: bool  # People type in it. Other text is written by programs, which rewrite freely.
    # The file's earlier version with the given hash, if there was one.
    earlier_with: Callable[[bytes], Version | None]
    # Some of its recent versions before `before`, newest first. Each is read when it is asked for.
    recent: Iterable[Text]
    kept_size_and_time: bool = False


def suspect(edit: Edit) -> Suspicion | None:
    """The most specific explanation of an edit as damage, if there is one."""
    before, after = edit.before.version, edit.after.version
    if before.size == 0:
        return None
    if before.form is Form.DAMAGED:
        return _lost_what_was_left(edit)
    if after.form is Form.DAMAGED:
        return Suspicion(LossKind.DAMAGED, set())
    if after.size == 0 and before.hash and not before.is_text:
        return Suspicion(LossKind.EMPTIED, set())
    rules = [_rolled_back, _rotted]
    if before.is_text:
        rules = [_emptied, _garbled, _doubled, _rolled_back, _rotted, _truncated, _overwritten]
        rules.append(_replaced)
    return next(filter(None, (rule(edit) for rule in rules)), None)


def is_many(count: int, among: int) -> bool:
    """Whether so many files, of so many that a folder had, are more than people handle by hand."""
    return count >= MANY_FILES or (count >= A_FEW_FILES and count * 4 >= among) or count >= among


def gone_from(before: Text, after: Text) -> set[Unit]:
    by_words = can_compare_words(before, after)
    return before.units(by_words) - after.units(by_words)


def _lost_what_was_left(edit: Edit) -> Suspicion | None:
    """A partly wiped note still has text, some of which may be in no other version."""
    content = edit.before.content
    if not edit.is_note or not content or b"\0" not in content or not content.strip(b"\0"):
        return None
    lost = gone_from(edit.before, edit.after)
    return Suspicion(LossKind.TRUNCATED, lost, WORDS_WORTH_AN_ALARM)


def _emptied(edit: Edit) -> Suspicion | None:
    if edit.after.version.size > 0:
        return None
    lost = gone_from(edit.before, edit.after)
    return Suspicion(LossKind.EMPTIED, lost, count_words(lost) / 2)


def _garbled(edit: Edit) -> Suspicion | None:
    before, after = edit.before, edit.after
    content = after.content or b""
    if after.version.form is Form.LEGACY_TEXT and before.version.form is not Form.LEGACY_TEXT:
        return Suspicion(LossKind.GARBLED, set())
    for original in ungarbled(content):
        if edit.earlier_with(content_hash(original)) or _shares_most_lines(before, original):
            return Suspicion(LossKind.GARBLED, set())
    if _lost_its_accents(before, content):
        return Suspicion(LossKind.GARBLED, set())
    return None


def ungarbled(content: bytes) -> list[bytes]:
    """What this would have been before it was put in base64, or encoded as UTF-8 once more."""
    originals = []
    if b" " not in content.strip():
        with suppress(binascii.Error):
            originals.append(base64.b64decode(b"".join(content.split()), validate=True))
    if not content.isascii() and (text := decoded(content)):
        for encoding in _LEGACY_ENCODINGS:
            with suppress(UnicodeError):
                originals.append(_encoded_leniently(text, encoding))
    return [each for each in originals if each and each != content and decoded(each)]


def _encoded_leniently(text: str, encoding: str) -> bytes:
    if encoding != "cp1252":
        return text.encode(encoding)
    # Windows passes on the five bytes that this code page leaves undefined, and Python does not.
    undefined = "\x81\x8d\x8f\x90\x9d"
    if not any(character in text for character in undefined):
        return text.encode(encoding)
    return b"".join(each.encode("latin-1" if each in undefined else encoding) for each in text)


def _shares_most_lines(before: Text, original: bytes) -> bool:
    """Whether the decoded text is `before`, give or take an edit made on the way."""
    if original.isascii() and b" " not in original:
        return False
    if before.content is not None and ungarbled(before.content):
        return False  # It was garbled already.
    decoded_text = before.with_content(original)
    return len(set(before.lines) & set(decoded_text.lines)) * 5 > len(set(before.lines)) * 4


def _lost_its_accents(before: Text, content: bytes) -> bool:
    """Every letter outside ASCII became a question mark or a replacement character."""
    if before.content is None or before.content.isascii():
        return False
    text = readable(before.content)
    return content in (
        text.encode("ascii", "replace"),
        before.content.decode("ascii", "replace").encode(),
    )


def _doubled(edit: Edit) -> Suspicion | None:
    before, after = edit.before, edit.after
    is_substantial = len(set(before.lines)) > 1 or before.version.size >= 30
    if is_substantial and is_doubled(before, after) and not _repeats_itself(before):
        return Suspicion(LossKind.DOUBLED, set())
    return None


def is_doubled(once: Text, now: Text) -> bool:
    """Whether `now` has every line of `once` twice as often, or is two equal halves."""
    if now.version.size < 2 * once.version.size - 4:
        return False
    counts = Counter(now.lines)
    if once.lines and all(counts[line] >= 2 * n for line, n in Counter(once.lines).items()):
        return True
    half = half_of(now.content or b"")
    return half is not None and len(half) >= once.version.size - 2


def half_of(content: bytes) -> bytes | None:
    """The text that this is two copies of, with at most blank space between them."""
    body = content.strip()
    half = body[: len(body) // 2].rstrip()
    rest = body[len(half) :]
    if not half or rest.lstrip() != half:
        return None
    return content[: len(content) - len(content.lstrip())] + half + content[len(content.rstrip()) :]


def _repeats_itself(text: Text) -> bool:
    return len(set(text.lines)) * 2 <= len(text.lines)


def _rolled_back(edit: Edit) -> Suspicion | None:
    before, after = edit.before.version, edit.after.version
    earlier = edit.earlier_with(after.hash) if after.hash else None
    # A time that was in the future when it was recorded proves nothing about the next.
    is_believable = before.mtime_ns / 1e9 < before.at + _CLOCKS_DIFFER_SECONDS
    # Nor did the time go back if the file was written after that record.
    is_believable = is_believable and after.mtime_ns / 1e9 < before.at
    went_back = (before.mtime_ns - after.mtime_ns) / 1e9 if is_believable else 0
    if not before.is_text:
        if earlier and went_back > 0:
            return Suspicion(LossKind.ROLLED_BACK, set(), 0, earlier, is_certain=True)
        return None
    if earlier and went_back > 0:
        lost = gone_from(edit.before, edit.after)
        return Suspicion(LossKind.ROLLED_BACK, lost, 0.5, earlier, is_certain=True)
    if earlier:
        lost = gone_from(edit.before, edit.after)
        # Shrinking to nearly nothing is told as that, even if the note once was so.
        if edit.after.lines and (edit.is_note or _truncated(edit)):
            needs_words = _words_needed(edit.before, edit.after, lost)
            return Suspicion(LossKind.ROLLED_BACK, lost, needs_words, earlier)
    elif went_back > _CLOCKS_DIFFER_SECONDS and not _truncated(edit):
        # A version from before this device looked, or one that it never saw.
        lost = gone_from(edit.before, edit.after)
        # A device with a slow clock also dates its edits back, but they mostly add something.
        needs_words = WORDS_WORTH_AN_ALARM if gone_from(edit.after, edit.before) else 0.5
        return Suspicion(LossKind.ROLLED_BACK, lost, needs_words, is_certain=True)
    return None


def _rotted(edit: Edit) -> Suspicion | None:
    return Suspicion(LossKind.DAMAGED, set()) if edit.kept_size_and_time else None


def _truncated(edit: Edit) -> Suspicion | None:
    before, after = edit.before, edit.after
    size, left = before.version.size, after.version.size
    if left >= size:
        return None
    is_mostly_gone = size >= SMALLEST_TRUNCATED_BYTES and left * 5 <= size
    if not (is_mostly_gone or not after.lines or _is_cut_short(before, after)):
        return None
    lost = gone_from(before, after)
    needs_words = max(count_words(lost) / 2, _words_needed(before, after, lost))
    return Suspicion(LossKind.TRUNCATED, lost, needs_words)


def _is_cut_short(before: Text, after: Text) -> bool:
    """It is the start of what it was, and stops where a broken transfer would but no person."""
    content, size = after.content or b"", before.version.size
    is_half = size >= SMALLEST_TRUNCATED_BYTES and len(content) * 2 <= size
    if before.content is None:
        *whole_lines, last = after.lines
        if list(before.lines[: len(whole_lines)]) != whole_lines:
            return False
        rest = before.lines[len(whole_lines) :]
        is_inside_a_line = len(rest) > 1 and letters_in(last) < letters_in(rest[0])
        return (is_half and bool(whole_lines)) or (is_inside_a_line and content[-1:] != b"\n")
    if not before.content.startswith(content):
        return False
    around_the_cut = before.content[len(content) - 1 : len(content) + 1]
    # People delete the end of a line, or whole lines, but seldom both in one go.
    rest_of_line, _, later_lines = before.content[len(content) - 1 :].partition(b"\n")
    is_inside_a_line = bool(rest_of_line[1:].strip() and later_lines.strip())
    return is_half or is_inside_a_line or around_the_cut.isalnum() or len(content) * 5 <= size


def _overwritten(edit: Edit) -> Suspicion | None:
    before, after = edit.before, edit.after
    if not edit.is_note or count_words(gone_from(before, after)) < _FEWEST_PAIRS_LOST:
        return None
    found = None
    for base in edit.recent:
        if can_compare_words(before, after, base):
            lost = _overwritten_words(base, before, after)
        else:
            lost = _overwritten_lines(base, before, after)
        if lost and count_words(lost) >= (needs_words := _words_needed(before, base, lost)):
            # The oldest that fits is the one that explains the most.
            found = Suspicion(LossKind.OVERWRITTEN, lost, needs_words, base.version)
    return found


def _overwritten_words(base: Text, before: Text, after: Text) -> set[Unit]:
    """What was written since `base`, if `after` looks like an edit of that and not of `before`."""
    old, ours, theirs = (text.units(by_words=True) for text in (base, before, after))
    added, removed = ours - old, old - ours
    lost = added - theirs
    # A few pairs can be typed twice by chance, or be broken by the other edit.
    is_undone = len(added & theirs) <= len(added) // 10 + 1
    # Where much was lost, both sides may also have rewritten the same line.
    may_stay_removed = (
        min(len(lost) // 4, _WORDS_IN_A_LINE) if len(lost) >= _WORDS_IN_A_PARAGRAPH else 0
    )
    is_back = len(removed - theirs) <= max(len(removed) // 5, may_stay_removed)
    # Whoever cuts a whole section also cuts the little that was lately added to it.
    most_cut = min(len(old) // 2, max(len(lost), _WORDS_IN_A_PARAGRAPH))
    if not (is_undone and is_back and len(old - theirs) <= most_cut):
        return set()
    is_reworded = words_missing(before, after) * 4 < words_missing(before, base)
    return set() if is_reworded else lost


def _overwritten_lines(base: Text, before: Text, after: Text) -> set[Unit]:
    """A line's checksum changes with one word, so this needs more to go on than words do."""
    old, ours, theirs = (text.units(by_words=False) for text in (base, before, after))
    added, removed, written = ours - old, old - ours, theirs - old
    if not old or added & theirs or len(old - theirs) > 1:
        return set()
    if removed:
        # Nobody retypes a changed line just as it was.
        is_mostly_added = len(removed - theirs) == 1 and len(added) >= 4 * len(written) + 4
        return added if removed <= theirs or is_mostly_added else set()
    are_fewer = len(added) >= _LEAST_OVERWRITTEN_LINES and len(written) < len(added)
    are_shorter = count_words(written) * 2 <= count_words(added)
    return added if are_fewer or are_shorter else set()


def _replaced(edit: Edit) -> Suspicion | None:
    """Another note of the same name took its place, as when two devices start one daily note."""
    before, after = edit.before, edit.after
    if not edit.is_note or not can_compare_words(before, after):
        return None
    lost = gone_from(before, after)
    if len(lost) * 20 < len(before.units(by_words=True)) * 19:
        return None
    needs_words = max(count_words(lost) / 2, _WORDS_IN_A_PARAGRAPH)
    return Suspicion(LossKind.OVERWRITTEN, lost, needs_words)


def _words_needed(newer: Text, older: Text, lost: set[Unit]) -> float:
    """How much of `lost` must stay lost for an alarm, if a note is put back to an older text."""
    if not any(isinstance(unit, str) for unit in lost):
        if newer.version.size - older.version.size >= _BYTES_WORTH_AN_ALARM:
            return WORDS_WORTH_AN_ALARM
        # A line that is back in an older form has lost only the difference in length.
        return WORDS_WORTH_AN_ALARM + count_words(set(older.lines) - set(newer.lines))
    # Links and terms repeat within a note, so that a new sentence can have few new pairs.
    if words_missing(newer, older) > WORDS_WORTH_AN_ALARM:
        return min(max(count_words(lost) / 2, _FEWEST_PAIRS_LOST), WORDS_WORTH_AN_ALARM)
    return WORDS_WORTH_AN_ALARM


def resembles(old: Text, new: Text) -> bool:
    """Whether `new` has at least half of `old`, as it would if it were an edit of it."""
    by_words = can_compare_words(old, new)
    units = old.units(by_words)
    return bool(units) and len(units & new.units(by_words)) * 2 >= len(units)


def is_undone(kind: LossKind, good: Text, bad: Text, now: Text) -> bool:
    """Whether the file, as it is now, has back what a loss took."""
    if now.version.form is Form.DAMAGED:
        return False
    if good.version.hash is None or now.version.hash is None:
        return good.version.size == now.version.size
    if good.version.hash == now.version.hash:
        return True
    if not good.version.is_text or not now.version.is_text:
        return False
    if kind is LossKind.DOUBLED:
        counts, once = Counter(now.lines), Counter(good.lines)
        return sum(counts[line] >= 2 * n for line, n in once.items()) * 2 < max(len(once), 1)
    if kind is LossKind.GARBLED and now.version.form is Form.LEGACY_TEXT:
        return False
    by_words = can_compare_words(good, now) and (bad.has_words or not bad.version.size)
    lost = good.units(by_words) - bad.units(by_words)
    if not lost:
        return kind in (LossKind.GARBLED, LossKind.ZEROED)
    return is_mostly_back(lost, lost - now.units(by_words))


def is_mostly_back(lost: set[Unit], still_lost: set[Unit]) -> bool:
    """People who type a text again, or merge it by hand, change a word or two."""
    return len(still_lost) * 4 <= len(lost) and count_words(still_lost) < WORDS_WORTH_AN_ALARM
