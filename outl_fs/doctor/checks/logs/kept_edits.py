"""The check for hand edits that were overwritten before they were imported."""

from collections.abc import Iterator

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.checks.files.losses import OVERWRITTEN
from outl_fs.doctor.checks.logs.pages import EDITED, UNLOGGED
from outl_fs.doctor.checks.logs.wording import quoted
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Recording
from outl_fs.system.text import counted, first_few, shell_word
from outl_fs.workspace.page_states import PageState

_WITHOUT_NEW_LINES = (PageState.MISSING, PageState.STALE, PageState.SIDECAR, PageState.MARKED)


def check_kept_edits(folder: FolderContext) -> Iterator[Finding | Recording]:
    replica, pages = folder.replica, folder.pages
    stems = [each.disk.stem for each in pages.mismatches if each.state not in _WITHOUT_NEW_LINES]
    strays = [name.removesuffix(".md") for name in pages.strays if name.endswith(".md")]
    if not (replica.keeps_text and (stems or strays or replica.has_kept_edits)):
        return
    # Imported late: it would add a tenth to a repeated `doctor`.
    from outl_fs.workspace.reconcile.edits import find_clutter, markdown_stems
    from outl_fs.workspace.reconcile.kept_edits import KeptEdits

    for name, slugs in markdown_stems(folder.layout).items() if strays else ():
        stems += {f"{name}/{slug}" for slug in slugs - find_clutter(slugs).slugs} & set(strays)
    edits = KeptEdits(replica, folder.index)
    edits.look_at_kept()
    for stem in stems:
        if not folder.is_ignored(f"{stem}.md"):
            edits.look(stem)
    lost = edits.lost()
    yield Recording(edits.save)
    # While the logs are not whole, they may yet turn out to hold the lines.
    if not lost or folder.loss.hold:
        return
    for version in lost:
        path, texts = f"{version.stem}.md", list(version.texts)
        if folder.is_ignored(path) or _is_told_by_history(folder, path):
            continue
        shown = first_few([quoted(text) for text in texts])
        yield OVERWRITTEN.finding(
            f"{path} was overwritten, and lost {counted(len(texts), 'line')} that had not been "
            f"imported: {shown}",
            path=path,
            hint=f"`outl salvage {shell_word(folder.path)}` brings back what was lost. "
            f"If it was meant: {accept_command(folder, OVERWRITTEN, path)}.",
            details={"count": 1, "paths": [path], "restorable": 1, "texts": texts},
            keys=[version.key],
        )


def _is_told_by_history(folder: FolderContext, path: str) -> bool:
    """Accepting asks for findings in full, and must then cover both records of the loss."""
    if folder.options.in_full or not folder.settings.get("history"):
        return False
    return any(loss.path == path and loss.is_raised for loss in folder.history.losses)


# It also runs whenever a waiting edit can be reported, so that the edit is kept.
CHECKS = (Check("Pages", check_kept_edits, (OVERWRITTEN, EDITED, UNLOGGED)),)
