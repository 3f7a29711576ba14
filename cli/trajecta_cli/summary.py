"""A result in a few lines of the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from trajecta.analysis import Result


def print_summary(result: Result) -> None:
    console = Console(markup=False, highlight=False, emoji=False)  # names stay as users wrote them
    above, frame, below = result.overview()
    for line in above:
        console.print(line)
    if len(frame):
        table = Table(*frame.columns, box=box.SIMPLE_HEAD)
        for row in frame.itertuples(index=False):
            table.add_row(*map(str, row))
        console.print(table)
    for line in below + [f"Warning: {warning}" for warning in result.warnings]:
        console.print(line)
