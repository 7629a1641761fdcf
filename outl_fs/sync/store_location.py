"""Everything that would take a device's own folder to another machine."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from outl_fs.sync.detect import Detected, roots_over
from outl_fs.sync.dotfiles import managers_of
from outl_fs.sync.exclusion import is_excluded
from outl_fs.sync.providers import PROVIDERS
from outl_fs.system.files import is_link, real_path
from outl_fs.system.markers import enclosing_workspace


class Carrier(NamedTuple):
    kind: Literal["workspace", "provider", "dotfiles"]
    name: str  # A provider's id, or a manager's name.
    root: str
    carried: str  # The resolved path that it would take.
    evidence: str = ""
    is_certain: bool = True


def carriers_of(directory: str, members: Sequence[str]) -> list[Carrier]:
    """`members` are the entries that must stay here. It can hang: call it under `probe`."""
    resolved = Path(real_path(directory))
    entries = [Path(directory, member) for member in members]
    found = list(_over(resolved, [resolved / member for member in members]))
    for entry in filter(is_link, entries):
        target = Path(real_path(entry))
        found += _over(target, [target])
    for entry in entries:
        found += (Carrier("dotfiles", *each, str(resolved)) for each in managers_of(entry))
    distinct: dict[tuple[str, str], Carrier] = {}
    for carrier in found:
        distinct.setdefault((carrier.kind, carrier.name), carrier)
    return list(distinct.values())


def _over(path: Path, entries: list[Path]) -> Iterator[Carrier]:
    if workspace := enclosing_workspace(path):
        yield Carrier("workspace", "", str(workspace), str(path))
    for detected in roots_over(str(path)):
        provider, root, evidence = detected
        # A share cannot leave anything out.
        is_share = PROVIDERS[provider].role == "share"
        excluded = False if is_share else _all_excluded(detected, entries)
        if not excluded:
            is_certain = excluded is not None
            yield Carrier("provider", provider, root, str(path), evidence, is_certain)


def _all_excluded(detected: Detected, entries: list[Path]) -> bool | None:
    for entry in entries:
        if not (excluded := is_excluded(detected, entry)):
            return excluded
    return True
