"""What the schedulers have in common."""

import os
import subprocess
import sys
from tempfile import TemporaryFile
from typing import IO, Protocol

from outl_fs.catalog.schedule import Job
from outl_fs.catalog.schedulers.invocation import Invocation
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system.programs import find_program
from outl_fs.system.text import short_hash

_PATIENCE_SECONDS = 30


class Scheduler(Protocol):
    """One store's job and watcher with one scheduler. `install` and `remove` return notices."""

    def require(self) -> None:
        """Raise unless a job can be installed here."""

    def render(self, job: Job, run: Invocation, watch: Invocation | None) -> dict[str, str]:
        """What would be written, by where it goes."""

    def install(self, rendered: dict[str, str]) -> list[str]:
        """Also removes the watcher, if that was not rendered."""

    def start_watcher(self, watch: Invocation) -> None:
        """Start the installed watcher, which is not running."""

    def remove(self) -> list[str]: ...

    def has_traces(self) -> bool:
        """Whether there is anything to remove, even if it no longer fires."""

    def is_active(self) -> bool:
        """Whether the job will fire. Raises if that cannot be told."""

    def mail_address(self) -> str | None:
        """Where what the job prints is mailed, if anywhere."""


def job_name(store: DeviceStore) -> str:
    return f"outl-fs-{short_hash(os.path.realpath(store.directory))[:12]}"


def require_program(name: str) -> str:
    if program := find_program(name):
        return program
    hint = "Install it, or choose another --scheduler."
    raise OutlError("NO_SCHEDULER", f"there is no `{name}` on PATH", hint)


def attempt(name: str, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Run a scheduler's program, whatever its exit status."""
    # Messages are matched in English, and Debian's crontab can be told to list its own header.
    environment = os.environ | {"LC_ALL": "C", "CRONTAB_NOHEADER": "Y"}
    command = [require_program(name), *arguments]

    def run(out: int | IO[bytes], err: int | IO[bytes]) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            command, input=stdin, stdout=out, stderr=err, env=environment, timeout=_PATIENCE_SECONDS
        )

    try:
        if sys.platform != "win32":
            return run(subprocess.PIPE, subprocess.PIPE)
        # There, a helper that the program starts can hold a pipe open, and no timeout ends that.
        with TemporaryFile() as out, TemporaryFile() as err:
            status = run(out, err).returncode
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(command, status, out.read(), err.read())
    except subprocess.TimeoutExpired:
        message = f"`{name}` gave no answer in {_PATIENCE_SECONDS} seconds"
        raise OutlError("SCHEDULER_FAILED", message, "Try again later.") from None


def failure(done: subprocess.CompletedProcess[bytes]) -> OutlError:
    """The error for a command that failed, quoting what it printed."""
    cause = " ".join(done.stderr.decode(errors="replace").split()).rstrip(".")
    if not cause:
        cause = f"exit status {done.returncode}"
    return OutlError(
        "SCHEDULER_FAILED",
        f"`{' '.join(done.args)}` failed: {cause}",
        "Put that right and run the command again, or choose another --scheduler.",
    )


def call(name: str, *arguments: str, stdin: bytes = b"") -> None:
    """Run a scheduler's program, and raise if it fails."""
    done = attempt(name, *arguments, stdin=stdin)
    if done.returncode:
        raise failure(done)
