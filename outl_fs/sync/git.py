"""Asking git about a path, without letting the repository run anything."""

import os
from typing import NamedTuple

_TIMEOUT_SECONDS = 2
# Reading the index can start a file monitor, and in a partial clone it can start a fetch.
_HARMLESS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "protocol.allow=never")


class _Answer(NamedTuple):
    status: int
    output: bytes


def is_ignored(work_tree: str, relative_path: str) -> bool | None:
    """Whether git ignores a path and does not track it. None if git gives no answer."""
    answer = _ask(work_tree, "check-ignore", "-q", "--", f"./{relative_path}")
    if answer is None or answer.status not in (0, 1):
        return None
    return answer.status == 0


def tracks(work_tree: str, relative_path: str, repository: str | None = None) -> bool:
    """Whether the index holds this file, or any file under this folder."""
    options = (f"--git-dir={repository}", "--work-tree=.") if repository else ()
    answer = _ask(work_tree, *options, "--literal-pathspecs", "ls-files", "--", relative_path)
    return answer is not None and bool(answer.output)


def _ask(work_tree: str, *arguments: str) -> _Answer | None:
    import subprocess  # Costs every `doctor` 2 ms, and few of them ask git.

    settings = [word for setting in _HARMLESS for word in ("-c", setting)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "-C", work_tree, "--no-pager", "--no-optional-locks", *settings, *arguments],
            env=environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return _Answer(done.returncode, done.stdout)
