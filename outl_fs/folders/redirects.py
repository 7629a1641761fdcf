"""Where an old path leads after a move. They are files, so they work without the catalog."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.device import records
from outl_fs.device.evidence import decode_path, encode_path
from outl_fs.device.moves import host_name
from outl_fs.device.store import DeviceStore, path_key
from outl_fs.errors import OutlError
from outl_fs.system import durable, patient
from outl_fs.system.files import AnyPath, entries_of, holds_nothing, read_file, real_path
from outl_fs.system.markers import id_at

VERSION = "1"


class Redirect(NamedTuple):
    old: Path
    new: Path
    workspace_id: str


def follow(store: DeviceStore, path: Path) -> Path:
    """Where the workspace that was at `path` is now, or `path` itself."""
    here, passed = Path(real_path(path)), list[Redirect]()
    while is_vacant(here) and (redirect := _read(_file(store, here))):
        if redirect in passed:
            circle = " -> ".join(str(each.old) for each in (*passed, redirect))
            hint = f"Name the workspace's present folder, or delete {_file(store, here)}."
            raise OutlError("REDIRECT_CYCLE", f"the redirects go in a circle: {circle}", hint)
        passed.append(redirect)
        here = redirect.new
    return here if passed and id_at(here) in (None, passed[0].workspace_id) else path


def is_vacant(path: AnyPath) -> bool:
    """Missing, or as empty as a fresh volume."""
    try:
        return holds_nothing(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def leave(store: DeviceStore, redirect: Redirect) -> None:
    """Earlier paths are pointed at the new place too, as the one between may be used again."""
    retire(store, redirect.new)
    for earlier in leading_to(store, redirect.old):
        if earlier.workspace_id == redirect.workspace_id:
            write(store, earlier._replace(new=redirect.new))
    write(store, redirect)


def retire(store: DeviceStore, root: Path) -> None:
    """Something else is at this resolved path, so it must not redirect when it is next absent."""
    with suppress(OSError):
        patient.unlink(_file(store, root))


def leading_to(store: DeviceStore, root: Path) -> Iterator[Redirect]:
    for entry in entries_of(store.state_directory / "redirects"):
        redirect = None if entry.name.startswith(".") else _read(Path(entry.path))
        if redirect and redirect.new == root:
            yield redirect


def write(store: DeviceStore, redirect: Redirect) -> None:
    values = {key: encode_path(str(each)) for key, each in redirect._asdict().items()}
    file = _file(store, redirect.old)
    durable.make_directories(file.parent)
    durable.replace_file(
        file, records.serialise({"version": VERSION, "host": host_name(), **values})
    )


def _file(store: DeviceStore, root: Path) -> Path:
    return store.state_directory / "redirects" / path_key(str(root))


def _read(file: Path) -> Redirect | None:
    with suppress(OSError, KeyError):
        record, damage = records.inspect(read_file(file, records.SIZE_LIMIT) or b"")
        values = record.values
        if not damage and (values["version"], values["host"]) == (VERSION, host_name()):
            old, new, workspace_id = (decode_path(values[key]) for key in Redirect._fields)
            return Redirect(Path(old), Path(new), workspace_id)
    return None
