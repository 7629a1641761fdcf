"""Opening the workspace for one command, and passing on what it has to say."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from outl_fs.catalog.entries import note_opened
from outl_fs.cli.app import App
from outl_fs.cli.output import abandon, answer, notify
from outl_fs.cli.progress import progress_bar
from outl_fs.device.store import DeviceStore
from outl_fs.errors import cause_of
from outl_fs.workspace.workspace import Workspace, init_workspace, open_workspace


@contextmanager
def opened(root: Path, *, initialise: bool = False) -> Iterator[Workspace]:
    """The notices go to stderr at the end, even if the command fails."""
    opener = init_workspace if initialise else open_workspace
    workspace = None
    try:
        with progress_bar("Reading the logs") as show, opener(root, progress=show) as workspace:
            note_opened(DeviceStore(), str(workspace.root), workspace.workspace_id, workspace.actor)
            yield workspace
    finally:
        if workspace is not None:
            notify(workspace.notices)


def respond(
    app: App, workspace: Workspace, data: Mapping[str, object], lines: Iterable[str]
) -> None:
    """Call it once the workspace is closed, so that a slow reader of our output holds no lock."""
    answer(app, {**data, "notices": workspace.notices} if workspace.notices else data, lines)


def acknowledge(
    app: App, workspace: Workspace, data: Mapping[str, object], lines: Iterable[str]
) -> None:
    """`respond` after a write. It never fails, since a script would then write the note again."""
    try:
        respond(app, workspace, data, lines)
        sys.stdout.flush()
    except OSError as error:
        abandon(sys.stdout)
        notify([f"the change is saved, but the result could not be printed: {cause_of(error)}."])
