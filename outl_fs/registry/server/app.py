"""The ASGI application: which work each route does, and how answers and refusals go out."""

import re
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from starlette import routing
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.address import Address, parse_address, require_id
from outl_fs.registry.messages import Refusal, Resolution, Status
from outl_fs.registry.server import openapi, pages
from outl_fs.registry.server.database import Database
from outl_fs.registry.server.gate import Call, Gate
from outl_fs.registry.server.moves import Arrivals, Departures
from outl_fs.registry.server.names import Names, is_offer
from outl_fs.registry.server.peers import Peers
from outl_fs.registry.server.resolving import Resolver
from outl_fs.registry.server.workspaces import Workspaces
from outl_fs.registry.signatures import SCHEME

Work = Callable[[Call], Awaitable[object]]

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": SCHEME},
    413: {"Connection": "close"},  # The rest of the body is not worth reading.
    503: {"Retry-After": "1"},
}


def _workspace(call: Call) -> Address:
    address = parse_address(call.rest)
    require_id(str(address._replace(block_id=None)))
    return address


def _after(call: Call) -> int:
    text = call.request.query_params.get("after", "0")
    if not re.fullmatch("[0-9]{1,18}", text):
        raise OutlError("INVALID_ARG", "`after` is not a number", "Use the one from the last page.")
    return int(text)


def _trail(call: Call) -> list[str]:
    return re.findall("[!-~]+", call.request.headers.get(routes.VIA_HEADER, ""))


def _work_by_route(database: Database, peers: Peers) -> dict[routes.Route[object], Work]:
    resolver, workspaces = Resolver(database, peers), Workspaces(database)
    names = Names(database, resolver)
    departures, arrivals = Departures(database, peers), Arrivals(database, peers)

    async def health(call: Call) -> Status:
        return Status("alive")

    async def readiness(call: Call) -> Status:
        await database.read("SELECT 1")
        return Status("ready")

    def changes(work: Callable[..., Awaitable[object]]) -> Work:
        return lambda call: work(call.change, call.user)

    return {
        routes.HEALTH: health,
        routes.READINESS: readiness,
        routes.MEMBER: lambda call: workspaces.member(call.user),
        routes.NAMES: lambda call: names.owned_by(
            call.user, _after(call), with_offers=call.request.query_params.get("offers") == "true"
        ),
        routes.NAME: lambda call: names.get(call.rest),
        routes.REGISTRATION: lambda call: workspaces.get(require_id(call.rest)),
        routes.CHOICE: lambda call: workspaces.choose_url(_workspace(call), call.user),
        routes.CLAIM: changes(names.claim),
        routes.RETARGET: changes(names.retarget),
        routes.TRANSFER: changes(names.transfer),
        routes.ACCEPT: changes(names.accept),
        routes.DECLINE: changes(names.decline),
        routes.DEACTIVATE: changes(names.deactivate),
        routes.PUBLISH: changes(workspaces.publish),
        routes.RESERVE_MOVE: changes(departures.reserve),
        routes.PREPARE_MOVE: changes(arrivals.prepare),
        routes.COMMIT_MOVE: changes(departures.commit),
        routes.ACTIVATE_MOVE: changes(arrivals.activate),
        routes.CANCEL_MOVE: changes(departures.cancel),
        routes.ABANDON_MOVE: changes(arrivals.abandon),
        routes.RESOLVE: lambda call: resolver.resolve(
            parse_address(call.rest), call.user, _trail(call)
        ),
    }


def _json(message: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(message), status, media_type="application/json")


def _refusal(error: OutlError, *, as_page: bool = False) -> Response:
    status = routes.STATUSES.get(error.code, 500)
    if as_page:
        return pages.refusal_page(error, status)
    return _json(Refusal(error.code, error.message, error.hint), status)


def _sent(response: Response) -> Response:
    response.headers.update(_HEADERS | _HEADERS_BY_STATUS.get(response.status_code, {}))
    return response


async def _wrong_method(request: Request, error: Exception | None = None) -> Response:
    hint = f"{routes.OPENAPI_PATH} lists the routes."
    return _sent(_refusal(OutlError("METHOD_NOT_ALLOWED", "there is no such route", hint)))


async def _malformed_path(request: Request, error: Exception) -> Response:
    """The router matches every path but one that holds a line break."""
    return _sent(_refusal(OutlError("INVALID_ARG", "that path is malformed", "Check the address.")))


def create_app(database: Database, peers: Peers, listening_at: str | None) -> Starlette:
    gate, work_by_route = Gate(database, listening_at), _work_by_route(database, peers)
    description = openapi.document()

    async def for_a_browser(request: Request, work: Work) -> Response:
        origin = await database.origin()
        if request.scope["raw_path"] == b"/":
            return pages.front_page(origin)
        call = await gate.admit(routes.RESOLVE, request)
        found = await work(call)
        assert isinstance(found, Resolution)
        if found.server == origin and await is_offer(database, parse_address(call.rest)):
            found.via = found.via[-1:]  # The page then calls the workspace by its id.
        return pages.resolution_page(found, origin)

    async def answer(route: routes.Route[object], request: Request) -> Response:
        work = work_by_route[route]
        as_page = route is routes.RESOLVE and "text/html" in request.headers.get("accept", "")
        try:
            if as_page:
                return _sent(await for_a_browser(request, work))
            return _sent(_json(await work(await gate.admit(route, request))))
        except OutlError as error:
            return _sent(_refusal(error, as_page=as_page))

    async def describe(request: Request) -> Response:
        return _sent(_json(description))

    served = [
        routing.Route(
            route.path.replace("}", ":path}"), partial(answer, route), methods=[route.method]
        )
        for route in routes.ALL
    ]
    # Or the route that matches every path would take a GET of these for an address.
    only_posted = [routing.Route(each.path, _wrong_method) for each in work_by_route if each.change]
    app = Starlette(
        routes=[routing.Route(routes.OPENAPI_PATH, describe), *only_posted, *served],
        exception_handlers={404: _malformed_path, 405: _wrong_method},
    )
    app.router.redirect_slashes = False
    return app
