"""`.outl/orphans.log`, where the text of each block that an import trashed stays readable."""

import os
from collections.abc import Sequence
from datetime import datetime

from outl_fs.oplog.ops import compact_json
from outl_fs.outline.model import Node
from outl_fs.outline.render import shown_properties
from outl_fs.system import durable
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import NO_FOLLOW, OPEN_FLAGS, naming, status_of
from outl_fs.workspace.layout import Layout


def record_orphans(layout: Layout, trashed: Sequence[tuple[str, Node]]) -> None:
    """Append one line for each block, given with the file that it left, and sync."""
    if not trashed:
        return
    layout.folder(".outl")
    path, now = layout.orphans, datetime.now().astimezone().isoformat(timespec="seconds")
    lines = "".join(
        f"{now} trashed file={compact_json(file)} id={node.id} text={compact_json(node.text)} "
        f"properties={compact_json(shown_properties(node))}\n"
        for file, node in trashed
    )
    if status_of(path) is None:
        durable.create_file(path, b"", attributes_for(path))
    with naming(path), open(path, "a+b", opener=_without_following) as log:
        log.seek(max(log.seek(0, os.SEEK_END) - 1, 0))
        is_torn = log.read(1) not in (b"", b"\n")
        log.write(b"\n" * is_torn + lines.encode())
        log.flush()
        durable.sync_file(log.fileno())


def _without_following(path: str, flags: int) -> int:
    return os.open(path, flags | NO_FOLLOW | OPEN_FLAGS)
