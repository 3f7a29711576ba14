"""Whether a variable's values are all in one unit. Mixed units would become the clusters."""

import itertools
import re
import unicodedata

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.errors import InputError, some
from trajecta.tables.dataset import Dataset
from trajecta.tables.summary import Column, Summary, loosely

# As in OMOP's unit_concept_id, MIMIC's valueuom, and CDISC's LBSTRESU and AVALU.
_UNIT_COLUMN = re.compile(r"(.*_)?units?(_.*)?|.*uom|(value|result|lab)units?|..(or|st)resu|avalu")


def check_units(
    dataset: Dataset, name: str, column: Column, at: Ints, values: Floats, given: str | None
) -> list[str]:
    """`values` are those of `column` in the rows `at`. `given` is the spec's column of units."""
    summary, has_value = dataset.summary, ~np.isnan(values)
    named = [summary.column(given, "columns.unit")] if given else _unit_columns(summary, column)
    if not named:
        return []
    at, values = at[has_value], values[has_value]
    stated = [(each, *_units(dataset, each, at)) for each in named]
    # OMOP's own code for a unit settles the spellings in the source.
    stated = [s for s in stated if len(s[2]) == 1 and (s[1] >= 0).all()][:1] or stated
    warnings = []
    for each, unit, units in stated:
        # In a row per visit, a column called `unit` may be a ward, unless the values differ by it.
        is_sure = given or column.name != name or loosely(name) in loosely(each.name)
        commonest = unit == np.bincount(unit + 1)[1:].argmax() if units else unit < 0
        apart = [
            other
            for other in np.unique(unit[~commonest])
            if _lie_apart(values, commonest, unit == other)
        ]
        if (len(units) > 1 and is_sure) or apart:
            listed = some([*sorted(units), *["no unit"] * bool((unit < 0).any())], 10)
            raise InputError(
                f"{name!r} has several units in column {each.name!r}: {listed}. Convert it to one"
                + ("." if given else ", or name the column of its units."),
                field="columns.unit",
            )
        if units and is_sure and (lacking := int((unit < 0).sum())):
            warnings.append(
                f"{lacking:,} values of {name} have no unit in column {each.name!r}, and are taken "
                f"to be in {units[0]!r} like the rest."
            )
    return warnings


def _unit_columns(summary: Summary, values: Column) -> list[Column]:
    """Those that begin like the column of values, or else those that belong to no other column."""
    found = [each for each in summary.columns if _UNIT_COLUMN.fullmatch(loosely(each.name))]
    others = [each for each in summary.columns if each not in found]

    def shared(unit: Column, owner: Column) -> int:
        """How many letters the two begin alike with, if those are enough to tell."""
        pairs = zip(loosely(unit.name), loosely(owner.name), strict=False)
        length = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
        is_generic = loosely(unit.name).startswith("unit")
        return length if length >= min(4, len(owner.name)) and not is_generic else 0

    owned = {each.name: max((shared(each, owner) for owner in others), default=0) for each in found}
    own = [each for each in found if 0 < shared(each, values) == owned[each.name]]
    return own or [each for each in found if not owned[each.name] and each is not values]


def _units(dataset: Dataset, column: Column, at: Ints) -> tuple[Ints, list[str]]:
    """Each row's place among the distinct units, or -1. OMOP writes 0 for none."""
    codes, words = dataset.texts(column, at, missing=[0])
    keys = [_spelling(word) for word in words]
    units = dict(zip(keys, words, strict=True))
    places = [list(units).index(key) for key in keys]
    return np.array([*places, -1])[codes], list(units.values())


def _spelling(unit: str) -> str:
    """mm Hg, MMHG and mm[Hg] are one unit, and so are µg, ug and mcg."""
    unit = unicodedata.normalize("NFKC", unit).casefold().replace("μ", "u").replace("mcg", "ug")
    return re.sub(r"[\s._\[\]()°]", "", unit)


def _lie_apart(values: Floats, usual: np.ndarray, other: np.ndarray) -> bool:
    low, high = np.quantile(values[usual], [0.01, 0.99])
    return not low <= np.median(values[other]) <= high
