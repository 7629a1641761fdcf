"""Checks of what sync tools leave behind, and of which tools are at work."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.errors import download_advice
from outl_fs.sync.detect import Detected, detect
from outl_fs.sync.exclusion import is_excluded
from outl_fs.sync.named import Named
from outl_fs.sync.providers import PROVIDERS

if TYPE_CHECKING:
    from outl_fs.doctor.conflict_hints import Hints

_ONLY_ONE = "Each takes the other's changes for yours, which causes conflicts. Use only one."
_NO_CLOUD = {"syncthing", "unison", "rclone"}
_RELATIONS = {
    "identical": "identical to its original",
    "contained": "it adds nothing",
    "extends": "it has all of its original, and more",
    "diverged": "each side has something that the other lacks",
    "orphan": "its original is gone",
    "unknown": "a side is not downloaded or cannot be read",
}


CONFLICT = Kind(
    "sync.conflict",
    severities=(Severity.ERROR, Severity.WARN, Severity.INFO),
    many="conflict copies",
    cause="A sync tool kept two versions of a file. A warning if it is only probably a copy, adds "
    "nothing, or is of an app's settings; info if a person may have chosen the name.",
    cure="`outl conflicts resolve --auto` settles what it safely can, and "
    "`outl conflicts resolve` asks about the rest.",
)
PLACEHOLDER = Kind(
    "sync.placeholder",
    severities=(Severity.WARN,),
    many="files are not downloaded",
    cause="A file is only in the cloud. It is never read, and never taken for empty or deleted.",
    cure="Have the sync tool keep the folder downloaded.",
    is_gap=True,
)
LEFTOVER = Kind(
    "sync.temp",
    severities=(Severity.INFO,),
    many="files are left from transfers",
    cause="A transfer is under way, or was abandoned.",
    cure="Delete it once sync is idle.",
)
NESTED = Kind(
    "sync.nested",
    severities=(Severity.WARN,),
    many="places are synced twice",
    cause="Two sync tools cover one folder, or one covers a `.git`.",
    cure="Exclude it from one of them.",
)


def check_conflicts(folder: FolderContext) -> Iterator[Finding | Summary]:
    copies = folder.copies
    if not any(each.recognised.kind == "conflict" for each in copies):
        where = " in what could be read" if folder.scan.unreadable else ""
        yield Summary(f"no conflict copies{where}")
    stand_ins = {
        os.path.join(os.path.dirname(path), known.original or ""): path
        for path, known, _, _ in folder.scan.of_kind("placeholder")
    }
    if copies:
        from outl_fs.doctor.conflict_hints import Hints

        hints = Hints(folder)
        for copy in copies:
            yield _conflict(folder, copy, hints)._replace(path=stand_ins.get(copy.path, copy.path))


def _conflict(folder: FolderContext, copy: Named, hints: "Hints") -> Finding:
    from outl_fs.conflicts.judge import REDUNDANT, is_app_state, judge_copy

    known, relation = copy.recognised, judge_copy(folder, copy)
    original = posixpath.join(posixpath.dirname(copy.path), known.original or "")
    details = {
        "provider": known.provider,
        "original": known.original,
        "relation": relation,
        "probable": known.is_probable,
        "date": known.date,
    }
    severity = Severity.WARN if known.is_probable or relation in REDUNDANT else Severity.ERROR
    subject = None
    if copy.in_git:
        ref = original.partition(".git/")[2]
        severity, message = Severity.ERROR, f"{copy.path} is a conflict copy of git's {ref}"
        details["ref"] = ref
        hint = (
            "It may name commits that nothing else does. Look at it with git, and delete it "
            "once they are safe: outl never changes .git."
        )
    elif known.kind == "ambiguous":
        severity, message = Severity.INFO, f"{copy.path} may be a conflict copy, or just a name"
        hint = f"If it is yours: {accept_command(folder, CONFLICT, copy.path)}."
        subject = copy.path  # A note of the owner's may be edited freely.
    elif is_app_state(original):
        severity = Severity.WARN
        message = f"{copy.path} is a conflict copy of an app's settings, not of a note"
        details["app_state"] = True
        hint = hints.for_app_state(copy, original)
    else:
        likely = "probably " if known.is_probable else ""
        message = f"{copy.path} is {likely}a conflict copy: {_RELATIONS[relation]}"
        hint = hints.for_copy(copy, relation)
        if known.is_probable and relation not in REDUNDANT:
            hint += f" If it is no copy: {accept_command(folder, CONFLICT, copy.path)}."
    return CONFLICT.finding(
        message, path=copy.path, hint=hint, details=details, severity=severity, subject=subject
    )


def check_downloads(folder: FolderContext) -> Iterator[Finding | Summary]:
    # A stand-in beside the real file is only a leftover.
    placeholders = folder.scan.of_kind("placeholder")
    missing = [each for each in placeholders if each.recognised.sibling != each.recognised.original]
    if not missing and not folder.scan.unreadable and _is_in_a_cloud(folder):
        yield Summary("no file is only in the cloud")
    for path, known, _, _ in missing:
        name = os.path.join(os.path.dirname(path), known.original or "")
        hint = f"What is not downloaded cannot be checked. {download_advice()}"
        details = {"provider": known.provider, "original": known.original}
        yield PLACEHOLDER.finding(
            f"{name} is not downloaded", path=path, hint=hint, details=details
        )


def _is_in_a_cloud(folder: FolderContext) -> bool:
    clients = {
        each.provider for each in folder.providers if PROVIDERS[each.provider].role == "client"
    }
    return bool(clients - _NO_CLOUD)


def check_debris(folder: FolderContext) -> Iterator[Finding]:
    for path, known, _, _ in folder.scan.of_kind("temp"):
        hint = "If sync has finished and the real file is whole, delete it."
        details = {"provider": known.provider, "original": known.original}
        yield LEFTOVER.finding(
            f"{path} is left from a transfer", path=path, hint=hint, details=details
        )


def check_nesting(folder: FolderContext) -> Iterator[Finding]:
    by_provider = {each.provider: each for each in folder.providers if each.provider != "git"}
    # An outer tool that leaves this folder out is not at work here.
    tools = [each for each in by_provider.values() if not is_excluded(each, folder.layout.root)]
    if len(tools) > 1:
        yield _synced_twice([tool.provider for tool in tools], None)
    if tools:
        yield from _inner_tools(folder, tools)
        yield from _synced_repositories(folder, tools)


def _synced_twice(providers: list[str], path: str | None) -> Finding:
    names = " and ".join(PROVIDERS[name].name for name in providers)
    message = f"{names} both sync {path or 'this folder'}"
    details = {"providers": providers}
    return NESTED.finding(message, path=path, hint=_ONLY_ONE, details=details, subject=message)


def _inner_tools(folder: FolderContext, tools: list[Detected]) -> Iterator[Finding]:
    known = {"git", *(tool.provider for tool in tools)}
    for prefix in folder.scan.marked:
        directory = folder.layout.root / prefix
        outer = [tool.provider for tool in tools if not is_excluded(tool, directory)]
        for inner in detect(directory):
            if outer and inner.provider not in known and Path(inner.root) == directory:
                yield _synced_twice([*outer, inner.provider], prefix.rstrip("/"))


def _synced_repositories(folder: FolderContext, tools: list[Detected]) -> Iterator[Finding]:
    root = folder.layout.root
    above = [Path(each.root, ".git") for each in folder.providers if each.provider == "git"]
    within = [root / path for path in folder.scan.repositories]
    for repository in dict.fromkeys(above + within):
        path = str(repository)
        if repository.is_relative_to(root):
            path = repository.relative_to(root).as_posix()
        for tool in tools:
            if tool.provider in ("nfs", "smb") or not repository.is_relative_to(tool.root):
                continue
            if is_excluded(tool, repository) or not repository.is_dir():
                continue
            provider = PROVIDERS[tool.provider]
            message = f"{provider.name} syncs {path}, which can corrupt that repository"
            inside = repository.relative_to(tool.root).as_posix()
            yield NESTED.finding(
                message,
                path=path,
                hint=provider.exclude_advice(inside, is_folder=True),
                details={"providers": [tool.provider, "git"]},
                subject=message,
            )


CHECKS = (
    Check("Sync", check_conflicts, (CONFLICT,)),
    Check("Sync", check_downloads, (PLACEHOLDER,)),
    Check("Sync", check_debris, (LEFTOVER,)),
    Check("Sync", check_nesting, (NESTED,)),
)
