"""Signs that two workspaces have been synced into one folder."""

import re
from collections.abc import Iterator
from contextlib import suppress

from outl_fs.device.bindings import workspace_key
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import OutlError
from outl_fs.sync.placeholders import is_not_downloaded, is_temporary, stands_for
from outl_fs.system.files import entries_of
from outl_fs.system.markers import read_id_file
from outl_fs.system.text import shell_word
from outl_fs.system.volumes import observe_place

SECOND_ID = Kind(
    "workspace.second-id",
    severities=(Severity.WARN,),
    many="signs show a second workspace id",
    cause="Two workspaces that were made separately have been synced into one folder.",
    cure="Give every device the same `.outl/workspace-id`, then delete the conflict copy or "
    "accept the new id with `outl device forget`.",
)


def check_workspace_id(folder: FolderContext) -> Iterator[Finding]:
    try:
        ours = folder.layout.read_id() if folder.is_workspace else None
    except OutlError:
        return  # Reported as workspace.config, or as a placeholder.
    copies = _copied_ids(folder)
    if len({ours, *copies.values()} - {None}) > 1:
        for path, other in copies.items():
            if other != ours:
                message = f"{path} holds a second workspace id, {other}"
                hint = "See that every device has the same .outl/workspace-id, then delete this."
                details = {"workspace_id": ours, "other_id": other}
                yield SECOND_ID.finding(message, path=path, hint=hint, details=details)
    if ours:
        yield from _former_ids(folder, ours)


def _copied_ids(folder: FolderContext) -> dict[str, str]:
    root = folder.layout.root
    paths = [
        f"{entry.name}/workspace-id"
        for entry in entries_of(root)
        if ".outl" in entry.name and entry.name != ".outl"
    ]
    paths += [
        f".outl/{entry.name}"
        for entry in (entries_of(root / ".outl") if folder.is_workspace else ())
        if re.fullmatch("workspace-id.+", entry.name)
        and not (is_temporary(entry.name) or stands_for(entry.name))
    ]
    found = {}
    for path in paths:
        with suppress(OSError, UnicodeDecodeError):
            if not is_not_downloaded(root / path) and (text := read_id_file(root / path)):
                found[path] = text
    return found


def _former_ids(folder: FolderContext, ours: str) -> Iterator[Finding]:
    root, device = str(folder.layout.root), folder.device
    for binding, _ in device.bindings:
        other, evidence = binding.workspace_key, binding.site.evidence
        if binding.root != root or other == workspace_key(ours) or evidence is None:
            continue
        if binding.usable_by(device.machine.id) and evidence.proves(observe_place(root).evidence):
            path = device.store.path_of(binding.name)
            yield SECOND_ID.finding(
                f"this folder's workspace id was {other}, and is now {ours}",
                path=".outl/workspace-id",
                hint="Every log is still read. If these notes belong together, accept the new id "
                f"with `outl device forget {shell_word(path)}`.",
                details={"workspace_id": ours, "other_id": other, "binding": path},
            )


CHECKS = (Check("Logs", check_workspace_id, (SECOND_ID,)),)
