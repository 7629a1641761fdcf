"""Workspace ids: who registered one, where to get it, whose home it is, and which URL to show."""

from typing import Any

from msgspec import UNSET

from outl_fs.errors import OutlError
from outl_fs.registry.address import Address, Url
from outl_fs.registry.messages import Choice, Member, Publish, Registration, RegistrationChange
from outl_fs.registry.mover import move_command
from outl_fs.registry.server import rows
from outl_fs.registry.server.database import Database
from outl_fs.registry.server.schema import Connection, one

_CHOOSE = """
    SELECT workspaces.id, best.namespace, best.name, homes.workspace_id = asked.id AS is_home
    FROM (VALUES (%s::text, %s::text)) AS asked (id, member)
    LEFT JOIN workspaces ON workspaces.id = asked.id
    LEFT JOIN homes USING (member)
    LEFT JOIN LATERAL (
        SELECT namespace, name FROM names
        WHERE workspace_id = asked.id AND active AND accepted
            AND owner IN (workspaces.owner, asked.member)
        ORDER BY owner = workspaces.owner DESC, number DESC LIMIT 1
    ) AS best ON true"""


async def locked(connection: Connection, workspace_id: str) -> Any:
    return await one(connection, f"{rows.WORKSPACE} FOR UPDATE", workspace_id)


async def require_admitted(connection: Connection, user: str) -> None:
    query = """SELECT admitted_only AND NOT EXISTS (SELECT FROM admitted WHERE member = %s)
        FROM registry"""
    if (await one(connection, query, user))[0]:
        raise OutlError(
            "NOT_GRANTED",
            f"only admitted keys get names and workspaces on this server, and {user} is not one",
            f"Ask its operator to run `outl registry admit {user}`.",
        )


async def register(connection: Connection, workspace_id: str, user: str) -> bool:
    """Whether the id is new here, and so the user's. It is also their home, if they have none."""
    query = "INSERT INTO workspaces (id, owner) VALUES (%s, %s) ON CONFLICT DO NOTHING RETURNING id"
    is_new = await one(connection, query, workspace_id, user) is not None
    if is_new:
        await require_admitted(connection, user)
    query = "INSERT INTO homes VALUES (%s, %s) ON CONFLICT DO NOTHING"
    await connection.execute(query, (user, workspace_id))
    return is_new


def require_settled(row: Any, origin: str) -> None:
    """The workspace is served here, and no move is under way."""
    if row.state == "moved":
        message = f"workspace {row.id} has moved to {row.destination}"
        raise OutlError("MOVE_CONFLICT", message, f"Use --server {row.destination}.")
    if row.destination or row.arrival_source:
        raise busy_moving(row, origin)


def busy_moving(row: Any, origin: str) -> OutlError:
    ends = rows.ends_of_move(row, origin)
    return OutlError(
        "MOVE_CONFLICT",
        f"workspace {row.id} is being moved from {ends[0]} to {ends[1]}",
        f"Finish that with `{move_command(row.id, *ends)}`, or add --cancel to it.",
    )


class Workspaces:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, workspace_id: str) -> Registration:
        origin = await self._database.origin()
        row = await self._database.read(rows.WORKSPACE, workspace_id)
        if row is None:
            raise rows.not_found(Url(origin, Address(workspace_id)))
        return rows.registration_in(row, origin)

    async def member(self, user: str) -> Member:
        query = """SELECT (SELECT workspace_id FROM homes WHERE member = %s),
            ARRAY(SELECT namespace FROM grants WHERE member = %s AND active ORDER BY 1)"""
        home, namespaces = await self._database.read(query, user, user)
        return Member(user, await self._database.origin(), home, namespaces)

    async def publish(self, change: Publish, user: str) -> RegistrationChange:
        origin, workspace_id = await self._database.origin(), change.workspace_id
        async with self._database.changing() as connection:
            changed = is_new = await register(connection, workspace_id, user)
            row = await locked(connection, workspace_id)
            if change.location is not UNSET and change.location != rows.location_in(row):
                what = f"workspace {workspace_id}"
                rows.require_owner(row, user, what)
                require_settled(row, origin)
                rows.require_revision(0 if is_new else row.revision, change.revision, what)
                query = (
                    "UPDATE workspaces SET location = %s, revision = %s WHERE id = %s RETURNING *"
                )
                location = rows.location_column(change.location)
                row = await one(connection, query, location, change.revision + 1, workspace_id)
                changed = True
            if change.home:
                query = """UPDATE homes SET workspace_id = %s
                    WHERE member = %s AND workspace_id != %s RETURNING member"""
                changed |= bool(await one(connection, query, workspace_id, user, workspace_id))
        return RegistrationChange(changed, rows.registration_in(row, origin))

    async def choose_url(self, workspace: Address, user: str | None) -> Choice:
        origin = await self._database.origin()
        found = await self._database.read(_CHOOSE, workspace.subject, user)
        by_id = Url(origin, workspace)
        if found.name:
            address = Address(found.name, found.namespace, workspace.block_id)
        elif found.id is None:
            raise rows.not_found(by_id)
        elif found.is_home and not workspace.block_id:
            address = Address()
        else:
            address = workspace
        id_url = None if found.id is None else str(by_id)
        return Choice(str(Url(origin, address)), id_url)
