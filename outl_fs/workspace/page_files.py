"""A page's `.md` and sidecar: reading them as they are, and replacing them when that is safe."""

import errno
import os
import time
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.errors import Skipped, cause_of, download_advice
from outl_fs.outline.model import Node, Rows, walk
from outl_fs.outline.pages import file_stem, page_id, slug_of, slug_problem
from outl_fs.outline.render import needs_escapes, render
from outl_fs.outline.sidecar import (
    PIPELINE_VERSION,
    NewerSidecarError,
    Sidecar,
    SidecarError,
    file_hash,
    read_sidecar,
    write_sidecar,
)
from outl_fs.outline.unlogged import is_older_rendering, unlogged_entries
from outl_fs.sync.placeholders import is_not_downloaded, would_download
from outl_fs.system import durable, locks, patient
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import is_link, read_file, status_of
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.limits import MAX_PAGE_FILE_BYTES, MAX_PAGE_LINES
from outl_fs.workspace.page_hashes import PageHashes
from outl_fs.workspace.page_paths import PagePaths, refusal_here

NOT_DOWNLOADED = "it is not downloaded"
_MAKE_READABLE = "Make it and its .outl file plain files that you can read."
_REPLACE_LINK = "Replace the link with what it leads to."
_SPLIT = "Split it into smaller files, or move it out of the workspace."
_LOCK_PATIENCE_SECONDS = 10


class Rendering(NamedTuple):
    """A page as the logs have it."""

    page: Node
    rows: Rows
    markdown: bytes

    @property
    def stem(self) -> str:
        return file_stem(self.page)

    def unescaped(self) -> "Rendering":
        """As outl 0.12 can read it."""
        if not needs_escapes(self.rows):
            return self
        return self._replace(markdown=render(self.page, self.rows, escapes=False).encode())

    def matches(self, markdown: bytes | None) -> bool:
        return markdown is not None and (
            markdown == self.markdown or markdown == self.unescaped().markdown
        )

    def sidecar(self) -> bytes:
        now = datetime.now().astimezone().isoformat()
        return write_sidecar(self.page.id, self.markdown, self.rows, now)


def rendering_of(index: Index, page: Node) -> Rendering:
    rows = walk(index, page.id)
    return Rendering(page, rows, render(page, rows).encode())


class OnDisk(NamedTuple):
    """A page's files. None is a file that does not exist, unless there is an `obstacle`."""

    stem: str
    markdown: bytes | None = None
    sidecar_bytes: bytes | None = None
    sidecar: Sidecar | None = None
    sidecar_problem: str | None = None
    obstacle: str | None = None  # Why the files can be neither judged nor replaced.
    is_newer: bool = False  # That obstacle is a sidecar from a later outl than we know.
    way_past: str = _MAKE_READABLE  # What its owner can do about that obstacle.

    @property
    def former_page_id(self) -> str:
        """For files whose slug has no page: the id of the page that they may once have been of."""
        return self.sidecar.page_id if self.sidecar else page_id(self.stem.partition("/")[2])

    @property
    def is_in_step(self) -> bool:
        """Whether the Markdown is what the sidecar says was last written."""
        if self.markdown is None or self.sidecar is None:
            return False
        return file_hash(self.markdown) == self.sidecar.markdown_hash


def why_unwritable(index: Index, rendering: Rendering, disk: OnDisk) -> str | None:
    """Why these files must not be written, whatever they hold. None if there is no reason."""
    page, slug = rendering.page, slug_of(rendering.page) or ""
    if disk.obstacle:
        return disk.obstacle
    if page.incomplete or any(node.incomplete for _, node in rendering.rows):
        return "a block's text is incomplete: a change that it builds on has not arrived"
    rivals = {each.id: each for each in index.pages_like(slug) if slug_of(each) != slug}
    is_ours = disk.sidecar is not None and disk.sidecar.page_id not in rivals
    if rivals and not is_ours:
        other = slug_of(next(iter(rivals.values())))
        return f"its name differs from that of page `{other}` only by case or Unicode form"
    return None


def why_not_replaceable(index: Index, disk: OnDisk, *renderings: Rendering) -> str | None:
    """Why replacing the files could lose text that is in no log. None if it could not.

    `renderings` come from the logs, so a file that equals one of them is safe to replace.
    """
    if disk.sidecar and unlogged_entries(disk.sidecar, renderings[0].rows, index.history):
        return "its .outl file holds text that is in no log here, and may still be on its way"
    if disk.markdown is None or any(each.matches(disk.markdown) for each in renderings):
        return None
    if disk.sidecar and is_older_rendering(disk.markdown, disk.sidecar, index.history):
        return None
    return "it has changes that are in no log here"


def _has_too_many_lines(markdown: bytes) -> bool:
    if len(markdown) <= MAX_PAGE_LINES:
        return False
    return max(markdown.count(b"\n"), markdown.count(b"\r")) > MAX_PAGE_LINES


def _page_lock(markdown_path: Path) -> AbstractContextManager[None]:
    """The lock that outl 0.13 leaves beside each page that it writes. We make none ourselves."""
    lock = markdown_path.parent / f".{markdown_path.name}.lock"
    if os.path.isfile(lock) and not is_link(lock):
        return locks.exclusive(lock, _LOCK_PATIENCE_SECONDS, needs_writing=False)
    return nullcontext()


