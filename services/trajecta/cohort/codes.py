"""Numbers that are most likely codes for "no value", though the spec does not list them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats, Ints
from trajecta.errors import Doubt, InputError, in_rows
from trajecta.io.tables.table import spell

_REPEATED = [digit * ones for digit in (7, 8, 9) for ones in (11, 111, 1111, 11111, 111111)]
_POSITIVE: list[float] = [
    *_REPEATED,
    *(top - below for top in (99, 999, 9999) for below in range(1, 5)),
]
_POSITIVE += [88.8, 99.9, 888.8, 999.9, 99.99, 999.99, 9999.9, 9999.99, 99999.9]
CODES = np.array([*range(-9, 0), -8.8, -9.9, -9.99, *_POSITIVE, *(-code for code in _POSITIVE)])
FEWEST_OTHERS = 10
_NO_VALUE = re.compile(
    r"(?i)\b(missing|unknown|refused|n/?a|don.?t know"
    r"|not (done|known|applicable|available|assessed|measured|collected))\b"
)


class Doubts(NamedTuple):
    """What is known of a variable besides its values."""

    is_answered: bool  # the spec has a list for this very variable, which is believed
    least: float = 0  # codes nearer to zero are not looked for
    labels: Mapping[str, str] = {}  # the file's own, such as "Not done" for 0
    usual: tuple[float, float] | None = None  # the range of a model's own patients


def check_codes(name: str, values: Floats, rows: Ints, doubts: Doubts) -> list[str]:
    """Ask about codes that lie apart from the other values. Returns warnings on doubtful ones."""
    sure, doubtful = codes_apart(values, doubts)
    if labelled := [code for code, label in doubts.labels.items() if _NO_VALUE.search(label)]:
        sure += np.intersect1d(pd.to_numeric(labelled, errors="coerce"), values).tolist()
    if not (codes := sorted({*sure, *doubtful})):
        return []
    found = rows[np.isin(values, codes)].tolist()
    listed = ", ".join(spell(round(code, 4)) for code in codes)
    said = (
        f"In {name!r}, {len(found):,} of {np.isfinite(values).sum():,} numbers look like codes for "
        f"a missing value ({listed}), in {in_rows(found, 10)}."
    )
    if sure and not doubts.is_answered:
        raise InputError(
            f'{said} List them, as in "missing": {{"{name}": [{listed}]}}, or give that an empty '
            "list if they are true.",
            field="missing",
            doubt=Doubt(name, [round(float(code), 4) for code in codes], found),
        )
    return [f"{said} They are taken as true, since `missing` does not list them."]


def codes_apart(values: Floats, doubts: Doubts) -> tuple[list[float], list[float]]:
    """The usual codes among the values that are surely apart from the rest, and the doubtful."""
    extremes = np.array([np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)])
    if not _is_code(extremes).any():
        return [], []
    is_code = _is_code(values) & (np.abs(values) >= doubts.least)
    others = np.append(values[~is_code & ~np.isnan(values)], doubts.usual or [])
    if len(others) < FEWEST_OTHERS and not doubts.usual:
        return [], []
    present, counts = np.unique(values[is_code], return_counts=True)
    low, high = others.min(), others.max()
    if not (others % 1).any():
        low, high = _extended(low, present, -1), _extended(high, present, 1)
    # Below a scale that starts at 0, a -1 is a code in a survey and true among differences.
    negative = present[present < 0].tolist() if others.min() >= 0 else []
    sure, doubtful = [], []
    for code, count in zip(present, counts, strict=True):
        apart = max(code - high, low - code) / ((high - low) or 1)
        is_far = apart > 1 and (code < 0 or code > 1.5 * high)
        if code < 0 <= low or is_far or (apart > 0.25 and count >= 3):
            sure.append(code)
        elif apart > 0.25 or (code in negative and len(negative) <= 3):
            doubtful.append(code)
    return sure, doubtful


def _extended(end: float, codes: Floats, step: int) -> float:
    """Codes that carry on from the end of the other values, such as 95 after 94, are values."""
    while len(next_ones := codes[((codes - end) * step > 0) & (np.abs(codes - end) <= 1)]):
        end = next_ones[0]
    return end


def _is_code(values: Floats) -> Bools:
    return np.isin(values, np.append(CODES, CODES.astype(np.float32)))
