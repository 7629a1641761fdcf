"""The right to append: which actor a write goes under, and the locks that make it ours alone."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from outl_fs.device import records
from outl_fs.device.bindings import Origin
from outl_fs.device.machine import observe_machine
from outl_fs.device.moves import refuse_if_moving
from outl_fs.device.resolve import Claim, Resolver
from outl_fs.device.store import MARKS, STANDBY, DeviceStore
from outl_fs.errors import OutlError, explain
from outl_fs.oplog.appending import append_ops, start_log
from outl_fs.oplog.listing import is_sharded, log_name
from outl_fs.oplog.marks import Marks
from outl_fs.oplog.ops import Op
from outl_fs.sync.placeholders import not_downloaded, would_download
from outl_fs.system import durable, locks, ulid
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import naming, signature, status_of
from outl_fs.workspace.hints import is_current_workspace, quoted_command
from outl_fs.workspace.index.building import Appended
from outl_fs.workspace.layout import Layout

_PATIENCE_SECONDS = 600


class Writer:
    def __init__(
        self, layout: Layout, store: DeviceStore, workspace_id: str, notices: list[str]
    ) -> None:
        self._layout, self._store, self._workspace_id = layout, store, workspace_id
        self._notices = notices
        self._marks = Marks(store, layout.ops)
        self.actor: str | None = None  # The binding's actor.
        self._dated_ahead: str | None = None  # An actor that stays bound, but is not used.
        self.refusal: OutlError | None = None

    def _resolver(self) -> Resolver:
        return Resolver(self._store, self._workspace_id, self._layout.root, self._marks.objection)

    def _refuse_if_moving(self) -> None:
        for move in refuse_if_moving(self._store, self._layout.root):
            # This path may hold the moving actor too: as an alias of the source, or as a third
            # copy that would take over the binding once the source is empty.
            if move.workspace_id == self._workspace_id:
                binding = self._resolver().look_up(observe_machine(self._store).id).binding
                if binding and binding.actor == move.actor:
                    raise move.refusal()

    def resolve(self, claim: Claim) -> None:
        self._refuse_if_moving()
        self.actor, notices, self.refusal = self._resolver().resolve(claim)
        self._notices += notices

    @contextmanager
    def turn(self) -> Iterator[str]:
        """Wait for our other processes, and yield the actor to write under."""
        while True:
            if self.actor is None:
                raise self.refusal or OutlError("INTERNAL", "no log was chosen to write to")
            actor = self.actor
            self._refuse_if_moving()  # Rather than wait for the lock that a move holds.
            # This lock is in the store, where sync cannot replace it as it can outl's.
            with locks.exclusive(
                self._store.writer_lock(actor), _PATIENCE_SECONDS, needs_writing=False
            ):
                self.resolve(Claim())
                if self.actor != actor:
                    continue
                objection = self._marks.objection(actor)
                if objection:
                    self._require_reachable_logs()
                if objection and not self._must_stay_bound(actor):
                    self._fork(actor, objection)
                    continue
                with ExitStack() as held:
                    if objection:
                        yield self._step_aside(actor, objection, held)
                    elif actor != self._dated_ahead and self._lock_actor(actor, held):
                        yield actor
                    else:
                        yield self._standby(actor, held)
                return

    def _require_reachable_logs(self) -> None:
        """If not, a new log would fare no better, and forking would never end."""
        if would_download(self._layout.ops):
            raise not_downloaded(self._layout.ops)
        with naming(self._layout.ops):
            status_of(self._layout.ops / log_name(ulid.fresh()))

    def _must_stay_bound(self, actor: str) -> bool:
        """outl (Rust) reads only the bound actor's shards, so a fork would hide their pages."""
        return is_sharded(self._layout.ops, actor)

    def _step_aside(self, actor: str, objection: str, held: ExitStack) -> str:
        standby = self._standby(actor, held)
        if status_of(self._layout.ops / log_name(standby)) is None:
            self._notices.append(
                f"{objection}, so it is not extended: a second log is used. "
                + self._see_the_doctor()
            )
        return standby

    def _see_the_doctor(self) -> str:
        root = self._layout.root
        doctor = quoted_command("doctor", root, is_current=is_current_workspace(root))
        return f"Run {doctor} to see whether notes are missing."

    def _fork(self, actor: str, objection: str) -> None:
        self.actor = self._resolver().fork(actor)
        self._notices.append(
            f"{objection}, so it is not extended: this copy now writes to a new log. "
            + self._see_the_doctor()
        )

    def leave_dated_ahead(self, actor: str) -> None:
        """Stop using an actor whose log is dated far ahead, since its stamps must keep rising.

        Call it inside `turn`, then take another turn.
        """
        try:
            if actor == self.actor and self._must_stay_bound(actor):
                self._dated_ahead = actor
            elif actor == self.actor:
                self.actor = self._resolver().fork(actor, Origin.DATED_AHEAD)
            elif self.actor:
                self._new_standby(self.actor)
        except OSError as error:
            outcome = f"So is this one, as no new log can be started: {explain(error).message}."
        else:
            outcome = "A new log is used, with this device's present time."
        self._notices.append(
            f"ops/{log_name(actor)} has changes dated more than a day ahead of the clock. {outcome}"
        )

    def _lock_actor(self, actor: str, held: ExitStack) -> bool:
        path = self._layout.folder("ops") / f".lock-{actor}"
        descriptor = locks.open_lock_file(path, attributes_for(path))
        held.callback(os.close, descriptor)
        try:
            with naming(path):
                return locks.try_lock(descriptor)
        except OSError as error:
            # Where locks do not work, outl (Rust) cannot open the workspace either.
            if error.errno in locks.NO_LOCKS_HERE:
                return True
            raise

    def _standby(self, actor: str, held: ExitStack) -> str:
        """Lock the one spare actor, which is used while another program holds the first."""
        record, _ = records.inspect(self._store.read(f"{STANDBY}/{actor}") or b"")
        standby = ulid.parse(record.values.get("actor"))
        if standby and (objection := self._marks.objection(standby)):
            self._notices.append(f"{objection}, so it is not extended: a new log is used.")
            standby = None
        if standby is None or not self._lock_actor(standby, held):
            standby = self._new_standby(actor)
            self._lock_actor(standby, held)
        return standby

    def _new_standby(self, actor: str) -> str:
        standby = ulid.fresh()
        record = records.serialise({"version": "1", "actor": standby})
        self._store.replace(f"{STANDBY}/{actor}", record)
        return standby

    def is_actor_taken(self) -> bool:
        """Whether another program holds the actor's lock."""
        if self.actor is None or status_of(self._layout.ops / f".lock-{self.actor}") is None:
            return False
        lock = self._store.writer_lock(self.actor)
        with suppress(OSError, OutlError), locks.exclusive(lock, 0), ExitStack() as held:
            return not self._lock_actor(self.actor, held)
        return False

    def append(self, actor: str, ops: Sequence[Op]) -> Appended:
        """Append ops to the actor's log and sync it. Call it inside `turn`.

        Ops of another actor, which overrule some that are dated far ahead, get a log of their own.
        """
        own = [op for op in ops if op.actor == actor]
        overruling = [op for op in ops if op.actor != actor]
        if not overruling:
            return self._append_own(actor, own)
        appended: dict[str, tuple[str, str]] = {}

        def append_own() -> None:
            if own:
                appended.update(self._append_own(actor, own))

        name = log_name(overruling[0].actor)
        start_log(self._layout.ops / name, overruling, append_own)
        self._notices.append(
            "an earlier change here is dated more than a day ahead of the clock. To take effect, "
            f"yours was given the same date, and saved in ops/{name}. "
            "Check the clocks of your devices."
        )
        return appended

    def _append_own(self, actor: str, ops: Sequence[Op]) -> Appended:
        def last_look() -> None:
            if objection := self._marks.objection(actor):
                hint = "Nothing was written. Run the command again, and it will use a new log."
                raise OutlError("LOG_CHANGED", objection, hint)

        if self._store.read(f"{MARKS}/{actor}") is None:
            # Whoever bound this actor may have been killed before the binding was on disk.
            with suppress(OSError):
                durable.sync_directory(self._store.directory / "actors")
        before, after = append_ops(self._layout.ops / log_name(actor), ops, last_look)
        try:
            self._marks.advance(ops[-1], after.st_size)
        except OSError as error:
            self._notices.append(
                "the change is saved, but this device could not record that, and may not notice "
                f"if sync loses it: {explain(error).message}."
            )
        return {log_name(actor): (signature(before), signature(after))}

    def catch_up_mark(self) -> None:
        if self.actor:
            self._marks.catch_up(self.actor)
