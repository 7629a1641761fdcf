"""Renaming with the links following. A `plan_*` function changes nothing in the vault."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.api.here import holds_the_home
from outl_fs.api.history import record_history, whole_path
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import BRIEFLY, select
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.checks.files.names import COLLISION, UNPORTABLE
from outl_fs.doctor.context import DeviceContext, Options
from outl_fs.doctor.diagnose import Report, examine
from outl_fs.doctor.findings import INCOMPLETE, Finding
from outl_fs.doctor.targets import Targets
from outl_fs.errors import OutlError
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.record import RECORD_NAME
from outl_fs.rename.moves import Moves
from outl_fs.rename.plan import RenamePlan, earlier_runs
from outl_fs.repair.engine import Outcome
from outl_fs.system.files import absolute_path, entries_of, is_link, real_path
from outl_fs.system.markers import is_logseq_graph, is_workspace


class Root(NamedTuple):
    """The folder in which links are looked for."""

    path: Path
    found_by: str
    is_guessed: bool = False


def find_root(store: DeviceStore, inside: Path, named: Path | None) -> Root:
    """The vault around a folder. An app's own root comes first, since its links start there."""
    if named:
        return Root(Path(real_path(named)), "named with -w")
    if marked := _marked_root(store, inside):
        return marked
    here, around = Path.cwd(), _folders_around(inside)
    checked = [each for each in _checked_around(store, inside) if each in around]
    if checked and (here.is_relative_to(checked[-1]) or here not in around):
        return Root(checked[-1], "checked before")
    if here in around or here == inside:
        return Root(here, "the current directory", is_guessed=True)
    return Root(inside, "no vault was found around it", is_guessed=True)


def _folders_around(inside: Path) -> list[Path]:
    """Nearest first. A home that is under git, or was checked once, is not one vault."""
    return [each for each in (inside, *inside.parents) if not holds_the_home(each)]


def _marked_root(store: DeviceStore, inside: Path) -> Root | None:
    around = _folders_around(inside)
    for folder in around:
        if os.path.isdir(folder / ".obsidian"):
            return Root(folder, "an Obsidian vault")
        if is_logseq_graph(folder):
            return Root(folder, "a Logseq graph")
        if is_workspace(folder):
            return Root(folder, "an outl workspace")
    catalogued = _catalogued_roots(store)
    for folder in around:
        if folder in catalogued:
            return Root(folder, "in the catalog")
        if os.path.lexists(folder / ".stfolder"):
            return Root(folder, "a Syncthing folder")
        if os.path.lexists(folder / ".git"):
            return Root(folder, "a git repository")
    return None


def _catalogued_roots(store: DeviceStore) -> set[Path]:
    catalog = Catalog(store, BRIEFLY)
    with suppress(OSError, OutlError):
        if catalog.exists:
            return {Path(each.root) for each in catalog.read(select)}
    return set()


def _checked_around(store: DeviceStore, inside: Path) -> list[Path]:
    """The folders at or above a path that were checked, nearest first.

    A backup gives its folder a record too, but only a check keeps anything beside that.
    """
    around = {str(each) for each in (inside, *inside.parents) if each.is_dir()}
    checked = set()
    for folder in KnownFolders(store).all():
        if folder.root in around:
            names = {entry.name for entry in entries_of(folder.state_directory)}
            if names - {RECORD_NAME}:
                checked.add(Path(folder.root))
    return sorted(checked, reverse=True)


def _require_no_way_out(store: DeviceStore, folder: Path) -> None:
    """Refuse a path that leaves a vault by a symbolic link, since the vault's links would break."""
    for link in (folder, *folder.parents):
        if not (is_link(link) and link.is_dir()):
            continue
        vault = _marked_root(store, Path(real_path(link.parent)))
        target = Path(real_path(link))
        if vault and not target.is_relative_to(vault.path):
            raise OutlError(
                "INVALID_ARG",
                f"{link} is a symbolic link out of {vault.path}, so no link there could follow",
                f"To rename it all the same, give its real path, under {target}.",
            )


def _typed_path(typed: str, named: Path | None) -> Path:
    """A symbolic link that is named is renamed itself, and is not followed."""
    folder, name = os.path.split(typed.rstrip("/" + os.sep) or typed)
    if name in ("", ".", ".."):
        return whole_path(typed, named)
    return whole_path(folder or ".", named) / name


def _relative(path: Path, root: Root) -> str:
    if not path.is_relative_to(root.path):
        raise OutlError(
            "INVALID_ARG",
            f"{path} is outside {root.path} ({root.found_by}), so no link could follow",
            "Choose a path inside it, or name a wider folder with -w.",
        )
    return "" if path == root.path else path.relative_to(root.path).as_posix()


