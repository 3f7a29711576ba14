"""A paper's Table 1: who is in each group."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from trajecta.report.blocks import Table
from trajecta.report.words import TESTS, listed, number, percent
from trajecta.statistics.groups import MAX_CATEGORIES

SKEWED = 1  # beyond this, a median says more than a mean


def characteristics(
    title: str,
    values: pd.DataFrame,
    groups: dict[str, np.ndarray],
    compared: list[str],
    tests: pd.DataFrame | None = None,
) -> Table:
    """`groups` marks the rows of each; the differences are between those that are `compared`.

    `tests` has a `test`, `p_value` and `p_holm` for some of the variables.
    """
    members = {"All": np.ones(len(values), bool)} | groups
    titles = [f"{name} (n = {rows.sum():,})" for name, rows in members.items()]
    rows = []
    for name, column in values.items():
        first = {"Missing": column.isna().sum()}
        if tests is not None and name in tests.index:
            first |= {"p": tests["p_value"][str(name)], "p (Holm)": tests["p_holm"][str(name)]}
        for label, numbers, write in _lines(str(name), column):
            cells = [
                write(known) if len(known := numbers[each].dropna()) else ""
                for each in members.values()
            ]
            difference = _difference([numbers[groups[each]].dropna() for each in compared])
            rows.append(
                {"Variable": label}
                | dict(zip(titles, cells, strict=True))
                | {"Standardised difference": difference}
                | first
            )
            first = {}
    frame = pd.DataFrame(rows).dropna(axis="columns", how="all").astype({"Missing": "Int64"})
    note = "Shares are of those with a known value."
    if "Standardised difference" in frame:
        which = (
            f"{compared[1]} minus {compared[0]}"
            if len(compared) == 2
            else "the largest between any two, without its sign"
        )
        note += f" The standardised difference is {which}. It is blank where nothing varies within the groups."
    if tests is not None and (made := tests["test"].dropna().unique()).size:
        note += f" The p-values are from {listed(TESTS[each] for each in made)}."
    return Table(title, frame, note)


def _lines(name: str, column: pd.Series[Any]) -> list[tuple[str, pd.Series[float], Any]]:
    """Each with its label, its numbers, and the function that sums up some of them."""
    if column.dtype.kind == "f":
        if np.abs(np.asarray(column.skew())) > SKEWED:
            return [(f"{name}, median [quartiles]", column, _median)]
        return [(f"{name}, mean (SD)", column, _mean)]
    if column.isna().all():
        return [(f"{name}, never known", column.isna() * np.nan, _count)]
    if len(levels := sorted(column.dropna().unique())) > MAX_CATEGORIES:
        return [(f"{name}, with {len(levels):,} categories", column.isna() * np.nan, _count)]
    is_known = column.notna()
    return [
        (f"{name}: {level}, n (%)", (1.0 * (column == level)).where(is_known), _count)
        for level in levels
    ]


def _mean(values: pd.Series[float]) -> str:
    return number(values.mean()) + (f" ({number(values.std())})" if len(values) > 1 else "")


def _median(values: pd.Series[float]) -> str:
    low, median, high = map(number, values.quantile([0.25, 0.5, 0.75]))
    return f"{median} [{low}, {high}]" if len(values) > 1 else median


def _count(flags: pd.Series[float]) -> str:
    return f"{flags.sum():,.0f} ({percent(flags.mean())})"


def _difference(samples: list[pd.Series[float]]) -> str | None:
    """Of the means, over the root of the mean variance. That of a share p is p(1 - p)."""
    is_share = all(each.isin([0, 1]).all() for each in samples)
    moments = [
        (each.mean(), each.var(ddof=0 if is_share else 1)) for each in samples if len(each) > 1
    ]
    pairs = itertools.combinations(moments, 2)
    found = [
        (b - a) / np.sqrt((of_a + of_b) / 2) for (a, of_a), (b, of_b) in pairs if of_a + of_b > 0
    ]
    if not found:
        return None
    return f"{found[0] if len(samples) == 2 else max(map(abs, found)):z.2f}"
