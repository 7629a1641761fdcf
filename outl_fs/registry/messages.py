"""What clients and servers send each other. The OpenAPI document is made from these types."""

import re
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

# `$` also matches before a last newline, which the lengths rule out.
User = Annotated[str, Meta(pattern="^ed25519:[0-9a-f]{64}$", max_length=72)]
Id = Annotated[str, Meta(pattern="^[0-7][0-9A-HJKMNP-TV-Z]{25}$", max_length=26)]
Revision = Annotated[int, Meta(ge=0, le=1 << 62)]


class Location(Struct, frozen=True):
    """Where members can get a copy. It is public, and is only ever shown."""

    kind: Literal["git", "syncthing"]
    value: Annotated[str, Meta(min_length=1, max_length=500)]

    def __post_init__(self) -> None:
        if not self.value.isprintable():
            raise ValueError("a location must be one line of printable text")
        if self.kind != "git":
            return
        # People paste it after `git clone`, where an option or `ext::` would run a command.
        if re.match(r"-|[\w+.-]+::", self.value):
            raise ValueError("a git URL cannot start with a hyphen or name a remote helper")
        if re.match(r"(?i)(https?://[^/]*|\w+://[^/]*:[^/]*)@", self.value):
            raise ValueError("a location is public, so its URL cannot hold credentials")


class Refusal(Struct):
    code: str
    message: str
    hint: str = ""


class Status(Struct):
    status: Literal["alive", "ready"]


class Resolution(Struct):
    """Where a chain ends. `via` has every URL on the way, the one asked for first."""

    workspace_id: Id
    server: str
    owner: User
    location: Location | None
    via: list[str]
    block_id: Id | None = None


class Name(Struct):
    """A name without a target is reserved. `workspace_id` is where its chain must end.

    A name that is not `accepted` was transferred to its `owner`, who has not agreed to have it.
    """

    name: str
    url: str
    owner: User | None
    target: str | None
    workspace_id: Id | None
    active: bool
    revision: Revision
    accepted: bool = True


class Names(Struct):
    """One page of names. If there are more, ask again with `?after=` and this `after`."""

    names: list[Name]
    after: int | None


class Registration(Struct):
    """What one server knows of a workspace id.

    `destination` is where it has moved, or is reserved to. `arrival_source` and `arrival_revision`
    identify a move to this server that is prepared but not active.
    """

    workspace_id: Id
    server: str
    owner: User
    location: Location | None
    state: Literal["serving", "moved", "absent"]
    destination: str | None
    arrival_source: str | None
    arrival_revision: Revision | None
    revision: Revision


class NameChange(Struct):
    changed: bool
    name: Name


class RegistrationChange(Struct):
    changed: bool
    registration: Registration | None


class Member(Struct):
    user: User
    server: str
    home: Id | None
    namespaces: list[str]


class Choice(Struct):
    """The address to show, and the one to fall back on if this server knows the id itself."""

    url: str
    id_url: str | None


class Change(Struct, forbid_unknown_fields=True):
    pass


class Claim(Change):
    name: str
    target: str


class Retarget(Change):
    name: str
    target: str
    revision: Revision


class Transfer(Change):
    name: str
    owner: User
    revision: Revision


class Deactivate(Change):
    name: str
    revision: Revision


class Reply(Change):
    """To a transfer."""

    name: str
    revision: Revision


class Publish(Change):
    """The revision of an id that is not registered yet is 0."""

    workspace_id: Id
    revision: Revision
    location: Location | UnsetType | None = UNSET
    home: bool = False


class MoveStep(Change):
    """In every step, `revision` is the source's."""

    workspace_id: Id
    source: str
    destination: str
    revision: Revision
