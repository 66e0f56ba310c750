"""Aligned columns on standard output."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from nodes.text import printable

_UNWRAPPED = 10_000  # columns; a row that is piped to a file or to grep stays one line


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str = "<") -> None:
    """`align` has a < or a > for each column. Those that it leaves out are aligned right."""
    columns = [
        Column(Text(printable(name)), justify="left" if side == "<" else "right", overflow="fold")
        for name, side in zip(header, align.ljust(len(header), ">"), strict=True)
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = _UNWRAPPED
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))
