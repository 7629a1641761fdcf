"""Phrases that several checks of a workspace share."""

from outl_fs.doctor.context import FolderContext
from outl_fs.system.text import counted, printable, shell_arguments

IF_SYNC_IS_DONE = "If sync is still running, wait for it. Otherwise"
_LONGEST_QUOTE = 80


def quoted(text: str) -> str:
    """Someone's text on one short line, with nothing that a terminal would act on."""
    line = " ".join(text.split())
    if len(line) > _LONGEST_QUOTE:
        line = f"{line[:_LONGEST_QUOTE]}..."
    return f'"{printable(line)}"'


def evidence(folder: FolderContext, text: str) -> str:
    """The end of a message that shows the text in question, or nothing.

    `without_evidence` in alerts/wording.py relies on this form.
    """
    # The job and the watcher store messages on this device, where no text may be kept then.
    if not text.strip() or not folder.may_keep_text:
        return ""
    return f": {quoted(text)}"


def changes_are(count: int, which: str) -> str:
    """Such as "2 changes made today are"."""
    return f"{counted(count, 'change')} {which} {'is' if count == 1 else 'are'}"


def reconcile_command(folder: FolderContext, slug: str, *flags: str) -> str:
    return folder.command(" ".join(["reconcile", *flags, shell_arguments(slug)]))
