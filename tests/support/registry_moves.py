"""A workspace on real registries, and its move, one step at a time."""

from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.address import Address
from outl_fs.registry.client import Client
from outl_fs.registry.messages import Location, MoveStep, Publish
from outl_fs.registry.mover import Mover
from outl_fs.system import ulid
from tests.support.registry import Person

STEPS = "reserve", "prepare", "commit", "activate"
LOCATION = Location("git", "git@git.example:team/handbook.git")


def outcome(call, *arguments):
    """What it returns, or the code of its refusal."""
    try:
        return call(*arguments)
    except OutlError as error:
        return error.code


class Workspace:
    """A new id, registered at `registry`."""

    def __init__(self, registry, owner=None):
        self.id, self.owner = ulid.fresh(), owner or Person()
        self.owner.at(registry).send(routes.PUBLISH, Publish(self.id, 0, LOCATION))

    def answers(self, *registries):
        """For each registry, the server at which the id ends, or the code of its refusal."""
        found = [outcome(Client(each.url).resolve, Address(self.id)) for each in registries]
        return [getattr(each, "server", each) for each in found]

    def rows(self, *registries):
        return [each.sql("SELECT * FROM workspaces WHERE id = %s", self.id) for each in registries]

    def mover(self, source, destination):
        return Mover(self.id, source.url, destination.url, self.owner.key)


class Move:
    """The requests of a move that starts now. They stay the same when they are repeated."""

    def __init__(self, workspace, source, destination):
        self.workspace, self.source, self.destination = workspace, source, destination
        self._revision = Client(source.url).registration(workspace.id).revision

    def taker(self, step):
        return self.source if step in ("reserve", "commit", "cancel") else self.destination

    def attempt(self, step, *, person=None, off_by=0, through=None):
        """Whether it changed anything, or the code of its refusal."""
        revision = self._revision + {"reserve": 0, "activate": 2}.get(step, 1) + off_by
        change = MoveStep(self.workspace.id, self.source.url, self.destination.url, revision)
        client = (person or self.workspace.owner).at(through or self.taker(step))
        return outcome(lambda: client.send(getattr(routes, f"{step.upper()}_MOVE"), change).changed)

    def take(self, *steps):
        for step in steps:
            assert self.attempt(step) is True, step
        return self

    def up_to(self, step):
        return self.take(*STEPS[: STEPS.index(step)])
