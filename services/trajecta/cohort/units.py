"""Whether a variable's values are all in one unit. Mixed units would become the clusters."""

import itertools
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.errors import InputError, counted, some
from trajecta.io.summary import Column, Summary, loosely
from trajecta.io.tables.table import Table

# As in OMOP's unit_concept_id, MIMIC's valueuom, and CDISC's LBSTRESU and AVALU.
_UNIT_COLUMN = re.compile(r"(.*_)?units?(_.*)?|.*uom|(value|result|lab)units?|..(or|st)resu|avalu")


class Measured(NamedTuple):
    """A column's values in the rows `at`."""

    column: Column
    at: Ints
    values: Floats


def check_units(
    dataset: Table, name: str, parts: list[Measured], given: str | None
) -> tuple[str | None, list[str]]:
    """The variable's one unit if the file states it, and warnings.

    There are several `parts` where each visit has a column. `given` is the spec's column of units.
    """
    found: dict[str, str] = {}
    warnings = []
    for part in parts:
        unit, said = _unit_of(dataset, name, part, given)
        found |= {spelling(unit): unit} if unit else {}
        warnings += said
    if len(found) > 1:
        message = f"{name!r} has several units over its visits: {some(sorted(found.values()))}."
        raise InputError(f"{message} Convert it to one.", field="columns.unit")
    return next(iter(found.values()), None), warnings


def _unit_of(
    dataset: Table, name: str, part: Measured, given: str | None
) -> tuple[str | None, list[str]]:
    summary = dataset.summary
    named = (
        [summary.column(given, "columns.unit")] if given else _unit_columns(summary, part.column)
    )
    if not named:
        return None, []
    known = ~np.isnan(part.values)
    at, values = part.at[known], part.values[known]
    stated = [(column, *_units(dataset, column, at)) for column in named]
    # One column that gives all values one unit, such as OMOP's code, settles the other's spellings.
    settling = [each for each in stated if len(each[2]) == 1 and (each[1] >= 0).all()]
    only, warnings = None, []
    for column, unit, units in settling[:1] or stated:
        if not units:
            continue
        # In a row per visit, a column called `unit` may be a ward, unless the values differ by it.
        is_sure = (
            given
            or not loosely(part.column.name).startswith(loosely(name))
            or _shared(column, part.column)
        )
        commonest = unit == np.bincount(unit + 1)[1:].argmax()
        others = np.unique(unit[~commonest])
        if (len(units) > 1 and is_sure) or any(
            _lie_apart(values, commonest, unit == o) for o in others
        ):
            listed = some([*sorted(units), "no unit"] if (unit < 0).any() else sorted(units), 10)
            raise InputError(
                f"{name!r} has several units in column {column.name!r}: {listed}. Convert it to one"
                + ("." if given else ", or name the column of its units."),
                field="columns.unit",
            )
        only = only or (units[0] if is_sure else None)
        if is_sure and (lacking := int((unit < 0).sum())):
            warnings.append(
                f"Column {column.name!r} has no unit for {counted(lacking, 'value')} of {name}, "
                f"so that of the rest is taken, {units[0]!r}."
            )
    return only, warnings


def _unit_columns(summary: Summary, values: Column) -> list[Column]:
    """Those that are named after the column of values, or else after no other column."""
    found = [each for each in summary.columns if _is_of_units(each, values)]
    others = [each for each in summary.columns if each not in found] if found else []
    owned = {
        each.name: max((_shared(each, owner) for owner in others), default=0) for each in found
    }
    own = [each for each in found if 0 < _shared(each, values) == owned[each.name]]
    return own or [each for each in found if not owned[each.name]]


def _is_of_units(column: Column, values: Column) -> bool:
    name = _words(column.name)
    is_joined = name.removesuffix("s") == f"{_words(values.name)}unit"
    return column is not values and (is_joined or bool(_UNIT_COLUMN.fullmatch(name)))


def _shared(unit: Column, owner: Column) -> int:
    """How many letters the two begin alike with, the word unit aside; 0 if too few to tell."""
    name, theirs = re.sub(r"_units?(?=_|$)", "", _words(unit.name)), _words(owner.name)
    pairs = zip(name, theirs, strict=False)
    length = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
    return length if length >= min(4, len(theirs)) and not name.startswith("unit") else 0


def _words(name: str) -> str:
    """x (unit), xUnit and x_unit alike."""
    return loosely(re.sub(r"[()\[\]]|(?<=[a-z])(?=Unit)", "_", name))


def _units(dataset: Table, column: Column, at: Ints) -> tuple[Ints, list[str]]:
    """Each row's place among the distinct units, or -1. OMOP writes 0 for none."""
    codes, words = dataset.texts(column, at, missing=[0])
    keys = [spelling(word) for word in words]
    units = dict(zip(keys, words, strict=True))
    places = [list(units).index(key) for key in keys]
    return np.array([*places, -1])[codes], list(units.values())


def spelling(unit: str) -> str:
    """mm Hg, MMHG and mm[Hg] are one unit, and so are µg, ug and mcg."""
    unit = unicodedata.normalize("NFKC", unit).casefold().replace("μ", "u").replace("mcg", "ug")
    return re.sub(r"[\s._\[\]()°]", "", unit)


def _lie_apart(values: Floats, usual: np.ndarray, other: np.ndarray) -> bool:
    low, high = np.quantile(values[usual], [0.01, 0.99])
    return not low <= np.median(values[other]) <= high
