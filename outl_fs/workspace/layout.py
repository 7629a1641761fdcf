"""The files and folders of a workspace, and creating those that are missing."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from outl_fs.device.machine import machine_id
from outl_fs.device.moves import refuse_if_moving
from outl_fs.device.resolve import Claim
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.sync.placeholders import not_downloaded, would_download
from outl_fs.system import durable, locks, ulid
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import is_link, real_path, status_of
from outl_fs.system.markers import is_workspace, other_app_at, read_workspace_id
from outl_fs.system.text import shell_word
from outl_fs.workspace import settings

_FOLDERS = (".outl", "ops", "pages", "journals", "templates", "assets")


class Layout:
    def __init__(self, root: Path) -> None:
        self.root = Path(real_path(root))
        self.meta = self.root / ".outl"
        self.config = self.meta / "config.toml"
        self.id_file = self.meta / "workspace-id"
        self.orphans = self.meta / "orphans.log"
        self.ops = self.root / "ops"

    @cached_property
    def other_app(self) -> str | None:
        return other_app_at(self.root)

    def require_workspace(self) -> None:
        if is_workspace(self.root):
            return
        if would_download(self.root):
            raise not_downloaded(self.root)
        exists = status_of(self.root) is not None
        problem = "is not an outl workspace" if exists else "does not exist"
        raise OutlError("NO_WORKSPACE", f"{self.root} {problem}", self._instead(exists=exists))

    def _instead(self, *, exists: bool) -> str:
        """An empty workspace is no answer to one that was deleted, or to a misspelt name."""
        from outl_fs.folders.known import KnownFolders

        root, known = shell_word(self.root), []
        with suppress(OSError, OutlError):
            known = KnownFolders(DeviceStore()).at(str(self.root))
        if any(each.workspace_id or each.has_witness or not exists for each in known):
            return f"It had notes before. `outl doctor {root}` says how to get them back."
        if not exists:
            return (
                "Check the path or name, and that its drive is mounted. "
                "`outl workspace list` shows the folders that this device knows."
            )
        if known or self.other_app:
            return f"This command works only in one. `outl doctor {root}` checks any folder."
        return f"Name another with -w, or make one with `outl init {root}`."

    def create(self) -> None:
        """Make whatever is missing, and keep whatever exists."""
        for folder in (self.root, self.meta):
            if would_download(folder):
                raise not_downloaded(folder)
        durable.make_directories(self.root, private=False)
        for name in _FOLDERS:
            self.folder(name)
        _create_once(self.orphans, b"")
        _create_once(self.meta / "peers.toml", b"# Sync peers live in .outl/peers.json\n")

    def folder(self, name: str) -> Path:
        """A top-level folder to write in. A symlink could have come by sync, and lead anywhere."""
        folder = self.root / name
        if self.leads_out(name):
            raise OutlError(
                "UNSAFE_PATH",
                f"{folder} is a symbolic link that leads out of the workspace",
                "Replace the link with a real folder.",
            )
        durable.make_directories(folder, private=False)
        return folder

    def leads_out(self, name: str) -> bool:
        folder = f"{self.root}/{name}"
        return is_link(folder) and not Path(real_path(folder)).is_relative_to(self.root)

    def announce_presence(self) -> int | None:
        """Take the lock that every opener shares, where that is possible. Close it when done."""
        path, descriptor = self.meta / ".lock", None
        with suppress(OSError):
            if not self.leads_out(".outl") and not would_download(path):
                descriptor = locks.open_lock_file(path, attributes_for(path))
        is_busy = False
        with suppress(OSError):
            is_busy = descriptor is not None and not locks.try_lock(descriptor, shared=True)
        if not is_busy and is_workspace(self.root):
            return descriptor
        if descriptor is not None:
            os.close(descriptor)
        # A move may have begun, or even ended, since this workspace was identified.
        store = DeviceStore()
        with suppress(OSError), store.lock():
            refuse_if_moving(store, self.root)
        self.require_workspace()
        message = f"another program holds {path} exclusively"
        raise OutlError("BUSY", message, "Let it finish, then run the command again.")

    def read_id(self) -> str | None:
        if would_download(self.id_file):
            raise not_downloaded(self.id_file)
        try:
            return read_workspace_id(self.root)
        except UnicodeDecodeError:
            init = f"`outl init {shell_word(self.root)}`"
            hint = f"Copy that file from another device, or move it away and run {init}."
            raise OutlError("NO_WORKSPACE", f"{self.id_file} is not text", hint) from None

    def ensure_id(self, store: DeviceStore) -> str:
        if workspace_id := self.read_id():
            return workspace_id
        self.folder(".outl")
        minted = ulid.fresh()
        with store.lock():
            _create_once(self.id_file, f"{minted}\n".encode())
            if workspace_id := self.read_id():
                return workspace_id
            durable.replace_file(self.id_file, f"{minted}\n".encode(), attributes_for(self.id_file))
        return minted

    def ensure_config(self, store: DeviceStore) -> Claim:
        claim = settings.read_claim(self.config)
        if claim is None:
            self.folder(".outl")
            _create_once(self.config, settings.fresh_config(machine_id(store)))
            claim = settings.read_claim(self.config)
        return claim or Claim()


def _create_once(path: Path, content: bytes) -> None:
    if status_of(path) is None:
        durable.create_file(path, content, attributes_for(path))
