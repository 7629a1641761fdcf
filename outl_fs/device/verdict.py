"""Whether a binding may be dropped. This is the only place that decides, and it does no I/O."""

import re
from enum import StrEnum
from typing import NamedTuple

from outl_fs.device.bindings import Binding
from outl_fs.device.evidence import RecordedPlace
from outl_fs.device.observation import Observation, PathState
from outl_fs.system.times import DAY
from outl_fs.system.volumes import Place

BINDING_TTL = 30 * DAY
_MANGLED = "the record's root may not be the path that was meant"
_is_number = re.compile(r"\+?[0-9]{1,64}").fullmatch


class Verdict(StrEnum):
    LIVE = "live"
    STALE = "stale"
    RECENTLY_GONE = "recently-gone"
    INCONCLUSIVE = "inconclusive"


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str


def judge(
    binding: Binding,
    observation: Observation,
    now: float,
    ttl: float = BINDING_TTL,
    *,
    is_moving: bool = False,
) -> Judgement:
    """Stale needs a sound record, `ttl` seconds old, whose root is provably gone."""
    if doubt := _doubt_about_record(binding):
        return Judgement(Verdict.INCONCLUSIVE, doubt)
    if is_moving:
        return Judgement(Verdict.LIVE, "its workspace is being moved")
    if observation.state is PathState.PRESENT:
        return Judgement(Verdict.LIVE, "its root exists")
    if doubt := doubt_about_absence(binding.site, observation) or _doubt_about_drive(
        binding, observation
    ):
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
    if binding.is_newer:
        return "the record is from a newer outl-fs"
    if binding.root is None:
        return "the record names no root"
    if binding.record.lossy or ("\ufffd" in binding.root and not binding.root_is_exact):
        return _MANGLED
    return None


def doubt_about_absence(recorded: RecordedPlace, observation: Observation) -> str | None:
    """Why a root that is not there may still exist. Collecting and moving both rest on this."""
    if observation.place is None:
        return observation.doubt
    if not recorded.root_is_exact:
        return _MANGLED
    if recorded.evidence is None and recorded.device is None:
        # An unmounted volume leaves an empty folder, and this record cannot tell them apart.
        if observation.parent_has_entries:
            return None
        return "the folder above its root is empty"
    if not is_on_recorded_volume(recorded, observation.place):
        return "the volume that held its root is not mounted there"
    return None


def is_on_recorded_volume(recorded: RecordedPlace, place: Place) -> bool:
    if recorded.evidence is not None:
        return recorded.evidence.volume.is_mounted_like(place.evidence.volume)
    if recorded.device is None or not _is_number(recorded.device):
        return False
    return int(recorded.device) == place.device


def _doubt_about_drive(binding: Binding, observation: Observation) -> str | None:
    """Extra doubts that stop a binding from being dropped, but not from following a move.

    A move is confirmed by finding the directory. Dropping rests on absence alone.
    """
    if "\ufffd" in binding.record.values.get("root", ""):
        return "its root is a path that the record's format cannot hold"
    if binding.evidence is None or observation.place is None:
        return None
    recorded, present = binding.evidence.volume, observation.place.evidence.volume
    if recorded.mount == "/" or (recorded.id is not None and recorded.id == present.id):
        return None
    return "its volume has no identity, so this may be another drive at the same mount point"
