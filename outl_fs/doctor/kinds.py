"""The list of checks, and the finding ids that they declare."""

from collections.abc import Iterable
from importlib import import_module

from outl_fs.doctor.findings import INCOMPLETE, Check, Kind
from outl_fs.errors import OutlError

# Modules of doctor/checks, in the order of the report. Each group is imported only when it runs.
DEVICE_CHECKS = ("device", "moves", "surface", "backups", "retention", "catalog")
FOLDER_CHECKS = ("workspace", "deleted")
LOG_CHECKS = ("logs", "tree", "snapshots", "housekeeping", "pages", "dialect", "witness")
SCAN_CHECKS = ("sync", "files", "names")


def checks_in(modules: Iterable[str]) -> list[Check]:
    loaded = (import_module(f"outl_fs.doctor.checks.{name}") for name in modules)
    return [check for module in loaded for check in module.CHECKS]


def all_kinds() -> dict[str, Kind]:
    checks = checks_in((*DEVICE_CHECKS, *FOLDER_CHECKS, *LOG_CHECKS, *SCAN_CHECKS))
    kinds = [kind for check in checks for kind in check.kinds]
    return {kind.id: kind for kind in (*kinds, INCOMPLETE)}


def select_ids(only: Iterable[str], skip: Iterable[str]) -> frozenset[str] | None:
    """The ids that --only and --skip leave, or None for all of them."""
    if not only and not skip:
        return None
    return frozenset((matching_ids(only) or set(all_kinds())) - matching_ids(skip))


def matching_ids(patterns: Iterable[str]) -> set[str]:
    """Expand ids and areas, such as `device` or `device.*`. A misspelt one must not pass."""
    ids = set()
    for pattern in (word.strip() for listed in patterns for word in listed.split(",")):
        area = pattern.removesuffix("*").removesuffix(".")
        matches = {each for each in all_kinds() if each == pattern or each.startswith(f"{area}.")}
        if not matches:
            hint = "`outl doctor --list-checks` shows every id."
            raise OutlError("INVALID_ARG", f"no check is called `{pattern}`", hint)
        ids |= matches
    return ids
