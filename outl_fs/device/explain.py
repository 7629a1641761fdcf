"""Saying which actor a copy writes under, and why. Nothing is written."""

from pathlib import Path
from typing import NamedTuple

from outl_fs.device.bindings import Origin
from outl_fs.device.machine import observe_machine
from outl_fs.device.recognise import Relation
from outl_fs.device.resolve import Resolver
from outl_fs.device.store import DeviceStore

_ORIGINS = {
    Origin.NEW: "bound to a new actor when it was first opened here",
    Origin.ADOPTED: "bound to the actor in config.toml, which this device claimed",
    Origin.FORKED: "forked from {source}",
    Origin.MOVED: "moved from {source}, keeping its actor",
    Origin.REPLACED: "put in place of the directory that was bound here, keeping its actor",
    Origin.ROLLED_BACK: "forked because the log of its earlier actor was not whole here",
    Origin.UNKNOWN: "bound by outl, which does not record how",
}
_PENDING = {
    Relation.MOVED: "moved from {source}; its next open takes that binding along",
    Relation.REPLACED: "put in place of the bound directory; its next open takes over that binding",
}
_NO_VOLUME_IDENTITY = (
    "Its volume has no identity, so another drive at this mount point would look like a remount."
)


class Explanation(NamedTuple):
    actor: str | None
    origin: Origin | None
    source: str | None  # The root that it was moved or forked from.
    text: str


def explain_actor(store: DeviceStore, workspace_id: str, root: Path) -> Explanation:
    resolver = Resolver(store, workspace_id, root)
    _, binding, relation, others = resolver.standing(observe_machine(store).id)
    origin: Origin | None
    if binding is None:
        origin, source = None, next((each.root for each in others if each.root), None)
        text = "not bound yet; its next open " + (f"forks from {source}" if source else "binds it")
    elif relation in _PENDING:
        origin, source = Origin(relation.value), binding.root
        text = _PENDING[relation].format(source=source)
    else:
        origin, source = binding.origin
        text = _ORIGINS[origin].format(source=source or "a binding that was damaged")
        if relation is Relation.ALIAS:
            text = f"another path to {binding.root}, which was {text}"
    text = (
        f"This copy is {text}."
        if binding is None or relation is Relation.ALIAS
        else f"This copy was {text}."
    )
    if resolver.here.evidence.volume.id is None:
        text += f" {_NO_VOLUME_IDENTITY}"
    return Explanation(binding.actor if binding else None, origin, source, text)
