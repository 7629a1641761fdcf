"""Making a page, and a journal from the template."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from outl_fs.errors import OutlError
from outl_fs.oplog.ops import ROOT, TRASH
from outl_fs.outline.model import Node, Value, walk
from outl_fs.outline.pages import HIDDEN, JOURNAL, KIND, SLUG, page_id, slug_of, slug_problem
from outl_fs.system.text import trim
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.limits import MAX_SLUG_BYTES

_NOT_COPIED = (*HIDDEN, "template", "params")


def require_free_slug(index: Index, slug: str, but_for: str | None = None) -> None:
    """Refuse a slug that can name no file, or whose file another page than `but_for` would have."""
    problem = slug_problem(slug)
    if problem is None and len(slug.encode()) > MAX_SLUG_BYTES:
        problem = f"is longer than {MAX_SLUG_BYTES} bytes, which leaves no room for a file ending"
    if problem:
        raise OutlError(
            "INVALID_ARG", f"the slug `{slug}` {problem}", "Choose another, or slugify it."
        )
    if rivals := [page for page in index.pages_like(slug) if page.id != but_for]:
        message = f"`{slug}` and the page `{slug_of(rivals[0])}` would be one file on many systems"
        if index.page(slug) in rivals:
            message = f"the page `{slug}` exists"
        raise OutlError("SLUG_CONFLICT", message, "Use that page, or choose another slug.")


def add_page(editor: Editor, slug: str, kind: str) -> str:
    """Make an empty page of a slug that no page has, and return its id."""
    require_free_slug(editor.index, slug)
    node_id = page_id(slug)
    earlier = editor.index.node(node_id)
    if earlier is None:
        editor.create(ROOT, node_id=node_id)
    elif earlier.parent == TRASH and earlier.text_property(SLUG) in (slug, None):
        _revive_empty(editor, earlier)
    elif earlier.parent != ROOT or slug_of(earlier) is not None:
        # A page that was renamed still has the id of its old slug, even in the trash.
        node_id = editor.create(ROOT, node_id=editor.unused_id("page", slug))
    editor.set_property(node_id, SLUG, slug)
    editor.set_property(node_id, KIND, kind)
    return node_id


def _revive_empty(editor: Editor, page: Node) -> None:
    for child in editor.index.children(page.id):
        editor.trash(child)
    for key in page.properties.keys() - {SLUG, KIND}:
        editor.set_property(page.id, key, None)
    editor.set_text(page, "")
    editor.move(page, ROOT)


def start_journal(editor: Editor, slug: str, now: datetime) -> None:
    """Devices that start one journal at once make the same blocks from the template."""
    template = journal_template(editor)
    if template is None:
        add_page(editor, slug, JOURNAL)
        return
    fill = _placeholder_filler(slug, now)
    originals = [node for _, node in walk(editor.index, template.id)]
    texts, copies = {}, {}
    for node in originals:
        texts[node.id] = trim(fill(node.text))
        # Two texts for one block, as `{{time}}` gives, would be joined. So they get two ids.
        copies[node.id] = editor.unused_id("copy", slug, node.id, texts[node.id])
        for key, value in _copied_properties(node, fill):
            editor.set_default(copies[node.id], key, value)
    copies[template.id] = add_page(editor, slug, JOURNAL)
    for node in originals:
        editor.create(copies[node.parent], texts[node.id], node_id=copies[node.id])


def _placeholder_filler(slug: str, now: datetime) -> Callable[[str], str]:
    today = now.date()
    variables = {
        "date": slug,
        "page": slug,
        "time": f"{now:%H:%M}",
        "yesterday": (today - timedelta(days=1)).isoformat(),
        "today": today.isoformat(),
        "tomorrow": (today + timedelta(days=1)).isoformat(),
    }

    def fill(text: str) -> str:
        return re.sub(r"\{\{(\w+)\}\}", lambda match: variables.get(match[1], match[0]), text)

    return fill


def _copied_properties(node: Node, fill: Callable[[str], str]) -> Iterator[tuple[str, Value]]:
    for key, value in sorted(node.properties.items()):
        if key in _NOT_COPIED or "List" in value:
            continue
        if "Text" in value:
            value = {"Text": fill(value["Text"])}
        yield key, value


def journal_template(editor: Editor) -> Node | None:
    for page in editor.index.pages_with("template"):
        if page.text_property("template") == JOURNAL:
            return page
    return None
