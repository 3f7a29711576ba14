"""The columns of a participants table, and errors that name the people they are about."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from trajecta.errors import InputError, TooLargeError, some
from trajecta.io.scans.dataset import ImageScans, Scanned
from trajecta.io.scans.images import LONGEST_TR
from trajecta.io.summary import Column, loosely
from trajecta.io.tables.table import Table

SITE_NAMES = ["site", "site_id"]
NAMED = 100  # people in one message


def filled_cells(table: Table, column: Column) -> dict[int, str]:
    """The text of each cell that is not empty, by the row's place in the table."""
    codes, words = table.texts(column)
    return {row: words[code] for row, code in enumerate(codes.tolist()) if code >= 0}


def texts(table: Table, name: str) -> list[str]:
    """A column that every participant must fill."""
    cells = filled_cells(table, table.summary.column(name, "participants"))
    for at, row in enumerate(table.rows):
        if at not in cells:
            raise InputError(f"Row {row} of the participants has no {name}.")
    return list(cells.values())


def categories_of(table: Table, name: str) -> list[str]:
    """Groups and sites may differ in letter case."""
    words = texts(table, name)
    spelling = {loosely(word): word for word in sorted(set(words))}
    return [spelling[loosely(word)] for word in words]


def repetition_times(dataset: Scanned) -> list[float] | None:
    """From the column `tr`, or else from the images if all of them state it."""
    table = dataset.participants
    if (column := table.summary.find("tr")) is None or column.kind == "empty":
        if not isinstance(dataset, ImageScans):
            return None
        stated = [image.tr for image in dataset.images if image.tr]
        return stated if len(stated) == len(dataset.images) else None
    seconds = table.numbers(column).values
    if (wrong := ~((seconds > 0) & (seconds < LONGEST_TR))).any():
        raise InputError(
            f"Row {table.rows[wrong.argmax()]} of the participants needs tr, in seconds."
        )
    return [float(each) for each in seconds]


def read_each[Source, Read](
    read: Callable[[Source], Read], by_person: dict[str, Source]
) -> Iterator[Read]:
    """One error names all the faulty files, so that one repacking mends them."""
    faults, field = defaultdict(list), None
    for person, source in by_person.items():
        try:
            found = read(source)
        except TooLargeError:
            raise
        except InputError as error:
            faults[str(error)].append(person)
            field = field or error.field
        if not faults:
            yield found
    if faults:
        said = [f"Participant {some(who, NAMED)}: {fault}" for fault, who in faults.items()]
        more = f" {len(said) - NAMED} more are faulty." if len(said) > NAMED else ""
        raise InputError(" ".join(said[:NAMED]) + more, field=field)
