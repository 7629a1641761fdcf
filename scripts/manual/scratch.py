"""Running the program on a throwaway device, whose reports are the same on every machine."""

import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from outl_fs.cli.main import run
from outl_fs.system import host, ulid

_HOST = host.host_from("0123456789abcdef0123456789abcdef")


@contextmanager
def scratch_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        environment = {"HOME": str(home), "OUTL_DEVICE_DIR": str(home / "store"), "TERM": "xterm"}
        with (
            patch.dict(os.environ, environment, clear=True),
            patch.object(host, "this_host", lambda: _HOST),
            patch.object(host, "in_container", lambda: False),
            chdir(home),
        ):
            yield home


def outl(*arguments: str, status: int | None = 0, terminal: bool = False) -> str:
    """What a command prints. Its exit status is checked unless `status` is None."""
    printed, complaints = io.BytesIO(), io.StringIO()
    stdout = io.TextIOWrapper(printed, encoding="utf-8", write_through=True)
    with (
        patch.object(stdout, "isatty", lambda: terminal),
        redirect_stdout(stdout),
        redirect_stderr(complaints),
    ):
        exited = run(arguments)
    assert status in (None, exited), (arguments, printed.getvalue(), complaints.getvalue())
    return printed.getvalue().decode()


def with_fixed_ids_and_dates(text: str) -> str:
    text = re.sub(rf"\b{ulid.PATTERN}\b", "01KD8Q4V7N2XG5RB9TMC3HW6ZE", text)
    text = re.sub(r"\b\d{8}T\d{6}Z", "20260314T093000Z", text)
    text = re.sub(r"\b\d\d:\d\d:\d\d\b", "09:30:00", text)
    return re.sub(r"\b\d{4}-\d\d-\d\d\b", "2026-03-14", text)
