"""Having the system run `outl maintenance run`: one job for each device store."""

from outl_fs.schedule.schedulers.choice import is_installed

__all__ = ["is_installed"]
