"""Connections to the primary: a bounded pool that keeps to the budget of all replicas together."""

import asyncio
import logging
import os
import re
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ReadOnlySqlTransaction
from psycopg.rows import namedtuple_row
from psycopg_pool import AsyncConnectionPool, PoolTimeout, TooManyRequests

from outl_fs.errors import OutlError
from outl_fs.registry.routes import FIXED_WORDS
from outl_fs.registry.server.protocol import MOST_CLIENTS
from outl_fs.registry.server.schema import LOCK_SPACE, Connection, migrate, one, settle_origin
from outl_fs.registry.transport import unavailable

# Room for every client. One that is refused at once can ask again at once, and a crowd of those
# fills each turn of the event loop, in which a query advances by only one step.
_MOST_WAITING = MOST_CLIENTS
_WAIT_SECONDS = 1
# So that on a slow machine a long queue is served, and does not spend the process on timing out.
_SECONDS_FOR_EACH_AHEAD = 0.003
_WORK_SECONDS = 3
_SET_UP_SECONDS = 60
_OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "row_factory": namedtuple_row,
    # libpq then passes over standbys. A primary becomes one only by a restart, which disconnects.
    "target_session_attrs": "read-write",
    "connect_timeout": 2,
    "client_encoding": "utf8",
    "application_name": "outl-registry",
}
# A replica that vanishes must not keep its locks, or its share of the budget.
_SESSION = """
    SET statement_timeout = '2s'; SET idle_in_transaction_session_timeout = '5s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"""
_ISOLATION = "SET default_transaction_isolation = 'read committed'"

log = logging.getLogger("outl.registry")


def _reason(error: psycopg.Error) -> str:
    return " ".join(str(error).split())


def _is_well_formed(dsn: str) -> bool:
    """An unescaped @ or / in a URL's password puts part of it in the host or the port."""
    try:
        parts = conninfo_to_dict(dsn)
    except psycopg.Error:
        return False
    hosts, ports = str(parts.get("host", "")).split(","), str(parts.get("port", ""))
    # Only a socket's path, or the start of an abstract socket's name, can hold an @.
    has_stray_at = any("@" in host[1:] and not host.startswith("/") for host in hosts)
    return not has_stray_at and re.fullmatch("[0-9, ]*", ports) is not None


@asynccontextmanager
async def migrated(dsn: str) -> AsyncIterator[Connection]:
    """One connection outside the pool, for starting up and for the operator."""
    if not _is_well_formed(dsn):
        # libpq's message would quote the text, password and all.
        hint = (
            "Write postgresql://USER@HOST/DATABASE, with any password percent-encoded,"
            " or libpq's key=value pairs."
        )
        raise OutlError("INVALID_ARG", "--database is not a connection string", hint)
    try:
        async with await psycopg.AsyncConnection.connect(dsn, **_OPTIONS) as connection:
            await connection.execute(_ISOLATION)
            await migrate(connection, FIXED_WORDS)
            yield connection
    except psycopg.OperationalError as error:
        hint = "Check --database, and that it leads to the primary."
        raise unavailable(_reason(error), hint) from error
    except psycopg.ProgrammingError as error:
        hint = "Give the registry a database of its own, whose owner it connects as."
        raise OutlError("INVALID_ARG", f"the database refused: {_reason(error)}", hint) from error


@contextmanager
def _cut_off_after(seconds: float, connection: Connection) -> Iterator[None]:
    """Cancelling a query would itself wait for a database that has stopped answering."""

    def cut_off() -> None:
        with (
            suppress(OSError, psycopg.Error),
            socket.socket(fileno=os.dup(connection.fileno())) as end,
        ):
            end.shutdown(socket.SHUT_RDWR)

    alarm = asyncio.get_running_loop().call_later(seconds, cut_off)
    try:
        yield
    finally:
        alarm.cancel()


async def _take_from_budget(connection: Connection) -> None:
    """Take one place in the connection budget, as a lock that ends with the connection."""
    budget = (await one(connection, "SELECT connections FROM registry")).connections
    for slot in range(1, budget + 1):
        if (await one(connection, "SELECT pg_try_advisory_lock(%s, %s)", LOCK_SPACE, slot))[0]:
            return
    raise unavailable(f"all {budget} connections of the budget are in use", "")


class Database:
    def __init__(self, dsn: str, size: int, origin: str | None, default_origin: str | None) -> None:
        self._dsn = dsn
        self._wanted_origin = origin, default_origin
        self._origin: str | None = None
        self._waiting = 0
        self._pool: AsyncConnectionPool[Connection] = AsyncConnectionPool(
            dsn,
            kwargs=_OPTIONS,
            open=False,
            configure=self._set_up,
            min_size=1,
            max_size=size,
            max_waiting=_MOST_WAITING,
            # Idle connections soon go back to the budget, for busier replicas.
            max_idle=10,
            max_lifetime=600,
            # Then the next request tries again, so no long back-off outlasts a failover.
            reconnect_timeout=1,
            num_workers=1,
        )

    async def open(self) -> None:
        """Raises for what waiting cannot mend. Without a primary, it starts and answers 503."""
        try:
            async with migrated(self._dsn) as connection:
                self._origin = await settle_origin(connection, *self._wanted_origin)
        except OutlError as error:
            if error.code != "UNAVAILABLE":
                raise
            log.warning("%s", error)
        await self._pool.open()

    async def close(self) -> None:
        await self._pool.close()

    async def _set_up(self, connection: Connection) -> None:
        try:
            with _cut_off_after(_SET_UP_SECONDS, connection):
                await connection.execute(_ISOLATION)
                await migrate(connection, FIXED_WORDS)
                await connection.execute(_SESSION)
                self._origin = await settle_origin(connection, *self._wanted_origin)
                await _take_from_budget(connection)
        except BaseException:
            await connection.close()  # The pool would only drop it.
            raise

    async def origin(self) -> str:
        """This registry's own address, which never changes once it is set."""
        if self._origin is None:
            await self.read("SELECT 1")
        assert self._origin is not None
        return self._origin

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        patience = _WAIT_SECONDS + self._waiting * _SECONDS_FOR_EACH_AHEAD
        self._waiting += 1
        try:
            connection = await self._pool.getconn(patience)
        except (PoolTimeout, TooManyRequests) as error:
            raise unavailable("the registry is busy, or cannot reach its database") from error
        finally:
            self._waiting -= 1
        try:
            with _cut_off_after(_WORK_SECONDS, connection):
                yield connection
        except (psycopg.OperationalError, ReadOnlySqlTransaction) as error:
            log.warning("the database failed: %s", _reason(error))
            if connection.broken or isinstance(error, ReadOnlySqlTransaction):
                await self._pool.drain()  # The other connections lead to the same place.
            raise unavailable("the registry's database did not answer") from error
        finally:
            await self._pool.putconn(connection)

    async def read(self, query: str, *values: object) -> Any:
        """The first row, or None."""
        async with self.connection() as connection:
            return await one(connection, query, *values)

    @asynccontextmanager
    async def changing(self) -> AsyncIterator[Connection]:
        """One transaction. Switching changes off waits for it."""
        async with self.connection() as connection, connection.transaction():
            if not (await one(connection, "SELECT accepts_changes FROM registry FOR SHARE"))[0]:
                message = "the operator has switched changes off"
                raise OutlError("CHANGES_OFF", message, "Try again later.")
            yield connection
