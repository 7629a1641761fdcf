"""`outl page prop` and `outl block prop`."""

from collections.abc import Mapping

import click

from outl_fs.cli.app import App, Group, complete_slug, shared_options
from outl_fs.cli.input import argument_text, canonical_id, one_line
from outl_fs.cli.page_output import text_lines
from outl_fs.cli.session import acknowledge, opened, respond
from outl_fs.errors import OutlError
from outl_fs.outline.pages import HIDDEN
from outl_fs.system.text import trim

# outl lists a page's properties in this order. The others follow, by key.
_LISTED_FIRST = ("title", "icon", "tags", "priority", "status", "auto-run", "pinned")


def _key(typed: str) -> str:
    """A key may be typed as a page shows it, with its colons."""
    return trim(trim(argument_text(typed, "the key")).rstrip(":"))


def _assignment(typed: str) -> tuple[str, str]:
    key, equals, value = typed.partition("=")
    if not equals:
        raise OutlError("INVALID_ARG", f"`{typed}` has no `=`", "Give KEY=VALUE.")
    return _key(key), trim(one_line(value, "the value"))


def _require_visible(key: str) -> None:
    if key in HIDDEN:
        message = f"`{key}` is outl's own record of a page"
        raise OutlError("INVALID_ARG", message, "Use `outl page rename`, or edit the page's file.")


def _value(properties: Mapping[str, str], key: str, owner: str) -> str:
    if key not in properties:
        message = f"{owner} has no property `{key}`"
        raise OutlError("PROP_NOT_FOUND", message, "`prop list` shows those that it has.")
    return properties[key]


def _listing(properties: Mapping[str, str]) -> tuple[list[dict[str, str]], list[str]]:
    data = [{"key": key, "value": value} for key, value in properties.items()]
    return data, [f"{key}:: {value}" for key, value in properties.items()]


def _outcome(key: str, value: str, owner: str) -> list[str]:
    return [f"Set {key} on {owner}." if value else f"Removed {key} from {owner}."]


@click.group("prop", cls=Group, params=shared_options())
def page_prop() -> None:
    """Read and change a page's `key:: value` properties."""


@page_prop.command("set")
@click.argument("slug", shell_complete=complete_slug)
@click.argument("assignment", metavar="KEY=VALUE")
@click.pass_obj
def set_on_page(app: App, slug: str, assignment: str) -> None:
    """Set a property. A blank VALUE removes it."""
    key, value = _assignment(assignment)
    _require_visible(key)
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        batch.set_property(workspace.page(slug).id, key, value or None)
    data = {"page": slug, "key": key, "value": value}
    acknowledge(app, workspace, data, _outcome(key, value, slug))


@page_prop.command("get")
@click.argument("slug", shell_complete=complete_slug)
@click.argument("key", type=_key)
@click.pass_obj
def get_from_page(app: App, slug: str, key: str) -> None:
    """Print a property's value."""
    with opened(app.require_folder()) as workspace:
        value = _value(workspace.page(slug).properties, key, f"page `{slug}`")
    respond(app, workspace, {"page": slug, "key": key, "value": value}, text_lines(value))


@page_prop.command("list")
@click.argument("slug", shell_complete=complete_slug)
@click.pass_obj
def list_on_page(app: App, slug: str) -> None:
    """List the properties."""
    with opened(app.require_folder()) as workspace:
        properties = workspace.page(slug).properties
    first = {key: properties[key] for key in _LISTED_FIRST if key in properties}
    data, lines = _listing(first | properties)
    respond(app, workspace, {"page": slug, "properties": data}, lines)


@page_prop.command("delete")
@click.argument("slug", shell_complete=complete_slug)
@click.argument("key", type=_key)
@click.pass_obj
def delete_from_page(app: App, slug: str, key: str) -> None:
    """Remove a property, if the page has it."""
    _require_visible(key)
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        batch.set_property(workspace.page(slug).id, key, None)
    acknowledge(app, workspace, {"page": slug, "key": key}, _outcome(key, "", slug))


@click.group("prop", cls=Group, params=shared_options())
def block_prop() -> None:
    """Read and change a block's `key:: value` properties."""


@block_prop.command("set")
@click.argument("block_id", metavar="ID", type=canonical_id)
@click.argument("assignment", metavar="KEY=VALUE")
@click.pass_obj
def set_on_block(app: App, block_id: str, assignment: str) -> None:
    """Set a property. A blank VALUE removes it."""
    key, value = _assignment(assignment)
    _require_visible(key)
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        batch.set_property(block_id, key, value or None)
    data = {"id": block_id, "key": key, "value": value or None}
    acknowledge(app, workspace, data, _outcome(key, value, f"block {block_id}"))


@block_prop.command("get")
@click.argument("block_id", metavar="ID", type=canonical_id)
@click.argument("key", type=_key)
@click.pass_obj
def get_from_block(app: App, block_id: str, key: str) -> None:
    """Print a property's value."""
    with opened(app.require_folder()) as workspace:
        value = _value(workspace.block(block_id).properties, key, f"block {block_id}")
    respond(app, workspace, {"id": block_id, "key": key, "value": value}, text_lines(value))


@block_prop.command("list")
@click.argument("block_id", metavar="ID", type=canonical_id)
@click.pass_obj
def list_on_block(app: App, block_id: str) -> None:
    """List the properties, by key."""
    with opened(app.require_folder()) as workspace:
        data, lines = _listing(workspace.block(block_id).properties)
    respond(app, workspace, {"id": block_id, "properties": data}, lines)


@block_prop.command("delete")
@click.argument("block_id", metavar="ID", type=canonical_id)
@click.argument("key", type=_key)
@click.pass_obj
def delete_from_block(app: App, block_id: str, key: str) -> None:
    """Remove a property."""
    _require_visible(key)
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        _value(workspace.block(block_id).properties, key, f"block {block_id}")
        batch.set_property(block_id, key, None)
    data = {"id": block_id, "key": key}
    acknowledge(app, workspace, data, _outcome(key, "", f"block {block_id}"))
