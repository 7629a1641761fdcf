"""Bringing page files in line with the logs after a write, overwriting nothing unlogged."""

from collections.abc import Iterable, Iterator, Mapping

from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.outline.model import page_id_of
from outl_fs.outline.pages import slug_of
from outl_fs.system.text import shell_word
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.page_files import (
    OnDisk,
    Rendering,
    rendering_of,
    why_not_replaceable,
    why_unwritable,
)
from outl_fs.workspace.replica import Replica

_SAVED = "The change is saved in the log."


def project(
    index: Index, replica: Replica, touched: Mapping[str, Rendering | None]
) -> Iterator[str]:
    """Update each touched page's files, given how it was before. Yields a notice if it cannot."""
    files, repair = replica.files, replica.command("doctor --repair")
    hold = _newer_changes(index, replica)
    for page_id, before in touched.items():
        slug = _slug_now_or_before(index, page_id, before)
        # Of pages that share a slug only one has the file, and it may have just inherited it.
        after = None
        if slug is not None and (owner := index.page(slug)):
            after = rendering_of(index, owner)
        renderings = [each for each in (after, before) if each]
        if not renderings:
            continue
        stem = renderings[0].stem
        try:
            disk = files.read(stem)
            _keep_edit(replica, disk, renderings)
            if reason := why_unwritable(index, renderings[0], disk) or (
                hold if disk.markdown else None
            ):
                step = f"{replica.command('doctor')} says more."
                yield f"{stem}.md was left as it is: {reason}. {_SAVED} {step}"
            elif reason := why_not_replaceable(index, disk, *renderings):
                if after:
                    reconcile = replica.command(f"reconcile {shell_word(slug or '')}")
                    step = f"Once sync is done, run {reconcile}."
                else:
                    step = "Delete the file yourself if you do not need it."
                yield f"{stem}.md was left as it is: {reason}. {_SAVED} {step}"
            elif after:
                files.write(disk, files.to_write(disk, after))
            else:
                files.remove(disk)
        except Skipped as reason:
            yield f"{reason}. {_SAVED} Run {replica.command('reconcile')}."
        except (OSError, OutlError) as error:
            step = f"Once that is put right, run {repair}."
            yield f"{stem}.md was not updated: {explain(error).message}. {_SAVED} {step}"


def _newer_changes(index: Index, replica: Replica) -> str | None:
    """Why no page's file is replaced, if it may show what a later outl did."""
    if not index.flaws():
        return None
    # Imported late: few logs have a line that we cannot read.
    from outl_fs.workspace.flaws import newer_ops
    from outl_fs.workspace.loss import NEWER_CHANGES

    return NEWER_CHANGES if newer_ops(index, replica.layout.ops) else None


def _keep_edit(replica: Replica, disk: OnDisk, renderings: list[Rendering]) -> None:
    is_known = disk.markdown is None or disk.is_in_step
    is_edited = not (is_known or any(each.matches(disk.markdown) for each in renderings))
    if replica.keeps_text and (is_edited or replica.has_kept_edits):
        # Imported late: few writes meet an edit, and it would add a tenth to each.
        from outl_fs.workspace.reconcile.kept_edits import keep_edits

        keep_edits(replica, {disk.stem: None})


def _slug_now_or_before(index: Index, page_id: str, before: Rendering | None) -> str | None:
    node = index.node(page_id)
    if node and (slug := slug_of(node)):
        return slug
    if before:
        return slug_of(before.page)
    return None


def catch_up(index: Index, replica: Replica, nodes: Iterable[str]) -> None:
    """Update those pages of `nodes` whose files lag behind the logs, where that is safe."""
    for page_id in filter(None, {page_id_of(index, node) for node in nodes}):
        page = index.node(page_id)
        if page is None or slug_of(page) is None:
            continue
        rendering = rendering_of(index, page)
        disk = replica.files.read(rendering.stem)
        if not (disk.is_in_step and rendering.matches(disk.markdown)):
            # Nothing was changed, so a page that must stay as it is needs no notice.
            list(project(index, replica, {page_id: rendering}))
