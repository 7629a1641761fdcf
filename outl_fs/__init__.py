"""Keeps notes safe in folders that something else syncs.

The names in `__all__` are the public API. Everything else may change between releases.
Type checkers read `__init__.pyi`, which imports each of them.
"""

__version__ = "0.2.0"
# No name may be that of a subpackage, such as `salvage`: importing it would replace the function.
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
__all__ = sorted(name for names in _MODULES.values() for name in names)
_NAMES_THERE = {"ReconcileReport": "Report", "ReconcileStatus": "Status"}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `outl --help` does not pay for them.
    from importlib import import_module

    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"outl_fs.{module}"), _NAMES_THERE.get(name, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
