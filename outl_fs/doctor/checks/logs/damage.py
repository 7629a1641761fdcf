"""Checks of the logs: damage, forks, and ops that have gone missing."""

import os
from collections.abc import Iterator, Sequence

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.checks.logs.wording import IF_SYNC_IS_DONE, changes_are, evidence
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.doctor.lost_ops import LOST_OPS, day_of, pages_line
from outl_fs.oplog.listing import NOT_DOWNLOADED, log_name
from outl_fs.oplog.ops import Op
from outl_fs.oplog.reading import Flaw
from outl_fs.outline.pages import FOLDERS
from outl_fs.system.files import entries_of, open_regular
from outl_fs.system.text import counted
from outl_fs.workspace.flaws import FlawedLine
from outl_fs.workspace.loss import future_ops, lost_key, op_key
from outl_fs.workspace.losses_without_copy import LossWithoutCopy

_LINES_SHOWN = 20
_MOST_BYTES_READ = 1 << 20

MISSING = Kind(
    "log.missing",
    severities=(Severity.ERROR,),
    many="folders have pages but no log",
    cause="There are pages, but no change in any log.",
    cure="Let sync finish, or run `outl salvage`. "
    "If the logs are gone for good, `outl reconcile --ahead-of-log` imports the pages.",
)
NO_OPS = Kind(
    "log.none",
    severities=(Severity.INFO,),
    many="workspaces have no changes yet",
    cause="Nothing has been written yet.",
    cure="None is needed. It ends with the first note.",
    is_routine=True,
)
UNREADABLE = Kind(
    "log.unreadable",
    severities=(Severity.ERROR,),
    many="logs cannot be read",
    cause="A log is denied, or is not a plain file.",
    cure="Make it readable.",
    is_gap=True,
)
BAD_LINE = Kind(
    "log.bad-line",
    severities=(Severity.ERROR, Severity.INFO),
    many="lines cannot be read",
    cause="A line of a log is damaged. Info once its change is accounted for.",
    cure="`outl salvage`. Failing that, `outl doctor PATH --accept log.bad-line` accepts it.",
)
TORN_TAIL = Kind(
    "log.torn-tail",
    severities=(Severity.WARN, Severity.INFO),
    many="writes never finished",
    cause="A line was cut short, by a crash or by a transfer under way.",
    cure="`outl doctor PATH --accept log.torn-tail` accepts it.",
)
GLUED = Kind(
    "log.glued",
    severities=(Severity.WARN, Severity.INFO),
    many="lines hold several changes",
    cause="A newline is missing between changes. All of them count.",
    cure="`outl doctor PATH --accept log.glued` accepts it.",
)
FOREIGN_OP = Kind(
    "log.foreign-op",
    severities=(Severity.WARN, Severity.INFO),
    many="changes are in another device's log",
    cause="A change is in the log of another device. It counts.",
    cure="`outl doctor PATH --accept log.foreign-op` accepts it.",
)
CRLF = Kind(
    "log.crlf",
    severities=(Severity.INFO,),
    many="logs have CRLF line endings",
    cause="Something, usually git, changed a log's line endings.",
    cure="Put `* -text` in `.gitattributes`. `outl doctor PATH --accept log.crlf` accepts it.",
)
FUTURE_STAMP = Kind(
    "log.future-stamp",
    severities=(Severity.WARN, Severity.INFO),
    many="logs have changes dated in the future",
    cause="Changes are dated over 24 hours ahead, and overrule others until then.",
    cure="Correct the clock. `outl doctor PATH --accept log.future-stamp` accepts it.",
)
FORKED = Kind(
    "log.forked",
    severities=(Severity.ERROR,),
    many="conflict copies hold changes that no log has",
    cause="A conflict copy of a log holds changes that no log has.",
    cure="`outl salvage`. To do without them, `outl doctor PATH --accept log.forked`.",
)

_FLAWS = {
    "bad": (BAD_LINE, "is damaged"),
    "torn": (TORN_TAIL, "is a write that never finished"),
    "glued": (GLUED, "holds several changes, which all count"),
    "foreign": (FOREIGN_OP, "holds a change from another device"),
}


def check_presence(folder: FolderContext) -> Iterator[Finding | Summary]:
    count, listing = folder.index.op_count(), folder.replica.listing
    actors = {log.actor for log in listing.logs}
    yield Summary(f"{counted(count, 'change')} in {counted(len(actors), 'log')}")
    for name, reason in folder.loss.unavailable.items():
        path = f"ops/{name}"
        if reason != NOT_DOWNLOADED:  # That is the sync check's to report.
            hint = "Make it a plain file that you can read. Until then its notes are left out."
            yield UNREADABLE.finding(f"{path} {reason}", path=path, hint=hint)
    if count == 0 and not listing.unavailable:
        names = [e.name for each in FOLDERS for e in entries_of(folder.layout.root / each)]
        if any(name.endswith((".md", ".outl")) for name in names):
            hint = _hint_without_logs(folder, names)
            yield MISSING.finding("there are pages, but no log", path="ops", hint=hint)
        else:
            yield NO_OPS.finding("nothing has been written yet", path="ops")


