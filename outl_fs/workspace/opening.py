"""Opening a workspace far enough to know its id and this device's actor."""

import os
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.resolve import Resolver
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.workspace.layout import Layout


class Identity(NamedTuple):
    workspace_id: str
    actor: str | None  # None if this copy can only be read.
    notices: tuple[str, ...]
    refusal: OutlError | None  # Why there is no actor.


def _refuse_store_inside(layout: Layout, store: DeviceStore) -> None:
    if Path(os.path.realpath(store.directory)).is_relative_to(layout.root):
        raise OutlError(
            "STORE_IN_WORKSPACE",
            f"the device store {store.directory} is inside the workspace {layout.root}, "
            "so every device that syncs it would share one identity",
            "Point OUTL_DEVICE_DIR at a folder that is not synced.",
        )


def identify(layout: Layout, store: DeviceStore) -> Identity:
    layout.require_workspace()
    _refuse_store_inside(layout, store)
    claim = layout.ensure_config(store)
    workspace_id = layout.ensure_id(store)
    return Identity(workspace_id, *Resolver(store, workspace_id, layout.root).resolve(claim))


def initialise(layout: Layout, store: DeviceStore) -> Identity:
    _refuse_store_inside(layout, store)
    layout.create()
    identity = identify(layout, store)
    if identity.refusal:
        raise identity.refusal
    return identity
