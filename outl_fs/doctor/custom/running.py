"""Running a check from a private copy of its code, within limits."""

import codecs
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.doctor.custom.code import ENTRY_POINT, INSIDE_A_CHECK, Code
from outl_fs.errors import cause_of

TIMEOUT_SECONDS = 30.0
OUTPUT_LIMIT = 1 << 20
_GLANCE_SECONDS = 0.02


class Ran(NamedTuple):
    stdout: bytes
    stderr: bytes
    failure: str | None  # Follows the check's name in a sentence.


def run_code(code: Code, root: Path) -> Ran:
    if os.name != "posix":
        return Ran(b"", b"", "cannot be run on this system")
    try:
        with tempfile.TemporaryDirectory(prefix="outl-check-", ignore_cleanup_errors=True) as made:
            _write_copy(code, Path(made))
            return _run_in(Path(made), root)
    except OSError as error:
        cause = _flaw_in_first_line(code) or cause_of(error)
        return Ran(b"", b"", f"could not be started: {cause}")


def _flaw_in_first_line(code: Code) -> str | None:
    """The system blames these on a missing file, or on the format of the program."""
    script = next((each.content for each in code.members if each.path == ENTRY_POINT), None) or b""
    if script.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return f"`{ENTRY_POINT}` starts with a byte order mark; save it as UTF-8 without one"
    if script.startswith(b"#!") and b"\r" in script.partition(b"\n")[0]:
        return f"`{ENTRY_POINT}` has CRLF or CR line ends; save it with LF"
    return None


def _write_copy(code: Code, directory: Path) -> None:
    for member in code.members:
        path = directory / member.path
        if member.content is None:
            path.mkdir(0o700)
            continue
        # Exclusive, since two names may be one file on this filesystem.
        with open(path, "xb") as file:
            file.write(member.content)
        path.chmod(0o700 if member.is_executable else 0o600)


def _run_in(directory: Path, root: Path) -> Ran:
    with subprocess.Popen(
        [directory / ENTRY_POINT, root],
        # Not the root, where an import or a relative path would find code that nobody approved.
        cwd=directory,
        env={**os.environ, "OUTL_WORKSPACE": str(root), INSIDE_A_CHECK: "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        stdout, stderr = bytearray(), bytearray()
        try:
            failure = _follow(process, stdout, stderr)
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
    return Ran(bytes(stdout), bytes(stderr), failure)


def _follow(process: "subprocess.Popen[bytes]", stdout: bytearray, stderr: bytearray) -> str | None:
    """Gather output until the check ends, though a child of its own may hold the pipes open."""
    assert process.stdout and process.stderr
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while time.monotonic() < deadline:
            status = process.poll()
            ready = selector.select(_GLANCE_SECONDS if status is None else 0)
            if status is not None and not ready:
                return _failure_of(status)
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            if len(stdout) + len(stderr) > OUTPUT_LIMIT:
                stdout.clear()
                return f"printed more than {OUTPUT_LIMIT >> 20} MiB, and was stopped"
    return f"did not finish in {TIMEOUT_SECONDS:g} s, and was stopped"


def _failure_of(status: int) -> str | None:
    if status < 0:
        return f"was killed by signal {-status}"
    return f"exited with status {status}" if status else None
