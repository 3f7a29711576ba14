"""Numbers as people write them: either decimal mark, grouped digits, assay limits."""

import contextlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.arrays import LARGEST_VALUE, Bools, Floats
from trajecta.io.tables.cells import ABSENT_NUMBER, characters, encode, is_text, mask, without

_LIMIT = r"^([<>]=?|[≤≥])\s*"
_SPACERS = " \u00a0\u202f'’"


class Numbers(NamedTuple):
    values: Floats  # NaN where the cell is missing, unreadable or ambiguous
    censored: Bools
    unreadable: Bools
    ambiguous: Bools


def parse_numbers(cells: pa.Array, decimal: str | None) -> Numbers:
    """`decimal` settles cells such as 1,234, which either mark can read."""
    nowhere = np.zeros(len(cells), bool)
    # A cast that fails is slow, so the first cells are tried first.
    if not is_text(cells) or decimal != ",":
        with contextlib.suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.float64(), safe=False)
            values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if (
                max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
                <= LARGEST_VALUE
            ):
                return Numbers(np.require(values, requirements="W"), nowhere, nowhere, nowhere)
            unreadable = np.abs(values) > LARGEST_VALUE
            return Numbers(np.where(unreadable, np.nan, values), nowhere, unreadable, nowhere)

    codes, words = encode(without(cells, ABSENT_NUMBER))
    by_point, by_comma = _read(words, "."), _read(words, ",")
    differ = (by_point < by_comma) | (by_point > by_comma)
    ambiguous = differ & mask(pc.match_substring(words, ",")) & (decimal is None)
    first, second = (by_comma, by_point) if decimal == "," else (by_point, by_comma)
    values = np.where(np.isnan(first), second, first)
    unreadable = ~(np.abs(values) <= LARGEST_VALUE)
    values[ambiguous | unreadable] = np.nan
    censored = mask(pc.match_substring_regex(words, _LIMIT)) & ~unreadable
    flags = (np.append(flag, False)[codes] for flag in (censored, unreadable, ambiguous))
    return Numbers(np.append(values, np.nan)[codes], *flags)


def decimal_marks(cells: pa.Array) -> set[str]:
    """The marks that the column proves, by cells that only one of them can read."""
    if not is_text(cells):
        return set()
    marks = set()
    for mark, other in (".,", ",."):
        if len(words := _first_with(cells, mark)):
            fits, fits_other = (_fits(_bare(words), each) for each in (mark, other))
            marks |= {mark} if (fits & ~fits_other).any() else set()
            marks |= {other} if (fits_other & ~fits).any() else set()
    return marks


def _first_with(cells: pa.Array, mark: str, count: int = 500) -> pa.Array:
    early = cells[: 20 * count]
    found = early.filter(pc.match_substring(early, mark))
    if len(found) < count and ord(mark) in characters(cells):
        found = cells.filter(pc.match_substring(cells, mark))
    return found[:count]


def _bare(words: pa.Array) -> pa.Array:
    words = pc.replace_substring_regex(words, rf"{_LIMIT}|\s*%$", "")
    return pc.replace_substring_regex(words, "^[−–]", "-")


def _grouping(decimal: str) -> str:
    return f"[{'.' if decimal == ',' else ','}{_SPACERS}]"


def _fits(words: pa.Array, decimal: str) -> Bools:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_grouping(decimal)}\d{{3}})+)"
    pattern = rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"
    return mask(pc.match_substring_regex(words, pattern))


def _read(words: pa.Array, decimal: str) -> Floats:
    words = _bare(words)
    fits = _fits(words, decimal)
    plain = pc.replace_substring_regex(words.filter(fits), _grouping(decimal), "")
    values = np.full(len(words), np.nan)
    values[fits] = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy()
    return values
