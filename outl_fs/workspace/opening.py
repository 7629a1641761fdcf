"""Opening a workspace far enough to know its id and this device's actor."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.moves import refuse_if_moving
from outl_fs.device.resolve import Claim
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.oplog.listing import list_logs
from outl_fs.sync.placeholders import is_not_downloaded, not_downloaded, would_download
from outl_fs.system.files import real_path
from outl_fs.system.text import shell_word
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.writer import Writer


class Identity(NamedTuple):
    workspace_id: str | None  # None while it may still be on its way.
    writer: Writer
    notices: list[str]

    @property
    def actor(self) -> str | None:
        """None if this copy can only be read, for the reason in `writer.refusal`."""
        return self.writer.actor


def _refuse_store_inside(layout: Layout, store: DeviceStore) -> None:
    if Path(real_path(store.directory)).is_relative_to(layout.root):
        raise OutlError(
            "STORE_IN_WORKSPACE",
            f"the device store {store.directory} is inside the workspace {layout.root}, "
            "so every device that syncs it would share one identity",
            "Point OUTL_DEVICE_DIR at a folder that is not synced.",
        )


def identify(layout: Layout, store: DeviceStore) -> Identity:
    refuse_if_moving(store, layout.root)
    layout.require_workspace()
    _refuse_store_inside(layout, store)
    claim = Claim()
    # The config only matters for adopting an actor, so a copy that is read-only opens without.
    with suppress(OSError):
        if not is_not_downloaded(layout.config):
            claim = layout.ensure_config(store)
    is_on_its_way = is_not_downloaded(layout.id_file)
    workspace_id = None if is_on_its_way else layout.read_id()
    if workspace_id is None and not is_on_its_way and not list_logs(layout.ops).has_any:
        workspace_id = layout.ensure_id(store)
    notices: list[str] = []
    writer = Writer(layout, store, workspace_id or "", notices)
    if workspace_id:
        writer.resolve(claim)
    elif would_download(layout.id_file):
        writer.refusal = not_downloaded(layout.id_file, "NO_WORKSPACE")
    else:
        writer.refusal = OutlError(
            "NO_WORKSPACE",
            f"{layout.id_file} is missing or not downloaded, so this copy can only be read",
            f"Wait for sync. If it never comes, run `outl init {shell_word(layout.root)}`.",
        )
    if writer.refusal:
        notices.append(str(writer.refusal))
    return Identity(workspace_id, writer, notices)


def initialise(layout: Layout, store: DeviceStore) -> Identity:
    """Make the layout and bind an actor, keeping whatever exists."""
    refuse_if_moving(store, layout.root)
    _refuse_store_inside(layout, store)
    layout.create()
    if not is_not_downloaded(layout.id_file):
        layout.ensure_id(store)
    identity = identify(layout, store)
    if identity.writer.refusal:
        raise identity.writer.refusal
    return identity
