"""The steps of a move between servers. Each can be repeated, and in none do both servers serve.

A move is identified by its source and the source's revision once reserved. A server believes the
owner about nothing that the other server has done: it asks that server. It asks outside any
transaction, and then acts only if its own row is still as it was.
"""

from typing import Any

from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.address import Address, Url, parse_origin
from outl_fs.registry.messages import MoveStep, Registration, RegistrationChange
from outl_fs.registry.server import rows
from outl_fs.registry.server.database import Database
from outl_fs.registry.server.peers import Peers
from outl_fs.registry.server.schema import Connection, one
from outl_fs.registry.server.workspaces import (
    busy_moving,
    locked,
    require_admitted,
    require_settled,
)

_NO_ARRIVAL = {"arrival_source": None, "arrival_revision": None}


def _conflict(step: MoveStep, problem: str) -> OutlError:
    message = f"workspace {step.workspace_id} {problem}"
    return OutlError("MOVE_CONFLICT", message, "`outl registry resolve` shows where it is.")


def _require_here(origin: str, ours: str, other: str) -> None:
    if parse_origin(other) != other or other == origin or ours != origin:
        hint = "Name two different registries, each by its own origin."
        raise OutlError("INVALID_ARG", f"{origin} is not that end of this move", hint)


async def _set(connection: Connection, row: Any, **columns: object) -> Any:
    assignments = ", ".join(f"{column} = %s" for column in columns)
    query = f"UPDATE workspaces SET {assignments} WHERE id = %s RETURNING *"
    return await one(connection, query, *columns.values(), row.id)


def _outcome(origin: str, before: Any, after: Any) -> RegistrationChange:
    registration = rows.registration_in(after, origin) if after else None
    return RegistrationChange(before != after, registration)


async def _owned(connection: Connection, origin: str, step: MoveStep, user: str) -> Any:
    row = await locked(connection, step.workspace_id)
    if row is None:
        raise rows.not_found(Url(origin, Address(step.workspace_id)))
    rows.require_owner(row, user, f"workspace {row.id} on {origin}")
    return row


class Departures:
    """The source's steps."""

    def __init__(self, database: Database, peers: Peers) -> None:
        self._database, self._peers = database, peers

    async def _origin(self, step: MoveStep) -> str:
        origin = await self._database.origin()
        _require_here(origin, step.source, step.destination)
        return origin

    async def reserve(self, step: MoveStep, user: str) -> RegistrationChange:
        origin = await self._origin(step)
        await self._peers.require_allowed(step.destination)
        async with self._database.changing() as connection:
            row = after = await _owned(connection, origin, step, user)
            if row.destination != step.destination:
                require_settled(row, origin)
                rows.require_revision(row.revision, step.revision, f"workspace {row.id}")
                after = await _set(
                    connection, row, destination=step.destination, revision=row.revision + 1
                )
        return _outcome(origin, row, after)

    async def commit(self, step: MoveStep, user: str) -> RegistrationChange:
        origin = await self._origin(step)
        theirs = await self._peers.ask(step.destination, routes.REGISTRATION, step.workspace_id)
        async with self._database.changing() as connection:
            row = after = await _owned(connection, origin, step, user)
            if row.destination != step.destination:
                raise _conflict(step, f"has no move reserved to {step.destination}")
            if row.state != "moved":
                rows.require_revision(row.revision, step.revision, f"workspace {row.id}")
                if (theirs.arrival_source, theirs.arrival_revision) != (origin, row.revision):
                    raise _conflict(step, f"is not prepared on {step.destination}")
                after = await _set(connection, row, state="moved", revision=row.revision + 1)
        return _outcome(origin, row, after)

    async def cancel(self, step: MoveStep, user: str) -> RegistrationChange:
        origin = await self._origin(step)
        async with self._database.changing() as connection:
            row = after = await _owned(connection, origin, step, user)
            if row.destination == step.destination:
                if row.state == "moved":
                    message = f"the move of workspace {row.id} is committed"
                    raise OutlError("MOVE_CONFLICT", message, "Finish it, then move it back.")
                rows.require_revision(row.revision, step.revision, f"workspace {row.id}")
                after = await _set(connection, row, destination=None, revision=row.revision + 1)
        return _outcome(origin, row, after)


class Arrivals:
    """The destination's steps."""

    def __init__(self, database: Database, peers: Peers) -> None:
        self._database, self._peers = database, peers

    async def _ours(self, step: MoveStep) -> tuple[str, Any]:
        origin = await self._database.origin()
        _require_here(origin, step.destination, step.source)
        return origin, await self._database.read(rows.WORKSPACE, step.workspace_id)

    async def _theirs(self, step: MoveStep, user: str) -> Registration:
        theirs = await self._peers.ask(step.source, routes.REGISTRATION, step.workspace_id)
        rows.require_owner(theirs, user, f"workspace {step.workspace_id} on {step.source}")
        return theirs

    async def prepare(self, step: MoveStep, user: str) -> RegistrationChange:
        origin, seen = await self._ours(step)
        theirs = await self._theirs(step, user)
        if (theirs.state, theirs.destination, theirs.revision) != (
            "serving",
            origin,
            step.revision,
        ):
            raise _conflict(step, f"has no move reserved on {step.source} at that revision")
        async with self._database.changing() as connection:
            await connection.execute(
                "INSERT INTO workspaces (id, owner, state, revision) VALUES (%s, %s, 'absent', 0)"
                " ON CONFLICT DO NOTHING",
                (step.workspace_id, user),
            )
            row = await _owned(connection, origin, step, user)
            if row.state != "serving":
                await require_admitted(connection, user)
            is_leaving = row.state == "serving" and row.destination
            if is_leaving or row.arrival_source not in (None, step.source):
                raise busy_moving(row, origin)
            # The whole move, and even a later one, may have happened while the source answered.
            if row.revision != (seen.revision if seen else 0):
                raise _conflict(step, f"has just changed on {origin}")
            revision = max(step.revision, row.arrival_revision or 0)
            after = await _set(
                connection, row, arrival_source=step.source, arrival_revision=revision
            )
        return _outcome(origin, row, after)

    async def activate(self, step: MoveStep, user: str) -> RegistrationChange:
        origin, _ = await self._ours(step)
        theirs = await self._theirs(step, user)
        if (theirs.state, theirs.destination, theirs.revision) != ("moved", origin, step.revision):
            raise _conflict(step, f"has no move committed on {step.source} at that revision")
        async with self._database.changing() as connection:
            row = after = await _owned(connection, origin, step, user)
            if (row.arrival_source, row.arrival_revision) == (step.source, step.revision - 1):
                location = rows.location_column(theirs.location)
                after = await _set(
                    connection,
                    row,
                    state="serving",
                    destination=None,
                    location=location,
                    revision=row.revision + 1,
                    **_NO_ARRIVAL,
                )
        return _outcome(origin, row, after)

    async def abandon(self, step: MoveStep, user: str) -> RegistrationChange:
        origin, seen = await self._ours(step)
        if seen is None or seen.arrival_source != step.source:
            return _outcome(origin, seen, seen)
        if (await self._theirs(step, user)).destination == origin:
            raise _conflict(step, f"is still on its way from {step.source}")
        async with self._database.changing() as connection:
            row, after = await _owned(connection, origin, step, user), None
            if row != seen:
                raise _conflict(step, f"is part of another move on {origin}")
            if row.state == "absent":
                await connection.execute("DELETE FROM workspaces WHERE id = %s", (row.id,))
            else:
                after = await _set(connection, row, **_NO_ARRIVAL)
        return _outcome(origin, row, after)
