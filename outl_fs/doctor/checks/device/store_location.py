"""The check that this device's own folders do not travel to other machines."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from outl_fs.device.locations import global_config_directory
from outl_fs.device.machine import DEVICE_ACTOR, MACHINE_ID
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import INCOMPLETE, Check, Finding, Kind, Severity, Summary
from outl_fs.sync.client_configs import names_in
from outl_fs.sync.providers import PROVIDERS
from outl_fs.sync.store_location import Carrier, carriers_of
from outl_fs.system.probe import probe

_STORE = ("outl's device folder", "Devices that share it can overwrite each other's notes.")
_STATE = ("outl's history folder", "It records what this device alone has seen.")


ON_SYNC_SURFACE = Kind(
    "device.on-sync-surface",
    severities=(Severity.ERROR, Severity.WARN, Severity.INFO),
    many="of outl's own folders would travel to other machines",
    cause="A folder in which outl keeps this device's records or kept versions is inside a "
    "synced folder or an outl workspace, or a dotfile manager holds it.",
    cure="Exclude it from sync. Or move it to a folder that is not synced, "
    "and point OUTL_DEVICE_DIR there.",
)


def check_location(device: DeviceContext) -> Iterator[Finding | Summary]:
    store, state = Path(os.path.abspath(device.store.directory)), device.store.state_directory
    subjects = {str(store): _STORE}
    if not state.is_relative_to(store):
        subjects[str(state)] = _STATE

    answers = probe(partial(_carriers, str(store)), subjects)
    if all(answers.get(directory) == [] for directory in subjects):
        yield Summary(f"outl's own files are in {store}, which is not synced")
    for directory, (subject, risk) in subjects.items():
        if directory not in answers:
            problem = "did not answer"
            if cause := answers.failures.get(directory):
                problem = f"cannot be examined ({cause})"
            message = f"{subject} {directory} {problem}, so it is unknown whether it is synced"
            yield INCOMPLETE.finding(
                message, path=directory, hint=INCOMPLETE.cure, severity=Severity.WARN
            )
        for carrier in answers.get(directory, ()):
            severity, place, advice, details = _judged(carrier, _how_to_move(store, state))
            message = f"{subject} {carrier.carried} is {place}"
            hint = advice if severity is Severity.INFO else f"{risk} {advice}"
            yield ON_SYNC_SURFACE.finding(
                message, path=carrier.carried, hint=hint, details=details, severity=severity
            )


def _how_to_move(store: Path, state: Path) -> str:
    """OUTL_DEVICE_DIR moves the state folder too, and the kept versions must go along."""
    steps = f"Move {store} to a folder that is not synced"
    if store == global_config_directory():
        steps += " (but leave any config.toml where it is)"
    if not state.is_relative_to(store):
        steps += f", move {state} to {Path('fs', 'state')} inside it"
    return f"{steps}, and point OUTL_DEVICE_DIR there."


def _carriers(store: str, directory: str) -> list[Carrier]:
    if directory == store:
        return carriers_of(directory, (MACHINE_ID, DEVICE_ACTOR, "actors"))
    return carriers_of(directory, names_in(directory) or ["witness"])


def _judged(carrier: Carrier, move: str) -> tuple[Severity, str, str, dict[str, str]]:
    kind, name, root = carrier.kind, carrier.name, carrier.root
    if kind == "workspace":
        return Severity.ERROR, f"inside the workspace {root}", move, {"workspace": root}
    if kind == "dotfiles":
        advice = f"Take it out of {name}, so that it stays on this machine."
        return Severity.WARN, f"managed by {name} ({root})", advice, {"manager": name, "root": root}
    provider = PROVIDERS[name]
    details = {"provider": name, "root": root, "evidence": carrier.evidence}
    if provider.role == "share":
        advice = "Each machine that mounts it gets its own identity, so nothing needs doing."
        return Severity.INFO, f"on the {provider.name} share {root}", advice, details
    place = f"inside the {provider.name} folder {root}"
    relative = Path(carrier.carried).relative_to(root)
    exclusion = provider.exclude_advice(
        relative.as_posix(), is_folder=Path(carrier.carried).is_dir()
    )
    advice = f"{exclusion} Or: {move}"
    if not carrier.is_certain:
        return Severity.WARN, f"{place}, and git did not say if it is ignored", advice, details
    return Severity.ERROR, place, advice if relative.parts else move, details


CHECKS = (Check("Device", check_location, (ON_SYNC_SURFACE,)),)
