"""Laying out help, and guessing which command was meant. Only those two load it."""

import os
import shutil
from collections.abc import Iterable, Sequence

import click

from outl_fs.cli.examples import EXAMPLES, examples_of
from outl_fs.system.text import shell_word

_NARROW = 60
_MOST_SUGGESTIONS = 3
# By group, what is most likely meant by a path in place of a command.
_FOR_A_PATH = {"history": "history list", "conflicts": "conflicts list"}


class Formatter(click.HelpFormatter):
    def __init__(self) -> None:
        # Left to itself, click never goes below 50 columns.
        super().__init__(width=max(min(shutil.get_terminal_size().columns, 80) - 2, 20))

    def write_dl(
        self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2
    ) -> None:
        """On a narrow terminal, a description goes below its term and not beside it."""
        super().write_dl(list(rows), col_max if self.width >= _NARROW else 3, col_spacing)

    def write_text(self, text: str) -> None:
        """A list that keeps its lines is wrapped too, where they would not fit."""
        is_narrow_list = self.width < _NARROW and text.startswith("\b\n")
        for part in text.splitlines()[1:] if is_narrow_list else [text]:
            super().write_text(part)

    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        if self.width >= _NARROW:
            super().write_usage(prog, args, prefix)
        else:
            self.write_text(f"Usage: {prog} {args}")


def write_examples(command: str, formatter: click.HelpFormatter) -> None:
    examples = examples_of(command)
    with formatter.section("Example" if len(examples) == 1 else "Examples"):
        for does, line in examples:
            formatter.write_text(f"{does}:")
            formatter.write(f"    {line}\n")  # Never wrapped, so that it can be pasted.


def suggestion_for(word: str, group: str, names: Sequence[str]) -> str:
    """A command further down that has just this name, or else the group's that look like it."""
    from difflib import get_close_matches

    if group in _FOR_A_PATH and (os.path.dirname(word) or word.lower().endswith(".md")):
        return f"Did you mean `outl {_FOR_A_PATH[group]} {shell_word(word)}`?"
    if not group and word.lower() == "unprotect":
        return "Did you mean `outl workspace set history off -w PATH`?"
    word, above = word.lower(), f"{group} ".lstrip()
    below = [each for each in EXAMPLES if each.startswith(above) and each.endswith(f" {word}")]
    alike = [each for each in names if word and each.startswith(word)]
    alike = alike or get_close_matches(word, names, n=1)
    meant = (below or [above + each for each in alike])[:_MOST_SUGGESTIONS]
    if not meant:
        return ""
    return f"Did you mean {' or '.join(f'`outl {each}`' for each in meant)}?"
