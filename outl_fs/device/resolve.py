"""Choosing the actor that this device writes under in one copy of a workspace."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.binding_files import BindingFiles
from outl_fs.device.bindings import Binding, Origin, binding_content, fits_the_format, workspace_key
from outl_fs.device.machine import establish_machine, observe_machine
from outl_fs.device.recognise import Relation, is_proved_here, recognise
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, explain, newer_format
from outl_fs.system import host, ulid
from outl_fs.system.volumes import observe_place

_ATTEMPTS = 3


class Claim(NamedTuple):
    """The legacy actor in config.toml, and the machine that may adopt it."""

    actor: str | None = None
    machine: str | None = None


class Resolution(NamedTuple):
    actor: str | None  # None if this copy is unbound and the store cannot be written.
    notices: tuple[str, ...] = ()
    refusal: OutlError | None = None  # Why there is no actor.


class BindingLookup(NamedTuple):
    """What the store says about a copy, before anything is written."""

    slots: BindingFiles
    binding: Binding | None
    relation: Relation | None
    others: list[Binding]  # Every binding of this workspace, where they had to be listed.

    @property
    def actor(self) -> str | None:
        """The actor, if it is already this directory's without a takeover."""
        is_held = self.relation in (Relation.SAME, Relation.ALIAS)
        return self.binding.actor if self.binding and is_held else None

    @property
    def needs_no_write(self) -> bool:
        if self.binding is None or self.relation is not Relation.SAME:
            return self.relation is Relation.ALIAS
        return self.binding == self.slots.visible and self.binding.site.evidence is not None


