"""`outl search`."""

import click

from outl_fs.cli.app import App, TextCommand
from outl_fs.cli.input import argument_text
from outl_fs.cli.output import say
from outl_fs.cli.page_output import text_lines
from outl_fs.cli.session import opened, respond
from outl_fs.errors import OutlError
from outl_fs.outline.pages import JOURNAL, JOURNALS_FOLDER, PAGES_FOLDER, slug_problem
from outl_fs.outline.sidecar import ref_handle
from outl_fs.system.text import folded
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.page_paths import PagePaths
from outl_fs.workspace.search import BlockHit
from outl_fs.workspace.views import Page


@click.command(cls=TextCommand)
@click.argument("query")
@click.option("--in", "scope", default="all", metavar="blocks|pages|all", help="Default: all.")
@click.option(
    "--limit",
    default=50,
    type=click.IntRange(min=0),
    metavar="N",
    help="At most so many blocks, and so many pages. Default: 50.",
)
@click.pass_obj
def search(app: App, query: str, scope: str, limit: int) -> None:
    """Find the blocks whose text holds QUERY, and the pages whose title or slug does.

    QUERY is one plain phrase. Case and Unicode form do not matter.
    """
    if scope not in ("blocks", "pages", "all"):
        raise OutlError("INVALID_ARG", f"--in cannot be `{scope}`", "Use blocks, pages or all.")
    query = argument_text(query, "the query")
    data: dict[str, object] = {}
    blocks: list[BlockHit] = []
    pages: list[Page] = []
    with opened(app.require_folder()) as workspace:
        paths = PagePaths(Layout(workspace.root))
        if scope != "pages":
            blocks = workspace.search_blocks(query, limit=limit)
            data["blocks"] = [_block_data(paths, hit) for hit in blocks]
        if scope != "blocks":
            pages = workspace.search_pages(query, limit=limit)
            data["pages"] = [_page_data(paths, page) for page in pages]
    lines = [f"{page.id}  {page.slug}: the page {page.title}" for page in pages]
    lines += [f"{hit.id}  {hit.page.slug}: {_matching_line(hit, query)}" for hit in blocks]
    respond(app, workspace, data, lines)
    if app.as_json:
        return
    if not lines:
        say("Nothing matches.", err=True)
    elif limit in (len(blocks), len(pages)):
        say("There may be more: raise --limit.", err=True)


def _matching_line(hit: BlockHit, query: str) -> str:
    lines = text_lines(hit.raw_text)
    return next((line for line in lines if folded(query) in folded(line)), lines[0])


def _path(paths: PagePaths, page: Page) -> str | None:
    folder = JOURNALS_FOLDER if page.kind == JOURNAL else PAGES_FOLDER
    return None if slug_problem(page.slug) else str(paths.of(f"{folder}/{page.slug}")[0])


def _block_data(paths: PagePaths, hit: BlockHit) -> dict[str, object]:
    return {
        "id": hit.id,
        "handle": ref_handle(hit.id),
        "text": hit.raw_text,
        "page": hit.page.slug,
        "path": _path(paths, hit.page),
    }


def _page_data(paths: PagePaths, page: Page) -> dict[str, object]:
    return {
        "slug": page.slug,
        "title": page.title,
        "icon": page.icon,
        "is_journal": page.kind == JOURNAL,
        "path": _path(paths, page),
    }
