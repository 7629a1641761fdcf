"""Fitting a table to the terminal, with nothing cut off."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_GAP = 2
_NARROWEST_WRAPPED = 24
_EMPTY = ("", "-")


def print_fitted(
    headings: Sequence[str], rows: Sequence[Sequence[str]], *, in_colour: bool
) -> None:
    """Only the widest column wraps. Where that is not enough, each row is a list of fields."""
    console = Console(color_system="auto" if in_colour else None)
    widths = [max(map(cell_len, cells)) for cells in zip(headings, *rows, strict=True)]
    shown = list(range(len(headings)))
    if sum(widths) + _GAP * (len(shown) - 1) > console.width and rows:
        shown = [n for n in shown if n == 0 or any(row[n] not in _EMPTY for row in rows)]
    widest = max(shown, key=widths.__getitem__)
    room = console.width - sum(widths[n] + _GAP for n in shown if n != widest)
    if room < min(widths[widest], _NARROWEST_WRAPPED):
        console.print(_as_fields(headings, rows))
        return
    columns = [Column(headings[n], overflow="fold", no_wrap=n != widest) for n in shown]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(row[n]) for n in shown))
    console.print(table)


def _as_fields(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    grid = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for number, row in enumerate(rows):
        if number:
            grid.add_row()
        for heading, cell in zip(headings, row, strict=True):
            if cell not in _EMPTY:
                grid.add_row(Text(f"{heading}:"), Text(cell))
    return grid
