"""Running commands on one workspace inside the test's process, which is much quicker."""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from unittest.mock import patch

from outl_fs.cli.main import run


class Commands:
    def __init__(self, root):
        self.root = root
        self.run("init")

    def run(self, *arguments, status=0, stdin=b""):
        """The bytes on stdout. What went to stderr is kept in `self.stderr`."""
        out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="\n"), io.StringIO()
        pipe = io.TextIOWrapper(io.BytesIO(stdin))
        with redirect_stdout(out), redirect_stderr(err), patch.object(sys, "stdin", pipe):
            exited = run(["-w", str(self.root), *arguments])
        out.flush()
        self.stderr = err.getvalue()
        assert exited == status, (out.buffer.getvalue(), self.stderr)
        return out.buffer.getvalue()

    def data(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))["data"]

    def refusal(self, *arguments, **options):
        """The error code of a command, which must not have written any op."""
        before = self.logs()
        envelope = json.loads(self.run(*arguments, "--json", status=1, **options))
        assert self.logs() == before
        return envelope["error"]["code"]

    def logs(self):
        return {log.name: log.read_bytes() for log in self.root.glob("ops/*.jsonl")}


def data_or_code(capfd, *arguments, status=0):
    """A command's data, or else its error code. It needs no workspace."""
    assert run([*arguments, "--json"]) == status
    envelope = json.loads(capfd.readouterr().out)
    return envelope["data"] or envelope["error"]["code"]


def on_a_terminal(machine, *arguments):
    """What the installed command writes to a terminal, on either stream."""
    ours, theirs = os.openpty()
    process = machine.start(*arguments, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux reports the end as EIO.
        while chunk := os.read(ours, 65536):
            shown += chunk
    os.close(ours)
    assert process.wait() == 0, shown
    return shown.decode().replace("\r\n", "\n")
