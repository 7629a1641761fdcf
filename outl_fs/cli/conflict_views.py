"""How conflict copies and their differences are shown."""

import os
from pathlib import Path

from outl_fs.cli.app import App
from outl_fs.cli.output import say
from outl_fs.conflicts.difference import Difference
from outl_fs.conflicts.finder import Conflict
from outl_fs.system.markers import enclosing_workspace
from outl_fs.system.text import printable

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def folder_to_search(app: App, path: str | None) -> Path:
    """Never the workspace that was last opened: someone standing in a vault means the vault."""
    is_named = path is not None or app.workspace is not None or os.environ.get("OUTL_WORKSPACE")
    named = app.find_folder(path) if is_named else None
    return named or enclosing_workspace(Path.cwd()) or Path.cwd()


def conflict_data(conflict: Conflict, root: Path) -> dict[str, object]:
    recognised = conflict.copy.recognised
    return {
        "path": conflict.path.relative_to(root).as_posix(),
        "provider": recognised.provider,
        "date": recognised.date,
        "relation": conflict.relation,
        "probable": recognised.is_probable,
        "ambiguous": conflict.is_ambiguous,
        "directory": conflict.copy.is_directory,
        "in_git": conflict.in_git,
    }


def summary(conflict: Conflict) -> str:
    recognised = conflict.copy.recognised
    doubt = "ambiguous" if conflict.is_ambiguous else "probable" if recognised.is_probable else ""
    facts = (recognised.provider or "unknown provider", recognised.date, doubt)
    name = conflict.path.name + "/" * conflict.copy.is_directory
    return f"{name}  ({', '.join(str(fact) for fact in facts if fact)})"


def print_difference(conflict: Conflict, difference: Difference) -> None:
    say(f"{conflict.relation}: {summary(conflict)}")
    for line in difference.lines or []:
        say(mark=printable(line.expandtabs(4)), colour=_DIFF_COLOURS.get(line[:1]))
    if not difference.lines:
        for side in (difference.original, difference.copy):
            if side.size is not None:
                say(f"  {side.size:,} bytes  sha256 {side.sha256}  {side.path.name}")
