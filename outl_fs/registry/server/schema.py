"""The tables, as numbered migrations, and what every server settles before it answers."""

from collections.abc import Iterable
from typing import Any

from psycopg import AsyncConnection

from outl_fs.errors import OutlError, newer_format

Connection = AsyncConnection[Any]

# The first half of each advisory lock's key. The second is 0 for migrating, else a connection slot.
LOCK_SPACE = int.from_bytes(b"outl")

MIGRATIONS = (
    """
    CREATE TABLE registry (
        only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
        version integer NOT NULL,
        origin text,
        accepts_changes boolean NOT NULL DEFAULT true,
        connections integer NOT NULL DEFAULT 20 CHECK (connections > 0)
    );
    INSERT INTO registry (version) VALUES (0);

    CREATE TABLE names (
        namespace text COLLATE "C",
        name text COLLATE "C",
        number bigint GENERATED ALWAYS AS IDENTITY,
        is_route boolean NOT NULL DEFAULT false,
        owner text,
        target text,
        workspace_id text,
        active boolean NOT NULL DEFAULT false,
        revision bigint NOT NULL DEFAULT 1,
        previous_owner text,
        PRIMARY KEY (namespace, name),
        CHECK ((target IS NULL) = (workspace_id IS NULL)),
        CHECK (NOT active OR (owner IS NOT NULL AND target IS NOT NULL)),
        CHECK (NOT is_route OR owner IS NULL)
    );
    CREATE INDEX names_by_owner ON names (owner, number);
    CREATE INDEX names_by_workspace ON names (workspace_id);
    CREATE FUNCTION refuse_to_free_a_name() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE EXCEPTION 'a name or route is never removed or renamed'; END $$;
    CREATE TRIGGER create_only BEFORE DELETE OR TRUNCATE OR UPDATE OF namespace, name, is_route
        ON names FOR EACH STATEMENT EXECUTE FUNCTION refuse_to_free_a_name();

    CREATE TABLE workspaces (
        id text COLLATE "C" PRIMARY KEY,
        owner text NOT NULL,
        location jsonb,
        state text NOT NULL DEFAULT 'serving' CHECK (state IN ('serving', 'moved', 'absent')),
        destination text CHECK (state != 'moved' OR destination IS NOT NULL),
        arrival_source text,
        arrival_revision bigint CHECK ((arrival_source IS NULL) = (arrival_revision IS NULL)),
        revision bigint NOT NULL DEFAULT 1
    );
    CREATE TABLE homes (member text PRIMARY KEY, workspace_id text NOT NULL);
    CREATE TABLE grants (
        namespace text, member text, active boolean NOT NULL, PRIMARY KEY (namespace, member)
    );
    CREATE TABLE peers (origin text PRIMARY KEY, host text NOT NULL);
    CREATE TABLE nonces (
        member text, nonce text, signed_at timestamptz NOT NULL, PRIMARY KEY (member, nonce)
    );
    CREATE INDEX nonces_by_age ON nonces (signed_at);
    """,
    # `accepted_by` is the last owner who agreed to have the name. Nobody was asked before this
    # schema, so every name that had been transferred by then waits to be accepted.
    """
    ALTER TABLE names ADD accepted_by text;
    ALTER TABLE names ADD accepted boolean NOT NULL GENERATED ALWAYS
        AS (previous_owner IS NULL OR accepted_by IS NOT DISTINCT FROM owner) STORED;
    ALTER TABLE registry ADD admitted_only boolean NOT NULL DEFAULT false;
    CREATE TABLE admitted (member text PRIMARY KEY);
    """,
)


async def one(connection: Connection, query: str, *values: object) -> Any:
    """The first row, or None."""
    return await (await connection.execute(query, values)).fetchone()


async def every(connection: Connection, query: str, *values: object) -> list[Any]:
    return await (await connection.execute(query, values)).fetchall()


async def _version(connection: Connection) -> int:
    # Not to_regclass, whose cache can miss a table that was made while we waited for the lock.
    query = "SELECT 1 FROM pg_tables WHERE tablename = 'registry' AND schemaname = current_schema"
    if await one(connection, query) is None:
        return 0
    version: int = (await one(connection, "SELECT version FROM registry")).version
    if version > len(MIGRATIONS):
        raise newer_format("the registry's database")
    return version


async def migrate(connection: Connection, fixed_routes: Iterable[str]) -> None:
    if await _version(connection) < len(MIGRATIONS):
        async with connection.transaction():
            await connection.execute("SELECT pg_advisory_xact_lock(%s, 0)", (LOCK_SPACE,))
            for migration in MIGRATIONS[await _version(connection) :]:
                await connection.execute(migration)
            await connection.execute("UPDATE registry SET version = %s", (len(MIGRATIONS),))
    await _hold_routes(connection, sorted(fixed_routes))


async def _hold_routes(connection: Connection, words: list[str]) -> None:
    await connection.execute(
        "INSERT INTO names (namespace, name, is_route) SELECT '', unnest(%s::text[]), true"
        " ON CONFLICT DO NOTHING",
        (words,),
    )
    query = "SELECT name FROM names WHERE namespace = '' AND name = ANY(%s) AND NOT is_route"
    if captured := await one(connection, query, words):
        message = f"this version serves /{captured.name}, which is someone's name in this database"
        raise OutlError("NAME_TAKEN", message, "Keep the version that you had.")


async def settle_origin(connection: Connection, given: str | None, default: str | None) -> str:
    """The first server's origin stays, since redirects and signatures elsewhere name it."""
    query = "UPDATE registry SET origin = %s WHERE origin IS NULL"
    await connection.execute(query, (given or default,))
    origin: str | None = (await one(connection, "SELECT origin FROM registry")).origin
    if origin is None:
        hint = "Give the address that members will use, as --origin https://HOST."
        raise OutlError("INVALID_ARG", "this registry has no origin yet", hint)
    if given and given != origin:
        hint = "Use that origin. To change it, start a new registry and move the workspaces there."
        raise OutlError("INVALID_ARG", f"this database belongs to the registry {origin}", hint)
    return origin
