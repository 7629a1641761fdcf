"""The operator's changes. Whoever can reach the database is the operator, so none is signed."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from outl_fs.errors import OutlError
from outl_fs.registry.address import Address, host_of
from outl_fs.registry.messages import Name
from outl_fs.registry.server import rows
from outl_fs.registry.server.database import migrated
from outl_fs.registry.server.names import require_grant, taken
from outl_fs.registry.server.schema import Connection, every, one

Result = TypeVar("Result")


def operate(dsn: str, work: Callable[[Connection], Awaitable[Result]]) -> Result:
    async def run() -> Result:
        async with migrated(dsn) as connection, connection.transaction():
            return await work(connection)

    return asyncio.run(run())


async def _require_one_answerer(connection: Connection, host: str, rivals: str) -> None:
    """Refuse to let both this registry and a peer answer for `host`.

    `rivals` is a query that returns a row if the other of the two already does.
    """
    origin = (await one(connection, "SELECT origin FROM registry")).origin
    is_own_host = origin and host_of(origin) == host
    if not is_own_host and await one(connection, rivals, host):
        raise OutlError(
            "INVALID_ARG",
            f"@{host} cannot be answered both here and by another registry",
            "Grant only hostnames that lead to this registry, and allow only those that do not.",
        )


async def grant(connection: Connection, namespace: str, user: str, *, revoke: bool) -> bool:
    """Whether anything changed. A namespace that has names stays ours, so that they resolve."""
    if revoke:
        query = """UPDATE grants SET active = false
            WHERE namespace = %s AND member = %s AND active RETURNING 1"""
        changed = await one(connection, query, namespace, user) is not None
        await connection.execute(
            "DELETE FROM grants WHERE NOT active"
            " AND NOT EXISTS (SELECT FROM names WHERE namespace = grants.namespace)"
        )
        return changed
    await _require_one_answerer(connection, namespace, "SELECT 1 FROM peers WHERE host = %s")
    query = """INSERT INTO grants VALUES (%s, %s, true) ON CONFLICT (namespace, member)
        DO UPDATE SET active = true WHERE NOT grants.active RETURNING 1"""
    return await one(connection, query, namespace, user) is not None


async def allow(connection: Connection, origin: str, *, revoke: bool) -> bool:
    if revoke:
        return bool(
            await one(connection, "DELETE FROM peers WHERE origin = %s RETURNING 1", origin)
        )
    host = host_of(origin)
    await _require_one_answerer(connection, host, "SELECT 1 FROM grants WHERE namespace = %s")
    query = "INSERT INTO peers VALUES (%s, %s) ON CONFLICT DO NOTHING RETURNING 1"
    return await one(connection, query, origin, host) is not None


async def admit(connection: Connection, user: str, *, revoke: bool) -> bool:
    query = "INSERT INTO admitted VALUES (%s) ON CONFLICT DO NOTHING RETURNING 1"
    if revoke:
        query = "DELETE FROM admitted WHERE member = %s RETURNING 1"
    return await one(connection, query, user) is not None


async def every_name(connection: Connection) -> list[Name]:
    origin = (await one(connection, "SELECT origin FROM registry")).origin or ""
    query = "SELECT * FROM names WHERE NOT is_route ORDER BY namespace, name"
    return [rows.name_in(row, origin) for row in await every(connection, query)]


async def reserve(connection: Connection, name: Address, user: str | None) -> bool:
    """Hold a name for `user` to claim, or for nobody yet."""
    if user:
        await require_grant(connection, name.namespace, user)
    query = """INSERT INTO names (namespace, name, owner) VALUES (%s, %s, %s)
        ON CONFLICT (namespace, name)
        DO UPDATE SET owner = excluded.owner, previous_owner = NULL, revision = names.revision + 1
        WHERE names.target IS NULL AND NOT names.is_route
            AND names.owner IS DISTINCT FROM excluded.owner
        RETURNING 1"""
    if await one(connection, query, name.namespace, name.subject, user):
        return True
    row = await one(connection, rows.NAME, name.namespace, name.subject)
    if row.is_route or row.target:
        raise taken(row, name, None)
    return False


async def reassign(connection: Connection, subject: Address, user: str) -> bool:
    """Give a name or a workspace id to `user`, as when its owner's key is lost."""
    if subject.is_id:
        table, condition, key = "workspaces", "id = %s", [subject.subject]
    else:
        await require_grant(connection, subject.namespace, user)
        table, key = "names", [subject.namespace, subject.subject]
        condition = "namespace = %s AND name = %s AND NOT is_route"
    row = await one(connection, f"SELECT * FROM {table} WHERE {condition} FOR UPDATE", *key)
    if row is None:
        raise OutlError("REF_NOT_FOUND", f"nobody has {subject} here", "Check the spelling.")
    if row.owner == user:
        return False
    # A move is known by its source's revision, so that stays as it is.
    step = int(not (subject.is_id and row.destination))
    query = f"UPDATE {table} SET owner = %s, revision = revision + %s WHERE {condition}"
    await connection.execute(query, (user, step, *key))
    # A name that waited for the lost key's answer now waits for the new key's.
    if not subject.is_id and row.accepted:
        await connection.execute(f"UPDATE names SET accepted_by = owner WHERE {condition}", key)
    return True


async def configure(
    connection: Connection,
    accepts_changes: bool | None,
    connections: int | None,
    admitted_only: bool | None = None,
) -> dict[str, Any]:
    """Set what is given, and return all that an operator can set."""
    query = """UPDATE registry SET accepts_changes = coalesce(%s, accepts_changes),
        connections = coalesce(%s, connections), admitted_only = coalesce(%s, admitted_only)
        RETURNING *"""
    row = await one(connection, query, accepts_changes, connections, admitted_only)
    admitted = await every(connection, "SELECT member FROM admitted ORDER BY 1")
    peers = await every(connection, "SELECT origin FROM peers ORDER BY 1")
    grants = await every(
        connection, "SELECT namespace, member FROM grants WHERE active ORDER BY 1, 2"
    )
    return {
        "origin": row.origin,
        "changes": row.accepts_changes,
        "connections": row.connections,
        "claims": "admitted" if row.admitted_only else "anyone",
        "admitted": [each.member for each in admitted],
        "allowed": [peer.origin for peer in peers],
        "grants": [{"namespace": each.namespace, "user": each.member} for each in grants],
    }
