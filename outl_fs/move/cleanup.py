"""Taking the source away once its copy has taken over."""

import os
from contextlib import suppress
from pathlib import Path

from outl_fs.device.moves import Move
from outl_fs.move import trees
from outl_fs.move.places import META, is_the_source, renamed_top, retired_name
from outl_fs.system import durable, patient
from outl_fs.system.files import is_link


def _aside(move: Move) -> Path:
    return move.source.parent / retired_name(move)


def set_aside(move: Move) -> None:
    """`.outl` goes first, so that what is left never opens, under any name."""
    hidden = move.source / retired_name(move)
    if is_the_source(move, move.source):
        trees.make_writable(move.source)
        patient.rename(move.source / META, hidden)
        durable.sync_directory(move.source)
    if os.path.lexists(hidden):
        # A mount point cannot be renamed, nor a folder in a read-only one. It is emptied in place.
        with suppress(OSError):
            patient.rename(move.source, _aside(move))
        durable.sync_directory(move.source.parent)


def leftovers(move: Move) -> Path | None:
    if _aside(move).is_dir():
        return _aside(move)
    return move.source if os.path.lexists(move.source / retired_name(move)) else None


def clear(move: Move) -> list[Path]:
    """Delete what the destination holds too, byte for byte. Returns what is kept."""
    root = leftovers(move)
    if root is None:
        return []
    hidden = root / retired_name(move)

    def has_arrived(path: Path) -> bool:
        copy = move.destination / renamed_top(path.relative_to(root), hidden.name, META)
        ours = trees.fingerprint(path)
        # The hidden folder goes last: in place, it is what shows that these files are leftovers.
        return path != hidden and ours is not None and ours == trees.fingerprint(copy)

    kept = [path for path in trees.delete_where(root, has_arrived) if path != hidden]
    if is_link(hidden):
        patient.unlink(hidden)
    else:
        trees.remove_if_empty(hidden)
    if root == move.source or not trees.remove_if_empty(root):
        durable.sync_directory(root)
        return kept or trees.children(root)
    durable.sync_directory(root.parent)
    return kept
