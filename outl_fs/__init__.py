"""Keeps notes safe in folders that something else syncs.

The names in `__all__` are the public API. Everything else may change between releases.
"""

from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = ["Batch", "Block", "OutlError", "Page", "Workspace", "init_workspace", "open_workspace"]

if TYPE_CHECKING:
    from outl_fs.errors import OutlError
    from outl_fs.workspace.batch import Batch
    from outl_fs.workspace.views import Block, Page
    from outl_fs.workspace.workspace import Workspace, init_workspace, open_workspace
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `outl --help` does not pay for them.
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "batch" if name == "Batch" else "workspace"
        return getattr(import_module(f"outl_fs.workspace.{module}"), name)