class PageFiles:
    def __init__(self, layout: Layout, hashes: PageHashes) -> None:
        self._layout = layout
        self.hashes = hashes
        self._paths = PagePaths(layout)

    def paths(self, stem: str) -> tuple[Path, Path]:
        return self._paths.of(stem)

    @cached_property
    def _has_older_device(self) -> bool:
        # Imported late: few pages need an escape.
        from outl_fs.workspace.older_devices import has_older_device

        return has_older_device(self._layout, self.hashes.last_old_sidecar())

    def to_write(self, disk: OnDisk, rendering: Rendering) -> Rendering:
        """With escapes, unless outl 0.12 is in use: it takes those for text that no log has."""
        plain = rendering.unescaped()
        if plain is rendering or disk.markdown == rendering.markdown:
            return rendering
        return plain if disk.markdown == plain.markdown or self._has_older_device else rendering

    def _legacy_sidecar(self, stem: str) -> Path:
        folder, _, slug = stem.partition("/")
        return self._layout.root / folder / f".{slug}.outl"

    def read(self, stem: str) -> OnDisk:
        """`stem` is `pages/<slug>` or `journals/<slug>`. The slug may have come by sync."""
        folder, _, slug = stem.partition("/")
        if problem := slug_problem(slug) or refusal_here(slug):
            return OnDisk(stem, obstacle=f"its slug {problem}", way_past="Rename the file.")
        if self._layout.leads_out(folder):
            problem = f"{folder}/ is a link that leads out of the workspace"
            return OnDisk(stem, obstacle=problem, way_past=_REPLACE_LINK)
        if would_download(f"{self._layout.root}/{folder}"):
            return OnDisk(stem, obstacle=NOT_DOWNLOADED, way_past=download_advice())
        paths = markdown_path, sidecar_path = self.paths(stem)
        try:
            if any(map(is_not_downloaded, paths)):
                return OnDisk(stem, obstacle=NOT_DOWNLOADED, way_past=download_advice())
            markdown = read_file(markdown_path, MAX_PAGE_FILE_BYTES)
            content = read_file(sidecar_path, MAX_PAGE_FILE_BYTES)
            if content is None and len(slug.encode()) < 250:
                content = read_file(self._legacy_sidecar(stem), MAX_PAGE_FILE_BYTES)
        except OSError as error:
            cause, way_past = cause_of(error), _MAKE_READABLE
            if any(map(is_link, paths)):
                cause, way_past = "a symbolic link is not followed", _REPLACE_LINK
            elif error.errno == errno.EFBIG:
                way_past = _SPLIT
            return OnDisk(stem, obstacle=f"it cannot be read ({cause})", way_past=way_past)
        if markdown and _has_too_many_lines(markdown):
            problem = f"it has more than the limit of {MAX_PAGE_LINES:,} lines"
            return OnDisk(stem, obstacle=problem, way_past=_SPLIT)
        if content is None:
            return OnDisk(stem, markdown)
        try:
            return OnDisk(stem, markdown, content, read_sidecar(content))
        except NewerSidecarError as error:
            problem = f"its .outl file {error}"
            return OnDisk(stem, markdown, content, None, problem, obstacle=problem, is_newer=True)
        except SidecarError as error:
            return OnDisk(stem, markdown, content, sidecar_problem=f"its .outl file {error}")

    def write(self, disk: OnDisk, rendering: Rendering, sidecar: bytes | None = None) -> None:
        """Replace the files that were read as `disk`. Raises Skipped if the page has changed."""
        self._layout.folder(disk.stem.partition("/")[0])
        markdown_path, sidecar_path = self.paths(disk.stem)
        look_again = partial(self._require_unchanged, disk)
        is_old = disk.sidecar is not None and disk.sidecar.pipeline < PIPELINE_VERSION
        if is_old and (status := status_of(sidecar_path)):
            self.hashes.note_old_sidecar(min(status.st_mtime, time.time()))
        with _page_lock(markdown_path), self._paths.writing(markdown_path, sidecar_path):
            if disk.markdown == rendering.markdown:
                look_again()
            else:
                attributes = attributes_for(markdown_path)
                durable.replace_file(
                    markdown_path, rendering.markdown, attributes, look_again, syncs_directory=False
                )
                # The sidecar must not reach the disk first. Writing it completes this sync.
                durable.sync_directory(markdown_path.parent, full=False)
            content = sidecar or rendering.sidecar()
            # A power cut may leave the old sidecar, as a kill may. The log has the change.
            durable.replace_file(
                sidecar_path, content, attributes_for(sidecar_path), syncs_directory=False
            )
        self.hashes.note_pages({disk.stem: file_hash(rendering.markdown)})

    def remove(self, disk: OnDisk) -> None:
        paths = [*self.paths(disk.stem), self._legacy_sidecar(disk.stem)]
        with _page_lock(paths[0]):
            self._require_unchanged(disk)
            if disk.markdown is not None or disk.sidecar_bytes is not None:
                for path in filter(os.path.lexists, paths):
                    patient.unlink(path)
                durable.sync_directory(paths[0].parent)

    def _require_unchanged(self, disk: OnDisk) -> None:
        if self.read(disk.stem) != disk:
            raise Skipped(f"{disk.stem}.md changed just now, and was left as it is")
