"""Moving a workspace between registries. All progress is in the servers, so this resumes."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.client import Client
from outl_fs.registry.messages import MoveStep, RegistrationChange
from outl_fs.registry.signatures import user_of

_RESUME = "Run the same command again to finish the move."
_RESUME_OR_CANCEL = "The move is reserved: run the same command again, or add --cancel."


class Mover:
    def __init__(
        self, workspace_id: str, source: str, destination: str, key: Ed25519PrivateKey
    ) -> None:
        self._source, self._destination = Client(source, key), Client(destination, key)
        self._user = user_of(key)
        self._found = self._source.get(routes.REGISTRATION, workspace_id)

    def _take(
        self, server: Client, route: routes.Route[RegistrationChange], revision: int
    ) -> RegistrationChange:
        found = self._found
        step = MoveStep(found.workspace_id, found.server, self._destination.origin, revision)
        return server.send(route, step)

    def move(self, revision: int | None) -> bool:
        """Whether anything was left to do."""
        found = self._found
        if found.destination != self._destination.origin:
            expected = found.revision if revision is None else revision
            found = self._take(self._source, routes.RESERVE_MOVE, expected).registration or found
        is_committed = found.state == "moved"
        committed = found.revision if is_committed else found.revision + 1
        try:
            if not is_committed:
                self._take(self._destination, routes.PREPARE_MOVE, found.revision)
                self._take(self._source, routes.COMMIT_MOVE, found.revision)
                is_committed = True
            return self._take(self._destination, routes.ACTIVATE_MOVE, committed).changed
        except OutlError as error:
            if found.owner != self._user:
                raise
            hint = f"{error.hint} {_RESUME if is_committed else _RESUME_OR_CANCEL}"
            raise OutlError(error.code, error.message, hint) from error

    def cancel(self, revision: int | None) -> bool:
        expected = self._found.revision if revision is None else revision
        cancelled = self._take(self._source, routes.CANCEL_MOVE, expected).changed
        try:
            return self._take(self._destination, routes.ABANDON_MOVE, expected).changed or cancelled
        except OutlError as error:
            hint = "The source has no such move now. Run this again to clear the destination too."
            raise OutlError(error.code, error.message, hint) from error
