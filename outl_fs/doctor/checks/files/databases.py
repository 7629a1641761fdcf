"""Live SQLite databases that a sync tool is carrying."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.sync.detect import Detected
from outl_fs.sync.exclusion import is_excluded
from outl_fs.sync.providers import PROVIDERS

_ENDINGS = ("", "-wal", "-shm", "-journal")

DATABASE = Kind(
    "sync.database",
    severities=(Severity.WARN,),
    many="live databases are being synced",
    cause="An SQLite database has its `-wal` file beside it in a synced folder. Sync carries the "
    "two at different moments, which can corrupt it.",
    cure="Exclude the database and its `-wal` and `-shm` files from sync, as the hint says.",
)


def check_databases(folder: FolderContext) -> Iterator[Finding]:
    tools = [each for each in folder.providers if PROVIDERS[each.provider].role == "client"]
    for path in sorted(folder.scan.databases):
        file = folder.layout.root / path
        for tool in tools:
            if is_excluded(tool, file) and is_excluded(tool, Path(f"{file}-wal")):
                continue
            message = f"{PROVIDERS[tool.provider].name} syncs {path}, a database that is in use"
            yield DATABASE.finding(
                message,
                path=path,
                hint=f"That can corrupt it. {_exclusion(tool, file)} "
                f"If you have seen to it another way: {accept_command(folder, DATABASE, path)}.",
                details={"provider": tool.provider},
                subject=message,
            )


def _exclusion(tool: Detected, file: Path) -> str:
    """One line with a wildcard, unless that would stop another file from syncing too."""
    provider, within = PROVIDERS[tool.provider], Path(os.path.relpath(file, tool.root)).as_posix()
    own = {file.name + ending for ending in _ENDINGS}
    matched = glob.glob(f"{glob.escape(file.name)}*", root_dir=file.parent)
    if provider.excludes_by_glob and own.issuperset(matched):
        return provider.exclude_advice(within, "*")
    advice = provider.exclude_advice(within)
    return f"{advice} Do the same for {file.name}-wal and {file.name}-shm."


CHECKS = (Check("Sync", check_databases, (DATABASE,)),)
