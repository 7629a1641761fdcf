"""Claiming and changing names. Asking for what is already the case succeeds, changing nothing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from outl_fs.errors import OutlError
from outl_fs.registry import messages
from outl_fs.registry.address import Address, Url, parse_name, parse_target
from outl_fs.registry.messages import Name, NameChange
from outl_fs.registry.server import rows
from outl_fs.registry.server.database import Database
from outl_fs.registry.server.resolving import Resolver
from outl_fs.registry.server.schema import Connection, every, one
from outl_fs.registry.server.workspaces import register, require_admitted

PAGE_SIZE = 500


async def require_grant(connection: Connection, namespace: str, user: str) -> None:
    query = "SELECT 1 FROM grants WHERE namespace = %s AND member = %s AND active FOR SHARE"
    if namespace and await one(connection, query, namespace, user) is None:
        raise OutlError(
            "NOT_GRANTED",
            f"{user} may not hold names in @{namespace} on this server",
            f"Ask the operator of {namespace} to run `outl registry grant {namespace} {user}`.",
        )


def taken(row: Any, url: Url | Address, user: str | None) -> OutlError:
    if row.owner is None:
        why = "is a route of the server" if row.is_route else "is reserved"
    elif row.owner == user:
        hint = f"Point it elsewhere, or bring it back, with `outl registry retarget {url}`."
        return OutlError("NAME_TAKEN", f"{url} is already yours", hint)
    else:
        why = rows.whose(row)
    return OutlError("NAME_TAKEN", f"{url} {why}", "Choose another name.")


async def is_offer(database: Database, address: Address) -> bool:
    """Whether it is a name that was transferred, and has not been accepted."""
    row = await database.read(rows.NAME, address.namespace, address.subject)
    return row is not None and not row.accepted


class Names:
    def __init__(self, database: Database, resolver: Resolver) -> None:
        self._database, self._resolver = database, resolver

    async def _url(self, name: str) -> Url:
        return Url(await self._database.origin(), parse_name(name))

    async def get(self, name: str) -> Name:
        url = await self._url(name)
        row = await self._database.read(rows.NAME, url.address.namespace, url.address.subject)
        if row is None:
            raise rows.not_found(url)
        return rows.name_in(row, url.origin)

    async def owned_by(self, user: str, after: int, *, with_offers: bool) -> messages.Names:
        origin = await self._database.origin()
        query = """SELECT * FROM names WHERE owner = %s AND (accepted OR %s) AND number > %s
            ORDER BY number LIMIT %s"""
        async with self._database.connection() as connection:
            found = await every(connection, query, user, with_offers, after, PAGE_SIZE)
        last = found[-1].number if len(found) == PAGE_SIZE else None
        return messages.Names([rows.name_in(row, origin) for row in found], last)

    async def _aim(self, url: Url, text: str) -> dict[str, object]:
        """The columns of a name with this target. Call it outside a transaction: it asks peers."""
        target = parse_target(text)
        if target.origin == url.origin:
            target = parse_target(str(target.address))
        if target.origin or target.address.namespace:
            end = (await self._resolver.follow(target, [str(url)])).workspace_id
        else:
            end = target.address.subject
        return {"target": str(target), "workspace_id": end, "active": True}

    async def claim(self, change: messages.Claim, user: str) -> NameChange:
        url = await self._url(change.name)
        key = url.address.namespace, url.address.subject
        wanted = await self._aim(url, change.target)
        async with self._database.changing() as connection:
            await require_grant(connection, url.address.namespace, user)
            # Of racing claims, the others wait here, and then find the winner's row.
            await connection.execute(
                "INSERT INTO names (namespace, name, owner, revision) VALUES (%s, %s, %s, 0)"
                " ON CONFLICT DO NOTHING",
                (*key, user),
            )
            row = await one(connection, f"{rows.NAME} FOR UPDATE", *key)
            if row.owner != user or not (row.target is None or _already_has(row, wanted)):
                raise taken(row, url, user)
            if row.target is None:
                await require_admitted(connection, user)
            return await _apply(connection, url, row, wanted | await _acceptance(connection, row))

    async def retarget(self, change: messages.Retarget, user: str) -> NameChange:
        """Choosing a name's target also accepts it, which is how an older client accepts."""
        url = await self._url(change.name)
        wanted = await self._aim(url, change.target)
        async with self._locked(url) as (connection, row):
            rows.require_owner(row, user, url)
            wanted |= await _acceptance(connection, row)
            return await _apply_at(change.revision, connection, url, row, wanted)

    async def transfer(self, change: messages.Transfer, user: str) -> NameChange:
        url = await self._url(change.name)
        async with self._locked(url) as (connection, row):
            # A transfer may be repeated, though the caller stopped being the owner the first time.
            if row.owner == change.owner and user in (row.owner, row.previous_owner):
                return _unchanged(url, row)
            rows.require_owner(row, user, url)
            await require_grant(connection, url.address.namespace, change.owner)
            await require_admitted(connection, change.owner)
            wanted: dict[str, object] = {"owner": change.owner, "previous_owner": user}
            if row.accepted:
                wanted["accepted_by"] = user
            return await _apply_at(change.revision, connection, url, row, wanted)

    async def accept(self, change: messages.Reply, user: str) -> NameChange:
        url = await self._url(change.name)
        async with self._locked(url) as (connection, row):
            rows.require_owner(row, user, url)
            wanted = await _acceptance(connection, row)
            return await _apply_at(change.revision, connection, url, row, wanted)

    async def decline(self, change: messages.Reply, user: str) -> NameChange:
        """The name returns to the last owner who agreed to have it, or else to the operator."""
        url = await self._url(change.name)
        async with self._locked(url) as (connection, row):
            if row.accepted and row.previous_owner == user and row.owner != user:
                return _unchanged(url, row)
            rows.require_owner(row, user, url)
            if row.accepted:
                hint = f"Switch it off with `outl registry deactivate {url}`, or transfer it."
                raise OutlError("INVALID_ARG", f"{url} is already yours", hint)
            wanted: dict[str, object] = {"owner": row.accepted_by, "previous_owner": user}
            if row.accepted_by is None:
                wanted["active"] = False
            return await _apply_at(change.revision, connection, url, row, wanted)

    async def deactivate(self, change: messages.Deactivate, user: str) -> NameChange:
        url = await self._url(change.name)
        async with self._locked(url) as (connection, row):
            rows.require_owner(row, user, url)
            return await _apply_at(change.revision, connection, url, row, {"active": False})

    @asynccontextmanager
    async def _locked(self, url: Url) -> AsyncIterator[tuple[Connection, Any]]:
        """A transaction, and the name's row."""
        key = url.address.namespace, url.address.subject
        async with self._database.changing() as connection:
            row = await one(connection, f"{rows.NAME} FOR UPDATE", *key)
            if row is None:
                raise rows.not_found(url)
            yield connection, row


