"""The job as one marked line of the user's crontab."""

import re
import shlex

from outl_fs.catalog.schedule import Job
from outl_fs.errors import OutlError
from outl_fs.schedule.schedulers.base import (
    attempt,
    call,
    failure,
    find_program,
    require_program,
)
from outl_fs.schedule.schedulers.invocation import Invocation

# Vixie cron's descendants refuse a longer command, or cut it short.
_LONGEST_COMMAND = 990
# How `crontab -l` says that the user has none. The second wording is BusyBox's.
_NO_CRONTAB = re.compile(
    rb"(crontab: )?no crontab for .*|crontab: can't open '[^/']*': No such file or directory"
)


class Cron:
    def __init__(self, name: str) -> None:
        self._comment = f" # {name}"

    def require(self) -> None:
        require_program("crontab")

    def render(self, job: Job, invocation: Invocation) -> dict[str, str]:
        settings = [f"{name}={_quoted(value)}" for name, value in invocation.environment.items()]
        command = " ".join([*settings, *map(_quoted, invocation.arguments)]) + self._comment
        if (length := len(command.encode())) > _LONGEST_COMMAND:
            message = f"the job's command takes {length} bytes, and cron allows {_LONGEST_COMMAND}"
            hint = "Shorten the paths in the OUTL_ and XDG_ variables, or use another --scheduler."
            raise OutlError("INVALID_ARG", message, hint)
        hour = "*" if job.every == "hourly" else job.hour
        weekday = job.weekday if job.every == "weekly" else "*"
        return {"crontab": f"{job.minute} {hour} * * {weekday} {command}\n"}

    def install(self, rendered: dict[str, str]) -> list[str]:
        self._rewrite(rendered["crontab"].encode())
        if _daemon_is_running():
            return []
        return ["no cron daemon seems to be running. Start one."]

    def remove(self) -> list[str]:
        self._rewrite(b"")
        return []

    def has_traces(self) -> bool:
        return find_program("crontab") is not None and self.is_active()

    def is_active(self) -> bool:
        return any(map(self._is_ours, _read_lines()))

    def _is_ours(self, line: bytes) -> bool:
        return line.rstrip().endswith(self._comment.encode()) and not line.lstrip().startswith(b"#")

    def _rewrite(self, ours: bytes) -> None:
        """Replace our line of the crontab, or remove it if `ours` is empty."""
        lines = _read_lines()
        # In the same place, because a setting such as MAILTO holds for the lines below it.
        place = next((n for n, line in enumerate(lines) if self._is_ours(line)), len(lines))
        wanted = [line for line in lines if not self._is_ours(line)]
        if ours:
            wanted.insert(place, ours)
        if wanted != lines:
            content = b"".join(line.removesuffix(b"\n") + b"\n" for line in wanted)
            call("crontab", "-", stdin=content)


def _quoted(word: str) -> str:
    # Crons differ on a backslash before another or before %, so an empty quote follows each.
    return shlex.quote(word).replace("\\", "\\''").replace("%", "\\%")


def _read_lines() -> list[bytes]:
    done = attempt("crontab", "-l")
    if done.returncode == 0:
        return re.findall(rb"[^\n]*\n|[^\n]+", done.stdout)
    if done.returncode == 1 and not done.stdout and _NO_CRONTAB.fullmatch(done.stderr.strip()):
        return []
    raise failure(done)


def _daemon_is_running() -> bool:
    import psutil

    return any("cron" in (each.info["name"] or "") for each in psutil.process_iter(["name"]))