class Resolver:
    def __init__(
        self,
        store: DeviceStore,
        workspace_id: str,
        root: Path,
        objection: Callable[[str], str | None] = lambda actor: None,
    ) -> None:
        """`objection` says why this copy must not take on an actor that has written before."""
        self._objection = objection
        self._store = store
        self._workspace_id = workspace_id
        self.here = observe_place(str(root))

    def _slots(self, machine: str | None) -> BindingFiles:
        return BindingFiles(self._store, self._workspace_id, self.here.path, machine)

    def _proved(self, slots: BindingFiles) -> Binding | None:
        visible = slots.visible
        is_proved = visible and not visible.is_newer and is_proved_here(visible.site, self.here)
        return visible if is_proved else None

    def standing(self, machine: str | None) -> BindingLookup:
        """Writes nothing."""
        slots = self._slots(machine)
        if proved := self._proved(slots):
            return BindingLookup(slots, proved, Relation.SAME, [])
        visible = slots.visible
        others = self._store.bindings(workspace_key(self._workspace_id))
        if newer := next((each for each in others if each.is_newer), None):
            path = self._store.path_of(newer.name)
            raise newer_format(path)
        ours = [visible] if visible else []
        ours += [b for b in others if b != visible and b.root and b.usable_by(machine)]
        match = recognise(self.here, self._workspace_id, [each.site for each in ours])
        if match is None:
            return BindingLookup(slots, None, None, others)
        return BindingLookup(slots, ours[match.number], match.relation, others)

    def resolve(self, claim: Claim) -> Resolution:
        """Find this copy's actor, binding one durably if need be."""
        machine = observe_machine(self._store)
        if machine.settled and (proved := self._proved(self._slots(machine.id))):
            return Resolution(proved.actor)
        try:
            with self._store.lock():
                resolution = self._bind(establish_machine(self._store), claim)
        except OSError as error:
            # What was to be written for a bound copy was only a refinement.
            actor = self.standing(machine.id).actor
            return Resolution(actor, refusal=None if actor else _refusal(error))
        if machine.damage:
            notice = f"this device's machine-id {machine.damage}; {_SET_ASIDE}"
            return resolution._replace(notices=(notice, *resolution.notices))
        return resolution

    def _bind(self, machine: str, claim: Claim) -> Resolution:
        for _ in range(_ATTEMPTS):
            standing = self.standing(machine)
            if standing.needs_no_write:
                return Resolution(standing.actor)
            binding, objection = standing.binding, None
            if binding and binding.actor:
                objection = None if standing.actor else self._objection(binding.actor)
                if objection is None:
                    return self._take(standing, binding, binding.actor, machine)
            if resolution := self._mint(standing, machine, claim, objection):
                return resolution
        raise OutlError(
            "BUSY",
            f"the bindings of {self.here.path} in {self._store.directory} keep changing",
            "Look for a broken symbolic link among them, then run the command again.",
        )

    def fork(self, actor: str) -> str | None:
        """Rebind this copy to a new actor, unless it has left `actor` already."""
        with self._store.lock():
            machine = establish_machine(self._store)
            standing = self.standing(machine)
            if standing.actor != actor:
                return self._bind(machine, Claim()).actor
            fresh = ulid.fresh()
            content = binding_content(fresh, machine, self.here, Origin.ROLLED_BACK, None)
            standing.slots.seat(standing.binding, content)
            return fresh

    def _take(
        self, standing: BindingLookup, binding: Binding, actor: str, machine: str
    ) -> Resolution:
        if standing.relation is Relation.SAME:
            has_evidence = binding.site.evidence is not None
            content = binding_content(actor, machine, self.here, Origin.UNKNOWN, None)
            standing.slots.seat(binding, None if has_evidence else content, keep_age=True)
            return Resolution(actor)
        origin = Origin.MOVED if standing.relation is Relation.MOVED else Origin.REPLACED
        standing.slots.seat(
            binding, binding_content(actor, machine, self.here, origin, binding.root)
        )
        return Resolution(actor)

    def _mint(
        self, standing: BindingLookup, machine: str, claim: Claim, objection: str | None
    ) -> Resolution | None:
        slots = standing.slots
        source = next((each.root for each in standing.others if each.root), None)
        actor, origin = ulid.fresh(), Origin.FORKED if standing.others else Origin.NEW
        if claim.actor and self._may_adopt(standing, machine, claim):
            objection = self._objection(claim.actor)
            if objection is None:
                actor, origin, source = claim.actor, Origin.ADOPTED, None
        if objection:
            origin = Origin.ROLLED_BACK
        if not slots.seat(None, binding_content(actor, machine, self.here, origin, source)):
            return None
        notices = [
            f"the binding {self._store.path_of(each.name)} {each.damage}; {_SET_ASIDE}"
            for each in (slots.primary, slots.instance)
            if each and each.damage and self._store.read(each.name) != each.content
        ]
        if objection:
            notices.append(f"{objection}, so this copy writes under a new actor, {actor}")
        if origin is Origin.FORKED and source and not notices:
            notices.append(f"{self.here.path} is a new copy here, so it has its own actor, {actor}")
        if host.is_lost_with_container(os.path.realpath(self._store.directory)):
            notices.append(
                f"the device store {self._store.directory} will not outlive this container, so "
                "every run adds a new actor and log. Point OUTL_DEVICE_DIR at a lasting volume."
            )
        return Resolution(actor, tuple(notices))

    def _may_adopt(self, standing: BindingLookup, machine: str, claim: Claim) -> bool:
        primary = standing.slots.primary
        return (
            claim.machine == machine
            and not (primary and primary.usable_by(machine))
            # A damaged record may be the one that holds this actor for another copy.
            and not any(each.damage or each.actor == claim.actor for each in standing.others)
            # Only the primary keeps outl (Rust) from adopting it a second time.
            and fits_the_format(self.here.path)
        )


_SET_ASIDE = "it was backed up and set aside, and a new actor is used [device.record-damaged]"


def _refusal(error: OSError) -> OutlError:
    cause = explain(error)
    message = f"this copy has no actor yet, and the device store cannot be written: {cause.message}"
    return OutlError("STORE_UNWRITABLE", message, cause.hint)
