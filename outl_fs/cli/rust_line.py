"""The command line of outl (Rust), 0.12 and 0.13: what it has, and how it names a workspace."""

import re
from collections.abc import Sequence

import click

# Its commands that we lack.
COMMANDS = frozenset(
    {"asset", "backlinks", "backup", "batch", "capture", "compact", "export", "import"}
    | {"mcp", "migrate-to-per-page-ops", "peer", "plugin", "query", "recover", "serve", "sync"}
    | {"tag", "telemetry", "template", "theme", "tui"}
)
# Every group that both have, with the subcommands that we lack.
SUBCOMMANDS: dict[str, set[str]] = {
    "block": {"history"},
    "block prop": set(),
    "daily": set(),
    "page": {"history", "merge"},
    "page prop": set(),
    "trash": set(),
    "workspace": set(),
}
# Its options on commands that we share.
OPTIONS = frozenset({"init --bare", "page rename --merge"})

# For these, a path after the command outranks -w.
_TAKE_A_PATH = {"compact", "init", "migrate-to-per-page-ops", "recover", "serve", "tui"}
_TAKE_A_VALUE = {"--theme", "--scope", "--min-lines"}
_NEED_NO_WORKSPACE = {"help", "import", "telemetry", "theme"}
_WORKSPACE_OPTION = re.compile(r"(?s)(?:--workspace(?==|\Z)|-(?P<verbose>v*)w)(?P<value>.*)")


class RustLine:
    """Arguments for outl (Rust), with the ways of naming a workspace taken apart from the rest."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.workspace: str | None = None  # The last -w.
        self.as_json = False
        self._kept: list[str] = []
        self._words: list[int] = []  # Where in `_kept` the commands and their arguments are.
        waiting = list(arguments)
        while waiting and waiting[0] != "--":
            self._take(waiting)
        self._options_end = len(self._kept)
        self._kept += waiting
        self._words += range(self._options_end + 1, len(self._kept))

    def _take(self, waiting: list[str]) -> None:
        argument = waiting.pop(0)
        if option := _WORKSPACE_OPTION.fullmatch(argument):
            if option["verbose"]:
                self._kept.append(f"-{option['verbose']}")
            if option["value"]:
                self.workspace = option["value"].removeprefix("=")
            elif waiting:
                self.workspace = waiting.pop(0)
            else:
                raise click.UsageError(f"Option '{argument}' requires an argument.")
        elif argument == "--json":
            self.as_json = True
        elif argument in _TAKE_A_VALUE and waiting:
            self._kept += [argument, waiting.pop(0)]
        else:
            if not argument.startswith("-"):
                self._words.append(len(self._kept))
            self._kept.append(argument)

    def word(self, number: int) -> str | None:
        """The command is word 0. Options do not count."""
        return self._kept[self._words[number]] if number < len(self._words) else None

    @property
    def path(self) -> str | None:
        """The workspace, if it is given as the command's own argument."""
        return self.word(1) if self.word(0) in _TAKE_A_PATH else None

    @property
    def needs_workspace(self) -> bool:
        asks_for_help = not {"-h", "--help"}.isdisjoint(self._kept[: self._options_end])
        return not asks_for_help and self.word(0) not in _NEED_NO_WORKSPACE

    def arguments_for(self, root: str | None) -> list[str]:
        """The arguments, naming this folder and no other."""
        arguments = list(self._kept)
        if root is not None and self.path is not None:
            arguments[self._words[1]] = root
        if self.as_json:
            # We take it anywhere, and Rust only after the whole command.
            arguments.insert(self._options_end, "--json")
        if root is not None and self.path is None:
            arguments = ["-w", root, *arguments]
        return arguments
