"""Rows as messages, and the refusals that names and workspaces have in common."""

from typing import Any

import msgspec
from psycopg.types.json import Jsonb

from outl_fs.errors import OutlError
from outl_fs.registry.address import Address, Url
from outl_fs.registry.messages import Location, Name, Registration

NAME = "SELECT * FROM names WHERE namespace = %s AND name = %s"
WORKSPACE = "SELECT * FROM workspaces WHERE id = %s"


def location_in(row: Any) -> Location | None:
    return Location(**row.location) if row.location else None


def location_column(location: Location | None) -> Jsonb | None:
    return Jsonb(msgspec.to_builtins(location)) if location else None


def name_in(row: Any, origin: str) -> Name:
    address = Address(row.name, row.namespace)
    url = str(Url(origin, address))
    return Name(
        str(address),
        url,
        row.owner,
        row.target,
        row.workspace_id,
        row.active,
        row.revision,
        row.accepted,
    )


def registration_in(row: Any, origin: str) -> Registration:
    arrival = row.arrival_source, row.arrival_revision
    return Registration(
        row.id,
        origin,
        row.owner,
        location_in(row),
        row.state,
        row.destination,
        *arrival,
        row.revision,
    )


def ends_of_move(row: Any, origin: str) -> tuple[str, str]:
    """The source and destination of the move that this workspace is part of."""
    if row.arrival_source:
        return row.arrival_source, origin
    return origin, row.destination


def not_found(url: Url) -> OutlError:
    if url.address.is_id:
        hint = "Its owner registers it with `outl registry claim` or `outl registry publish`."
        message = f"workspace {url.address.subject} is not registered on {url.origin}"
        return OutlError("REF_NOT_FOUND", message, hint)
    return OutlError("REF_NOT_FOUND", f"{url} names nothing", "Check the spelling.")


def whose(row: Any) -> str:
    if not getattr(row, "accepted", True):  # Only names are transferred.
        return "was given to someone who has not accepted it yet"
    return f"belongs to {row.owner or 'the operator'}"


def require_owner(row: Any, user: str, what: object) -> None:
    if row.owner != user:
        hint = "`outl registry whoami` shows your key. The operator can `reassign` a wrong owner."
        raise OutlError("NOT_OWNER", f"{what} {whose(row)}", hint)


def require_revision(actual: int, expected: int, what: object) -> None:
    if actual != expected:
        message = f"{what} is at revision {actual}, not {expected}"
        raise OutlError("REVISION_MISMATCH", message, "See what changed, then try again.")
