"""Where a named variable is in a table, judged from its summary alone."""

import re

from trajecta.errors import InputError
from trajecta.tables.summary import Column, Summary, loosely
from trajecta.tables.times import visit_months

_NUMBERED_VISIT = re.compile(r"([a-z]*)_?(\d+(?:_\d+)?)_?([a-z]*)")
_VISIT_WORDS = {"", "t", "v", "d", "w", "h", "visit", "day", "week", "hour", "wave", "time"}
_VISIT_WORDS |= {"m", "y", "days", "weeks", "hours", "months", "years", "wk", "mo", "yr"}


def visit_columns(summary: Summary, name: str) -> list[tuple[Column, float]]:
    """The columns such as bili_0 and bili_12, or MMSE_bl and MMSE_m06, with their times."""
    stem = loosely(name)
    found, spellings = [], set()
    for column in summary.columns:
        suffix = loosely(column.name).removeprefix(stem)
        # Without a separator, CD4's visit 0 could not be told from a column CD40.
        if suffix == loosely(column.name) or (stem[-1:].isdigit() and suffix[:1].isdigit()):
            continue
        suffix = suffix.lstrip("_-")
        if (months := visit_months(suffix)) is not None and months >= 0:
            found.append((column, months))
            spellings |= {"m"} if months else set()
        elif (parts := _NUMBERED_VISIT.fullmatch(suffix)) and parts[1] + parts[3] in _VISIT_WORDS:
            found.append((column, time := float(parts[2].replace("_", "."))))
            spellings |= {(parts[1] + parts[3])[:1]} if time else set()
    if len(spellings) > 1:
        raise InputError(f"The visit columns of {name!r} count time in different units.")
    return found
