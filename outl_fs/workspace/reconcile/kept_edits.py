"""This device's copies of page files with lines that no log has, in case sync replaces them."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from outl_fs.errors import OutlError, Skipped
from outl_fs.folders.accepted import accepted_in
from outl_fs.outline.encoding import decode_markdown
from outl_fs.outline.page_history import PageHistory
from outl_fs.outline.pages import FOLDERS, FRONT_MATTER, page_id
from outl_fs.outline.parse import ParsedPage, parse_page
from outl_fs.outline.rewording import Kind, find_rewordings
from outl_fs.system import durable, patient
from outl_fs.system.files import entries_of, lstat, read_file, signature, status_of
from outl_fs.system.text import short_hash
from outl_fs.system.volumes import birth_time_ns
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.limits import MAX_PAGE_FILE_BYTES
from outl_fs.workspace.page_files import OnDisk, rendering_of
from outl_fs.workspace.past import Past
from outl_fs.workspace.reconcile.edits import parse_file, read_text
from outl_fs.workspace.reconcile.inspector import FileInspector
from outl_fs.workspace.replica import Replica

_LARGEST_COPY = 8 * MAX_PAGE_FILE_BYTES  # Its new lines are in it twice, once as JSON.


class Version(NamedTuple):
    """A page file as it was seen."""

    stem: str
    saved_ns: int
    file_id: str  # Its inode and birth time.
    is_saved_here: bool
    texts: dict[str, int]  # What no log had, each with when it was first seen.
    is_replaced: bool
    content: bytes

    @property
    def slug(self) -> str:
        return self.stem.partition("/")[2]

    @property
    def key(self) -> str:
        """The name of its copy, and what accepting its loss records."""
        ending = short_hash(f"{self.saved_ns} {self.content.decode('latin-1')}")
        return f"{short_hash(self.stem)}-{ending}"

    def to_bytes(self) -> bytes:
        header = self._asdict()
        del header["content"]
        return json.dumps(header).encode() + b"\n" + self.content


def property_texts(properties: Iterable[tuple[str, str]]) -> list[str]:
    texts = []
    for key, value in properties:
        if key == FRONT_MATTER:
            texts += [line.strip() for line in value.splitlines()]
        else:
            texts.append(f"{key}:: {value}")
    return texts


def _texts_in(file: ParsedPage) -> list[str]:
    texts = property_texts(file.properties.items())
    for block in file.blocks:
        texts += [block.text, *property_texts(block.properties.items())]
    return texts


class _Lines:
    """Texts compared line by line, since outl's apps split some blocks differently."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._lines = {""}
        for text in texts:
            self._lines.update(map(self._bare, text.splitlines()))

    @staticmethod
    def _bare(line: str) -> str:
        return line.strip().removeprefix("\\").removeprefix("- ").strip()

    def __contains__(self, text: str) -> bool:
        return self._lines.issuperset(map(self._bare, text.splitlines()))


