"""Choosing the actor that this device writes under in one copy of a workspace."""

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
from outl_fs.system.files import real_path
from outl_fs.system.volumes import observe_place

_ATTEMPTS = 3
_SET_ASIDE = "it was set aside, and this copy writes to a new log [device.record-damaged]"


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

    files: BindingFiles
    binding: Binding | None
    relation: Relation | None
    others: list[Binding]  # Every binding of this workspace, where they had to be listed.

    @property
    def actor(self) -> str | None:
        """The actor, if it is already this directory's without a takeover."""
        if self.binding and self.relation in (Relation.SAME, Relation.ALIAS):
            return self.binding.actor
        return None

    @property
    def other_root(self) -> str | None:
        """The root of another copy of this workspace, which a new copy is said to fork from."""
        for other in self.others:
            if other.root:
                return other.root
        return None

    @property
    def needs_no_write(self) -> bool:
        if self.binding is None or self.relation is not Relation.SAME:
            return self.relation is Relation.ALIAS
        return self.binding == self.files.visible and self.binding.site.evidence is not None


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

    def _binding_files(self, machine: str | None) -> BindingFiles:
        return BindingFiles(self._store, self._workspace_id, self.here.path, machine)

    def _proved(self, files: BindingFiles) -> Binding | None:
        """The binding that outl would read, if it is certainly this directory's."""
        visible = files.visible
        if visible and not visible.is_newer and is_proved_here(visible.site, self.here):
            return visible
        return None

    def look_up(self, machine: str | None) -> BindingLookup:
        """Find the binding that belongs to this copy, if any, without writing anything."""
        files = self._binding_files(machine)
        if proved := self._proved(files):
            return BindingLookup(files, proved, Relation.SAME, [])
        visible = files.visible
        others = self._store.bindings(workspace_key(self._workspace_id))
        ours = [visible] if visible else []
        for other in others:
            if other.is_newer:
                raise newer_format(self._store.path_of(other.name))
            if other != visible and other.root and other.usable_by(machine):
                ours.append(other)
        match = recognise(self.here, self._workspace_id, [each.site for each in ours])
        if match is None:
            return BindingLookup(files, None, None, others)
        return BindingLookup(files, ours[match.number], match.relation, others)

    def resolve(self, claim: Claim) -> Resolution:
        """Find this copy's actor, binding one durably if need be."""
        machine = observe_machine(self._store)
        if machine.settled and (proved := self._proved(self._binding_files(machine.id))):
            return Resolution(proved.actor)
        try:
            with self._store.lock():
                resolution = self._bind(establish_machine(self._store), claim)
        except OSError as error:
            # A copy that is already bound can do without the update to its binding.
            actor = self.look_up(machine.id).actor
            if actor:
                return Resolution(actor)
            return Resolution(None, refusal=_refusal(error))
        if machine.damage:
            notice = f"this device's machine-id {machine.damage}; {_SET_ASIDE}"
            return resolution._replace(notices=(notice, *resolution.notices))
        return resolution

    def _bind(self, machine: str, claim: Claim) -> Resolution:
        for _ in range(_ATTEMPTS):
            lookup = self.look_up(machine)
            if lookup.needs_no_write:
                return Resolution(lookup.actor)
            binding, objection = lookup.binding, None
            if binding and binding.actor:
                if not lookup.actor:
                    objection = self._objection(binding.actor)
                if objection is None:
                    return self._keep_actor(lookup, binding, binding.actor, machine)
            if resolution := self._bind_new_actor(lookup, machine, claim, objection):
                return resolution
        raise OutlError(
            "BUSY",
            f"the records of {self.here.path} in {self._store.directory} keep changing",
            "Look for a broken symbolic link among them, then run the command again.",
        )

    def fork(self, actor: str, origin: Origin = Origin.ROLLED_BACK) -> str | None:
        """Rebind this copy to a new actor, unless it has left `actor` already."""
        with self._store.lock():
            machine = establish_machine(self._store)
            lookup = self.look_up(machine)
            if lookup.actor != actor:
                return self._bind(machine, Claim()).actor
            fresh = ulid.fresh()
            content = binding_content(fresh, machine, self.here, origin, None)
            lookup.files.install(lookup.binding, content)
            return fresh

    def _keep_actor(
        self, lookup: BindingLookup, binding: Binding, actor: str, machine: str
    ) -> Resolution:
        """Bring an existing binding up to date with where its directory is now."""
        if lookup.relation is Relation.SAME:
            content = None
            if binding.site.evidence is None:  # outl (Rust) wrote it, and records none.
                content = binding_content(actor, machine, self.here, Origin.UNKNOWN, None)
            lookup.files.install(binding, content, keep_age=True)
        else:
            origin = Origin.MOVED if lookup.relation is Relation.MOVED else Origin.REPLACED
            content = binding_content(actor, machine, self.here, origin, binding.root)
            lookup.files.install(binding, content)
        return Resolution(actor)

    def _bind_new_actor(
        self, lookup: BindingLookup, machine: str, claim: Claim, objection: str | None
    ) -> Resolution | None:
        """Bind a new or an adopted actor. None if outl (Rust) bound this copy first."""
        files = lookup.files
        source = lookup.other_root
        actor = ulid.fresh()
        origin = Origin.FORKED if lookup.others else Origin.NEW
        if claim.actor and self._may_adopt(lookup, machine, claim):
            objection = self._objection(claim.actor)
            if objection is None:
                actor, origin, source = claim.actor, Origin.ADOPTED, None
        if objection:
            origin = Origin.ROLLED_BACK
        if not files.install(None, binding_content(actor, machine, self.here, origin, source)):
            return None
        notices = []
        for old in (files.primary, files.instance):
            if old and old.damage and self._store.read(old.name) != old.content:
                path = self._store.path_of(old.name)
                notices.append(f"outl's record {path} {old.damage}; {_SET_ASIDE}")
        if objection:
            notices.append(f"{objection}, so this copy writes to a new log, ops-{actor}.jsonl")
        if origin is Origin.FORKED and source and not notices:
            notices.append(f"{self.here.path} is a new copy here, so it writes to its own log")
        if host.is_lost_with_container(real_path(self._store.directory)):
            notices.append(
                f"outl's device folder {self._store.directory} will not outlive this container, so "
                "every run adds a new log. Point OUTL_DEVICE_DIR at a lasting volume."
            )
        return Resolution(actor, tuple(notices))

    def _may_adopt(self, lookup: BindingLookup, machine: str, claim: Claim) -> bool:
        primary = lookup.files.primary
        return (
            claim.machine == machine
            and not (primary and primary.usable_by(machine))
            # A damaged record may be the one that holds this actor for another copy.
            and not any(each.damage or each.actor == claim.actor for each in lookup.others)
            # Only the primary keeps outl (Rust) from adopting it a second time.
            and fits_the_format(self.here.path)
        )


def _refusal(error: OSError) -> OutlError:
    cause = explain(error)
    message = f"this copy is new here, and outl's device folder cannot be written: {cause.message}"
    return OutlError("STORE_UNWRITABLE", message, cause.hint)
