"""Pages that git could not merge, though it may have merged their logs."""

from collections import Counter

from outl_fs.merge.markers import marker_lines, sides_in
from outl_fs.merge.model import Unmergeable
from outl_fs.outline.encoding import decode_markdown
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.page_files import OnDisk, Rendering
from outl_fs.workspace.past import Past

# Not a Markdown name, so that markers count inside a code fence too: git puts them anywhere.
_ANY_TEXT = "page.outl"


def markers_in(content: bytes | None, name: str = _ANY_TEXT) -> list[int]:
    """The line numbers of git's markers."""
    return marker_lines(name, (content or b"").decode(errors="replace"))


def versions_in(markdown: bytes) -> list[str]:
    """Both sides of a marked file, or the one text of another. Empty if it is unreadable."""
    try:
        sides = sides_in(_ANY_TEXT, markdown)
        if sides is None:
            return [decode_markdown(markdown)]
        return [decode_markdown(sides.ours), decode_markdown(sides.theirs)]
    except (Unmergeable, ValueError):
        return []


def logs_hold_each_version(index: Index, rendering: Rendering, disk: OnDisk) -> bool:
    versions = versions_in(disk.markdown or b"")
    if not versions or not any(version.strip() for version in versions):
        return False
    forms = {rendering.markdown, rendering.unescaped().markdown}
    if any(_add_up_to(versions, form.decode()) for form in forms):
        return True
    past = Past(index)
    return all(past.could_show(version, rendering.page.id) for version in versions)


def _add_up_to(versions: list[str], page: str) -> bool:
    """Whether each version is the page with lines left out, and no line is left out of all.

    A side also has the other's changes that git could merge, so no device may ever have shown it.
    """
    lines = page.split("\n")
    unseen = Counter(lines)
    for version in versions:
        shown, remaining = version.split("\n"), iter(lines)
        if not all(line in remaining for line in shown):
            return False
        unseen -= Counter(shown)
    return not unseen
