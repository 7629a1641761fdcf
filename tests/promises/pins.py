"""Comparing what the program offers with the lines pinned in this folder."""

import os
from pathlib import Path

FOLDER = Path(__file__).parent


def pinned(file):
    return set(file.read_text(encoding="utf-8").splitlines()) if file.exists() else set()


def hold_to(name, offered):
    """With PIN=1, new lines are pinned. Nothing but an edit by hand removes one."""
    file, offered = FOLDER / f"{name}.txt", set(offered)
    promised = pinned(file)
    broken, added = sorted(promised - offered), sorted(offered - promised)
    assert not broken, "\n".join([f"{file.name} promises these, so bring them back:", *broken])
    if added and os.environ.get("PIN") == "1":
        file.write_text("".join(f"{line}\n" for line in sorted(offered)), encoding="utf-8")
        return
    test_file = os.environ["PYTEST_CURRENT_TEST"].partition("::")[0]
    assert not added, "\n".join([f"To promise these, run: PIN=1 scripts/test {test_file}", *added])
