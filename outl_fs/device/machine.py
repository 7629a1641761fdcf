"""The machine id, which tells this device's bindings from those in a copied store."""

from typing import NamedTuple

from outl_fs.backup.model import Origin, RecordChange
from outl_fs.device import records
from outl_fs.device.store import HOSTS, DeviceStore
from outl_fs.system import host, ulid

MACHINE_ID = "machine-id"
DEVICE_ACTOR = "actor"
SET_ASIDE = "set aside a damaged record"


class Machine(NamedTuple):
    """What the store says about this machine, before anything is minted."""

    id: str | None  # None if this machine has no id in the store yet.
    other_host: str | None = None  # The fingerprint in the record, if it is not ours.
    damage: str | None = None
    settled: bool = False  # The record needs no write.


def observe_machine(store: DeviceStore) -> Machine:
    content = store.read(MACHINE_ID)
    if content is None:
        return Machine(None)
    record, damage = records.inspect(content)
    machine_id, recorded_host = record.values.get("id"), record.values.get("host")
    if damage or not machine_id:
        return Machine(None, damage=damage or "names no id")
    fingerprint = host.this_host().fingerprint
    if fingerprint and recorded_host and recorded_host != fingerprint:
        earlier = _earlier_id(store, fingerprint)
        if earlier == machine_id:
            earlier = None  # Two hosts must never share an id.
        return Machine(earlier, other_host=recorded_host)
    return Machine(machine_id, settled=bool(recorded_host) or fingerprint is None)


def _earlier_id(store: DeviceStore, fingerprint: str) -> str | None:
    record, damage = records.inspect(store.read(f"{HOSTS}/{fingerprint}") or b"")
    return None if damage else record.values.get("id")


def _remember_both(store: DeviceStore, other_host: str, ours: bytes) -> None:
    """Save both hosts' records, so that hosts that share a home each get their own id back."""
    by_host = {other_host: store.read(MACHINE_ID), host.this_host().fingerprint: ours}
    for fingerprint, content in by_host.items():
        name = f"{HOSTS}/{fingerprint}"
        if content and str(fingerprint).isalnum() and store.read(name) != content:
            store.replace(name, content)


def establish_machine(store: DeviceStore) -> str:
    """Return this machine's id, minting or reminting it if need be. Hold the store's lock."""
    while True:
        machine = observe_machine(store)
        if machine.id and machine.settled:
            return machine.id
        machine_id = machine.id or ulid.fresh()
        content = records.serialise({"id": machine_id, "host": host.this_host().fingerprint})
        if machine.damage:
            back_up_damaged(store, MACHINE_ID)
        if machine.other_host:
            _remember_both(store, machine.other_host, content)
        if machine.id or machine.other_host or machine.damage:
            store.replace(MACHINE_ID, content)
            return machine_id
        if store.create(MACHINE_ID, content):
            return machine_id
        # outl (Rust), which takes no lock, created the file first, so read it on the next pass.
        # If it is a dangling symlink instead, replace it, or this loop would never end.
        if store.read(MACHINE_ID) is None:
            store.replace(MACHINE_ID, content)


def machine_id(store: DeviceStore) -> str:
    machine = observe_machine(store)
    if machine.id and machine.settled:
        return machine.id
    with store.lock():
        return establish_machine(store)


def back_up_damaged(store: DeviceStore, name: str) -> None:
    change = RecordChange(name, store.read(name) or b"")
    store.backups.save([change], SET_ASIDE, Origin.AUTOMATIC)


def device_actor(store: DeviceStore) -> str:
    """The actor of outl's desktop and mobile apps. They take no lock, so never write under it."""
    with store.lock():
        ours = establish_machine(store)
        content = store.read(DEVICE_ACTOR)
        record, damage = records.inspect(content or b"")
        actor = ulid.parse(record.values.get("actor"))
        stamped = record.values.get("machine")
        if actor and stamped == ours:
            return actor
        if content is not None and (damage or actor is None):
            back_up_damaged(store, DEVICE_ACTOR)
        if actor is None or stamped is not None:
            actor = ulid.fresh()
        fresh = records.serialise({"actor": actor, "machine": ours})
        if content is None and not store.create(DEVICE_ACTOR, fresh):
            winner, _ = records.inspect(store.read(DEVICE_ACTOR) or b"")
            if winning_actor := ulid.parse(winner.values.get("actor")):
                return winning_actor
        store.replace(DEVICE_ACTOR, fresh)
        return actor
