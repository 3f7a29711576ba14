"""The one vocabulary of visits, for cells such as "Week 2" and column names such as bili_week2."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats
from trajecta.errors import InputError, some
from trajecta.io.summary import loosely

DAYS_IN = {
    "minutes": 1 / 1440,
    "hours": 1 / 24,
    "days": 1,
    "weeks": 7,
    "months": 365.25 / 12,
    "years": 365.25,
}
_SPELLINGS = {
    "minutes": "min mins minute minutes",
    "hours": "h hr hrs hour hours",
    "days": "d day days",
    "weeks": "w wk wks week weeks",
    "months": "m mo mos mon mth mths month months",
    "years": "y yr yrs year years",
    "order": "t tp time timepoint time_point v visit wave round session ses i instance fu "
    "followup follow_up",
}
_UNIT_OF = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_NUMBERED = re.compile(r"([a-z_]*?)_?(-?\d+(?:_\d+)?)_?([a-z]*)")
# Words that add nothing, as in "3-month follow-up" and REDCap's month_3_arm_1.
_PADDING = re.compile(r"(_(visit|follow_?up|fu|post))?(_arm_\d+[a-z]?)?$")
_HYPHEN = re.compile(r"[A-Za-z][-−]\d")
_NUMBER_AND_TIME = re.compile(r"(?:visit|v)_?\d+_(?=[a-z])")  # Visit 2 (Week 4)
_BASELINE = re.compile(r"bl|base_?line|base")
_SCREENING = re.compile(r"sc|scmri|(scr|screen|screening)(_?\d)?")
_NO_VISIT = re.compile(r"f|nv|uns\d*|unscheduled[_\d]*")  # ADNI's f is a failed screening


class Label(NamedTuple):
    time: float  # NaN for what is no scheduled visit
    unit: str | None = None  # "order" for visits that are only numbered; None for a bare number
    is_screening: bool = False


class LabelTimes(NamedTuple):
    times: Floats
    is_screening: Bools
    unit: str | None
    is_order: bool  # the times only number the visits


def spelling(word: str) -> str:
    """Hyphens join words, unless one is a minus sign as in "Day -7"."""
    word = re.sub(r"[()\[\]]", " ", word.replace("−", "-"))
    return loosely(re.sub(r"(?<=[^\s_])-|-(?!\d)", "_", word))


def read_label(word: str) -> Label | None:
    """None for a word that is not in the vocabulary."""
    word = _PADDING.sub("", spelling(word))
    if numbered := _NUMBER_AND_TIME.match(word):
        word = word[numbered.end() :]
    if _BASELINE.fullmatch(word) or _SCREENING.fullmatch(word):
        return Label(0, is_screening=not _BASELINE.fullmatch(word))
    if _NO_VISIT.fullmatch(word):
        return Label(math.nan)
    if not (found := _NUMBERED.fullmatch(word)):
        return None
    before, number, after = found.groups()
    time, unit = float(number.replace("_", ".")), _UNIT_OF.get(before + after)
    if not before + after:
        return Label(time)
    if unit is None or (before and after) or not math.isfinite(time):
        return None
    if before == "v" and re.fullmatch(r"0\d", number):
        return None  # PPMI's V04 is a code: such visits are not evenly spaced
    if before in ("y", "year"):
        return Label(12 * time, "months")  # as ADNI counts y1, beside m06
    return Label(time, unit)


def label_times(
    words: Sequence[str], given: Mapping[str, float | None], unit: str | None = None
) -> LabelTimes:
    """The times of these labels, in `unit` or else in the smallest that they name.

    `given` has the spec's own times, which come first and are in that unit.
    """
    own = {_key(word): math.nan if time is None else time for word, time in given.items()}
    labels = {word: read_label(word) for word in words if _key(word) not in own}
    # Day-7 is a week before, or after. Among Day-0 and Day-14, the hyphen only joins.
    counted = [word for word, label in labels.items() if label and label.unit in DAYS_IN]
    hyphened = [word for word in counted if _HYPHEN.search(word)]
    doubtful = hyphened if len(hyphened) < len(counted) else []
    if any(label and label.unit in ("minutes", "hours") for label in labels.values()):
        doubtful += [word for word in counted if re.fullmatch(r"m_?\d+|\d+_?m", spelling(word))]
    if unknown := [word for word, label in labels.items() if label is None] + doubtful:
        raise unknown_visits(unknown)
    known = {word: label for word, label in labels.items() if label}
    named = [label.unit for label in known.values() if label.unit in DAYS_IN]
    unit = (unit if unit in DAYS_IN else min(named, key=DAYS_IN.__getitem__)) if named else None

    numbered = [word for word, label in known.items() if label.unit == "order"]
    bare = [word for word, label in known.items() if label.unit is None and abs(label.time) > 0]
    # Once the spec gives visit 2 a time, visit 3 is not at time 3.
    timed = [word for word in words if np.isfinite(own.get(_key(word), np.nan))]
    renumbered = any(re.fullmatch(r"[\d_]+", spelling(word)) for word in timed)
    if (numbered and (unit or timed)) or (bare and (unit or renumbered)):
        raise InputError(
            f"Some visits have a time, but {some(numbered + bare)} only a number. Give their "
            f"times{f' in {unit}' if unit else ''} in visit_times.",
            field="visit_times",
        )

    def time_of(word: str) -> float:
        if (label := known.get(word)) is None:
            return own[_key(word)]
        return label.time * (DAYS_IN[label.unit] / DAYS_IN[unit] if label.unit and unit else 1)

    return LabelTimes(
        times=np.array([round(time_of(word), 9) for word in words], np.float64),
        is_screening=np.array([word in known and known[word].is_screening for word in words], bool),
        unit=unit,
        is_order=bool(numbered),
    )


def _key(word: str) -> tuple[str, bool]:
    """A time that is given for Day-7 is not for Day 7."""
    return spelling(word), bool(_HYPHEN.search(word))


def unknown_visits(words: Sequence[str]) -> InputError:
    example = f'{{"{words[0][:40]}": 12}}'
    return InputError(
        f"The time of visit {some(word[:40] for word in words)} is not known. Give it in "
        f"visit_times, as in {example}, or give null to leave it out.",
        field="visit_times",
    )
