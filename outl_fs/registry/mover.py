"""Moving a workspace between registries. All progress is in the servers, so this resumes."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.client import Client
from outl_fs.registry.messages import MoveStep, RegistrationChange


def move_command(workspace_id: str, source: str, destination: str) -> str:
    """By id, since a workspace's URLs do not resolve in the middle of a move."""
    return f"outl -w {workspace_id} registry move --server {source} --to {destination}"


class Mover:
    def __init__(
        self, workspace_id: str, source: str, destination: str, key: Ed25519PrivateKey
    ) -> None:
        self._source, self._destination = Client(source, key), Client(destination, key)
        self._found = self._source.get(routes.REGISTRATION, workspace_id)

    def _send_step(
        self, server: Client, route: routes.Route[RegistrationChange], revision: int
    ) -> RegistrationChange:
        found = self._found
        step = MoveStep(found.workspace_id, found.server, self._destination.origin, revision)
        return server.send(route, step)

    def move(self, revision: int | None) -> bool:
        """Carry out the remaining steps of the move. Returns whether there were any."""
        found = self._found
        if found.destination != self._destination.origin:
            expected = found.revision if revision is None else revision
            found = (
                self._send_step(self._source, routes.RESERVE_MOVE, expected).registration or found
            )
        is_committed = found.state == "moved"
        committed = found.revision if is_committed else found.revision + 1
        try:
            if not is_committed:
                self._send_step(self._destination, routes.PREPARE_MOVE, found.revision)
                self._send_step(self._source, routes.COMMIT_MOVE, found.revision)
                is_committed = True
            outcome = self._send_step(self._destination, routes.ACTIVATE_MOVE, committed)
        except OutlError as error:
            if found.owner != self._source.user:
                raise
            command = move_command(found.workspace_id, found.server, self._destination.origin)
            if is_committed:
                step = f"The move is committed: finish it with `{command}`."
            else:
                step = f"The move is reserved: finish it with `{command}`, or add --cancel."
            raise OutlError(error.code, error.message, f"{error.hint} {step}") from error
        if (now := outcome.registration) and now.state == "moved":
            message = f"workspace {now.workspace_id} has since moved on, to {now.destination}"
            hint = f"`outl registry resolve {now.server}/{now.workspace_id}` shows where it is."
            raise OutlError("MOVE_CONFLICT", message, hint)
        return outcome.changed

    def cancel(self, revision: int | None) -> bool:
        expected = self._found.revision if revision is None else revision
        cancelled = self._send_step(self._source, routes.CANCEL_MOVE, expected).changed
        try:
            return (
                self._send_step(self._destination, routes.ABANDON_MOVE, expected).changed
                or cancelled
            )
        except OutlError as error:
            hint = "The source has no such move now. Run this again to clear the destination too."
            raise OutlError(error.code, error.message, hint) from error
