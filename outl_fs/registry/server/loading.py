"""Loading existing names from a file, all or none, while changes are switched off."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from outl_fs.errors import OutlError
from outl_fs.registry.address import parse_name, parse_target
from outl_fs.registry.messages import Id, User
from outl_fs.registry.server.schema import Connection, one
from outl_fs.system.files import read_with_status
from outl_fs.system.text import decode_saved_text, split_lines, with_line_feeds

_SIZE_LIMIT = 256 << 20
_COLUMNS = "namespace, name, owner, target, workspace_id, active"
_PROBLEMS = {
    "its name is taken, reserved or a route": """
        SELECT line FROM loaded JOIN names USING (namespace, name)
        WHERE (loaded.owner, loaded.target, loaded.workspace_id, loaded.active)
            IS DISTINCT FROM (names.owner, names.target, names.workspace_id, names.active)""",
    "its owner has no grant for that namespace": """
        SELECT line FROM loaded WHERE namespace != '' AND NOT EXISTS (
            SELECT FROM grants WHERE namespace = loaded.namespace AND member = owner AND active
        )""",
}


class _Line(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    owner: User
    workspace_id: Id
    target: str | None = None
    active: bool = True


class Row(NamedTuple):
    line: int
    namespace: str
    name: str
    owner: str
    target: str
    workspace_id: str
    active: bool


def _refused(file: Path, line: int, problem: object) -> OutlError:
    message = f"{file}, line {line}: {problem}"
    return OutlError("INVALID_ARG", message, "Nothing was loaded. Mend that line, and try again.")


def _row(number: int, text: str) -> Row:
    line = msgspec.json.decode(text, type=_Line)
    name = parse_name(line.name)
    target = parse_target(line.workspace_id if line.target is None else line.target)
    if target.address.is_id and target.address.subject != line.workspace_id:
        raise ValueError("its target is another id than its workspace_id")
    fields = line.owner, str(target), line.workspace_id, line.active
    return Row(number, name.namespace, name.subject, *fields)


def read_names(file: Path) -> list[Row]:
    try:
        text = decode_saved_text(read_with_status(file, _SIZE_LIMIT, follow=True)[0])
    except UnicodeDecodeError:
        raise OutlError("INVALID_ARG", f"{file} is not UTF-8", "Save it as UTF-8.") from None
    found = []
    for number, line in enumerate(split_lines(with_line_feeds(text)), 1):
        if not line.strip():
            continue
        try:
            found.append(_row(number, line))
        except OutlError as error:
            raise _refused(file, number, error.message) from error
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            raise _refused(file, number, error) from error
    return found


async def load(connection: Connection, file: Path, rows: list[Row]) -> int:
    """How many names were new. Targets on other servers are not contacted."""
    if (await one(connection, "SELECT accepts_changes FROM registry FOR SHARE"))[0]:
        hint = "Run `outl registry configure --changes off` first."
        raise OutlError("INVALID_ARG", "members could claim these names during the load", hint)
    await connection.execute(
        "CREATE TEMP TABLE loaded ON COMMIT DROP"
        f" AS SELECT 0 AS line, {_COLUMNS} FROM names LIMIT 0"
    )
    async with connection.cursor().copy("COPY loaded FROM STDIN") as copy:
        for row in rows:
            await copy.write_row(row)
    added = await connection.execute(
        f"INSERT INTO names ({_COLUMNS}) SELECT {_COLUMNS} FROM loaded ORDER BY line"
        " ON CONFLICT DO NOTHING"
    )
    await connection.execute(
        "INSERT INTO workspaces (id, owner) SELECT workspace_id, owner FROM loaded"
        " WHERE target = workspace_id ORDER BY line ON CONFLICT DO NOTHING"
    )
    await connection.execute("ANALYZE loaded, names, workspaces")
    bad = []
    for problem, query in _PROBLEMS.items():
        if line := (await one(connection, f"SELECT min(line) FROM ({query}) AS bad"))[0]:
            bad.append((line, problem))
    if bad:
        raise _refused(file, *min(bad))
    return added.rowcount
