"""`outl block`."""

import click

from outl_fs.cli.app import App, Group, complete_slug, shared_options
from outl_fs.cli.input import (
    STDIN,
    canonical_id,
    read_text,
    read_tree,
    require_confirmation,
    text_option,
)
from outl_fs.cli.page_output import children_data, ids_data, incompleteness, outline_lines
from outl_fs.cli.properties import block_prop
from outl_fs.cli.session import acknowledge, opened, respond
from outl_fs.errors import OutlError
from outl_fs.system.text import counted, trim


@click.group(cls=Group, params=shared_options())
def block() -> None:
    """Read, add, change, move and delete blocks."""


block.add_command(block_prop)


def _require_one_place(slug: str | None, parent: str | None) -> None:
    if (slug is None) == (parent is None):
        hint = "Give either --page SLUG or --parent ID."
        raise OutlError("INVALID_ARG", "a new block needs exactly one place", hint)


@block.command()
@click.argument("block_id", metavar="ID")
@click.pass_obj
def get(app: App, block_id: str) -> None:
    """Show a block, even one in the trash."""
    with opened(app.require_folder()) as workspace:
        found = workspace.block(block_id)
    if not found.edited:
        hint = f"Give it some with `outl block update {found.id} --text TEXT`."
        raise OutlError("BLOCK_NOT_FOUND", f"block {found.id} has never had any text", hint)
    data = {
        "id": found.id,
        "text": found.text,
        "todo": found.todo,
        "raw_text": found.raw_text,
        "parent": found.parent,
        "child_count": len(found.children),
        **incompleteness(found),
    }
    place = f"Under {found.parent}, with {counted(len(found.children), 'child', 'children')}."
    respond(app, workspace, data, [*outline_lines([found._replace(children=[])]), place])


@block.command()
@click.option(
    "--page", "slug", metavar="SLUG", shell_complete=complete_slug, help="Append to this page."
)
@click.option("--parent", metavar="ID", help="Append under this block.")
@text_option
@click.pass_obj
def append(app: App, slug: str | None, parent: str | None, text: str) -> None:
    """Add a block, last on a page or under another block."""
    _require_one_place(slug, parent)
    text = trim(read_text(text))
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        parent = workspace.page(slug or "").id if parent is None else canonical_id(parent)
        block_id = batch.append(parent, text)
    data = {"id": block_id, "parent": parent, "text": text}
    acknowledge(app, workspace, data, [f"Appended block {block_id} to {slug or parent}."])


@block.command("append-tree")
@click.option(
    "--page", "slug", metavar="SLUG", shell_complete=complete_slug, help="Append to this page."
)
@click.option("--parent", metavar="ID", help="Append under this block.")
@click.option(
    "--tree",
    "source",
    required=True,
    metavar="JSON",
    help='{"text": ..., "children": [...]}, or - to read it from stdin.',
)
@click.pass_obj
def append_tree(app: App, slug: str | None, parent: str | None, source: str) -> None:
    """Add a block with its children, last on a page or under another block."""
    _require_one_place(slug, parent)
    draft = read_tree(source)
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        made = batch.append_tree(workspace.page(slug or "").id if parent is None else parent, draft)
    data = {"parent": made.parent, "tree": ids_data(made)}
    acknowledge(app, workspace, data, outline_lines([made]))


@block.command()
@click.option(
    "--after", required=True, metavar="ID", type=canonical_id, help="The block to follow."
)
@text_option
@click.pass_obj
def insert(app: App, after: str, text: str) -> None:
    """Add a block right after another, at its level."""
    text = trim(read_text(text))
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        block_id = batch.insert(after, text)
    data = {"id": block_id, "after": after, "text": text}
    acknowledge(app, workspace, data, [f"Inserted block {block_id} after {after}."])


@block.command("toggle-todo")
@click.argument("block_id", metavar="ID")
@click.pass_obj
def toggle_todo(app: App, block_id: str) -> None:
    """Take a block one step along: no task, TODO, DOING, DONE, and no task again."""
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        task = batch.toggle_todo(block_id)
    data = {"id": task.id, "text": task.text, "todo": task.todo}
    acknowledge(app, workspace, data, outline_lines([task._replace(children=[])]))


@block.command()
@click.argument("block_id", metavar="ID")
@click.pass_obj
def tree(app: App, block_id: str) -> None:
    """Show a block with everything under it, even in the trash."""
    with opened(app.require_folder()) as workspace:
        found = workspace.block(block_id)
    children = children_data(found) if app.as_json else None
    data = {"id": found.id, "text": found.text, "todo": found.todo, "children": children}
    respond(app, workspace, {**data, **incompleteness(found)}, outline_lines([found]))


@block.command()
@click.argument("block_id", metavar="ID", type=canonical_id)
@text_option
@click.option("--force", is_flag=True, help="Even if part of its present text has not arrived.")
@click.pass_obj
def update(app: App, block_id: str, text: str, force: bool) -> None:
    """Replace a block's text."""
    new_text = read_text(text)
    if text == STDIN and not new_text:
        # Most likely the command before the pipe failed.
        raise OutlError("INVALID_ARG", "stdin is empty", "To empty the block, pass --text ''.")
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        batch.update(block_id, new_text, force=force)
    acknowledge(app, workspace, {"id": block_id, "text": new_text}, [f"Updated block {block_id}."])


@block.command()
@click.argument("block_id", metavar="ID", type=canonical_id)
@click.option("--parent", metavar="ID", help="The new parent. Default: the present one.")
@click.option("--after", metavar="ID", help="The child of that parent to follow. Default: last.")
@click.pass_obj
def move(app: App, block_id: str, parent: str | None, after: str | None) -> None:
    """Move a block, with everything under it."""
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        parent = batch.move(block_id, parent=parent, after=after)
    data = {"id": block_id, "parent": parent}
    acknowledge(app, workspace, data, [f"Moved block {block_id} under {parent}."])


@block.command()
@click.argument("block_id", metavar="ID", type=canonical_id)
@click.option("--confirm", is_flag=True, help="Required.")
@click.pass_obj
def delete(app: App, block_id: str, confirm: bool) -> None:
    """Move a block to the trash, with everything under it."""
    require_confirmation(confirm, f"block {block_id}")
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        batch.delete(block_id)
    acknowledge(app, workspace, {"id": block_id}, [f"Deleted block {block_id}."])
