"""The names that a move uses on the way, and whether its two places are what they were."""

import os
from pathlib import Path

from outl_fs.device.moves import Move, Stage
from outl_fs.errors import OutlError
from outl_fs.system.markers import id_at
from outl_fs.system.volumes import Evidence, observe_place

META = ".outl"


def staged_meta(move: Move) -> Path:
    return move.destination / f".outl-arriving-{move.id}"


def retired_name(move: Move) -> str:
    """Of the source once it is set aside, and of the `.outl` inside it."""
    return f".outl-moved-{move.id}"


def renamed_top(relative: Path, old: str, new: str) -> Path:
    return Path(new, *relative.parts[1:]) if relative.parts[0] == old else relative


def nearest_existing(path: Path) -> Path:
    """The path itself if not even its drive is there."""
    return next((each for each in (path, *path.parents) if os.path.isdir(each)), path)


def is_mounted(path: Path, recorded: Evidence) -> bool:
    nearest = nearest_existing(path)
    if not os.path.isdir(nearest):
        return False
    return recorded.volume.is_mounted_like(observe_place(str(nearest)).evidence.volume)


def require_mounted(move: Move) -> None:
    for path, recorded in ((move.source, move.origin), (move.destination, move.target)):
        if not is_mounted(path, recorded):
            message = f"the volume that held {path} is not mounted there"
            raise OutlError("WORKSPACE_MOVING", message, f"Mount it. {move.next_step}")


def is_the_source(move: Move, path: Path) -> bool:
    """Whether this is the directory that was reserved, and still a workspace."""
    return id_at(path) == move.workspace_id and not move.origin.contradicts(
        observe_place(str(path)).evidence
    )


def is_handed_over(move: Move) -> bool:
    if move.stage is Stage.RENAMING:
        return is_the_source(move, move.destination) and not is_the_source(move, move.source)
    return move.stage is not Stage.COPYING
