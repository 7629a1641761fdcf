"""Answering a shell that asks how a word may end."""

from click.shell_completion import CompletionItem

from outl_fs.api import completion as api
from outl_fs.device.store import DeviceStore
from outl_fs.system.text import printable, shell_word


def offers(kind: str, workspace: str | None, start: str) -> list[CompletionItem]:
    try:
        words = _words(kind, workspace)
    except Exception:
        words = {}  # A message would land in the middle of the line that is being typed.
    # bash inserts a word as it is, and sync can deliver a file of any name.
    items = [
        CompletionItem(word, help=printable(meaning) or None)
        for word, meaning in words.items()
        if word.startswith(start) and shell_word(word) == word
    ]
    if kind == "workspace" and not items:
        return [CompletionItem(start, type="dir")]
    if kind == "folder or note" and not items:
        return [CompletionItem(start, type="file")]
    return items


def _words(kind: str, workspace: str | None) -> dict[str, str]:
    if kind == "finding":
        return api.finding_ids()
    if kind == "backup":
        return api.backups(DeviceStore())
    if kind == "slug":
        return dict(sorted(api.slugs(DeviceStore(), workspace).items()))
    return api.workspaces(DeviceStore())
