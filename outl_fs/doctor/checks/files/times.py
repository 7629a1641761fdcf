"""Files whose modification time cannot be right."""

import posixpath
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.checks.files.losses import PATHS_LISTED
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.system.text import counted, first_few, shell_word, short_hash
from outl_fs.system.times import DAY

BAD_TIME = Kind(
    "file.bad-time",
    severities=(Severity.WARN,),
    many="sets of files have impossible dates",
    cause="Files are dated 1970 or earlier, or more than a day ahead. Sync tools go by dates to "
    "choose between two versions, and some refuse such files.",
    cure="Check each device's clock, then give the files today's date with `touch`.",
)


def check_times(folder: FolderContext) -> Iterator[Finding]:
    """One finding for them all. Accepting is by file, so it gets one for each."""
    paths = sorted(folder.scan.bad_times)
    if folder.options.in_full:
        yield from (_finding(folder, [path]) for path in paths)
    elif paths:
        yield _finding(folder, paths)


def _finding(folder: FolderContext, paths: list[str]) -> Finding:
    times, now_ns = folder.scan.bad_times, time.time() * 1e9
    ahead = [times[path] for path in paths if times[path] > now_ns]
    dates = []
    if len(ahead) < len(paths):
        dates.append("1970 or earlier")
    if ahead:
        days = counted(round((max(ahead) - now_ns) / 1e9 / DAY), "day")
        dates.append(f"{days} ahead" if len(paths) == 1 else f"up to {days} ahead")
    dated = f"dated {', or '.join(dates)}"
    only = paths[0] if len(paths) == 1 else None
    if only:
        message = f"{only} is {dated}"
    else:
        message = f"{counted(len(paths), 'file')} are {dated}: {first_few(paths)}"
    return BAD_TIME.finding(
        message,
        path=posixpath.commonpath(paths) or None,
        hint=f"Sync may let the wrong version win. Check each device's clock, then "
        f"{_cure(folder, only)}. If it was meant: {accept_command(folder, BAD_TIME, only)}.",
        details={"count": len(paths), "ahead": len(ahead), "paths": paths[:PATHS_LISTED]},
        keys=(short_hash(f"{BAD_TIME.id} {path} {times[path]}") for path in paths),
    )


def _cure(folder: FolderContext, only: str | None) -> str:
    root = folder.layout.root
    if sys.platform == "win32":
        return f"run in PowerShell `{_powershell_cure(root, only)}`"
    if only:
        return f"run `touch -c {shell_word(root / only)}`"
    tomorrow = time.strftime("%Y-%m-%d", time.localtime(time.time() + DAY))
    wrong = rf"\( ! -newermt 1971-01-02 -o -newermt {tomorrow} \)"
    return f"run `find {shell_word(root)} -type f {wrong} -exec touch -c {{}} +`"


def _powershell_cure(root: Path, only: str | None) -> str:
    touch = "ForEach-Object { $_.LastWriteTime = Get-Date }"
    if only:
        return f"Get-Item -Force -LiteralPath {shell_word(root / only)} | {touch}"
    files = f"Get-ChildItem -Force -Recurse -File -LiteralPath {shell_word(root)}"
    wrong = "$_.LastWriteTime.Year -le 1970 -or $_.LastWriteTime -gt (Get-Date).AddDays(1)"
    return f"{files} | Where-Object {{ {wrong} }} | {touch}"


CHECKS = (Check("Files", check_times, (BAD_TIME,)),)
