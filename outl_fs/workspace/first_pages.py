"""The pages that `init` gives a workspace."""

from collections import Counter

from outl_fs.errors import OutlError
from outl_fs.outline.pages import JOURNAL
from outl_fs.system.files import read_file
from outl_fs.system.text import decode_saved_text, split_lines, trim
from outl_fs.workspace.batch import Batch
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.limits import MAX_TEXT_BYTES
from outl_fs.workspace.new_pages import journal_template
from outl_fs.workspace.replica import Replica


def add_first_pages(batch: Batch, editor: Editor, replica: Replica) -> None:
    """Add the journal template and today's journal, unless they exist."""
    if replica.listing.unavailable:
        return  # The logs that cannot be read may hold these pages already.
    if existing := journal_template(editor):
        editor.named.add(existing.id)
    else:
        template = batch.create_page("templates-journal", title="templates/journal")
        batch.set_property(template.id, "template", JOURNAL)
        seen: Counter[str] = Counter()
        for line in map(trim, _legacy_template(replica) or [""]):
            seen[line] += 1
            # Devices that run `init` at once make the same blocks.
            block_id = editor.unused_id("template", template.id, line, str(seen[line]))
            editor.create(template.id, line, node_id=block_id)
    batch.journal()


def _legacy_template(replica: Replica) -> list[str]:
    path = replica.layout.root / "templates" / "journal.md"
    try:
        text = decode_saved_text(read_file(path, MAX_TEXT_BYTES) or b"")
    except UnicodeDecodeError:
        raise OutlError("INVALID_ARG", f"{path} is not UTF-8", "Save it as UTF-8.") from None
    lines = map(trim, split_lines(text))
    return [line.removeprefix("- ") for line in lines if line]
