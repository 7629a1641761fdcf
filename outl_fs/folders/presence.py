"""Whether a folder is there, and if not, why. Every command asks here, so that they all agree.

Whether a binding may be dropped is a stricter question, which device/verdict.py alone decides.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from outl_fs.device.evidence import RecordedPlace
from outl_fs.device.moves import MovingRoots
from outl_fs.device.observation import (
    Observation,
    PathState,
    RootObserver,
    is_renamed_nearby,
    observe_roots,
    search_nearby,
)
from outl_fs.device.store import DeviceStore
from outl_fs.device.verdict import is_on_recorded_volume
from outl_fs.errors import cause_of, means_not_downloaded
from outl_fs.folders.known import KnownFolders, has_files, workspace_id_at
from outl_fs.folders.record import KnownFolder
from outl_fs.sync.placeholders import is_not_downloaded, would_download
from outl_fs.system.files import AnyPath, absolute_path, holds_nothing, real_path
from outl_fs.system.probe import probe


class Presence(StrEnum):
    PRESENT = "present"
    EMPTIED = "emptied"
    DELETED = "deleted"  # Or renamed, which `find_renamed` may be able to tell.
    VOLUME_AWAY = "volume-away"  # Or missing, with no sign that its volume is mounted.
    DENIED = "denied"
    NOT_DOWNLOADED = "not-downloaded"
    NO_ANSWER = "no-answer"

    @property
    def is_gone(self) -> bool:
        """Its files are known not to be there. Of the other absences, nothing is known."""
        return self in (Presence.EMPTIED, Presence.DELETED)


class Look(NamedTuple):
    presence: Presence
    root: str  # With symlinks resolved, if it is not present and they could be.
    problem: str = ""  # Follows the path in a sentence.
    workspace_id: str | None = None  # Empty for a plain folder; None if that is not known.

    @property
    def is_present(self) -> bool:
        return self.presence is Presence.PRESENT


class _NoFiles(NamedTuple):
    """A path that answered, and has no files. What that means depends on what was there before."""

    root: str
    observation: Observation
    problem: str
    has_hidden_files: bool = False


def look_at(store: DeviceStore, path: AnyPath) -> Look:
    """Never waits long, even for a mount that has hung."""
    absolute = absolute_path(path)
    return look_at_all(store, [absolute])[absolute]


def look_at_all(store: DeviceStore, paths: Iterable[str]) -> dict[str, Look]:
    """By absolute path."""
    glances = _glance_at_all(paths)
    looks = {path: glance for path, glance in glances.items() if isinstance(glance, Look)}
    if len(looks) == len(glances):
        return looks
    folders, known = KnownFolders(store), []
    bound: dict[str | None, list[RecordedPlace]] = {}
    with suppress(OSError):
        for binding in store.bindings():
            bound.setdefault(binding.root, []).append(binding.site)
        known = folders.all()
    for path, glance in glances.items():
        if isinstance(glance, _NoFiles):
            same = folders.at(glance.root, known) + _renamed_to(glance, known)
            places = [folder.place for folder in same if folder.had_files]
            looks[path] = _judge(glance, places + bound.get(glance.root, []))
    return looks


def _renamed_to(glance: _NoFiles, known: Sequence[KnownFolder]) -> list[KnownFolder]:
    state, place = glance.observation.state, glance.observation.place
    if state is not PathState.PRESENT or place is None:
        return []
    return [folder for folder in known if folder.evidence.proves(place.evidence)]


def _glance_at_all(paths: Iterable[str]) -> dict[str, Look | _NoFiles]:
    wanted = list(paths)
    answers = probe(_glance, wanted)
    for path in set(wanted).difference(answers):
        problem = "did not answer, so its state is unknown"
        if cause := answers.failures.get(path):
            problem = f"could not be looked at ({cause})"
        answers[path] = Look(Presence.NO_ANSWER, path, problem)
    return answers


def _glance(path: str) -> Look | _NoFiles:
    """Runs in a child, since any of these calls can hang."""
    has_hidden_files = False
    try:
        # Listing each of a thousand workspaces would slow `workspace list`.
        is_open = not would_download(path) and os.access(path, os.R_OK)
        if is_open and (workspace_id := workspace_id_at(path)):
            return Look(Presence.PRESENT, path, "", workspace_id)
        if is_not_downloaded(path):
            return Look(Presence.NOT_DOWNLOADED, path, "is not downloaded")
        if has_files(path):
            return Look(Presence.PRESENT, path, "", _workspace_at(path))
        problem, has_hidden_files = "is empty", not holds_nothing(path)
    except FileNotFoundError:
        problem = "does not exist"
    except NotADirectoryError:
        return Look(Presence.DELETED, path, "is not a folder")
    except PermissionError as error:
        return Look(Presence.DENIED, path, f"cannot be read ({cause_of(error)})")
    except OSError as error:
        if means_not_downloaded(error):
            return Look(Presence.NOT_DOWNLOADED, path, "is not downloaded")
        if os.path.isfile(path):
            return Look(Presence.DELETED, path, "is not a folder")
        return Look(Presence.NO_ANSWER, path, f"cannot be read ({cause_of(error)})")
    observation = RootObserver().look_at(path)
    return _NoFiles(real_path(path), observation, problem, has_hidden_files)


def _workspace_at(path: str) -> str | None:
    if workspace_id := workspace_id_at(path):
        return workspace_id
    try:
        has_logs = not holds_nothing(f"{path}/ops")
    except OSError as error:
        has_logs = not isinstance(error, FileNotFoundError | NotADirectoryError)
    return None if has_logs or os.path.lexists(f"{path}/.outl") else ""


def _judge(glance: _NoFiles, places: Sequence[RecordedPlace]) -> Look:
    """`places` are where the folder was when it had files."""
    root, observation, problem, has_hidden_files = glance
    exists = observation.state is PathState.PRESENT
    nearest = observation.place or observation.above
    if not places:
        if has_hidden_files:
            return Look(Presence.PRESENT, root, "", "")
        # An unmounted volume leaves an empty folder, or one with nothing beside it.
        if observation.state is PathState.ABSENT and observation.parent_has_entries:
            return Look(Presence.DELETED, root, problem)
    elif nearest and any(is_on_recorded_volume(place, nearest) for place in places):
        if exists:
            return Look(Presence.EMPTIED, root, "was emptied: it had files at an earlier check")
        return Look(Presence.DELETED, root, problem)
    return Look(Presence.VOLUME_AWAY, root, problem)


def is_at_its_root(folder: KnownFolder) -> bool:
    seen = observe_roots([folder.root])[folder.root]
    if seen.state is not PathState.PRESENT or seen.place is None:
        return False
    return not folder.evidence.contradicts(seen.place.evidence)


def find_renamed(folder: KnownFolder) -> str | None:
    """Where a folder that has left its root is now, if that is nearby. The search is slow."""
    found = search_nearby(folder.root, folder.evidence).get(folder.root)
    return found if found != folder.root else None


def lost_among(store: DeviceStore, folders: Sequence[KnownFolder]) -> list[KnownFolder]:
    """Those that were deleted, emptied or replaced. Renamed or out of reach is none of these."""
    moving = MovingRoots(store)
    folders = [folder for folder in folders if folder.root not in moving]
    glances = _glance_at_all(folder.root for folder in folders)
    return [folder for folder in folders if _is_lost(folder, glances[folder.root])]


def _is_lost(folder: KnownFolder, glance: Look | _NoFiles) -> bool:
    if isinstance(glance, _NoFiles):
        observation = glance.observation
        if not _judge(glance, [folder.place]).presence.is_gone:
            return False
    elif glance.is_present and _holds_something_else(folder, glance.workspace_id):
        observation = observe_roots([folder.root])[folder.root]
        if not observation.place or not is_on_recorded_volume(folder.place, observation.place):
            return False
    else:
        return False
    at_root = observation.place if observation.state is PathState.PRESENT else None
    if at_root and not folder.evidence.contradicts(at_root.evidence):
        # The same directory. Under another id, its logs may all be there still.
        return not (isinstance(glance, Look) and glance.workspace_id)
    return not is_renamed_nearby(folder.root, folder.evidence)


def _holds_something_else(folder: KnownFolder, workspace_id: str | None) -> bool:
    if workspace_id is None:
        return False
    if workspace_id:
        return folder.workspace_id not in (None, workspace_id)
    return bool(folder.workspace_id) or folder.has_witness
