"""Times that are written as dates (in days) or as HH:MM (in hours)."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.arrays import Bools, Floats
from trajecta.io.summary import DateOrder, Kind
from trajecta.io.tables.cells import mask

UNITS: dict[Kind, str] = {"date": "days", "clock": "hours"}

_CLOCK = re.compile(r"(-?)(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_WITHOUT_DAY = r"^(\d{4}-\d\d|\d\d?/\d{4}|[A-Za-z]+\W*\d{4})$"
# What databases, spreadsheets and UK Biobank write where a date is not known.
_PLACEHOLDERS = ["1800-01-01", "1909-09-09", "1960-01-01", "1970-01-01", "2037-07-07", "2099-12-31"]
_PLACEHOLDER_YEARS = [(1, 1753), (1899, 1903), (2999, 9999)]
YEAR = 365.25
_YEAR_LAST = r"^(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)(?P<rest> .*)?$"
_OTHER_DATES = (
    r"(?i)^\d{4}[-/.]\d\d?[-/.]\d\d?([ T].*)?$|^\d{4}-\d\d$|^\d\d?/\d{4}$"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*(\d{4}|\d\D+\d\d)"
    r"|\d\W*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\D*\d\d"
)


class Times(NamedTuple):
    values: Floats
    unreadable: Bools
    date_order: DateOrder | str | None = None


def parse_times(words: pa.Array, kind: Kind, date_order: str | None = None) -> Times:
    """Read distinct, non-empty cells as dates or as HH:MM."""
    if kind == "date":
        return _dates(words, date_order)
    hours = np.array([_hours(word) for word in words.to_pylist()], np.float64)
    return Times(hours, np.isnan(hours))


def lack_their_day(words: pa.Array) -> Bools:
    return mask(pc.match_substring_regex(words, _WITHOUT_DAY))


def are_placeholders(days: Floats) -> Bools:
    """Dates such as 1900-01-01, where they lie years from all the others."""
    year = 1970 + np.floor(days / YEAR + 0.002)
    known = np.array(_PLACEHOLDERS, "datetime64[D]").astype(np.float64)
    suspect = np.isin(np.floor(days), known)
    for first, last in _PLACEHOLDER_YEARS:
        suspect |= (year >= first) & (year <= last)
    others = days[~suspect & ~np.isnan(days)]
    if len(others) == 0:
        return np.zeros(len(days), bool)
    is_far = (days < others.min() - 5 * YEAR) | (days > others.max() + 5 * YEAR)
    return np.asarray(suspect & is_far)


def compact_dates(numbers: Floats) -> Floats | None:
    """Days, if every number is a date such as 20240131, or every one a month such as 202401."""
    known = numbers[~np.isnan(numbers)]
    if len(known) == 0 or known.min() < 190001 or (known % 1).any():
        return None
    if known.max() <= 219912:
        numbers, known = 100 * numbers + 1, 100 * known + 1
    if known.min() < 18000101 or known[known != 99991231].max(initial=0) > 21991231:
        return None
    distinct, codes = np.unique(numbers, return_inverse=True)
    words = pd.Index(distinct).astype("Int64").astype("str")
    days = _days(pd.to_datetime(words, format="%Y%m%d", errors="coerce", utc=True))[codes]
    return days if np.array_equal(np.isnan(days), np.isnan(numbers)) else None


def _hours(word: str) -> float:
    if not (found := _CLOCK.fullmatch(word)):
        return np.nan
    hours = int(found[2]) + int(found[3]) / 60 + float(found[4] or 0) / 3600
    return -hours if found[1] else hours


def _dates(words: pa.Array, order: str | None) -> Times:
    parts = pc.extract_regex(words, _YEAR_LAST)
    year_last = mask(parts.is_valid())
    spelled = pc.if_else(pc.match_substring_regex(words, _OTHER_DATES), words, None)
    if year_last.any():
        a, mark, b, year, rest = parts.filter(year_last).flatten()
        first, second, years = (part.cast(pa.int64()).to_numpy() for part in (a, b, year))
        if order is None and (first > 12).any() != (second > 12).any():
            order = "day_first" if (first > 12).any() else "month_first"
        elif order is None and ((first > 12).any() or (first == second).all()):
            order = "day_first"  # mixed orders: the dates that this cannot read are named
        elif order is None:
            order = "day_first" if set(mark.to_pylist()) == {"."} else "ambiguous"
        day, month = (b, a) if order == "month_first" else (a, b)
        century = np.where(years >= 100, 0, np.where(years < 69, 2000, 1900))
        iso = pc.binary_join_element_wise(
            pa.array(years + century).cast(words.type),
            pc.utf8_lpad(month, 2, "0"),
            pc.binary_join_element_wise(pc.utf8_lpad(day, 2, "0"), rest, pa.scalar("", rest.type)),
            pa.scalar("-", words.type),
        )
        possible = pc.less_equal(month.cast(pa.int64()), 12)
        spelled = pc.replace_with_mask(spelled, year_last, pc.if_else(possible, iso, None))
    text = spelled.to_pandas()
    days = _days(pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True))
    if (other := np.isnan(days) & mask(spelled.is_valid())).any():
        days[other] = _days(pd.to_datetime(text[other], format="mixed", errors="coerce", utc=True))
    return Times(days, np.isnan(days), order if year_last.any() else None)


def _days(moments: pd.Series[pd.Timestamp] | pd.DatetimeIndex) -> Floats:
    since = pd.DatetimeIndex(moments).as_unit("us").tz_localize(None).to_numpy() - np.datetime64(
        0, "us"
    )
    return np.asarray(since / np.timedelta64(1, "D"))