class KeptEdits:
    """`look` at page files, then ask for what is `lost`. Only `save` writes."""

    def __init__(self, replica: Replica, index: Index) -> None:
        self._replica, self._index = replica, index
        self._directory = replica.kept_edits_directory
        self._inspector = FileInspector(replica)
        self._past = Past(index)
        self._stored: dict[str, Version] = {}
        self._versions: dict[str, list[Version]] = {}  # By stem, for those that were looked at.

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        """The copies that were not given up, by the hash of their stem."""
        found: dict[str, list[str]] = {}
        if self._directory and (entries := entries_of(self._directory)):
            accepted = accepted_in(self._directory.parent)
            for entry in entries:
                if entry.name not in accepted and not entry.name.startswith("."):
                    found.setdefault(entry.name.partition("-")[0], []).append(entry.name)
        return found

    def _load(self, keys: Iterable[str]) -> Iterator[Version]:
        for key in keys:
            if self._directory and key not in self._stored:
                stored = read_file(self._directory / key, _LARGEST_COPY) or b""
                header, _, content = stored.partition(b"\n")
                with suppress(ValueError, TypeError):
                    version = Version(**json.loads(header), content=content)
                    # The name is a checksum too, so a damaged copy is never brought back.
                    if version.key == key:
                        self._stored[key] = version
            if key in self._stored:
                yield self._stored[key]

    def _history(self, slug: str) -> PageHistory:
        page = self._index.page(slug)
        return self._past.history(page.id if page else page_id(slug))

    @staticmethod
    def _logged(history: PageHistory) -> _Lines:
        texts: list[str] = []
        for node in (history.page_id, *history.blocks):
            texts += [*history.of(node).texts(), *property_texts(history.of(node).properties)]
        return _Lines(texts)

    def parse(self, text: str, slug: str, history: PageHistory) -> ParsedPage:
        if page := self._index.page(slug):
            return parse_file(text, None, rendering_of(self._index, page), history)
        return parse_page(text)

    def look_at_kept(self) -> None:
        """Look at each page file of which a version is kept."""
        for keys in self._keys.values():
            for version in self._load(keys):
                self.look(version.stem)

    def look(self, stem: str, imported: bytes | None = None) -> None:
        """Compare a file with the logs and with its kept versions. `imported` needs no keeping."""
        if self._directory is None or stem in self._versions:
            return
        kept = list(self._load(self._keys.get(short_hash(stem), ())))
        if imported is not None and not kept:
            return
        disk, now = self._read(stem)
        if now is None:
            return
        is_no_page = disk.sidecar_bytes is None and self._index.page(now.slug) is None
        if is_no_page and self._replica.layout.other_app and not kept:
            return  # Salvage would import it.
        history = self._history(now.slug)
        logged = self._logged(history)
        texts = []
        with suppress(Skipped, OutlError):  # It is empty, or is not text.
            texts = _texts_in(self.parse(read_text(disk, None), now.slug, history))
        # What the sidecar lists is in the log of the device that wrote it.
        listed = _Lines(each.text or "" for each in (disk.sidecar.entries if disk.sidecar else ()))
        seen_at, in_file = time.time_ns(), _Lines(texts)
        first_seen = {text: at for each in kept for text, at in each.texts.items()}
        for text in texts:
            if text not in logged and (text in first_seen or text not in listed):
                now.texts[text] = first_seen.get(text, seen_at)
        self._versions[stem] = [now] if now.texts and now.content != imported else []
        for version in kept:
            gone = [text for text in version.texts if text not in in_file and text not in logged]
            if gone and (gone := self._not_removed_by_hand(version, gone, now, texts, history)):
                left = {text: version.texts[text] for text in gone}
                self._versions[stem].append(version._replace(texts=left, is_replaced=True))

    def _read(self, stem: str) -> tuple[OnDisk, Version | None]:
        """There is no version if the file cannot be read, or changed meanwhile."""
        path = self._replica.files.paths(stem)[0]
        before = status_of(path)
        disk = self._replica.files.read(stem)
        is_saved_here, born = self._inspector.is_saved_here(stem), birth_time_ns(str(path))
        after = status_of(path)
        if disk.obstacle:
            return disk, None
        if before is None and after is None:
            return disk, Version(stem, 0, "", False, {}, False, b"")
        if before is None or after is None or signature(before) != signature(after):
            return disk, None
        file_id, content = f"{after.st_ino} {born}", disk.markdown or b""
        return disk, Version(stem, after.st_mtime_ns, file_id, is_saved_here, {}, False, content)

    def _not_removed_by_hand(
        self, old: Version, gone: list[str], now: Version, texts: list[str], history: PageHistory
    ) -> list[str]:
        """Those of the texts that are `gone` for which nothing shows that `now` came from `old`."""
        if not old.is_replaced and self._is_saved_over(old, now):
            return []
        before = set(_texts_in(self.parse(decode_markdown(old.content), old.slug, history)))
        added = [text for text in texts if text not in before]
        least = Kind.ALIKE if now.is_saved_here else Kind.CORRECTED
        pairs = find_rewordings(gone, dict(enumerate(added)))
        reworded = {gone[pair.old] for pair in pairs if pair.kind >= least}
        # Autosave catches lines half typed.
        reworded.update(text for text in gone if any(each.startswith(text) for each in added))
        latest_shown = 0
        if not old.is_replaced and now.saved_ns >= old.saved_ns:
            # A line that stayed vouches for those that were seen before it. Lines first seen with
            # it may be from a later save, which only an editor on this device is sure to have.
            shown = reworded.union(texts).intersection(old.texts)
            latest_shown = max((old.texts[text] for text in shown), default=0)
            if not (old.is_saved_here and now.is_saved_here):
                latest_shown -= 1
        return [text for text in gone if text not in reworded and old.texts[text] > latest_shown]

    def _is_saved_over(self, old: Version, now: Version) -> bool:
        """Whether someone here saved `now`, or deleted the file, with `old` before them."""
        # Some sync tools write in place too, and an open editor may not show what they brought.
        if old.is_saved_here and now.is_saved_here and old.file_id == now.file_id:
            return True
        return (now.is_saved_here or not now.file_id) and self._inspector.is_only_device

    def lost(self) -> list[Version]:
        """The replaced versions, oldest first, with the texts that are nowhere else now."""
        found = []
        for versions in self._versions.values():
            for version in [each for each in versions if each.is_replaced]:
                waiting, missing = dict(version.texts), dict(version.texts)
                for slug, lines in self._files_changed_since(version.saved_ns):
                    if held := [text for text in waiting if text in lines]:
                        logged = self._logged(self._history(slug))
                        for text in held:
                            missing.pop(text, None)
                            if text in logged:
                                del waiting[text]
                versions.remove(version)
                if waiting:
                    versions.append(version._replace(texts=waiting))
                if missing:
                    found.append(version._replace(texts=missing))
        return sorted(found, key=lambda each: (each.saved_ns, each.key))

    def _files_changed_since(self, since_ns: int) -> Iterator[tuple[str, _Lines]]:
        """Pages and conflict copies. An equal line in an older file is another line."""
        layout = self._replica.layout
        for folder in FOLDERS:
            for entry in () if layout.leads_out(folder) else entries_of(layout.root / folder):
                with suppress(OSError, ValueError):
                    if entry.name.endswith(".md") and lstat(entry.path).st_ctime_ns >= since_ns:
                        slug = entry.name.removesuffix(".md")
                        content = self._replica.files.read(f"{folder}/{slug}").markdown
                        yield slug, _Lines([decode_markdown(content or b"")])

    def forget(self, lost: Version) -> None:
        """Its texts were brought back, though perhaps merged with later changes."""
        versions = self._versions.get(lost.stem, [])
        for version in [each for each in versions if each.key == lost.key]:
            versions.remove(version)
            if left := {text: at for text, at in version.texts.items() if text not in lost.texts}:
                versions.append(version._replace(texts=left))

    def save(self) -> None:
        if self._directory is None:
            return
        wanted = {each.key: each for versions in self._versions.values() for each in versions}
        for key, version in wanted.items():
            if self._stored.get(key) != version:
                durable.make_directories(self._directory)
                durable.replace_file(self._directory / key, version.to_bytes())
        for key, version in self._stored.items():
            if version.stem in self._versions and key not in wanted:
                patient.unlink(self._directory / key, missing_ok=True)
        if self._stored and not wanted:
            with suppress(OSError):  # Other pages still have copies.
                patient.rmdir(self._directory)


def keep_edits(replica: Replica, files: dict[str, bytes | None]) -> None:
    """Look at page files, each given with its content if that was just imported.

    A failure must not stop a write, and the doctor meets it again.
    """
    if not files:
        return
    with suppress(OSError, OutlError), replica.reading() as index:
        edits = KeptEdits(replica, index)
        for stem, imported in files.items():
            edits.look(stem, imported)
        edits.save()