async def _acceptance(connection: Connection, row: Any) -> dict[str, object]:
    """The columns to set so that the name is accepted by its owner."""
    if row.accepted:
        return {}
    await require_admitted(connection, row.owner)
    return {"accepted_by": row.owner}


def _unchanged(url: Url, row: Any) -> NameChange:
    return NameChange(False, rows.name_in(row, url.origin))


async def _apply_at(
    revision: int, connection: Connection, url: Url, row: Any, wanted: dict[str, object]
) -> NameChange:
    if not _already_has(row, wanted):
        rows.require_revision(row.revision, revision, url)
    return await _apply(connection, url, row, wanted)


def _already_has(row: Any, wanted: dict[str, object]) -> bool:
    return all(getattr(row, column) == value for column, value in wanted.items())


async def _apply(
    connection: Connection, url: Url, row: Any, wanted: dict[str, object]
) -> NameChange:
    if _already_has(row, wanted):
        return _unchanged(url, row)
    columns = ", ".join(f"{column} = %s" for column in wanted)
    if row.target is None:
        columns += ", number = DEFAULT"  # A name is as new as its claim, not its reservation.
    query = f"""UPDATE names SET {columns}, revision = revision + 1
        WHERE namespace = %s AND name = %s RETURNING *"""
    row = await one(connection, query, *wanted.values(), row.namespace, row.name)
    if "target" in wanted and row.target == row.workspace_id:
        await register(connection, row.workspace_id, row.owner)
    return NameChange(True, rows.name_in(row, url.origin))
