"""`outl page`."""

import sys

import click

from outl_fs.cli.app import App, Group, complete_slug, shared_options
from outl_fs.cli.input import argument_text, one_line, read_content, require_confirmation
from outl_fs.cli.output import print_table, say
from outl_fs.cli.page_output import ids_data, outline_data, page_data, page_lines, text_lines
from outl_fs.cli.properties import page_prop
from outl_fs.cli.session import acknowledge, opened, respond
from outl_fs.errors import OutlError
from outl_fs.outline.pages import slug_for_name
from outl_fs.system.text import counted


@click.group(cls=Group, params=shared_options())
def page() -> None:
    """List, read, create, change and delete pages."""


page.add_command(page_prop)


@page.command("list")
@click.option("--filter", "wanted", metavar="kind:K|tag:T", help="Only pages of this kind or tag.")
@click.pass_obj
def list_pages(app: App, wanted: str | None) -> None:
    """List the pages and journals, by slug."""
    criteria = {} if wanted is None else _criteria(wanted)
    with opened(app.require_folder()) as workspace:
        pages = workspace.pages(kind=criteria.get("kind"), tag=criteria.get("tag"))
    if app.as_json:
        respond(app, workspace, {"pages": [page_data(each) for each in pages]}, [])
    elif pages:
        rows = [[each.slug, each.kind, each.title] for each in pages]
        print_table(["Slug", "Kind", "Title"], rows)
    else:
        say("No pages match." if criteria else "No pages.", err=True)


def _criteria(wanted: str) -> dict[str, str]:
    key, colon, value = wanted.partition(":")
    if not colon or key not in ("kind", "tag"):
        hint = "Use kind:page, kind:journal or tag:NAME."
        raise OutlError("INVALID_ARG", f"`{wanted}` is not a filter", hint)
    return {key: argument_text(value, "--filter")}


@page.command()
@click.argument("slug", shell_complete=complete_slug)
@click.pass_obj
def get(app: App, slug: str) -> None:
    """Show a page's blocks, with their ids."""
    with opened(app.require_folder()) as workspace:
        found, blocks = workspace.page(slug), workspace.outline(slug)
    outline = outline_data(found, blocks) if app.as_json else None
    data = {"meta": page_data(found), "icon": found.icon, "outline": outline}
    respond(app, workspace, data, page_lines(found, blocks))


@page.command()
@click.argument("slug")
@click.option("--title", help="Default: the slug.")
@click.option("--icon", help="An emoji to show beside the title.")
@click.option(
    "--content",
    metavar="JSON",
    help='Blocks to append: {"text": ..., "children": [...]} or a list of those; - reads stdin.',
)
@click.option("--slugify", "is_name", is_flag=True, help="Turn `My Café` into `my-cafe` first.")
@click.pass_obj
def create(
    app: App, slug: str, title: str | None, icon: str | None, content: str | None, is_name: bool
) -> None:
    """Create a page. One that exists keeps its title and blocks."""
    if title:
        title = argument_text(title, "--title")
    if icon:
        icon = argument_text(icon, "--icon")
    drafts = None if content is None else read_content(content)
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        if is_name:
            slug = slug_for_name(slug, {each.slug: each.title for each in workspace.pages()})
        made = batch.create_page(slug, title=title, icon=icon)
        appended = [ids_data(batch.append_tree(made.id, draft)) for draft in drafts or ()]
    data = {"meta": page_data(made), **({} if drafts is None else {"content": appended})}
    acknowledge(app, workspace, data, [f"Page {made.slug} is ready ({made.id})."])


@page.command()
@click.argument("slug", shell_complete=complete_slug)
@click.option("--title", help="The new title.")
@click.option("--icon", help="The new icon, or '' for none.")
@click.pass_obj
def update(app: App, slug: str, title: str | None, icon: str | None) -> None:
    """Change a page's title or icon."""
    if title:
        title = one_line(title, "--title")
    if icon:
        icon = one_line(icon, "--icon")
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        updated = batch.update_page(slug, title=title, icon=icon)
    acknowledge(app, workspace, {"meta": page_data(updated)}, [f"Updated page {slug}."])


@page.command()
@click.argument("slug", shell_complete=complete_slug)
@click.argument("new_slug", metavar="NEW")
@click.pass_obj
def rename(app: App, slug: str, new_slug: str) -> None:
    """Change a page's slug and file name, and update the links and tags that name it."""
    with opened(app.require_folder()) as workspace:
        renamed = workspace.rename_page(slug, argument_text(new_slug, "the new slug"))
    data = {
        "outcome": "renamed",
        "meta": page_data(renamed.page),
        "old_slug": slug,
        "rewritten_refs": [hit.id for hit in renamed.rewritten],
        "skipped_namespace_refs": [
            {"block_id": block_id, "name": name} for block_id, name in renamed.sub_page_links
        ],
        "touched_pages": sorted({renamed.page.slug, *(hit.page.slug for hit in renamed.rewritten)}),
        "affected_refs": [
            {"block_id": hit.id, "block_text": hit.raw_text, "source_page": page_data(hit.page)}
            for hit in renamed.left
        ],
    }
    blocks = counted(len(renamed.rewritten), "block")
    lines = [f"Renamed page {slug} to {renamed.page.slug}, and updated the links in {blocks}."]
    lines += [f"Block {hit.id} still names {slug}." for hit in renamed.left]
    lines += [f"Block {block_id} still names {name}." for block_id, name in renamed.sub_page_links]
    acknowledge(app, workspace, data, lines)


@page.command()
@click.argument("slug", shell_complete=complete_slug)
@click.pass_obj
def render(app: App, slug: str) -> None:
    """Print a page as Markdown: the exact bytes, unless to a terminal."""
    with opened(app.require_folder()) as workspace:
        markdown = workspace.render(slug)
    if app.as_json or sys.stdout.isatty():
        respond(app, workspace, {"slug": slug, "md": markdown}, text_lines(markdown)[:-1])
    else:
        sys.stdout.buffer.write(markdown.encode())


@page.command()
@click.argument("slug", shell_complete=complete_slug)
@click.option("--confirm", is_flag=True, help="Required.")
@click.pass_obj
def delete(app: App, slug: str, confirm: bool) -> None:
    """Move a page to the trash, and remove its files."""
    require_confirmation(confirm, f"page `{slug}`")
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        gone = batch.delete_page(slug)
    acknowledge(app, workspace, {"slug": gone.slug, "id": gone.id}, [f"Deleted page {gone.slug}."])
