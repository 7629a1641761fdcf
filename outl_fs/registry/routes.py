"""The HTTP interface as one table, which the client, the server and the OpenAPI document share."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from outl_fs.registry import messages
from outl_fs.registry.messages import MoveStep, NameChange, RegistrationChange

Answer = TypeVar("Answer", covariant=True)

VIA_HEADER = "Outl-Via"
STATUSES = {
    "INVALID_ARG": 400,
    "BAD_SIGNATURE": 401,
    "NOT_GRANTED": 403,
    "NOT_OWNER": 403,
    "ORIGIN_NOT_ALLOWED": 403,
    "REF_NOT_FOUND": 404,
    "METHOD_NOT_ALLOWED": 405,
    "MOVE_CONFLICT": 409,
    "NAME_TAKEN": 409,
    "REPLAYED": 409,
    "REVISION_MISMATCH": 409,
    "TARGET_CHANGED": 409,
    "NAME_DEACTIVATED": 410,
    "LIMIT_EXCEEDED": 413,
    "BAD_ANSWER": 502,
    "CHANGES_OFF": 503,
    "UNAVAILABLE": 503,
    "CYCLE": 508,
    "TOO_MANY_HOPS": 508,
}


@dataclass(frozen=True)
class Route(Generic[Answer]):
    path: str  # At most one `{parameter}`, which takes the rest of the path.
    summary: str
    answer: type[Answer]
    change: type[messages.Change] | None = None
    signature: Literal["required", "optional", "none"] = "none"

    @property
    def method(self) -> str:
        return "POST" if self.change else "GET"

    @property
    def prefix(self) -> str:
        return self.path.partition("{")[0]

    @property
    def parameter(self) -> str:
        return self.path.partition("{")[2].removesuffix("}")


def _change(
    path: str, summary: str, change: type[messages.Change], answer: type[Answer]
) -> Route[Answer]:
    return Route(f"/api/v1/{path}", summary, answer, change, "required")


def _move(step: str, summary: str) -> Route[RegistrationChange]:
    return _change(f"move/{step}", summary, MoveStep, RegistrationChange)


HEALTH = Route("/healthz", "Whether the process is alive", messages.Status)
READINESS = Route("/readyz", "Whether the primary database answers", messages.Status)
RESOLVE = Route(
    "/{address}", "Follow an address to its workspace", messages.Resolution, signature="optional"
)
MEMBER = Route("/api/v1/me", "The caller's home and grants", messages.Member, signature="required")
NAMES = Route(
    "/api/v1/names",
    "The caller's names; with `?offers=true`, also those not yet accepted",
    messages.Names,
    signature="required",
)
NAME = Route("/api/v1/names/{name}", "One name, without following it", messages.Name)
REGISTRATION = Route(
    "/api/v1/workspaces/{workspace_id}", "One id, without following it", messages.Registration
)
CHOICE = Route(
    "/api/v1/urls/{id_and_block}", "The address to show", messages.Choice, signature="optional"
)
CLAIM = _change("claim", "Claim a name", messages.Claim, NameChange)
RETARGET = _change("retarget", "Point a name elsewhere", messages.Retarget, NameChange)
TRANSFER = _change("transfer", "Give a name away", messages.Transfer, NameChange)
ACCEPT = _change("accept", "Keep a name that was given", messages.Reply, NameChange)
DECLINE = _change("decline", "Send back a name that was given", messages.Reply, NameChange)
DEACTIVATE = _change("deactivate", "Stop a name from resolving", messages.Deactivate, NameChange)
PUBLISH = _change("publish", "Register an id or its location", messages.Publish, RegistrationChange)
RESERVE_MOVE = _move("reserve", "At the source: reserve a move")
PREPARE_MOVE = _move("prepare", "At the destination: prepare, without serving")
COMMIT_MOVE = _move("commit", "At the source: redirect, and stop serving")
ACTIVATE_MOVE = _move("activate", "At the destination: start serving")
CANCEL_MOVE = _move("cancel", "At the source: drop a reservation")
ABANDON_MOVE = _move("abandon", "At the destination: drop what was prepared for a cancelled move")

# RESOLVE is last, since it matches every path.
ALL: tuple[Route[object], ...] = (
    *(HEALTH, READINESS, MEMBER, NAMES, NAME, REGISTRATION, CHOICE),
    *(CLAIM, RETARGET, TRANSFER, ACCEPT, DECLINE, DEACTIVATE, PUBLISH),
    *(RESERVE_MOVE, PREPARE_MOVE, COMMIT_MOVE, ACTIVATE_MOVE, CANCEL_MOVE, ABANDON_MOVE),
    RESOLVE,
)
OPENAPI_PATH = "/openapi.json"
# Every fixed route begins with one of these, and the table of names holds them against claims.
FIXED_WORDS = frozenset(
    path.split("/")[1] for path in (OPENAPI_PATH, *(route.path for route in ALL[:-1]))
)
