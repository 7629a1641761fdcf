"""Following an address to the server that serves its workspace.

Each server asks the next, and passes on the trail so far. So none contacts an origin that its own
operator has not allowed, and an old server needs to know nothing of later moves.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.address import Address, Url, parse_origin, parse_target
from outl_fs.registry.messages import Resolution
from outl_fs.registry.mover import move_command
from outl_fs.registry.server.database import Database
from outl_fs.registry.server.peers import Peers
from outl_fs.registry.server.rows import ends_of_move, location_in, not_found
from outl_fs.registry.transport import not_a_registry, unavailable

MOST_HOPS = 16

_WORKSPACE = "id, workspaces.owner, location, state, destination, arrival_source"
_BY_ID = f"SELECT {_WORKSPACE} FROM workspaces WHERE id = %s"
_BY_NAME = f"""SELECT target, workspace_id, active, {_WORKSPACE}
    FROM names LEFT JOIN workspaces ON id = target WHERE namespace = %s AND name = %s"""


class Resolver:
    def __init__(self, database: Database, peers: Peers) -> None:
        self._database, self._peers = database, peers

    async def resolve(self, address: Address, user: str | None, trail: Sequence[str]) -> Resolution:
        origin = await self._database.origin()
        if not address.subject:
            query = "SELECT workspace_id FROM homes WHERE member = %s"
            if (home := await self._database.read(query, user)) is None:
                hint = "Choose one with `outl registry publish --home`."
                raise OutlError("REF_NOT_FOUND", f"you have no home workspace on {origin}", hint)
            address = Address(home.workspace_id)
        found = await self.follow(Url(origin, address._replace(block_id=None)), trail)
        return replace(found, block_id=address.block_id)

    async def follow(self, target: Url, trail: Sequence[str]) -> Resolution:
        """`via` lists this target and what follows it."""
        if len(trail) >= MOST_HOPS:
            hint = "Point the first name straight at the workspace, with `outl registry retarget`."
            raise OutlError("TOO_MANY_HOPS", f"the chain is over {MOST_HOPS} steps long", hint)
        ours = await self._database.origin()
        url = Url(target.origin or ours, target.address)
        namespace = url.address.namespace
        if url.origin != ours:
            return await self._at_a_peer(url, trail)
        if namespace and (origin := await self._peers.answering_for(namespace)) != ours:
            return await self._onward(url, Url(origin, url.address), trail)
        if url.address.is_id:
            return await self._at_an_id(
                url, await self._database.read(_BY_ID, url.address.subject), trail
            )
        return await self._at_a_name(url, trail)

    async def _onward(self, url: Url, target: Url, trail: Sequence[str]) -> Resolution:
        return _reached_from(url, await self.follow(target, [*trail, str(url)]))

    async def _at_a_peer(self, url: Url, trail: Sequence[str]) -> Resolution:
        found = await self._peers.ask(url.origin, routes.RESOLVE, url.address, trail)
        if url.address.is_id and found.workspace_id != url.address.subject:
            raise _ends_elsewhere(url, url.address.subject, found)
        try:
            server = parse_origin(found.server)
        except OutlError as error:
            raise not_a_registry(url.origin, error.message) from error
        return replace(found, server=server, via=[str(url), *found.via[1:]])

    async def _at_a_name(self, url: Url, trail: Sequence[str]) -> Resolution:
        if str(url) in trail:
            hint = "Its owner can mend that with `outl registry retarget`."
            raise OutlError("CYCLE", f"{url} leads back to itself", hint)
        row = await self._database.read(_BY_NAME, url.address.namespace, url.address.subject)
        if row is None or row.target is None:
            raise not_found(url)
        if not row.active:
            raise OutlError("NAME_DEACTIVATED", f"{url} was deactivated", "Ask its owner why.")
        if row.id:
            by_id = Url(url.origin, Address(row.id))
            found = _reached_from(url, await self._at_an_id(by_id, row, [*trail, str(url)]))
        else:
            found = await self._onward(url, parse_target(row.target), trail)
        if found.workspace_id != row.workspace_id:
            raise _ends_elsewhere(url, row.workspace_id, found)
        return found

    async def _at_an_id(self, url: Url, row: Any, trail: Sequence[str]) -> Resolution:
        if row is None:
            raise not_found(url)
        # Redirects form a ring only in a move back, between its commit and its activation.
        if row.state == "moved" and str(url) not in trail:
            return await self._onward(url, Url(row.destination, Address(row.id)), trail)
        if row.state != "serving" or row.arrival_source:
            command = move_command(row.id, *ends_of_move(row, url.origin))
            hint = f"Try again shortly. If it lasts, its owner must finish with `{command}`."
            raise unavailable(f"workspace {row.id} is moving between servers", hint)
        return Resolution(row.id, url.origin, row.owner, location_in(row), [str(url)])


def _reached_from(url: Url, found: Resolution) -> Resolution:
    return replace(found, via=[str(url), *found.via])


def _ends_elsewhere(url: Url, recorded: str, found: Resolution) -> OutlError:
    return OutlError(
        "TARGET_CHANGED",
        f"{url} must end at workspace {recorded}, but now leads to {found.workspace_id}",
        "If that is meant, its owner can accept it with `outl registry retarget NAME --to TARGET`.",
    )
