"""The columns of a participants table, and errors that name the people they are about."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from trajecta.errors import InputError, TooLargeError, some
from trajecta.io.scans.dataset import Scanned
from trajecta.io.scans.images import LONGEST_TR
from trajecta.io.summary import Column, loosely
from trajecta.io.tables.table import Table

SITE_NAMES = ["site", "site_id"]
SESSION_NAMES, RUN_NAMES = ["session", "session_id", "ses", "visit"], ["run", "run_id"]
NAMED = 100  # people in one message


def first_column(table: Table, names: list[str]) -> Column | None:
    return next(filter(None, map(table.summary.find, names)), None)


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
    """From the column `tr`, or else from the scans if all of them state it."""
    table = dataset.participants
    if (column := table.summary.find("tr")) is None or column.kind == "empty":
        stated = [run.tr for run in dataset.runs if run.tr]
        return stated if len(stated) == len(dataset.runs) else None
    seconds = table.numbers(column).values
    if (wrong := ~((seconds > 0) & (seconds < LONGEST_TR))).any():
        raise InputError(
            f"Row {table.rows[wrong.argmax()]} of the participants needs tr, in seconds."
        )
    return [float(each) for each in seconds]


def scan_names(ids: list[str], details: list[str]) -> list[str]:
    """For messages: the id, with the detail where a person has several scans. All differ."""
    counts, seen, found = Counter(ids), Counter[str](), []
    for person, detail in zip(ids, details, strict=True):
        seen[name := f"{person} ({detail})" if counts[person] > 1 else person] += 1
        found.append(f"{name} #{seen[name]}" if seen[name] > 1 else name)
    return found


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
