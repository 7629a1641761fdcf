"""docs/reference/routes.md, from the registry's OpenAPI document."""

from collections.abc import Iterator
from typing import Any

from outl_fs.registry.routes import STATUSES
from outl_fs.registry.server import openapi
from scripts.manual.markdown import document, paragraph, table

_SIGNED = {0: "no", 1: "yes", 2: "optional"}


def _message(part: dict[str, Any] | None) -> str:
    return part["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2] if part else ""


def operations() -> Iterator[tuple[str, str, str, str, str]]:
    """Each one's method and path, summary, whether it is signed, request and answer."""
    for path, methods in openapi.document()["paths"].items():
        for method, each in methods.items():
            messages = _message(each.get("requestBody")), _message(each["responses"]["200"])
            signed = _SIGNED[len(each["security"])]
            yield f"{method.upper()} {path}", each["summary"], signed, *messages


def fields() -> Iterator[tuple[str, str, bool]]:
    """Each message's name, one of its keys, and whether that is required."""
    for name, schema in sorted(openapi.document()["components"]["schemas"].items()):
        yield from ((name, key, key in schema["required"]) for key in schema["properties"])


def page() -> str:
    keys: dict[str, list[str]] = {}
    for name, key, is_required in fields():
        keys.setdefault(name, []).append(f"`{key}`" + ("" if is_required else " (optional)"))
    statuses = [
        (str(status), ", ".join(f"`{code}`" for code in STATUSES if STATUSES[code] == status))
        for status in sorted(set(STATUSES.values()))
    ]
    signing = openapi.document()["components"]["securitySchemes"]["signature"]["description"]
    return document(
        "Routes",
        [
            "A [registry](../guides/registry.md) speaks JSON. "
            "Its `/openapi.json` also has each key's type.",
            table(
                ["Route", "Does", "Signed", "Request", "Answer"],
                [(f"`{route}`", *rest) for route, *rest in operations()],
            ),
            "## Messages",
            table(["Message", "Keys"], [(name, ", ".join(each)) for name, each in keys.items()]),
            "## Signatures",
            paragraph(f"The `Authorization` header is {signing} A change's nonce works once."),
            "## Refusals",
            table(["Status", "`code` of the Refusal"], statuses),
        ],
    )
