"""Checks of the logs: damage, forks, and ops that have gone missing."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.folders.accepted import accepted_in
from outl_fs.oplog.listing import NOT_DOWNLOADED
from outl_fs.oplog.ops import Op, stamp_parts
from outl_fs.outline.pages import FOLDERS
from outl_fs.system.files import entries_of, open_regular
from outl_fs.system.text import counted
from outl_fs.workspace.loss import future_ops, op_key

_LINES_SHOWN = 20
_PAGES_SHOWN = 5
_ACCEPT = "salvage --discard --confirm"
_FLAWS = {
    "bad": ("log.bad-line", Severity.ERROR, "is not a valid op"),
    "torn": ("log.torn-tail", Severity.WARN, "is a write that never finished"),
    "glued": ("log.glued", Severity.WARN, "holds several ops, which all count"),
    "foreign": ("log.foreign-op", Severity.WARN, "holds an op of another actor"),
}


def check_presence(folder: FolderContext) -> Iterator[Finding | Summary]:
    count, listing = folder.index.op_count(), folder.replica.listing
    actors = {log.actor for log in listing.logs}
    yield Summary(f"{counted(count, 'op')} in {counted(len(actors), 'log')}")
    for name, reason in folder.loss.unavailable.items():
        path = f"ops/{name}"
        if reason != NOT_DOWNLOADED:  # That is the sync check's to report.
            hint = "Make it a plain file that you can read. Until then its notes are left out."
            yield Finding("log.unreadable", Severity.ERROR, f"{path} {reason}", path, hint)
    if count == 0 and not listing.unavailable:
        names = (e.name for each in FOLDERS for e in entries_of(folder.layout.root / each))
        if any(name.endswith((".md", ".outl")) for name in names):
            hint = (
                f"Wait for sync, or try {folder.command('salvage')}. "
                "If these pages never had a log, "
                f"{folder.command('reconcile --force')} imports them."
            )
            yield Finding("log.missing", Severity.ERROR, "there are pages, but no log", "ops", hint)
        else:
            yield Finding("log.none", Severity.INFO, "no op has been written yet", "ops")


def check_lines(folder: FolderContext) -> Iterator[Finding]:
    shown: Counter[tuple[str, str, bool]] = Counter()
    totals = Counter((each.flaw.log, each.flaw.kind, each.is_settled) for each in folder.loss.lines)
    for flaw, _, is_settled, _ in folder.loss.lines:
        group = (flaw.log, flaw.kind, is_settled)
        shown[group] += 1
        if shown[group] > _LINES_SHOWN:
            continue
        finding_id, severity, what = _FLAWS[flaw.kind]
        path, more = f"ops/{flaw.log}", totals[group] - _LINES_SHOWN
        message = f"line {flaw.line} of {path} {what}"
        if shown[group] == _LINES_SHOWN and more:
            message += f", as do {more:,} later lines"
        hint = f"{folder.command(_ACCEPT)} accepts it."
        if is_settled:
            severity, hint = Severity.INFO, "It is accounted for, and holds nothing back."
        elif flaw.kind == "bad":
            hint = f"{folder.command('salvage')} brings back what it can. Failing that, {hint}"
        elif flaw.is_last:
            hint = "If sync is running, the rest may be on its way. Otherwise " + hint
        details = {"line": flaw.line, "offset": flaw.offset, "count": totals[group]}
        yield Finding(finding_id, severity, message, path, hint, details)


def check_line_endings(folder: FolderContext) -> Iterator[Finding]:
    for log in folder.logs:
        with open_regular(log.path) as file:
            if file.readline(1 << 20).endswith(b"\r\n"):
                path = f"ops/{log.name}"
                hint = (
                    "Nothing is lost. Put `* -text` in .gitattributes so that git leaves it alone."
                )
                yield Finding(
                    "log.crlf", Severity.INFO, f"{path} has CRLF line endings", path, hint
                )


def check_stamps(folder: FolderContext) -> Iterator[Finding]:
    ahead = future_ops(folder.index)
    accepted = accepted_in(folder.replica.acceptances) if ahead else set()
    for actor in sorted({op.actor for op in ahead}):
        ops = [op for op in ahead if op.actor == actor]
        yield Finding(
            "log.future-stamp",
            Severity.INFO if all(op_key(op) in accepted for op in ops) else Severity.WARN,
            f"{counted(len(ops), 'op')} of {actor} dated up to {day_of(ops[-1])}, in the future",
            f"ops/ops-{actor}.jsonl",
            f"Correct that device's clock, or this one's. {folder.command(_ACCEPT)} accepts it.",
            {"count": len(ops), "actor": actor},
        )


def check_forks(folder: FolderContext) -> Iterator[Finding]:
    for name, ops in folder.loss.forked.items():
        if ops:
            path, details = f"ops/{name}", describe_ops(folder, ops)
            message = f"{path} holds {counted(len(ops), 'op')} that no log has"
            hint = f"{pages_line(details)}Bring them back with {folder.command('salvage')}."
            yield Finding("log.forked", Severity.ERROR, message, path, hint, details)


def check_lost(folder: FolderContext) -> Iterator[Finding]:
    lost = folder.loss.lost
    for actor in sorted({op.actor for op in lost}):
        ops = [op for op in lost if op.actor == actor]
        details = describe_ops(folder, ops)
        hint = f"{pages_line(details)}Bring them back with {folder.command('salvage')}."
        root = folder.layout.root
        if any(os.path.lexists(above / ".git") for above in (root, *root.parents)):
            hint += " Under git, another branch or a stash may hold them."
        dates = " to ".join(dict.fromkeys((day_of(ops[0]), day_of(ops[-1]))))
        message = f"no log now holds {counted(len(ops), 'op')} seen here, by {actor} on {dates}"
        yield Finding(
            "log.lost-ops", Severity.ERROR, message, f"ops/ops-{actor}.jsonl", hint, details
        )


def day_of(op: Op) -> str:
    last_printable_second = 253_402_300_799
    seconds = min(stamp_parts(op.stamp)[0] // 1000, last_printable_second)
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def describe_ops(folder: FolderContext, ops: Sequence[Op]) -> dict[str, object]:
    from outl_fs.outline.rescue import ops_by_page

    pages = ops_by_page(folder.index, folder.index.ops_of, ops)
    return {
        "count": len(ops),
        "actor": ops[0].actor,
        "first": day_of(ops[0]),
        "last": day_of(ops[-1]),
        "pages": sorted(slug for slug in pages if slug is not None),
    }


def pages_line(details: dict[str, object]) -> str:
    pages = details["pages"]
    if not isinstance(pages, list) or not pages:
        return ""
    more = f" and {len(pages) - _PAGES_SHOWN:,} more" if len(pages) > _PAGES_SHOWN else ""
    return f"Pages: {', '.join(pages[:_PAGES_SHOWN])}{more}. "


_ACCEPTS = f"`outl {_ACCEPT}` accepts it."
LOST_OPS = Kind(
    "log.lost-ops",
    "sets of ops that this device has seen are in no log now",
    "Ops that this device has seen are in no log now, or the whole folder is gone.",
    "`outl salvage`; for a folder that is gone, `outl salvage --into DIR`.",
)
CHECKS = (
    Check(
        "Logs",
        check_presence,
        (
            Kind(
                "log.missing",
                "folders have pages but no log",
                "There are pages, but no op in any log.",
                "Wait for sync, or `outl salvage`.",
            ),
            Kind(
                "log.none",
                "folders have no op",
                "Nothing has been written yet.",
                "None is needed.",
                is_routine=True,
            ),
            Kind(
                "log.unreadable",
                "logs cannot be read",
                "A log is denied, or is not a plain file.",
                "Make it readable.",
            ),
        ),
    ),
    Check(
        "Logs",
        check_lines,
        (
            Kind(
                "log.bad-line",
                "lines cannot be read",
                "A line is not a valid op. Info once its op is accounted for.",
                f"`outl salvage`. Failing that, {_ACCEPTS}",
            ),
            Kind(
                "log.torn-tail",
                "writes never finished",
                "A line was cut short, by a crash or by a transfer under way.",
                _ACCEPTS,
            ),
            Kind(
                "log.glued",
                "lines hold several ops",
                "A newline is missing between ops. All of them count.",
                _ACCEPTS,
            ),
            Kind(
                "log.foreign-op",
                "ops are in another actor's log",
                "An op is in the log of another actor. It counts.",
                _ACCEPTS,
            ),
        ),
    ),
    Check(
        "Logs",
        check_line_endings,
        (
            Kind(
                "log.crlf",
                "logs have CRLF line endings",
                "Something, usually git, changed a log's line endings.",
                "Put `* -text` in `.gitattributes`.",
            ),
        ),
    ),
    Check(
        "Logs",
        check_stamps,
        (
            Kind(
                "log.future-stamp",
                "actors have ops dated in the future",
                "Ops are dated over 24 hours ahead, and overrule changes until then.",
                f"Correct the clock. {_ACCEPTS}",
            ),
        ),
    ),
    Check(
        "Logs",
        check_forks,
        (
            Kind(
                "log.forked",
                "conflict copies hold ops that no log has",
                "A conflict copy of a log holds ops that no log has.",
                "`outl salvage`.",
            ),
        ),
    ),
    Check("Logs", check_lost, (LOST_OPS,)),
)