def plan_rename(
    store: DeviceStore, old: str, new: str, named: Path | None
) -> tuple[Root, RenamePlan]:
    """`named` is the folder that -w gave. Raises OutlError if a link that works would break."""
    if named is None:
        _require_no_way_out(store, Path(absolute_path(old)).parent)
    source, destination = _typed_path(old, named), _typed_path(new, named)
    root = find_root(store, source.parent, named)
    old_path, new_path = _relative(source, root), _relative(destination, root)
    if not old_path:
        raise OutlError(
            "INVALID_ARG", f"{source} is the vault itself", "Use `outl workspace move`."
        )
    moves = Moves(root.path)
    try:
        moves.add_named(old_path, new_path, into_folder=new.endswith(("/", os.sep)))
    except OutlError as refusal:
        if refusal.code != "FILE_NOT_FOUND" or not _was_done(store, root.path, old_path, new_path):
            raise
    plan = RenamePlan(store, moves)
    if broken := plan.broken_links():
        raise next(iter(broken.values()))
    return root, plan


def _was_done(store: DeviceStore, root: Path, old: str, new: str) -> bool:
    """Whether the latest rename here was this one, perhaps killed just after its last step."""
    latest = next(earlier_runs(store, root), None)
    moves = latest.moves if latest else {}
    moved_to = moves.get(old) or moves.get(f"{old}.md")
    if moved_to is None or not os.path.lexists(root / moved_to):
        return False
    return new in (moved_to, os.path.dirname(moved_to), os.path.splitext(moved_to)[0])


def plan_portable(
    store: DeviceStore, typed: str | None, named: Path | None, ignore: Sequence[str] = ()
) -> tuple[Root, RenamePlan]:
    """Plan to cure what the doctor reports of the names at or under a path: by default, all."""
    if typed and named is None:
        _require_no_way_out(store, Path(absolute_path(typed)))
    path = whole_path(typed, named)
    if not os.path.lexists(path):
        raise OutlError("FILE_NOT_FOUND", f"there is no {path}", "Check the path.")
    inside = path if path.is_dir() else path.parent
    root = find_root(store, inside, named)
    if typed is None:
        path = inside = root.path
    _relative(path, root)
    # What any folder around the path ignores or has accepted stays as it is.
    known = _checked_around(store, inside)
    folders = [each for each in known if each.is_relative_to(root.path)] or known[:1] or [root.path]
    findings = _name_findings(store, folders[0], ignore)
    for folder in folders[1:]:
        also = _name_findings(store, folder, ())
        findings = {key: finding for key, finding in findings.items() if key in also}
    suggestions, collisions = {}, []
    for (_, paths), finding in findings.items():
        if root.path in paths or not any(each.is_relative_to(path) for each in paths):
            continue
        if finding.kind is COLLISION:
            collisions.append([_relative(each, root) for each in paths])
        else:
            suggestions[_relative(paths[0], root)] = str(finding.details["suggestion"])

    def planned(pinned: dict[str, OutlError]) -> RenamePlan:
        moves = Moves(root.path)
        moves.add_portable(suggestions, collisions, pinned)
        return RenamePlan(store, moves)

    plan = planned({})
    broken = plan.broken_links()
    return root, planned(broken) if broken else plan


def _name_findings(
    store: DeviceStore, folder: Path, ignore: Sequence[str]
) -> dict[tuple[str, tuple[Path, ...]], Finding]:
    """Those that are not accepted, by their id and whole paths."""
    options = Options(frozenset({COLLISION.id, UNPORTABLE.id}), ignore=tuple(ignore))
    targets = Targets(DeviceContext(store, options), everywhere=False)
    context = targets.folder(folder, named=True)
    if folder not in _checked_around(store, folder):
        context.known = None  # Keeps nothing, or a guessed root would pass for a checked one.
    findings = {}
    for finding in Report([], [examine(context)]).findings:
        if finding.kind in (COLLISION, UNPORTABLE) and not finding.is_accepted:
            listed = finding.details.get("paths")
            paths = listed if isinstance(listed, list) else [finding.path or ""]
            findings[finding.id, tuple(folder / each for each in paths)] = finding
        elif finding.kind is INCOMPLETE and finding.path is None:
            raise OutlError("IO_ERROR", finding.message, finding.hint or "")
    return findings


def carry_out(store: DeviceStore, plan: RenamePlan) -> Outcome:
    return plan.carry_out(partial(record_history, store, plan.root))
