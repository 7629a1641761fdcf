"""What to do about a conflict copy, given its provider, its content and its original."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from outl_fs.conflicts.judge import REDUNDANT, original_path, page_stem
from outl_fs.doctor.context import FolderContext
from outl_fs.sync.content import is_binary_name, is_text_name
from outl_fs.sync.exclusion import is_excluded
from outl_fs.sync.named import Named
from outl_fs.sync.providers import PROVIDERS
from outl_fs.sync.relation import Relation, read_lines
from outl_fs.system.text import printable, shell_word

_RESILIO = "Do not delete it: Resilio would delete the real file on a peer. Rename it instead."


class Hints:
    def __init__(self, folder: FolderContext) -> None:
        self._folder = folder
        self._exclusions: dict[tuple[str | None, str], str] = {}
        self._orphans = Counter(
            original_path(folder.path, copy)
            for copy in folder.copies
            if copy.recognised.sibling is None
        )

    def for_app_state(self, copy: Named, original: str) -> str:
        provider = copy.recognised.provider
        if (provider, original) not in self._exclusions:
            self._exclusions[provider, original] = self._exclusion(provider, original)
        path = self._folder.path / copy.path
        if provider == "resilio":
            removal = _RESILIO
        elif copy.recognised.sibling is None:
            removal = "The copy can be deleted."
        else:
            removal = f"{_resolve('--auto', copy, path.parent)} keeps only the newest."
        return f"{self._exclusions[provider, original]} {removal}"

    def _exclusion(self, provider: str | None, path: str) -> str:
        whole_path = self._folder.layout.root / path
        tools = [each for each in self._folder.providers if each.provider != "git"]
        syncing = [tool for tool in tools if not is_excluded(tool, whole_path)]
        if tools and not syncing:
            return f"This device no longer syncs {path}."
        advice = ""
        if syncing:
            tool = next((each for each in syncing if each.provider == provider), syncing[0])
            within = Path(os.path.relpath(whole_path, tool.root)).as_posix()
            advice = PROVIDERS[tool.provider].exclude_advice(within)
        elif provider:
            advice = PROVIDERS[provider].exclude_advice(path)
        return f"Stop syncing {path}. {advice}".strip()

    def for_copy(self, copy: Named, relation: Relation) -> str:
        provider = copy.recognised.provider
        if provider == "resilio":
            return _RESILIO
        if relation in REDUNDANT:
            return f"{_resolve('--redundant', copy, self._folder.path)} backs it up and removes it."
        step = self._next_step(copy, relation)
        if provider and PROVIDERS[provider].keeps_copies_local:
            return f"It may exist only on this device. {step}"
        return step

    def _next_step(self, copy: Named, relation: Relation) -> str:
        folder = self._folder
        path, original = folder.path / copy.path, original_path(folder.path, copy)
        word = shell_word(path)
        if copy.path.startswith("ops/") and folder.has_logs:
            return (
                f"Never replace a log. {folder.command('salvage')} brings back the copy's changes."
                " If you do not want them, move the copy out of the workspace."
            )
        if relation is Relation.UNKNOWN:
            return "Have both sides downloaded and readable, then check again."
        if original.suffix == ".outl" and page_stem(copy) and folder.has_logs:
            retire = _resolve("--redundant", copy, folder.path)
            return f"Its changes may be on their way. Once they are here, {retire} removes it."
        if relation is Relation.ORPHAN and self._orphans[original] == 1:
            return (
                f"`outl conflicts resolve --keep copy {word}` names it {printable(original.name)}. "
                "If that was deleted on purpose, delete the copy too."
            )
        if relation is not Relation.EXTENDS and (copy.is_directory or _is_binary(path, original)):
            return f"It cannot be merged. Open each side, then run `outl conflicts resolve {word}`."
        merge = _resolve("--auto", copy, folder.path)
        if relation is Relation.ORPHAN:
            return f"{merge} merges the copies of {printable(original.name)} with each other."
        if copy.recognised.is_probable:
            return (
                f"Compare with `outl conflicts diff {word}`. "
                f"If it is a copy, {_resolve('--auto', copy, path)} merges it."
            )
        return (
            f"{merge} merges what it can, and "
            f"`outl conflicts resolve {shell_word(folder.path)}` asks about the rest."
        )


def _resolve(mode: str, copy: Named, path: Path) -> str:
    flags = " --probable --confirm" if copy.recognised.is_probable else ""
    return f"`outl conflicts resolve {mode}{flags} {shell_word(path)}`"


def _is_binary(copy: Path, original: Path) -> bool:
    if is_binary_name(original.name):
        return True
    with suppress(OSError):
        return not is_text_name(original.name) and read_lines(copy) is None
    return False
