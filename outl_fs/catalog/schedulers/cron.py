"""The job as one marked line of the user's crontab. The job itself restarts the watcher."""

import getpass
import os
import re
import shlex
import subprocess

from outl_fs.catalog.schedule import Job
from outl_fs.catalog.schedulers.base import (
    attempt,
    call,
    failure,
    job_name,
    require_program,
)
from outl_fs.catalog.schedulers.invocation import Invocation
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system.programs import find_program

# Vixie cron's descendants refuse a longer command, or cut it short.
_LONGEST_COMMAND = 990
# How `crontab -l` says that the user has none. The second wording is BusyBox's.
_NO_CRONTAB = re.compile(
    rb"(crontab: )?no crontab for .*|crontab: can't open '[^/']*': No such file or directory"
)


class Cron:
    def __init__(self, store: DeviceStore) -> None:
        self._comment = f" # {job_name(store)}"

    def require(self) -> None:
        require_program("crontab")

    def render(self, job: Job, run: Invocation, watch: Invocation | None) -> dict[str, str]:
        settings = [f"{name}={_quoted(value)}" for name, value in run.environment.items()]
        command = " ".join([*settings, *map(_quoted, run.arguments)]) + self._comment
        if (length := len(command.encode())) > _LONGEST_COMMAND:
            message = f"the job's command takes {length} bytes, and cron allows {_LONGEST_COMMAND}"
            hint = "Shorten the paths in the OUTL_ and XDG_ variables, or use another --scheduler."
            raise OutlError("INVALID_ARG", message, hint)
        hour = "*" if job.every == "hourly" else job.hour
        weekday = job.weekday if job.every == "weekly" else "*"
        return {"crontab": f"{job.minute} {hour} * * {weekday} {command}\n"}

    def install(self, rendered: dict[str, str]) -> list[str]:
        self._rewrite(rendered["crontab"].encode())
        if daemon_is_running():
            return []
        return ["no cron daemon seems to be running. Start one."]

    def start_watcher(self, watch: Invocation) -> None:
        # With none of our streams, or cron would wait for it before it mails the job's output.
        subprocess.Popen(
            watch.arguments,
            env=os.environ | watch.environment,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def remove(self) -> list[str]:
        self._rewrite(b"")
        return []

    def has_traces(self) -> bool:
        return find_program("crontab") is not None and self.is_active()

    def is_active(self) -> bool:
        return any(map(self._is_ours, _read_lines()))

    def mail_address(self) -> str | None:
        if find_mailer() is None:
            return None
        address = getpass.getuser()
        for line in _read_lines():
            if self._is_ours(line):
                break
            if setting := re.match(rb"\s*MAILTO\s*=(.*)", line):
                address = os.fsdecode(setting[1].strip(b" \t\r\"'"))
        return address or None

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


def find_mailer() -> str | None:
    """Without it, cron discards a job's output."""
    return find_program("sendmail") or find_program("/usr/sbin/sendmail")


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


def daemon_is_running() -> bool:
    import psutil

    return any("cron" in (each.info["name"] or "") for each in psutil.process_iter(["name"]))
