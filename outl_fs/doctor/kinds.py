"""Finding the checks, and choosing among the finding ids that they declare."""

import pkgutil
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from outl_fs.doctor.findings import INCOMPLETE, Check, Kind
from outl_fs.errors import OutlError

# The subpackages of doctor/checks, in the order of the report.
GROUPS = ("device", "folder", "logs", "files", "custom")

# Custom ids are not known until a check has run. So a set of ids holds patterns for them: this,
# `custom.NAME` or `custom.NAME.ID`, each with _EXCEPT before it if it is left out.
ANY_CUSTOM = "custom.*"
_EXCEPT = "-"
CUSTOM_NAME = r"[a-z0-9][a-z0-9_-]{0,62}"
CUSTOM_ID = r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}"

_SEE_THE_LIST = "`outl doctor --list-checks` shows every id."


@cache
def checks_in(group: str) -> tuple[Check, ...]:
    """The checks of one subpackage, which is not imported until then."""
    package = import_module(f"outl_fs.doctor.checks.{group}")
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    first = [name for name in getattr(package, "ORDER", ()) if name in names]
    checks: list[Check] = []
    for name in dict.fromkeys(first + names):
        checks += getattr(import_module(f"{package.__name__}.{name}"), "CHECKS", ())
    return tuple(checks)


def all_kinds() -> dict[str, Kind]:
    kinds = [kind for group in GROUPS for check in checks_in(group) for kind in check.kinds]
    return {kind.id: kind for kind in (*kinds, INCOMPLETE)}


def select_ids(only: Iterable[str], skip: Iterable[str]) -> frozenset[str] | None:
    """The ids that --only and --skip leave, or None for all of them."""
    if not only and not skip:
        return None
    ids = matching_ids(only)
    if any(map(_is_custom, ids)):
        # A check that was asked for and could not run must not pass for a healthy one.
        ids |= {kind.id for check in checks_in("custom") for kind in check.kinds} - {ANY_CUSTOM}
    return without(ids or None, matching_ids(skip))


def without(ids: Iterable[str] | None, skipped: Iterable[str]) -> frozenset[str]:
    """What is left of `ids`, where None is all of them."""
    exceptions = {_EXCEPT + each for each in skipped if _is_custom(each)}
    return frozenset(all_kinds() if ids is None else ids).difference(skipped) | exceptions


def is_wanted(finding_id: str, ids: frozenset[str] | None) -> bool:
    """Whether `ids` selects this id or, given a custom pattern, any id under it."""
    if ids is None:
        return True
    if not _is_custom(finding_id):
        return finding_id in ids
    return not is_left_out(finding_id, ids) and any(
        _covers(each, finding_id) or _covers(finding_id, each) for each in ids
    )


def is_left_out(custom_id: str, ids: frozenset[str]) -> bool:
    return any(_covers(each, _EXCEPT + custom_id) for each in ids)


def custom_names(ids: frozenset[str]) -> set[str]:
    """The custom checks that `ids` asks for by name."""
    return {each.split(".")[1] for each in ids if _is_custom(each) and each != ANY_CUSTOM}


def _is_custom(finding_id: str) -> bool:
    return finding_id.startswith("custom.")


def _covers(pattern: str, finding_id: str) -> bool:
    return f"{finding_id}.".startswith(pattern.removesuffix(".*") + ".")


def matching_ids(patterns: Iterable[str]) -> set[str]:
    """Expand ids and areas, such as `device` or `device.*`. A misspelt one must not pass."""
    ids = set()
    for pattern in _words_in(patterns):
        area = pattern.removesuffix("*").removesuffix(".")
        matches = {each for each in all_kinds() if each == pattern or each.startswith(f"{area}.")}
        if re.fullmatch(rf"custom\.{CUSTOM_NAME}(\.{CUSTOM_ID})?", area):
            matches = {area}
        if not matches:
            raise OutlError("INVALID_ARG", f"no check is called `{pattern}`", _SEE_THE_LIST)
        ids |= matches
    return ids


def acceptable_ids(arguments: Iterable[str]) -> list[str]:
    """The ids given to --accept. An area is refused, since it would accept what nobody read."""
    ids, known = _words_in(arguments), all_kinds()
    for each in ids:
        if re.fullmatch(rf"custom\.{CUSTOM_NAME}\.{CUSTOM_ID}", each):
            continue
        if each not in known or each == ANY_CUSTOM:
            raise OutlError("INVALID_ARG", f"`{each}` is not the id of a finding", _SEE_THE_LIST)
        if instead := known[each].instead_of_accepting:
            raise OutlError("INVALID_ARG", f"`{each}` cannot be accepted", instead)
    return ids


def _words_in(arguments: Iterable[str]) -> list[str]:
    return [word.strip() for argument in arguments for word in argument.split(",")]
