"""Whether a binding may be dropped. This is the only place that decides, and it does no I/O."""

import re
from enum import StrEnum
from typing import NamedTuple

from outl_fs.device.bindings import Binding
from outl_fs.device.sighting import Presence, Sighting

DAY = 86400
BINDING_TTL = 30 * DAY


class Verdict(StrEnum):
    LIVE = "live"
    STALE = "stale"
    RECENTLY_GONE = "recently-gone"
    INCONCLUSIVE = "inconclusive"


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str


def judge(binding: Binding, seen: Sighting, now: float, ttl: float = BINDING_TTL) -> Judgement:
    """Stale needs a sound record, `ttl` seconds old, whose root is provably gone."""
    if doubt := _doubt_about_record(binding):
        return Judgement(Verdict.INCONCLUSIVE, doubt)
    if seen.presence is Presence.PRESENT:
        return Judgement(Verdict.LIVE, "its root exists")
    if doubt := _doubt_about_absence(binding, seen):
        return Judgement(Verdict.INCONCLUSIVE, doubt)
    if binding.mtime_ns is None or (age := now - binding.mtime_ns / 1e9) < 0:
        return Judgement(Verdict.INCONCLUSIVE, "the record is dated in the future")
    reason = f"its root is gone from a volume that is present, and the record is {_days(age)} old"
    if age >= ttl:
        return Judgement(Verdict.STALE, reason)
    return Judgement(Verdict.RECENTLY_GONE, f"{reason}; it is kept for {_days(ttl)}")


def _days(seconds: float) -> str:
    days = int(seconds // DAY)
    return "1 day" if days == 1 else f"{days} days"


def _doubt_about_record(binding: Binding) -> str | None:
    if binding.damage:
        return f"the record {binding.damage}"
    if binding.root is None:
        return "the record names no root"
    if binding.record.lossy or "\ufffd" in binding.root:
        return "the record's root may not be the path that was meant"
    return None


def _doubt_about_absence(binding: Binding, seen: Sighting) -> str | None:
    if seen.presence is Presence.UNKNOWN:
        return seen.doubt
    if not binding.root_is_exact:
        return "the record's root may not be the path that was meant"
    recorded = binding.record.values.get("dev")
    if recorded is None:
        # An unmounted volume leaves an empty folder, and this record cannot tell them apart.
        return None if seen.parent_has_entries else "the folder above its root is empty"
    if not re.fullmatch(r"\+?[0-9]{1,64}", recorded):
        return "the record's device number is not a number"
    if int(recorded) != seen.device:
        return "the volume that held its root is not mounted there"
    return None
