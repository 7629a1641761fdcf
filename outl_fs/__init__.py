"""Keeps notes safe in folders that something else syncs.

The names in `__all__` are the public API. Everything else may change between releases.
"""

# Not that of `typing`: this runs before the command can catch Ctrl-C, so it imports nothing.
TYPE_CHECKING = False

__version__ = "0.2.0"
# No name may be that of a subpackage, such as `salvage`: importing it would replace the function.
__all__ = [
    "Action",
    "Backup",
    "Batch",
    "Block",
    "BlockHit",
    "CheckReport",
    "Conflict",
    "ConflictReport",
    "Counts",
    "Deleted",
    "Finding",
    "History",
    "Outcome",
    "OutlError",
    "Page",
    "PageReport",
    "ReconcileReport",
    "ReconcileStatus",
    "Remark",
    "Renamed",
    "RepairOutcome",
    "TrashedBlock",
    "Version",
    "Workspace",
    "check",
    "init_workspace",
    "list_backups",
    "list_conflicts",
    "list_versions",
    "open_workspace",
    "read_version",
    "repair_folder",
    "resolve_conflicts",
    "restore_version",
    "salvage_folder",
    "undo",
]

_MODULES = {
    "api.public.checking": ["check", "repair_folder"],
    "api.public.conflicts": ["list_conflicts", "resolve_conflicts"],
    "api.public.history": ["list_versions", "read_version", "restore_version"],
    "api.public.notes": ["init_workspace", "open_workspace"],
    "api.public.results": [
        "Action",
        "Backup",
        "CheckReport",
        "Conflict",
        "ConflictReport",
        "Finding",
        "History",
        "Outcome",
        "RepairOutcome",
        "Version",
    ],
    "api.public.salvaging": ["salvage_folder"],
    "api.public.undoing": ["list_backups", "undo"],
    "errors": ["OutlError"],
    "outline.merge": ["Remark"],
    "workspace.batch": ["Batch"],
    "workspace.deleted": ["Deleted"],
    "workspace.page_renaming": ["Renamed"],
    "workspace.reconcile.report": [
        "PageReport",
        "ReconcileReport",
        "ReconcileStatus",
        "TrashedBlock",
    ],
    "workspace.search": ["BlockHit"],
    "workspace.views": ["Block", "Counts", "Page"],
    "workspace.workspace": ["Workspace"],
}
_NAMES_THERE = {"ReconcileReport": "Report", "ReconcileStatus": "Status"}

if TYPE_CHECKING:
    from outl_fs.api.public.checking import check, repair_folder
    from outl_fs.api.public.conflicts import list_conflicts, resolve_conflicts
    from outl_fs.api.public.history import list_versions, read_version, restore_version
    from outl_fs.api.public.notes import init_workspace, open_workspace
    from outl_fs.api.public.results import (
        Action,
        Backup,
        CheckReport,
        Conflict,
        ConflictReport,
        Finding,
        History,
        Outcome,
        RepairOutcome,
        Version,
    )
    from outl_fs.api.public.salvaging import salvage_folder
    from outl_fs.api.public.undoing import list_backups, undo
    from outl_fs.errors import OutlError
    from outl_fs.outline.merge import Remark
    from outl_fs.workspace.batch import Batch
    from outl_fs.workspace.deleted import Deleted
    from outl_fs.workspace.page_renaming import Renamed
    from outl_fs.workspace.reconcile.report import (
        PageReport,
        TrashedBlock,
    )
    from outl_fs.workspace.reconcile.report import Report as ReconcileReport
    from outl_fs.workspace.reconcile.report import Status as ReconcileStatus
    from outl_fs.workspace.search import BlockHit
    from outl_fs.workspace.views import Block, Counts, Page
    from outl_fs.workspace.workspace import Workspace
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `outl --help` does not pay for them.
        from importlib import import_module

        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"outl_fs.{module}"), _NAMES_THERE.get(name, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
