"""Checks of what outl's apps keep beside the logs: indexes, locks, orphans.log and backups."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from outl_fs.backup.store import KEEP_NEWEST, KEEP_SECONDS
from outl_fs.doctor.checks.logs.wording import evidence
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import Skipped, cause_of
from outl_fs.oplog.listing import actor_of, is_sharded, log_name
from outl_fs.oplog.offsets import offsets_problem
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.sync.placeholders import is_dataless, stands_for, would_download
from outl_fs.system import locks, ulid
from outl_fs.system.files import entries_of, is_folder, open_regular, signature, status_of
from outl_fs.system.lock_table import exclusive_holders
from outl_fs.system.trees import remove_tree, walk_tree

PRUNE_BACKUP = RepairKind("prune_backup", "delete", "deleted", "expired backup")

_BACKUPS = ".outl/repair-backup"

BAD_INDEX = Kind(
    "log.bad-index",
    severities=(Severity.WARN,),
    many="of outl's index files do not match their logs",
    cause="An `.idx` file in `ops/` cannot be read or does not match its log. "
    "outl-fs does not use it.",
    cure="Close outl's apps and delete that `.idx` file. They build it again.",
)
ACTOR_BUSY = Kind(
    "log.actor-busy",
    severities=(Severity.INFO,),
    many="logs are in use",
    cause="A running program holds the right to append to a log. This is seen only on Linux.",
    cure="None is needed: other writers use a second log meanwhile. "
    "It ends when that program does.",
)
LOCKED = Kind(
    "workspace.locked",
    severities=(Severity.WARN, Severity.INFO),
    many="workspaces cannot be opened",
    cause="The lock that every outl program shares, `.outl/.lock`, cannot be taken.",
    cure="Close the program that holds it, or make it an ordinary file that you can read.",
)
ORPHANS = Kind(
    "page.orphans",
    severities=(Severity.INFO,),
    many="workspaces have entries in orphans.log",
    cause="`.outl/orphans.log` lists blocks that outl's apps trashed in an import, "
    "or lines that they could not read.",
    cure="Copy out what you still need, then empty the file.",
)
OLD_BACKUP = Kind(
    "workspace.backup-old",
    severities=(Severity.INFO,),
    many="of outl's repair backups have expired",
    cause="A folder in `.outl/repair-backup` is over 14 days old and outside the newest 10.",
    cure="`outl doctor --repair` deletes it, unless it holds pages: delete those yourself.",
)


def _in_ops(folder: FolderContext, pattern: str) -> list[re.Match[str]]:
    matches = (re.fullmatch(pattern, entry.name) for entry in entries_of(folder.layout.ops))
    return [match for match in matches if match]


def check_indexes(folder: FolderContext) -> Iterator[Finding]:
    for match in _in_ops(folder, rf"\.ops-({ulid.PATTERN})(\.nodes)?\.idx"):
        try:
            problem = _index_problem(folder, folder.layout.ops / match[0], log_name(match[1]))
        except OSError as error:
            problem = f"cannot be read ({cause_of(error)})"
        if problem:
            path = f"ops/{match[0]}"
            yield BAD_INDEX.finding(f"{path} {problem}", path=path, hint=BAD_INDEX.cure)


def _index_problem(folder: FolderContext, file: Path, log: str) -> str | None:
    read, status = folder.index.progress().get(log), status_of(file)
    if status is None or is_dataless(status) or log in folder.replica.listing.unavailable:
        return None
    if is_sharded(folder.layout.ops, actor_of(log) or ""):
        return None  # It may be that of the log that was split. outl builds it anew by itself.
    if read is None:
        return f"lists changes of {log}, which is not here" if status.st_size else None
    read = read._replace(ops=read.ops + len(folder.loss.newer.get(f"ops/{log}", ())))
    examine = partial(offsets_problem, file, folder.layout.ops / log, read)
    if not (signature(status) and read.signature):
        return examine()
    version = f"{signature(status)} {read.signature}"
    problem: str | None = folder.index.memo(f"{file.name} problem", version, examine)
    return problem


def check_actor_locks(folder: FolderContext) -> Iterator[Finding]:
    matches = _in_ops(folder, rf"\.lock-({ulid.PATTERN})")
    actors = {str(folder.layout.ops / match[0]): match[1] for match in matches}
    for file, process in exclusive_holders(actors).items():
        message = f"process {process} has ops/{log_name(actors[file])} open for writing"
        path, details = f"ops/.lock-{actors[file]}", {"actor": actors[file], "pid": process}
        yield ACTOR_BUSY.finding(message, path=path, hint=ACTOR_BUSY.cure, details=details)


def check_shared_lock(folder: FolderContext) -> Iterator[Finding]:
    path, severity, hint = ".outl/.lock", Severity.WARN, LOCKED.cure
    if not folder.is_workspace or would_download(folder.layout.root / path):
        return
    try:
        with open_regular(folder.layout.root / path) as file:
            if locks.try_lock(file.fileno(), shared=True):
                return
        message = f"another program holds {path} exclusively, so outl cannot open the workspace"
    except FileNotFoundError:
        return
    except OSError as error:
        message = f"{path} cannot be locked ({cause_of(error)})"
        if error.errno in locks.NO_LOCKS_HERE and error.filename is None:
            severity = Severity.INFO
            hint = "outl-fs works here. For outl's apps, move the workspace to a local disk."
    yield LOCKED.finding(message, path=path, hint=hint, severity=severity)


def check_orphans(folder: FolderContext) -> Iterator[Finding]:
    status = status_of(folder.layout.orphans) if folder.is_workspace else None
    if status and status.st_size:
        path = ".outl/orphans.log"
        message = f"{path} is not empty{evidence(folder, _first_line(folder.layout.orphans))}"
        yield ORPHANS.finding(message, path=path, hint=ORPHANS.cure)


def _first_line(file: Path) -> str:
    with suppress(OSError):
        if not would_download(file):
            with open_regular(file) as opened:
                return opened.readline(1024).decode(errors="replace")
    return ""


def check_repair_backups(folder: FolderContext) -> Iterator[Finding]:
    if not folder.is_workspace or any(map(folder.layout.leads_out, (".outl", _BACKUPS))):
        return
    backups = folder.layout.root / _BACKUPS
    for name in _expired(backups):
        path, repair = f"{_BACKUPS}/{name}", None
        if _may_hold_pages(backups / name):
            message = f"{path} has expired, but is kept: its pages may exist nowhere else"
            hint = "Copy out what you still need, then delete that folder."
        else:
            message = f"{path} has expired"
            hint = f"{folder.command('doctor --repair')} deletes it."
            repair = Repair(PRUNE_BACKUP, path, f"delete {path}", partial(_prune, backups / name))
        yield OLD_BACKUP.finding(message, path=path, hint=hint, repair=repair)


def _expired(backups: Path) -> list[str]:
    generations = [
        entry
        for entry in entries_of(backups)
        if re.match(r"\d{8}T\d{6}", entry.name) and is_folder(entry)
    ]
    limit = time.time() - KEEP_SECONDS
    return [each.name for each in generations[:-KEEP_NEWEST] if each.stat().st_mtime <= limit]


def _may_hold_pages(generation: Path) -> bool:
    try:
        names = [node.path.name for node in walk_tree(generation) if not node.is_directory]
    except OSError:
        return True
    return any((stands_for(name) or name).lower().endswith((".md", ".outl")) for name in names)


def _prune(generation: Path) -> None:
    if generation.name not in _expired(generation.parent) or _may_hold_pages(generation):
        raise Skipped(f"{generation} has changed or gone since it was listed")
    remove_tree(generation)


CHECKS = (
    Check("Logs", check_indexes, (BAD_INDEX,)),
    Check("Logs", check_actor_locks, (ACTOR_BUSY,)),
    Check("Logs", check_shared_lock, (LOCKED,)),
    Check("Logs", check_orphans, (ORPHANS,)),
    Check("Logs", check_repair_backups, (OLD_BACKUP,)),
)
