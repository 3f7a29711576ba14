"""Which columns hold the patient, the time and the measurements. In doubt, none is guessed."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from trajecta.arrays import Ints
from trajecta.io.summary import Column, Summary, loosely
from trajecta.io.tables.cells import encode
from trajecta.io.tables.table import Table
from trajecta.io.tables.visit_labels import read_label

# For each role, the likeliest names first.
PATIENT = (
    r"r?id|patno|naccid|eid|usubjid",
    r".*(patient|subject|person|participant|record).*",
    r"(.*_)?(pt|pat|subj|study)?id",
)
ELAPSED = r"obstime|viscode2?|(.*_)?(minute|hour|day|week|month|year|time)s?(_since.*)?|[tm]"
VARIABLE = r"parameter|param(cd)?|variable|analyte|test|lbtest(cd)?|measure(ment)?(_concept_id)?"
VALUE = r"value(_as_number)?|aval|result|lbstresn"
CONTROLS = r"(healthy_?)?(controls?|ctrl)|healthy|hc"
ROWS = 20_000  # that show which columns change within patients


def _named(columns: Iterable[Column], *patterns: str) -> Column | None:
    known = list(columns)
    found = (each for p in patterns for each in known if re.fullmatch(p, loosely(each.name)))
    return next(found, None)


def _codes(table: Table, column: Column) -> Ints:
    return encode(table.arrow[column.name].slice(0, ROWS).combine_chunks())[0]


def changing_columns(table: Table, patient: Column) -> list[Column]:
    """Those that take several values in some patient."""
    who = _codes(table, patient)

    def changes(column: Column) -> bool:
        codes = _codes(table, column)
        is_known = codes >= 0
        pairs = np.unique(who[is_known] * (ROWS + 1) + codes[is_known])
        return len(pairs) > len(np.unique(who[is_known]))

    return list(filter(changes, table.summary.columns))


def guess_columns(table: Table) -> dict[str, str]:
    """By their role. Without a time, the table has a row for each patient."""
    columns = table.summary.columns
    if (patient := _named((each for each in columns if each.distinct), *PATIENT)) is None:
        return {}
    changing = changing_columns(table, patient)

    def of_kind(*kinds: str) -> list[Column]:
        return [each for each in changing if (each.mostly or each.kind) in kinds]

    labels, numbers = of_kind("visit_code"), of_kind("number")
    time = (
        _named(labels, ELAPSED)
        or _named(numbers, ELAPSED)
        or _named(of_kind("date", "clock"), r".*(visit|exam|time).*", r"(?!.*(birth|death)).*")
        or _named(labels, r".*")
        or _named(numbers, r".*(visit|wave|date).*", r"age(_.*)?")
    )
    found = {"patient": patient, "time": time}
    if time and (variable := _named(changing, VARIABLE)) and (value := _named(changing, VALUE)):
        found |= {"variable": variable, "value": value}
    return {role: column.name for role, column in found.items() if column}


def guess_control(groups: Iterable[str]) -> str | None:
    """Only a group that is called so: TD, or 1, could be anyone."""
    found = [each for each in groups if re.fullmatch(CONTROLS, loosely(each))]
    return found[0] if len(found) == 1 else None


def stems(summary: Summary) -> list[str]:
    """The variables of a table with a row for each patient, such as bili for bili_0 and bili_12."""

    def stem(name: str) -> str | None:
        breaks = (each.start() for each in re.finditer(r"[\W_]|(?<=[^\W\d])\d", name))
        return next(
            (name[:at] for at in breaks if at and read_label(name[at:].lstrip("_. -"))), None
        )

    counts = Counter(stem(each.name) for each in summary.columns if holds_numbers(each))
    return [name for name, count in counts.items() if name and count > 1]


def holds_numbers(column: Column) -> bool:
    return "number" in (column.kind, column.mostly)
