"""Which recorded directory, if any, is the one in front of us. docs/identity.md has the model."""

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


def is_proved_here(site: RecordedPlace, here: Place) -> bool:
    """The everyday case, which needs no look at any other path or record."""
    return _is_at_home(site, here) and _hint(site) == here.evidence.hint


def _is_at_home(site: RecordedPlace, here: Place) -> bool:
    evidence = site.evidence
    if site.root != here.path or evidence is None or evidence.contradicts(here.evidence):
        return False
    return evidence.proves(here.evidence) or evidence.volume.subtree == here.evidence.volume.subtree


def _hint(site: RecordedPlace) -> int | None:
    return site.evidence.hint if site.evidence else None


def recognise(
    here: Place, workspace_id: str | None, sites: Sequence[RecordedPlace]
) -> Match | None:
    """Look at the other recorded roots if need be, then judge."""
    # A hint that has changed means nothing, unless it is now the hint of another copy.
    hint = here.evidence.hint
    is_another = hint is not None and any(_hint(site) == hint for site in sites)
    numbers = [n for n, site in enumerate(sites) if not is_another or _hint(site) == hint]
    for number in numbers:
        if _is_at_home(sites[number], here):
            return Match(number, Relation.SAME)
    possible = [sites[number] for number in numbers]
    elsewhere = [site.root for site in possible if site.root and not _names(site, here)]
    match = judge_match(here, workspace_id, possible, observe_roots(elsewhere), is_renamed_nearby)
    return match and match._replace(number=numbers[match.number])


def judge_match(
    here: Place,
    workspace_id: str | None,
    sites: Sequence[RecordedPlace],
    seen: Mapping[str, Observation],
    lingers: Callable[[str, Evidence], bool],
) -> Match | None:
    """The strongest evidence wins. None means that the directory is a stranger."""
    unproved, aliases, replaced, vacated = [], [], [], []
    for number, site in enumerate(sites):
        if site.root is None or _names(site, here):
            if site.evidence is None:
                unproved.append(Match(number, Relation.SAME))
            elif site.evidence.volume.is_mounted_like(here.evidence.volume):
                replaced.append(Match(number, Relation.REPLACED))
            continue
        there = seen[site.root]
        proved = site.evidence is not None and site.evidence.proves(here.evidence)
        if relation := _leads_here(site, there, here):
            if proved:
                return Match(number, relation)
            aliases.append(Match(number, relation))
        elif proved and _was_renamed(site, there, here):
            return Match(number, Relation.MOVED)
        elif there.place and _is_vacated(site, there, workspace_id):
            # A clone has the same inodes, but is not on the device that the old root is on.
            if proved and there.place.device == here.device:
                return Match(number, Relation.MOVED)
            if not _inode_should_match(site, here):
                vacated.append(Match(number, Relation.MOVED))
    if certain := unproved or aliases:
        return certain[0]
    # These two rest on the old directory being gone, so there must be only one that it can be.
    for candidates in (replaced, vacated):
        gone = [match for match in candidates if not _lingers(sites[match.number], lingers)]
        if gone:
            return gone[0] if len(gone) == 1 else None
    return None


def _names(site: RecordedPlace, here: Place) -> bool:
    if site.evidence is None:
        return site.root in (here.path, lossy_text(here.path), root_as_value(here.path))
    return site.root == here.path


def _leads_here(site: RecordedPlace, there: Observation, here: Place) -> Relation | None:
    if there.presence is not PathState.PRESENT or not site.root_is_exact:
        return None
    if there.place is None or not there.place.is_same_directory(here):
        return None
    is_linked = there.place.path == here.path
    if site.evidence is None or not site.evidence.contradicts(here.evidence):
        # A record made through a bind mount moves to the path that will outlast that mount.
        shown = here.evidence.volume.subtree
        is_wider = site.evidence is not None and len(shown) < len(site.evidence.volume.subtree)
        return Relation.MOVED if is_linked or is_wider else Relation.ALIAS
    # Another directory, unless it was moved to another volume and left a link on the old one.
    moved_away = is_linked and not _inode_should_match(site, here)
    left_link = there.link_in is not None and is_on_recorded_volume(site, there.link_in)
    return Relation.MOVED if moved_away and left_link else None


def _was_renamed(site: RecordedPlace, there: Observation, here: Place) -> bool:
    """Standing on the recorded mount shows that it is present, whatever became of the parent."""
    return there.presence in (PathState.ABSENT, PathState.NO_PARENT) and is_on_recorded_volume(
        site, here
    )


def _is_vacated(site: RecordedPlace, there: Observation, workspace_id: str | None) -> bool:
    """The old root's volume is present, and the recorded directory is not at that root."""
    if there.presence is not PathState.PRESENT or there.place is None:
        return doubt_about_absence(site, there) is None
    if not site.root_is_exact or not is_on_recorded_volume(site, there.place):
        return False
    if site.evidence and site.evidence.inode is not None:
        return site.evidence.contradicts(there.place.evidence)
    return there.workspace_id not in (None, workspace_id)


def _inode_should_match(site: RecordedPlace, here: Place) -> bool:
    if site.evidence is None or site.evidence.inode is None:
        return False
    return site.evidence.volume.may_be(here.evidence.volume)


def _lingers(site: RecordedPlace, lingers: Callable[[str, Evidence], bool]) -> bool:
    return bool(site.root and site.evidence and lingers(site.root, site.evidence))