def _hint_without_logs(folder: FolderContext, page_files: Sequence[str]) -> str:
    if folder.loss.recoverable:
        return f"{folder.command('salvage')} brings the logs back."
    step = "copy the text that you need from the .outl files, and move them out of the workspace"
    if any(name.endswith(".md") for name in page_files):
        step = f"{folder.command('reconcile --ahead-of-log')} imports the pages as they are"
    backup = folder.command("salvage --from BACKUP")
    return f"{IF_SYNC_IS_DONE} {step}. If a backup has the logs, use {backup} instead."


def check_lines(folder: FolderContext) -> Iterator[Finding]:
    groups: dict[tuple[str, str, bool], list[FlawedLine]] = {}
    for line in folder.loss.lines:
        groups.setdefault((line.flaw.log, line.flaw.kind, line.is_settled), []).append(line)
    for lines in groups.values():
        shown = lines if folder.options.in_full else lines[:_LINES_SHOWN]
        findings = [_flawed(folder, line, len(lines)) for line in shown]
        if more := len(lines) - len(shown):
            last, later = findings[-1], counted(more, "later line")
            findings[-1] = last._replace(message=f"{last.message}; and so for {later}")
        yield from findings


def _flawed(folder: FolderContext, line: FlawedLine, count: int) -> Finding:
    flaw = line.flaw
    kind, what = _FLAWS[flaw.kind]
    path, severity = f"ops/{flaw.log}", kind.severities[0]
    hint = f"{accept_command(folder, kind, path)} accepts it."
    if line.is_settled:
        severity, hint = Severity.INFO, "It is accounted for, and holds nothing back."
    elif kind is BAD_LINE and folder.loss.recoverable:
        hint = f"{folder.command('salvage')} brings back what it can. Failing that, {hint}"
    elif kind is BAD_LINE:
        hint = (
            f"This device has no sound copy of it. If there is none elsewhere, {hint} "
            f"If a backup has one, run {folder.command('salvage --from BACKUP')}."
        )
    elif flaw.is_last:
        hint = f"If sync is running, the rest may be on its way. Otherwise {hint}"
    if kind is BAD_LINE and not line.is_settled:
        what = _damage_in(folder, flaw)
    return kind.finding(
        f"line {flaw.line} of {path} {what}",
        path=path,
        hint=hint,
        details={"line": flaw.line, "offset": flaw.offset, "count": count},
        severity=severity,
        keys=[line.key],
    )


def _damage_in(folder: FolderContext, flaw: Flaw) -> str:
    with open_regular(folder.layout.ops / flaw.log) as file:
        file.seek(flaw.offset)
        content = file.read(min(flaw.length, _MOST_BYTES_READ)).rstrip(b"\r\n")
    if content and not content.strip(b"\0"):
        return "holds nothing but zero bytes"
    if b"\0" in content:
        return "is partly overwritten with zero bytes"
    if content.startswith(b'{"ts":'):
        return "is damaged"  # It begins as every line does, which would show nothing.
    return "is not a change" + evidence(folder, content.decode(errors="replace"))


def check_line_endings(folder: FolderContext) -> Iterator[Finding]:
    for log in folder.logs:
        with open_regular(log.path) as file:
            if file.readline(1 << 20).endswith(b"\r\n"):
                path = f"ops/{log.name}"
                hint = (
                    "Nothing is lost. Put `* -text` in .gitattributes so that git leaves it alone. "
                    f"{accept_command(folder, CRLF, path)} accepts these endings."
                )
                yield CRLF.finding(
                    f"{path} has CRLF line endings", path=path, hint=hint, subject=path
                )


def check_stamps(folder: FolderContext) -> Iterator[Finding]:
    for actor, ops in _by_actor(future_ops(folder.index)):
        path = f"ops/{log_name(actor)}"
        accept = accept_command(folder, FUTURE_STAMP, path)
        last = day_of(ops[-1].stamp)
        yield FUTURE_STAMP.finding(
            f"{changes_are(len(ops), f'in {path}')} dated in the future, up to {last}",
            path=path,
            hint=f"Correct that device's clock, or this one's. {accept} accepts it.",
            details={"count": len(ops), "actor": actor},
            keys=map(op_key, ops),
        )


def check_forks(folder: FolderContext) -> Iterator[Finding]:
    loss = folder.loss
    for name, ops in (*loss.forked.items(), *loss.accepted_forks.items()):
        if not ops:
            continue
        path, details = f"ops/{name}", describe_ops(folder, ops)
        hint = (
            f"{pages_line(details)}Bring them back with {folder.command('salvage')}, "
            f"or do without them: run {accept_command(folder, FORKED, path)}, "
            "then move the copy out of the workspace."
        )
        message = f"{path} holds {counted(len(ops), 'change')} that no log has"
        # An op that was accepted as lost is accepted in a copy too.
        keys = [lost_key(op) if lost_key(op) in loss.accepted else op_key(op) for op in ops]
        yield FORKED.finding(message, path=path, hint=hint, details=details, keys=keys)


