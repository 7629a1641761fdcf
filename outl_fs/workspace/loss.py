"""Everything that shows ops to be missing from a workspace's logs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.errors import cause_of
from outl_fs.oplog.listing import NOT_DOWNLOADED, Listing, actor_of
from outl_fs.oplog.newer import newer_op
from outl_fs.oplog.ops import FUTURE_MS, Op, now_ms, stamp_time
from outl_fs.oplog.reading import lines_of
from outl_fs.oplog.witness.frames import StreamReader
from outl_fs.oplog.witness.streams import FROM_COPY, Witness
from outl_fs.sync.placeholders import is_not_downloaded, stands_for
from outl_fs.system import patient
from outl_fs.system.files import naming, open_regular, status_of
from outl_fs.workspace.compaction import compacted_among
from outl_fs.workspace.flaws import (
    FlawedLine,
    differs_slightly,
    fingerprint,
    flawed_lines,
    is_accounted_for,
    look_alikes,
)
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.losses_without_copy import LossWithoutCopy

NEWER_CHANGES = "a newer outl made changes that cannot be read until outl-fs is upgraded"


def op_key(op: Op) -> str:
    """Equal for an op and its salvaged twin."""
    return fingerprint(stamp_time(op.stamp), ascii(op.body))


def lost_key(op: Op) -> str:
    """What accepting an op's loss records. Accepting its date records `op_key`, and no loss."""
    return fingerprint("lost", op_key(op))


def distinct(ops: Iterable[Op]) -> list[Op]:
    return sorted(
        {(stamp_time(op.stamp), op.body): op for op in ops}.values(), key=lambda op: op.stamp
    )


def ops_in_file(path: Path, newer: list[Op] | None = None) -> Iterator[Op]:
    """Every whole op in a copy of a log, those inside damaged lines too.

    Those of a kind that we do not know are added to `newer`.
    """
    from outl_fs.oplog.decode import decode_line, ops_inside

    with naming(path), open_regular(path) as file:
        for line, _ in lines_of(file):
            if ops := decode_line(line).ops:
                yield from ops
            elif unknown := newer_op(line):
                if newer is not None:
                    newer.append(unknown)
            else:
                yield from ops_inside(line)


def _unlogged(index: Index, ops: Iterable[Op]) -> list[Op]:
    return distinct(op for op in ops if not is_accounted_for(index, op))


def missing_from(index: Index, ops: Iterable[Op]) -> list[Op]:
    """Those that no log holds, but for what `outl compact` took out."""
    unlogged = _unlogged(index, ops)
    compacted = compacted_among(index, unlogged)
    return [op for op in unlogged if op not in compacted]


def future_ops(index: Index) -> list[Op]:
    return list(index.ops("stamp > ?", f"{now_ms() + FUTURE_MS:016x}~"))


class SetAside(NamedTuple):
    path: Path
    seen_ns: int  # When this device last added to it.
    missing: list[Op]
    can_shrink: bool
    must_stay: bool = False
    newer: Sequence[Op] = ()  # Ops that no log holds, of a kind that we do not know.


class Loss(NamedTuple):
    unavailable: dict[str, str]  # Logs and copies that could not be read, and why.
    lines: list[FlawedLine]
    forked: dict[str, list[Op]]  # For each conflict copy, the ops that only it holds.
    set_aside: list[SetAside]
    accepted_forks: dict[str, list[Op]]  # Ops that are left out of `forked`, being accepted.
    accepted: Collection[str]
    # Ops of a kind that we do not know, by their log, or by the copy or stream that alone has them.
    newer: dict[str, list[Op]]
    newer_in_logs: set[Op]
    without_copy: Sequence[LossWithoutCopy] = ()  # Of lost ops that nothing above holds.

    def _witnessed_only(self) -> list[Op]:
        """Ops that this device has seen in a log, or in a conflict copy that has gone too."""
        in_copies = {op_key(op) for ops in self.forked.values() for op in ops}
        missing: list[Op] = []
        for stream in self.set_aside:
            ops = stream.missing
            if stream.path.name.startswith(FROM_COPY):
                ops = [op for op in ops if op_key(op) not in in_copies]
                ops = [op for op in ops if op_key(op) not in self.accepted]
            missing += ops
        return distinct(missing)

    def _is_given_up(self, op: Op) -> bool:
        return bool(self.accepted) and lost_key(op) in self.accepted

    @property
    def lost(self) -> list[Op]:
        """Ops that only the witness holds, unless their loss was accepted."""
        return [op for op in self._witnessed_only() if not self._is_given_up(op)]

    @property
    def given_up(self) -> list[Op]:
        """Ops whose loss was accepted, and that the witness still holds."""
        return [op for op in self._witnessed_only() if self._is_given_up(op)]

    @property
    def recoverable(self) -> list[Op]:
        """What a salvage brings back."""
        in_lines = [op for line in self.lines for op in line.missing if not self._is_given_up(op)]
        in_copies = [op for ops in self.forked.values() for op in ops]
        return distinct([*in_lines, *in_copies, *self.lost])

    @property
    def discardable(self) -> list[Op]:
        """What a discard gives up or erases: those, and the accepted ops in the witness."""
        in_witness = [op for stream in self.set_aside for op in stream.missing]
        return distinct([*self.recoverable, *in_witness])

    @property
    def standing_without_copy(self) -> list[LossWithoutCopy]:
        return [uncopied for uncopied in self.without_copy if not uncopied.is_accepted]

    @property
    def hold(self) -> str | None:
        """Why pages must not be judged against these logs, if there is a reason."""
        if self.unavailable:
            name, reason = next(iter(self.unavailable.items()))
            return f"ops/{name} {reason}"
        if self.newer:
            return NEWER_CHANGES
        for line in self.lines:
            if line.flaw.kind == "bad" and not line.is_settled:
                return f"ops/{line.flaw.log} is damaged at line {line.flaw.line}"
        for name, ops in self.forked.items():
            if ops:
                return f"ops/{name} is a conflict copy with changes that no log holds"
        if self.lost:
            return "changes that this device has seen are in no log now"
        if standing := self.standing_without_copy:
            uncopied = standing[0]
            if uncopied.may_be_on_its_way:
                return f"{uncopied.snapshot} includes changes that no log has yet"
            return "changes that were once in the logs are missing from them"
        return None


