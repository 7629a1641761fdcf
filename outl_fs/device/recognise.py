"""Which recorded directory, if any, is the one in front of us: see docs/internals/identity.md."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from outl_fs.device.bindings import lossy_text, root_as_value
from outl_fs.device.evidence import RecordedPlace
from outl_fs.device.observation import Observation, PathState, is_renamed_nearby, observe_roots
from outl_fs.device.verdict import doubt_about_absence, is_on_recorded_volume
from outl_fs.system.volumes import Evidence, Place


class Relation(Enum):
    SAME = "same"  # The recorded directory, at the recorded root.
    ALIAS = "alias"  # The recorded directory, by a second path.
    MOVED = "moved"
    REPLACED = "replaced"  # Another directory at that root; the recorded one is gone.


class Match(NamedTuple):
    number: int
    relation: Relation


def is_proved_here(recorded: RecordedPlace, here: Place) -> bool:
    """Whether this is the recorded directory at its recorded root, judged from the record alone."""
    return _is_at_recorded_root(recorded, here) and _hint(recorded) == here.evidence.hint


def _is_at_recorded_root(recorded: RecordedPlace, here: Place) -> bool:
    evidence = recorded.evidence
    if recorded.root != here.path or evidence is None or evidence.contradicts(here.evidence):
        return False
    return evidence.proves(here.evidence) or evidence.volume.subtree == here.evidence.volume.subtree


def _hint(recorded: RecordedPlace) -> int | None:
    return recorded.evidence.hint if recorded.evidence else None


def recognise(
    here: Place, workspace_id: str | None, records: Sequence[RecordedPlace]
) -> Match | None:
    """Find which of `records` describes `here`, looking at their roots if need be."""
    numbers = list(range(len(records)))
    # FUSE inode numbers may change, so a different one proves nothing. But if a record has
    # ours, the records that do not are other copies.
    if here.evidence.hint is not None:
        same_hint = [number for number in numbers if _hint(records[number]) == here.evidence.hint]
        numbers = same_hint or numbers
    possible, other_roots = [], []
    for number in numbers:
        recorded = records[number]
        if _is_at_recorded_root(recorded, here):
            return Match(number, Relation.SAME)
        possible.append(recorded)
        if recorded.root and not _names_this_path(recorded, here):
            other_roots.append(recorded.root)
    match = judge_match(here, workspace_id, possible, observe_roots(other_roots), is_renamed_nearby)
    if match is None:
        return None
    return Match(numbers[match.number], match.relation)


def judge_match(
    here: Place,
    workspace_id: str | None,
    records: Sequence[RecordedPlace],
    observations: Mapping[str, Observation],
    is_nearby: Callable[[str, Evidence], bool],
) -> Match | None:
    """Choose the record with the strongest evidence. None if no record describes this directory.

    `is_nearby` tells whether a recorded directory still exists near its root, by another name.
    """
    unproved, aliases, replaced, vacated = [], [], [], []
    for number, recorded in enumerate(records):
        if recorded.root is None or _names_this_path(recorded, here):
            if recorded.evidence is None:
                unproved.append(Match(number, Relation.SAME))
            elif recorded.evidence.volume.is_mounted_like(here.evidence.volume):
                replaced.append(Match(number, Relation.REPLACED))
            continue
        there = observations[recorded.root]
        proved = recorded.evidence is not None and recorded.evidence.proves(here.evidence)
        if relation := _leads_here(recorded, there, here):
            if proved:
                return Match(number, relation)
            aliases.append(Match(number, relation))
        elif proved and _was_renamed(recorded, there, here):
            return Match(number, Relation.MOVED)
        elif there.place and _is_vacated(recorded, there, workspace_id):
            # A clone has the same inodes, but is not on the device that the old root is on.
            if proved and there.place.device == here.device:
                return Match(number, Relation.MOVED)
            if not _inode_should_match(recorded, here):
                vacated.append(Match(number, Relation.MOVED))
    if unproved:
        return unproved[0]
    if aliases:
        return aliases[0]
    # These matches assume that the recorded directory is gone, so exactly one may fit.
    for candidates in (replaced, vacated):
        gone = [
            match for match in candidates if not _still_exists(records[match.number], is_nearby)
        ]
        if gone:
            return gone[0] if len(gone) == 1 else None
    return None


def _names_this_path(recorded: RecordedPlace, here: Place) -> bool:
    if recorded.evidence is None:
        return recorded.root in (here.path, lossy_text(here.path), root_as_value(here.path))
    return recorded.root == here.path


def _leads_here(recorded: RecordedPlace, there: Observation, here: Place) -> Relation | None:
    """How the recorded root relates to this directory, if it is another path to it."""
    if there.state is not PathState.PRESENT or not recorded.root_is_exact:
        return None
    if there.place is None or not there.place.is_same_directory(here):
        return None
    is_linked = there.place.path == here.path
    if recorded.evidence is None or not recorded.evidence.contradicts(here.evidence):
        # A record made through a bind mount moves to the path that will outlast that mount.
        shown = here.evidence.volume.subtree
        is_wider = recorded.evidence is not None and len(shown) < len(
            recorded.evidence.volume.subtree
        )
        if is_linked or is_wider:
            return Relation.MOVED
        return Relation.ALIAS
    # Another directory, unless it was moved to another volume and left a link on the old one.
    moved_away = is_linked and not _inode_should_match(recorded, here)
    left_link = there.link_in is not None and is_on_recorded_volume(recorded, there.link_in)
    if moved_away and left_link:
        return Relation.MOVED
    return None


def _was_renamed(recorded: RecordedPlace, there: Observation, here: Place) -> bool:
    """Whether the old root is gone from the very mount that this directory is on."""
    # The mount is plainly present, so even a missing parent is no unplugged drive.
    is_missing = there.state in (PathState.ABSENT, PathState.NO_PARENT)
    return is_missing and is_on_recorded_volume(recorded, here)


def _is_vacated(recorded: RecordedPlace, there: Observation, workspace_id: str | None) -> bool:
    """The old root's volume is present, and the recorded directory is not at that root."""
    if there.state is not PathState.PRESENT or there.place is None:
        return doubt_about_absence(recorded, there) is None
    if not recorded.root_is_exact or not is_on_recorded_volume(recorded, there.place):
        return False
    if recorded.evidence and recorded.evidence.inode is not None:
        return recorded.evidence.contradicts(there.place.evidence)
    return there.workspace_id not in (None, workspace_id)


def _inode_should_match(recorded: RecordedPlace, here: Place) -> bool:
    if recorded.evidence is None or recorded.evidence.inode is None:
        return False
    return recorded.evidence.volume.may_be(here.evidence.volume)


def _still_exists(recorded: RecordedPlace, is_nearby: Callable[[str, Evidence], bool]) -> bool:
    if not recorded.root or recorded.evidence is None:
        return False
    return is_nearby(recorded.root, recorded.evidence)
