"""Keeping a workspace's bindings in the files where outl (Rust) looks for them.

It reads two names for a root: that root's instance file, then the primary. A binding that is
displaced from those, such as another drive's or another host's, is parked under `fs/bindings/`.
Files change places by renaming, so no kill can leave one actor in two of them.
"""

from outl_fs.device.bindings import Binding, fits_the_format, instance_name, primary_name
from outl_fs.device.machine import back_up_damaged
from outl_fs.device.store import PARKED, DeviceStore
from outl_fs.system import ulid


class BindingFiles:
    def __init__(self, store: DeviceStore, workspace_id: str, root: str, machine: str | None):
        self._store, self._root, self._machine = store, root, machine
        self._primary_name = primary_name(workspace_id)
        self._instance_name = instance_name(workspace_id, root)
        self.primary = store.binding(self._primary_name)
        self.instance = store.binding(self._instance_name)

    @property
    def visible(self) -> Binding | None:
        """The binding that outl would read first for this root."""
        for binding in (self.instance, self.primary):
            if binding and binding.usable_by(self._machine):
                return binding
        return None

    def install(
        self, ours: Binding | None, content: bytes | None, *, keep_age: bool = False
    ) -> bool:
        """Make `ours`, or else a new binding, the one that outl reads. Hold the store's lock.

        With no `content`, the file is only renamed. Returns False if outl created the file first.
        """
        name = self._file_for(ours)
        in_the_way = [self.instance]
        if name == self._primary_name:
            in_the_way.insert(0, self.primary)
        for occupant in in_the_way:
            if occupant and (ours is None or occupant.name != ours.name):
                self._set_aside(occupant)
        if ours is None:
            return content is not None and self._store.create(name, content)
        if ours.name != name:
            self._store.rename(ours.name, name)
        if content is not None:
            self._store.replace(name, content, ours.mtime_ns if keep_age else None)
        return True

    def _file_for(self, ours: Binding | None) -> str:
        if ours and ours.name == self._instance_name:
            return ours.name
        # outl would hand a primary whose root it cannot find to the next copy that it opens.
        if not fits_the_format(self._root):
            return self._instance_name
        primary = self.primary
        is_free = (
            primary is None
            or not primary.usable_by(self._machine)
            or primary.root == self._root
            or (ours is not None and ours.name == primary.name)
        )
        return self._primary_name if is_free else self._instance_name

    def _set_aside(self, occupant: Binding) -> None:
        if occupant.damage:
            back_up_damaged(self._store, occupant.name)
            self._store.remove(occupant.name)
        else:
            self._store.rename(occupant.name, f"{PARKED}/{occupant.workspace_key}.{ulid.fresh()}")
