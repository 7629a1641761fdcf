"""Recording a folder's files in its history, with regard to its logs and to private folders."""

import posixpath
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from outl_fs.device import locations
from outl_fs.errors import OutlError, explain
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.local_copies import LocalCopies
from outl_fs.folders.record import KnownFolder
from outl_fs.history.model import Policy
from outl_fs.history.opening import has_history
from outl_fs.history.recording import Source
from outl_fs.history.tracking import HistoryStatus, erase_history, update_history
from outl_fs.outline.pages import FOLDERS
from outl_fs.workspace.inspection import Inspection


def record_files(
    folder: Inspection,
    known: KnownFolder | None,
    source: Source,
    policy: Policy | None,
    *,
    is_under_git: bool,
) -> HistoryStatus:
    store, copies = folder.store, LocalCopies(folder.store)
    if not locations.allows_local_copies():
        return HistoryStatus()
    is_private = not copies.are_allowed(source.root)
    if is_private and not (known and has_history(known.state_directory)):
        return HistoryStatus()
    try:
        known = known or KnownFolders(store).open(source.root)
    except (OSError, OutlError) as error:
        return HistoryStatus(problem=explain(error))
    if is_private:
        # It was kept for a loss that stood when local copies were turned off, and goes with that.
        status = update_history(store, known.state_directory, source, Policy())
        is_kept = erase_history(known.state_directory, keep_losses=True)
        return status if is_kept else HistoryStatus()
    # Fingerprints of a workspace's pages would add nothing to what its witness knows.
    skips_pages = folder.has_logs and policy is not None and not policy.keeps_contents
    source = source._replace(is_left_out=_leaving_out(source, copies, skips_pages=skips_pages))
    logs_hold = partial(_logs_hold, folder) if folder.has_logs else None
    return update_history(
        store, known.state_directory, source, policy, is_under_git=is_under_git, logs_hold=logs_hold
    )


def _leaving_out(
    source: Source, copies: LocalCopies, *, skips_pages: bool
) -> Callable[[str], bool]:
    @cache
    def is_directory_left_out(directory: str) -> bool:
        if skips_pages and directory in FOLDERS:
            return True
        return copies.private_folder_over(Path(source.root, directory)) is not None

    return lambda path: is_directory_left_out(posixpath.dirname(path)) or source.is_left_out(path)


def _logs_hold(folder: Inspection, path: str, content: bytes) -> bool:
    """Whether a page file held only what the logs gave that page at some time."""
    from outl_fs.outline.encoding import decode_markdown
    from outl_fs.workspace.past import Past

    directory, name = posixpath.split(path)
    with suppress(OSError, OutlError, ValueError):
        if directory in FOLDERS and (page := folder.index.page(name.removesuffix(".md"))):
            return Past(folder.index).could_show(decode_markdown(content), page.id)
    return False
