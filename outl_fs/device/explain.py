"""Saying which actor a copy writes under, and why. Nothing is written."""

from pathlib import Path
from typing import NamedTuple

from outl_fs.device.bindings import Origin
from outl_fs.device.machine import observe_machine
from outl_fs.device.recognise import Relation
from outl_fs.device.resolve import BindingLookup, Resolver
from outl_fs.device.store import DeviceStore

_ORIGINS = {
    Origin.NEW: "bound to a new actor when it was first opened here",
    Origin.ADOPTED: "bound to the actor in config.toml, which this device claimed",
    Origin.FORKED: "forked from {source}",
    Origin.MOVED: "moved from {source}, keeping its actor",
    Origin.REPLACED: "put in place of the directory that was bound here, keeping its actor",
    Origin.ROLLED_BACK: "forked because the log of its earlier actor was not whole here",
    Origin.DATED_AHEAD: "given a new log because the old one is dated ahead of the clock",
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
    explanation = _explain(resolver.look_up(observe_machine(store).id))
    if resolver.here.evidence.volume.id is None:
        return explanation._replace(text=f"{explanation.text} {_NO_VOLUME_IDENTITY}")
    return explanation


def _explain(lookup: BindingLookup) -> Explanation:
    binding, relation = lookup.binding, lookup.relation
    if binding is None:
        source = lookup.other_root
        step = f"forks from {source}" if source else "binds it"
        return Explanation(None, None, source, f"This copy is not bound yet; its next open {step}.")
    if relation in _PENDING:
        how = _PENDING[relation].format(source=binding.root)
        origin = Origin(relation.value)
        return Explanation(binding.actor, origin, binding.root, f"This copy was {how}.")
    origin, source = binding.origin
    how = _ORIGINS[origin].format(source=source or "a binding that was damaged")
    if relation is Relation.ALIAS:
        text = f"This copy is another path to {binding.root}, which was {how}."
    else:
        text = f"This copy was {how}."
    return Explanation(binding.actor, origin, source, text)
