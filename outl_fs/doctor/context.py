"""What the checks examine. Each observation is made once a run, and shared between checks."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from outl_fs.device import gc
from outl_fs.device.machine import Machine, observe_machine
from outl_fs.device.moves import refuse_if_moving
from outl_fs.device.resolve import Resolver
from outl_fs.device.store import DeviceStore
from outl_fs.device.verdict import BINDING_TTL
from outl_fs.errors import OutlError
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.local_copies import LocalCopies
from outl_fs.folders.presence import Presence, look_at, lost_among
from outl_fs.folders.record import KnownFolder
from outl_fs.system.markers import is_workspace
from outl_fs.workspace.inspection import Inspection

if TYPE_CHECKING:
    from outl_fs.catalog.entries import Entry
    from outl_fs.doctor.loss_devices import LossDevices
    from outl_fs.history.tracking import HistoryStatus
    from outl_fs.sync.detect import Detected
    from outl_fs.sync.named import Named
    from outl_fs.sync.scan import Scan
    from outl_fs.sync.scan_cache import ScanCache
    from outl_fs.sync.syncthing_share import Share
    from outl_fs.workspace.index.tables import Index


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
    def folders(self) -> list[KnownFolder]:
        return KnownFolders(self.store).all()

    @cached_property
    def lost_workspaces(self) -> list[KnownFolder]:
        """The folders that have a witness, and were deleted or emptied."""
        return lost_among(self.store, [each for each in self.folders if each.has_witness])


class FolderContext(Inspection):
    """A workspace, or any other folder. It need not be there."""

    def __init__(self, device: DeviceContext, path: Path, *, named: bool = True) -> None:
        super().__init__(device.store, path, progress=device.options.progress)
        self.device = device
        self.options = device.options
        self.named = named  # The user asked for this folder, rather than for all of them.
        self.look = look_at(device.store, self.path)
        # What the catalog knows of it.
        self.entry: Entry | None = None
        self.settings: dict[str, Any] = {}
        self.are_settings_known = True  # False while the catalog cannot be read.
        self._scan_cache: ScanCache | None = None

    def reopened(self) -> "FolderContext":
        """The same folder with nothing observed yet, for checking again after a repair."""
        again = FolderContext(self.device, self.path, named=self.named)
        again.entry, again.settings = self.entry, self.settings
        again.are_settings_known = self.are_settings_known
        again.options = self.options._replace(no_cache=False)
        return again

    @property
    def is_present(self) -> bool:
        return self.look.is_present

    @property
    def root(self) -> str:
        """The resolved path, found without touching a folder that may hang."""
        return str(self.layout.root) if self.is_present else self.look.root

    @cached_property
    def known(self) -> KnownFolder | None:
        """None if the folder is absent and was never recorded, or cannot be recorded now."""
        folders = KnownFolders(self.store)
        with suppress(OSError, OutlError):
            if self.is_present:
                # Both ends of an unfinished move may hold only part of the folder.
                refuse_if_moving(self.store, self.layout.root)
                return folders.open(self.root)
            if self.look.presence is Presence.EMPTIED and (found := folders.find(self.root)):
                return found
            return next(reversed(folders.at(self.root, self.device.folders)), None)
        return None

    @property
    def state_directory(self) -> Path:
        """Where this device keeps what it knows of the folder. Raises if that cannot be made."""
        return (self.known or KnownFolders(self.store).open(self.root)).state_directory

    @cached_property
    def has_logs(self) -> bool:
        return self.is_present and super().has_logs

    def record(self) -> None:
        """Save what was seen of the folder. Called once its checks have ended."""
        if self.is_scanned and self.settings.get("history"):
            _ = self.history  # Whichever checks were asked for, a protected folder is recorded.
        if self._scan_cache:
            self._scan_cache.save()
        if "history" in vars(self) and self.history.losses:
            self.loss_devices.ask_about(self.history.losses)
        if "loss_devices" in vars(self):
            self.loss_devices.save()

    @cached_property
    def index(self) -> "Index":
        return self._hold_index(afresh=self.options.no_cache)

    @cached_property
    def providers(self) -> "list[Detected]":
        from outl_fs.sync.detect import detect

        return detect(self.layout.root) if self.is_present else []

    @cached_property
    def syncthing(self) -> "Share | None":
        """The Syncthing folder that this is, or lies in."""
        if self.look.presence is Presence.NO_ANSWER:
            return None  # Reading its .stignore could hang.
        if self.is_present and all(each.provider != "syncthing" for each in self.providers):
            return None
        from outl_fs.sync.syncthing_share import share_over

        return share_over(Path(self.root))

    @property
    def may_ask_syncthing(self) -> bool:
        return self.are_settings_known and bool(self.settings.get("ask-syncthing", True))

    @cached_property
    def loss_devices(self) -> "LossDevices":
        from outl_fs.doctor.loss_devices import LossDevices

        directory = self.known.state_directory if self.known else None
        return LossDevices(directory, self.syncthing if self.may_ask_syncthing else None)

    @cached_property
    def is_ignored(self) -> Callable[[str], bool]:
        from outl_fs.system.globs import path_matcher

        return path_matcher(self.options.ignore)

    @cached_property
    def scan(self) -> "Scan":
        from outl_fs.sync.scan import Scanner
        from outl_fs.sync.scan_cache import ScanCache

        store, root = self.device.store, self.layout.root
        ours = (store.directory, store.state_directory, store.cache_directory)
        resolved = (Path(os.path.realpath(each)) for each in ours)
        skipped = {os.path.relpath(each, root) for each in resolved if each.is_relative_to(root)}
        skipped |= {".outl/repair-backup"}
        # File names can say as much as notes do.
        known = self.known if self.may_keep_text else None
        cache = ScanCache(known.state_directory if known else None)
        scanner = Scanner(
            cache,
            {each.provider for each in self.providers},
            unread=("ops/",) if self.has_logs else (),
            afresh=self.options.no_cache,
            progress=self.options.progress,
        )
        is_ignored = self.is_ignored
        scan = scanner.run(root, lambda path: path in skipped or is_ignored(path))
        self._scan_cache = cache
        return scan

    @cached_property
    def copies(self) -> "list[Named]":
        """The conflict copies that the scan found, ambiguous ones too."""
        named = self.scan.of_kind("conflict", "ambiguous")
        if not named:
            return []
        from outl_fs.conflicts.likeness import Comparer
        from outl_fs.conflicts.weak_names import CopyFilter

        known = None if self.options.no_cache else self.known
        comparer = Comparer(known.state_directory if known else None)
        copies = list(filter(CopyFilter(self, comparer).is_copy, named))
        comparer.save()
        return copies

    @cached_property
    def may_keep_text(self) -> bool:
        return LocalCopies(self.store).are_allowed(self.root)

    @cached_property
    def is_scanned(self) -> bool:
        """A folder that was emptied is scanned too, if its history can say what it lost."""
        if self.look.presence is Presence.EMPTIED and self.known:
            from outl_fs.history.opening import has_history

            return has_history(self.known.state_directory)
        return self.is_present

    @cached_property
    def history(self) -> "HistoryStatus":
        """How things stand once this scan is recorded, which must come before it is judged."""
        from outl_fs.history.model import DEFAULT_BUDGET, Policy
        from outl_fs.history.recording import Source
        from outl_fs.workspace.file_history import record_files

        policy = None
        if self.are_settings_known:
            budget = self.settings.get("history-budget", DEFAULT_BUDGET)
            policy = Policy(bool(self.settings.get("history")), budget)
        options = self.options
        source = Source(
            self.layout.root, self.scan, self.is_ignored, options.no_cache, options.progress
        )
        is_under_git = any(each.provider == "git" for each in self.providers)
        return record_files(self, self.known, source, policy, is_under_git=is_under_git)

    @cached_property
    def is_workspace(self) -> bool:
        return self.is_present and is_workspace(self.path)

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