def check_lost(folder: FolderContext) -> Iterator[Finding]:
    root = folder.layout.root
    lost = _by_actor(folder.loss.lost)
    # The hint accepts only its own finding, so it needs --path if there are others of this id.
    replaced_another = any(each.root == folder.root for each in folder.device.lost_workspaces)
    needs_path = len(lost) + len(folder.loss.standing_without_copy) > 1 or replaced_another
    for actor, ops in (*lost, *_by_actor(folder.loss.given_up)):
        path, details = f"ops/{log_name(actor)}", describe_ops(folder, ops)
        hint = f"{pages_line(details)}Bring them back with {folder.command('salvage')}."
        if any(os.path.lexists(above / ".git") for above in (root, *root.parents)):
            hint += " Under git, another branch or a stash may hold them."
        accept = accept_command(folder, LOST_OPS, path if needs_path else None)
        hint += f" If you meant that: {accept}."
        message = _missing(folder, actor, [op.stamp for op in ops])
        if device := _device_that_cut(folder, actor, ops):
            message += f"; the device {device} did that"
            details["device"] = device
        yield LOST_OPS.finding(
            message, path=path, hint=hint, details=details, keys=map(lost_key, ops)
        )
    for uncopied in folder.loss.without_copy:
        yield _lost_without_copy(folder, uncopied, needs_path=needs_path)


def _missing(folder: FolderContext, actor: str, stamps: Sequence[str]) -> str:
    """Alerts repeat this, so it must hold no text of a note."""
    first, last = day_of(stamps[0]), day_of(stamps[-1])
    when = f"on {first}" if first == last else f"from {first} to {last}"
    if actor == folder.actor:
        return f"{changes_are(len(stamps), f'made on this device {when}')} missing from the logs"
    # Not "on another device": this one may have written that log before it began a new one.
    return f"{changes_are(len(stamps), f'made {when}')} missing from ops/{log_name(actor)}"


def _device_that_cut(folder: FolderContext, actor: str, lost: Sequence[Op]) -> str | None:
    devices, key, name = folder.loss_devices, lost_key(lost[-1]), log_name(actor)
    logs = [log for log in folder.logs if log.actor == actor]
    # Of an actor with a log for each page, no one file tells.
    if devices.would_ask(key) and all(log.name == name for log in logs):
        devices.ask_about_log(key, f"ops/{name}", next(iter(logs), None), lost)
    return devices.name(key)


def _lost_without_copy(
    folder: FolderContext, uncopied: LossWithoutCopy, *, needs_path: bool
) -> Finding:
    """A loss that this device can tell of, but cannot undo by itself."""
    path = f"ops/{log_name(uncopied.actor)}"
    first, last = day_of(uncopied.times[0]), day_of(uncopied.times[-1])
    details = {"count": len(uncopied.times), "actor": uncopied.actor, "first": first, "last": last}
    details |= {"pages": [], "snapshot": uncopied.snapshot}
    severity = Severity.ERROR
    if uncopied.snapshot:
        message = f"{uncopied.snapshot} includes changes up to {last} that are missing from {path}"
        hint = "If the snapshot only synced before its log, this clears when the log arrives."
    else:
        message = _missing(folder, uncopied.actor, uncopied.times)
        hint = "Local copies were off, so this device has no copy."
    if uncopied.may_be_on_its_way:
        severity = Severity.INFO
    else:
        accept = accept_command(folder, LOST_OPS, path if needs_path else None)
        hint += (
            " Another device that had them can salvage them, and"
            f" {folder.command('salvage --from BACKUP')} takes them from a backup."
            f" If they are nowhere, {accept}; text that is still in a page file stays there."
        )
    return LOST_OPS.finding(
        message, path=path, hint=hint, details=details, severity=severity, keys=uncopied.keys
    )


def _by_actor(ops: Sequence[Op]) -> list[tuple[str, list[Op]]]:
    groups: dict[str, list[Op]] = {}
    for op in ops:
        groups.setdefault(op.actor, []).append(op)
    return sorted(groups.items())


def describe_ops(folder: FolderContext, ops: Sequence[Op]) -> dict[str, object]:
    from outl_fs.outline.rescue import ops_by_page

    pages = ops_by_page(folder.index, folder.index.ops_of, ops)
    return {
        "count": len(ops),
        "actor": ops[0].actor,
        "first": day_of(ops[0].stamp),
        "last": day_of(ops[-1].stamp),
        "pages": sorted(slug for slug in pages if slug is not None),
    }


CHECKS = (
    Check("Logs", check_presence, (MISSING, NO_OPS, UNREADABLE)),
    Check("Logs", check_lines, (BAD_LINE, TORN_TAIL, GLUED, FOREIGN_OP)),
    Check("Logs", check_line_endings, (CRLF,)),
    Check("Logs", check_stamps, (FUTURE_STAMP,)),
    Check("Logs", check_forks, (FORKED,)),
    Check("Logs", check_lost, (LOST_OPS,)),
)
