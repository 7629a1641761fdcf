"""The steps of a move, in order: starting one, taking one up again, and rolling one back."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.device import moves
from outl_fs.device.moves import Move, Stage
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders import redirects
from outl_fs.folders.known import KnownFolders
from outl_fs.move import cleanup, finish, places, preflight
from outl_fs.move.copying import Copy
from outl_fs.oplog.marks import Marks
from outl_fs.system import durable, locks, patient, ulid
from outl_fs.system.files import real_path
from outl_fs.system.volumes import observe_place
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.opening import identify

_WRITER_PATIENCE_SECONDS = 2


class _Locks(ExitStack):
    """All that a move holds. Those in the source can be let go before the rest."""

    def __init__(self) -> None:
        super().__init__()
        self._in_source = self.enter_context(ExitStack())

    def shut_out_others(self, move: Move) -> None:
        self._in_source.close()
        preflight.shut_out_others(move.source, move.actor, self._in_source)

    def make_way_for_renaming(self, source: Path) -> None:
        """Windows renames no folder that holds an open file, which also keeps other writers out."""
        if sys.platform == "win32":
            self._in_source.close()
            if _resolved(Path.cwd()).is_relative_to(source):
                os.chdir(source.parent)


class MoveResult(NamedTuple):
    source: Path
    destination: Path
    workspace_id: str
    actor: str | None
    kept: list[Path]  # Files that the move would not delete.
    notices: list[str]


def move_workspace(
    store: DeviceStore, source: Path, destination: Path, *, confirmed: bool = False
) -> MoveResult:
    """Move a workspace, or finish the same move if it was interrupted."""
    source, destination = _resolved(source), _resolved(destination)
    if move := _unfinished(store, source, destination):
        with _as_only_mover(store, move):
            return _resume(store, _reread(store, move))
    if _has_arrived(store, source, destination):
        identity = identify(Layout(destination), store)
        notices = [f"the workspace is already at {destination}"]
        return MoveResult(
            source, destination, identity.workspace_id or "", identity.actor, [], notices
        )
    notices = []
    move = _plan(store, source, destination, confirmed, notices)
    with _as_only_mover(store, move), _Locks() as held:
        _reserve(store, move, held)
        try:
            move = _hand_over(store, move, held, notices)
        except (OSError, OutlError):
            with suppress(OSError, OutlError):
                _roll_back(store, _reread(store, move))
            raise
        return _finish(store, move, held, notices)


def abort_move(store: DeviceStore, source: Path, destination: Path | None = None) -> MoveResult:
    source = _resolved(source)
    move = _unfinished(store, source, destination and _resolved(destination))
    if move is None:
        message = f"no move of {source} is unfinished"
        raise OutlError("NO_MOVE", message, "`outl doctor` lists those that are.")
    with _as_only_mover(store, move):
        return _roll_back(store, _reread(store, move))


def _resolved(path: Path) -> Path:
    return Path(real_path(path))


def _unfinished(store: DeviceStore, source: Path, destination: Path | None) -> Move | None:
    for move in moves.unfinished(store):
        # Late in a move, a name or a ref already stands for the destination.
        if source in (move.source, move.destination):
            if destination not in (None, move.destination):
                raise move.refusal()
            return move
    moves.refuse_if_moving(store, source)
    return None


def _has_arrived(store: DeviceStore, source: Path, destination: Path) -> bool:
    if source == destination:
        return any(redirects.leading_to(store, destination))
    return redirects.follow(store, source) == destination


def _reread(store: DeviceStore, move: Move) -> Move:
    for each in moves.unfinished(store):
        if each.id == move.id:
            return each
    message = f"another process has just ended the move of {move.source}"
    raise OutlError("BUSY", message, "Run the command again.")


@contextmanager
def _as_only_mover(store: DeviceStore, move: Move) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(locks.exclusive(moves.mover_lock(store, move.workspace_id), 0))
        except OutlError:
            message = f"another process is moving {move.source} or a copy of it"
            raise OutlError("WORKSPACE_MOVING", message, "Let it finish.") from None
        yield


def _plan(
    store: DeviceStore, source: Path, destination: Path, confirmed: bool, notices: list[str]
) -> Move:
    layout = Layout(source)
    layout.require_workspace()
    moves.refuse_if_moving(store, destination)
    preflight.check_places(store, source, destination)
    preflight.check_downloaded(source)
    identity = identify(layout, store)
    if identity.actor is None or identity.workspace_id is None:
        raise identity.writer.refusal or OutlError("INTERNAL", "no actor was resolved")
    notices += identity.notices
    warnings, cures = [], []
    if warning := preflight.sync_warning(source):
        warnings.append(warning)
        cures.append("Stop syncing it first")
    if warning := preflight.link_warning(source, destination):
        warnings.append(warning)
        cures.append("Mend the links first")
    if warnings and not confirmed:
        hint = f"{'. '.join(cures)}, or add --confirm to move it anyway."
        raise OutlError("CONFIRM_REQUIRED", "; and ".join(warnings), hint)
    notices += warnings

    origin = observe_place(str(source)).evidence
    target = observe_place(str(places.nearest_existing(destination))).evidence
    can_rename = origin.volume.mount == target.volume.mount != str(source)
    if not can_rename:
        preflight.check_copyable(source)
        preflight.check_space(source, destination)
    folder = KnownFolders(store).open(source)
    identity.writer.catch_up_mark()
    return Move(
        ulid.fresh(),
        Stage.RENAMING if can_rename else Stage.COPYING,
        source,
        destination,
        identity.workspace_id,
        identity.actor,
        folder.id,
        not destination.exists(),
        origin,
        target,
    )


def _hold_writer(store: DeviceStore, move: Move, held: _Locks) -> None:
    held.enter_context(locks.exclusive(store.writer_lock(move.actor), _WRITER_PATIENCE_SECONDS))


def _reserve(store: DeviceStore, move: Move, held: _Locks) -> None:
    _hold_writer(store, move, held)
    # An opener that finds the source locked waits for the store's lock, and so sees the record.
    with store.lock():
        for other in moves.unfinished(store):
            overlaps = other.covers(move.source) or other.covers(move.destination)
            if overlaps or move.covers(other.source) or move.covers(other.destination):
                raise other.refusal()
        Layout(move.source).require_workspace()
        held.shut_out_others(move)
        moves.save(store, move)


def _resume(store: DeviceStore, move: Move) -> MoveResult:
    places.require_mounted(move)
    notices: list[str] = []
    with _Locks() as held:
        has_source = places.is_the_source(move, move.source)
        if has_source:
            # outl (Rust) may have appended since. A destination without those ops must fork.
            Marks(store, move.source / "ops").catch_up(move.actor)
        _hold_writer(store, move, held)
        if has_source:
            held.shut_out_others(move)
        if not places.is_handed_over(move):
            if not has_source:
                message = f"{move.source} is no longer the folder that was being moved"
                hint = f"Put it back, or run `{move.command} --abort`."
                raise OutlError("WORKSPACE_MOVING", message, hint)
            preflight.check_downloaded(move.source)
            move = _hand_over(store, move, held, notices)
        return _finish(store, move, held, notices)


def _hand_over(store: DeviceStore, move: Move, held: _Locks, notices: list[str]) -> Move:
    if move.stage is Stage.RENAMING:
        held.make_way_for_renaming(move.source)
        try:
            _rename_onto_empty(move.source, move.destination)
            return move
        except OSError as error:
            # One mount can still refuse: between btrfs subvolumes, or out of an overlay's base.
            if error.errno != errno.EXDEV:
                raise
        if sys.platform == "win32":
            held.shut_out_others(move)
        move = moves.advance(store, move, Stage.COPYING)
    preflight.check_copyable(move.source)
    preflight.check_space(move.source, move.destination)
    notices += Copy(store, move).make()
    return moves.advance(store, move, Stage.HANDED_OVER)


def _rename_onto_empty(source: Path, destination: Path) -> None:
    if sys.platform != "win32" or not destination.is_dir():
        patient.rename(source, destination)
        return
    patient.rmdir(destination)  # Windows does not replace even an empty folder.
    try:
        patient.rename(source, destination)
    except OSError:
        destination.mkdir(exist_ok=True)
        raise


def _finish(store: DeviceStore, move: Move, held: _Locks, notices: list[str]) -> MoveResult:
    if move.stage is Stage.RENAMING:
        for folder in {move.destination.parent, places.nearest_existing(move.source.parent)}:
            durable.sync_directory(folder)
        move = moves.advance(store, move, Stage.HANDED_OVER)
    finish.require_arrived(move)
    if move.stage is Stage.HANDED_OVER:
        finish.settle(store, move)
        held.make_way_for_renaming(move.source)
        cleanup.set_aside(move)
        move = moves.advance(store, move, Stage.CLEARING)
    # On NFS and FUSE, a folder cannot go while a lock file in it is open.
    held.close()
    try:
        kept = cleanup.clear(move)
    except PermissionError as error:
        # Running it again would fail alike, and the workspace would stay shut for good.
        kept = [cleanup.leftovers(move) or move.source]
        notices.append(f"{error.filename} may not be deleted, so the old files are not all gone")
    else:
        notices += [f"{path} changed during the move, so it is kept" for path in kept]
    return _end(store, move, kept, notices)


def _roll_back(store: DeviceStore, move: Move) -> MoveResult:
    if places.is_handed_over(move):
        message = f"the workspace has been handed over to {move.destination} already"
        raise OutlError(
            "MOVE_HANDED_OVER", message, f"Finish with `{move.command}`, then move it back."
        )
    if move.stage is Stage.RENAMING:
        return _end(store, move, [], [])
    if not places.is_mounted(move.destination, move.target):
        notice = (
            f"the volume of {move.destination} is not mounted, so a partial copy may stay on it"
        )
        return _end(store, move, [], [notice])
    if not places.is_the_source(move, move.source):
        notice = f"{move.source} is gone, so what was copied to {move.destination} is kept"
        return _end(store, move, [move.destination], [notice])
    kept = Copy(store, move).remove() if move.destination.is_dir() else []
    return _end(store, move, kept, [f"{path} is not the move's, so it is kept" for path in kept])


def _end(store: DeviceStore, move: Move, kept: list[Path], notices: list[str]) -> MoveResult:
    Copy(store, move).drop_manifest()
    moves.release(store, move)
    return MoveResult(move.source, move.destination, move.workspace_id, move.actor, kept, notices)
