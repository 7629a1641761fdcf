"""The pages that a new workspace starts with."""

from outl_fs.errors import OutlError
from outl_fs.outline.pages import JOURNAL
from outl_fs.system.files import read_file
from outl_fs.system.text import decode_saved_text, split_lines, trim
from outl_fs.workspace import settings
from outl_fs.workspace.batch import Batch, journal_template
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.limits import MAX_TEXT_BYTES
from outl_fs.workspace.replica import Replica


def seed(editor: Editor, replica: Replica) -> None:
    if replica.listing.unavailable:
        return  # The logs that cannot be read may hold these pages already.
    batch = Batch(editor, settings.now)
    if existing := journal_template(editor):
        editor.named.add(existing.id)
    else:
        template = batch.create_page("templates-journal", title="templates/journal")
        batch.set_property(template.id, "template", JOURNAL)
        for line in _legacy_template(replica) or [""]:
            batch.append(template.id, line)
    batch.journal()


def _legacy_template(replica: Replica) -> list[str]:
    path = replica.layout.root / "templates" / "journal.md"
    try:
        text = decode_saved_text(read_file(path, MAX_TEXT_BYTES) or b"")
    except UnicodeDecodeError:
        raise OutlError("INVALID_ARG", f"{path} is not UTF-8", "Save it as UTF-8.") from None
    return [line.removeprefix("- ") for line in map(trim, split_lines(text)) if line]
