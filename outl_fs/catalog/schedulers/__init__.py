"""Having the system run the job, and keep the watcher going: one of each for a device store."""

from outl_fs.catalog.schedulers.choice import is_installed

__all__ = ["is_installed"]
