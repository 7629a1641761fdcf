"""The OpenAPI document, from the table of routes and the types of their messages."""

from typing import Any

import msgspec

from outl_fs.registry import routes, signatures
from outl_fs.registry.messages import Refusal

_SECURITY: dict[str, list[dict[str, list[str]]]] = {
    "required": [{"signature": []}],
    "optional": [{}, {"signature": []}],
    "none": [],
}
_SIGNATURE = (
    f"`{signatures.SCHEME} USER SECONDS NONCE SIGNATURE`. The Ed25519 signature, in hex, is of"
    " these lines, joined by LF: `outl-registry-1`, the origin, the method, the path with its"
    " query, the body's SHA-256 in hex, USER, SECONDS and NONCE (32 hex digits)."
)


def _content(message: type) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{message.__name__}"}}}


def _operation(route: routes.Route[object]) -> dict[str, Any]:
    codes = ", ".join(f"{code} ({status})" for code, status in routes.STATUSES.items())
    parameters: list[dict[str, Any]] = []
    if route.parameter:
        parameters.append(
            {"name": route.parameter, "in": "path", "required": True, "schema": {"type": "string"}}
        )
    if route is routes.NAMES:
        parameters.append({"name": "after", "in": "query", "schema": {"type": "integer"}})
        parameters.append({"name": "offers", "in": "query", "schema": {"type": "boolean"}})
    operation = {
        "summary": route.summary,
        "security": _SECURITY[route.signature],
        "parameters": parameters,
        "responses": {
            "200": {"description": "The answer", "content": _content(route.answer)},
            "default": {"description": f"A refusal: {codes}", "content": _content(Refusal)},
        },
    }
    if route.change:
        operation["requestBody"] = {"required": True, "content": _content(route.change)}
    return operation


def document() -> dict[str, Any]:
    served = routes.ALL
    types = [Refusal, *(each for route in served for each in (route.answer, route.change) if each)]
    _, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    scheme = {"type": "apiKey", "in": "header", "name": "Authorization", "description": _SIGNATURE}
    return {
        "openapi": "3.1.0",
        "info": {"title": "outl registry", "version": "1"},
        "paths": {route.path: {route.method.lower(): _operation(route)} for route in served},
        "components": {"schemas": schemas, "securitySchemes": {"signature": scheme}},
    }