def find_loss(
    index: Index, ops: Path, listing: Listing, witness: Witness | None, accepted: Collection[str]
) -> Loss:
    unavailable = dict(listing.unavailable)
    lines: list[FlawedLine] = []
    newer: dict[str, list[Op]] = {}
    for line in flawed_lines(index, ops, accepted):
        if line.newer:
            newer.setdefault(f"ops/{line.flaw.log}", []).append(line.newer)
        else:
            lines.append(line)
    newer_in_logs = {op for found in newer.values() for op in found}

    in_copies: dict[str, list[Op]] = {}
    for name in listing.copies:
        unknown: list[Op] = []
        try:
            if stands_for(name) or is_not_downloaded(ops / name):
                unavailable[name] = NOT_DOWNLOADED
                continue
            in_copies[name] = _unlogged(index, ops_in_file(ops / name, unknown))
        except OSError as error:
            unavailable[name] = f"cannot be read ({cause_of(error)})"
        if unknown := [op for op in unknown if op not in newer_in_logs]:
            newer[f"ops/{name}"] = unknown
    unread = {actor_of(name) for name in listing.unavailable}
    streams = list(_set_aside(index, witness, unread, newer_in_logs)) if witness else []
    newer |= {str(stream.path): list(stream.newer) for stream in streams if stream.newer}

    unlogged = [*in_copies.values(), *(stream.missing for stream in streams)]
    compacted = compacted_among(index, (op for found in unlogged for op in found))
    set_aside = [_without(stream, compacted) for stream in streams]
    forked: dict[str, list[Op]] = {}
    accepted_forks: dict[str, list[Op]] = {}
    for name, missing in in_copies.items():
        forked[name], accepted_forks[name] = [], []
        for op in missing:
            if op in compacted:
                continue
            if op_key(op) in accepted or lost_key(op) in accepted:
                accepted_forks[name].append(op)
            else:
                forked[name].append(op)
    return Loss(
        unavailable, lines, forked, set_aside, accepted_forks, accepted, newer, newer_in_logs
    )


def _without(stream: SetAside, compacted: set[Op]) -> SetAside:
    missing = [op for op in stream.missing if op not in compacted]
    if len(missing) == len(stream.missing):
        return stream
    return stream._replace(missing=missing, can_shrink=True)


def _set_aside(
    index: Index, witness: Witness, unread: Collection[str | None], newer_in_logs: set[Op]
) -> Iterator[SetAside]:
    paths = sorted(witness.set_aside(), key=_last_added_to)
    seen_earlier: set[str] = set()
    for path in paths:
        reader, missing, is_minimal, must_stay = StreamReader(path), [], True, False
        logged = set()
        try:
            for op in reader:
                if op.actor in unread:
                    must_stay = True  # Its log may well hold it, so it is neither lost nor dropped.
                elif is_accounted_for(index, op):
                    is_minimal = False
                    if len(paths) > 1:
                        logged.add(op.stamp)
                else:
                    missing.append(op)
            seen_ns = path.stat().st_mtime_ns
        except FileNotFoundError:
            continue
        except OSError:
            witness.damaged.append(path)
            continue
        if reader.is_damaged:
            witness.damaged.append(path)
        if put_right := seen_earlier - logged:
            missing = [op for op in missing if not _was_damage(index, op, put_right)]
        seen_earlier |= logged
        is_minimal = is_minimal and bool(missing) and not reader.is_damaged
        newer = [op for op in reader.newer if op not in newer_in_logs]
        must_stay = must_stay or bool(newer)  # Shrinking keeps only the ops that we can write.
        newer = [op for op in newer if op.actor not in unread]
        yield SetAside(path, seen_ns, missing, not is_minimal, must_stay, newer)


def _last_added_to(path: Path) -> int:
    status = status_of(path)
    return status.st_mtime_ns if status else 0


def _was_damage(index: Index, op: Op, put_right: Collection[str]) -> bool:
    """Whether a missing op only stood in for one that was seen before it, and is back."""
    redated = (each for each in index.ops_of(op.node) if each.body == op.body)
    originals = [*look_alikes(index, op), *(each for each in redated if differs_slightly(op, each))]
    return any(each.stamp in put_right for each in originals)


def tidy_witness(witness: Witness, loss: Loss) -> None:
    """Keep what only conflict copies hold, and shrink each stream set aside to what is missing.

    The live streams must be up to date, since they hold whatever is dropped here.
    """
    kept = {op_key(op) for stream in loss.set_aside for op in stream.missing}
    unkept = distinct(op for ops in loss.forked.values() for op in ops if op_key(op) not in kept)
    bloated = [stream for stream in loss.set_aside if stream.can_shrink and not stream.must_stay]
    if not unkept and not bloated:
        return
    with witness.lock():
        if unkept:
            witness.keep(unkept, FROM_COPY)
        for path, seen_ns, missing, *_ in bloated:
            if missing:
                witness.keep(missing, FROM_COPY if path.name.startswith(FROM_COPY) else "", seen_ns)
            patient.unlink(path, missing_ok=True)
