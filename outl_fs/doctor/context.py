"""What the checks examine. Each observation is made once a run, and shared between checks."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from outl_fs.device import gc, records
from outl_fs.device.evidence import RecordedPlace, evidence_from, evidence_values
from outl_fs.device.machine import Machine, observe_machine
from outl_fs.device.resolve import Resolver
from outl_fs.device.store import DeviceStore
from outl_fs.device.verdict import BINDING_TTL
from outl_fs.errors import OutlError, cause_of
from outl_fs.oplog.witness.homes import Home, Homes
from outl_fs.sync.placeholders import stands_for
from outl_fs.system.durable import make_directories, replace_file
from outl_fs.system.files import holds_nothing, read_file
from outl_fs.system.markers import is_workspace
from outl_fs.system.probe import probe
from outl_fs.system.volumes import observe_place
from outl_fs.workspace.inspection import Inspection

if TYPE_CHECKING:
    from outl_fs.catalog.entries import Entry
    from outl_fs.sync.detect import Detected
    from outl_fs.sync.scan import Scan

_SILENT = "did not answer, so its state is unknown"


class Options(NamedTuple):
    ids: frozenset[str] | None = None  # The findings to look for; None is all of them.
    force: bool = False
    binding_ttl: float = BINDING_TTL
    no_cache: bool = False  # Read everything again, trusting no earlier run.
    progress: Callable[[int, int], None] | None = None
    ignore: tuple[str, ...] = ()  # Globs of paths that get no finding.
    skipped: frozenset[str] = frozenset()  # Ids that one folder's settings leave out.
    in_full: bool = False  # List every finding, where a check would stop after the first few.


class DeviceContext:
    def __init__(self, store: DeviceStore, options: Options) -> None:
        self.store = store
        self.options = options

    @cached_property
    def machine(self) -> Machine:
        return observe_machine(self.store)

    @cached_property
    def bindings(self) -> list[gc.Judged]:
        return gc.survey(self.store, self.options.binding_ttl)

    @cached_property
    def witnesses(self) -> list[Home]:
        return Homes(self.store).all()

    @cached_property
    def lost_witnesses(self) -> list[Home]:
        """Those whose folder was deleted or emptied."""
        return Homes(self.store).lost_among(self.witnesses)


def why_offline(path: str) -> str | None:
    try:
        return "is empty" if holds_nothing(path) else None
    except FileNotFoundError:
        return "does not exist"
    except NotADirectoryError:
        return "is not a folder"
    except OSError as error:
        return f"cannot be read ({cause_of(error)})"


class FolderContext(Inspection):
    """A workspace, or any other folder."""

    def __init__(self, device: DeviceContext, path: Path, *, named: bool = True) -> None:
        super().__init__(device.store, path, progress=device.options.progress)
        self.device = device
        self.options = device.options
        self.named = named  # The user asked for this folder, rather than for all of them.
        self.offline = probe(why_offline, [str(self.path)]).get(str(self.path), _SILENT)
        if self.offline is None and self._was_emptied():
            self.offline = "is empty but for hidden files, and was not at an earlier check"
        # What the catalog knows of it.
        self.entry: Entry | None = None
        self.settings: dict[str, Any] = {}
        self.is_away = False

    def _was_emptied(self) -> bool:
        """A sync tool keeps its markers in a folder whose files are gone."""
        with suppress(OSError), os.scandir(self.path) as entries:
            if all(
                each.name.startswith(".") and each.name != ".outl" and not stands_for(each.name)
                for each in entries
            ):
                return self.seen_full_on is not None
        return False

    def afresh(self) -> "FolderContext":
        """The same folder with nothing observed yet, for checking again after a repair."""
        again = FolderContext(self.device, self.path, named=self.named)
        again.entry, again.settings = self.entry, self.settings
        again.options = self.options._replace(no_cache=False)
        return again

    @cached_property
    def has_logs(self) -> bool:
        return not self.offline and super().has_logs

    def record(self) -> None:
        """Save what was seen of the folder. Called once its checks have ended."""

    def _is_afresh(self) -> bool:
        return self.options.no_cache

    @property
    def answers(self) -> bool:
        return self.offline != _SILENT

    @cached_property
    def providers(self) -> "list[Detected]":
        from outl_fs.sync.detect import detect

        return [] if self.offline else detect(self.layout.root)

    @cached_property
    def is_ignored(self) -> Callable[[str], bool]:
        from outl_fs.system.globs import path_matcher

        return path_matcher(self.options.ignore)

    @cached_property
    def scan(self) -> "Scan":
        from outl_fs.sync.scan import Scanner
        from outl_fs.sync.scan_cache import ScanCache

        store, root = self.device.store, self.layout.root
        state = store.state_for(str(root))
        ours = (store.directory, store.state_directory, store.cache_directory)
        resolved = (Path(os.path.realpath(each)) for each in ours)
        skipped = {os.path.relpath(each, root) for each in resolved if each.is_relative_to(root)}
        skipped |= {".outl/repair-backup"}
        # File names can say as much as notes do.
        cache = ScanCache(state if store.keeps_text(str(root)) else None)
        scanner = Scanner(
            cache,
            {each.provider for each in self.providers},
            unread=("ops/",) if self.has_logs else (),
            afresh=self.options.no_cache,
            progress=self.options.progress,
        )
        is_ignored = self.is_ignored
        scan = scanner.run(root, lambda path: path in skipped or is_ignored(path))
        cache.save()
        with suppress(OSError), os.scandir(root) as entries:
            if any(not each.name.startswith(".") for each in entries):
                self._note_seen_full()
        return scan

    @cached_property
    def seen_full_on(self) -> RecordedPlace | None:
        """Where the folder was when it last had files, for one that has no binding to say so."""
        with suppress(OSError):
            content = read_file(self._seen_full, records.SIZE_LIMIT) or b""
            if evidence := evidence_from(records.inspect(content)[0].values):
                return RecordedPlace(str(self.path), True, None, evidence)
        return None

    @property
    def _seen_full(self) -> Path:
        root = self.layout.root if self.answers else self.path
        return self.device.store.state_for(str(root)) / "seen-full"

    def _note_seen_full(self) -> None:
        evidence = observe_place(str(self.path)).evidence
        if self.seen_full_on is None or self.seen_full_on.evidence != evidence:
            make_directories(self._seen_full.parent)
            replace_file(
                self._seen_full, records.serialise({"version": "1", **evidence_values(evidence)})
            )

    @property
    def state_directory(self) -> Path:
        """Where this device keeps what it knows of the folder."""
        if self.has_logs and self.index:
            return self.replica.acceptances
        return self.device.store.state_for(str(self.layout.root))

    @cached_property
    def is_workspace(self) -> bool:
        return not self.offline and is_workspace(self.path)

    @cached_property
    def actor(self) -> str | None:
        try:
            workspace_id = self.layout.read_id() if self.is_workspace else None
        except OutlError:
            return None  # Reported as workspace.config.
        if workspace_id is None:
            return None
        resolver = Resolver(self.device.store, workspace_id, self.layout.root)
        return resolver.look_up(self.device.machine.id).actor
