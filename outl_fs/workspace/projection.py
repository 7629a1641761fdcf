"""Bringing page files in line with the logs after a write, overwriting nothing unlogged."""

from collections.abc import Iterable, Iterator, Mapping

from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.oplog.ops import ROOT
from outl_fs.outline.model import ancestry
from outl_fs.outline.pages import slug_of
from outl_fs.system.text import shell_word
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.page_files import (
    PageFiles,
    Rendering,
    rendering_of,
    why_precious,
    why_unwritable,
)


def project(
    index: Index, files: PageFiles, touched: Mapping[str, Rendering | None]
) -> Iterator[str]:
    """Update each touched page, given how it was before. Yields a notice for each one left."""
    for page_id, before in touched.items():
        node = index.node(page_id) or (before and before.page)
        slug = (node and slug_of(node)) or (before and slug_of(before.page))
        # Of pages that share a slug only one has the file, and it may have just inherited it.
        owner = None if slug is None else index.page(slug)
        after = owner and rendering_of(index, owner)
        renderings = [each for each in (after, before) if each]
        if not renderings:
            continue
        stem = renderings[0].stem
        try:
            disk = files.read(stem)
            if reason := why_unwritable(index, renderings[0], disk):
                yield f"{stem}.md was left as it is: {reason}. {_SAVED} `outl doctor` says more."
            elif reason := why_precious(index, disk, *renderings):
                step = f"Once sync is done, run `outl reconcile {shell_word(slug or '')}`."
                step = step if after else "Delete the file yourself if you do not need it."
                yield f"{stem}.md was left as it is: {reason}. {_SAVED} {step}"
            elif after:
                files.write(disk, after)
            else:
                files.remove(disk)
        except Skipped as reason:
            yield f"{reason}. {_SAVED} Run `outl reconcile`."
        except (OSError, OutlError) as error:
            yield f"{stem}.md was not updated. {_SAVED} {explain(error)}"


def catch_up(index: Index, files: PageFiles, nodes: Iterable[str]) -> None:
    """Update those pages of `nodes` whose files lag behind the logs, where that is safe."""
    lines = (ancestry(index, node) for node in nodes)
    for page_id in {line[-2] for line in lines if line[-1] == ROOT and len(line) > 1}:
        page = index.node(page_id)
        if page is None or slug_of(page) is None:
            continue
        rendering = rendering_of(index, page)
        disk = files.read(rendering.stem)
        if disk.markdown != rendering.markdown or not disk.is_in_step:
            # Nothing was changed, so a page that must stay as it is needs no notice.
            list(project(index, files, {page_id: rendering}))


_SAVED = "The change is saved in the log."
