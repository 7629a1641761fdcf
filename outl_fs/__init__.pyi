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

__version__: str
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
