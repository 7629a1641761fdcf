"""Running a command under strace: listing the calls that change files, and breaking one."""

import os
import re
import shutil
from collections import Counter
from typing import NamedTuple

from tests.support.machine import Machine

FAULTS = ("signal=KILL", "error=EIO", "error=ENOSPC")
# Found early, because the stand-in schedulers empty PATH.
_STRACE = shutil.which("strace")
_CHANGING = (
    "/^(open(at)?|p?write(v|64)?|f(data)?sync|syncfs|rename(at2?)?|(un|sym)?link(at)?|mkdir(at)?"
    "|rmdir|f?truncate|fallocate|[fl]?ch(mod|own)(at)?|utimensat|[fl]?(set|remove)xattr"
    "|sendfile|copy_file_range)$"
)


class Call(NamedTuple):
    name: str
    number: int
    """Its place among all calls of that name, which is how strace counts."""
    paths: list
    line: str


def _paths_in(name, arguments):
    if "write" in name or "xattr" in name or '"' not in arguments:
        return re.findall(r'^(?:\d+<|")([^>"]*)', arguments)
    named = re.findall(r'(?:<([^>]*)>, )?"([^"]*)"', arguments)
    return [os.path.join(folder, path) for folder, path in named]


def changing_calls(trace, folder):
    counts = Counter()
    for line in trace.splitlines():
        name, _, arguments = line.partition("(")
        counts[name] += 1
        paths = _paths_in(name, arguments)
        only_opens = name.startswith("open") and not re.search("O_CREAT|O_TRUNC", line)
        if not only_opens and any(f"{path}/".startswith(f"{folder}/") for path in paths):
            yield Call(name, counts[name], paths, line)


class Rig:
    """A folder that holds a whole device and its notes, and can be put back as it was."""

    def __init__(self, machine, trace):
        self.machine, self.trace, self.folder = machine, trace, machine.home.parent
        self._saved = self._contents()

    def _contents(self):
        return {
            path: path.is_file() and (path.read_bytes(), path.stat())
            for path in sorted(self.folder.rglob("*"))
        }

    def put_back(self):
        # In place, since a copy of a workspace is another workspace, with another actor.
        for path in sorted(self.folder.rglob("*"), reverse=True):
            if path not in self._saved:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path, saved in self._saved.items():
            if not saved:
                path.mkdir(0o700, exist_ok=True)
                continue
            # Even if unchanged, so that every run meets the same ctimes and makes the same calls.
            content, status = saved
            path.write_bytes(content)
            path.chmod(status.st_mode)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def run(self, command, *options):
        """The outcome, and the calls by which the main thread changed files."""
        prefix = [_STRACE, "-qq", "-y"]
        traced = Machine(self.machine.home, [*prefix, "-o", self.trace, "-e", _CHANGING, *options])
        traced.environment = self.machine.environment
        done = traced.run(*command, status=None, cwd=self.folder)
        return done, list(changing_calls(self.trace.read_text(), self.folder))

    def run_with_fault(self, command, call, fault):
        """The outcome, and the changing call that was struck, if one was."""
        done, calls = self.run(command, "-e", f"inject={call.name}:{fault}:when={call.number}")
        struck = [each for each in calls if each.line.endswith(("(INJECTED)", "= ?"))]
        return done, struck[0] if struck else None
