"""What time counts from: the file's own zero, a start date, or each patient's first visit."""

import re
from datetime import datetime, timedelta

import numpy as np

from trajecta.arrays import Floats
from trajecta.cohort.summary import StudyDates
from trajecta.cohort.visits import Visits
from trajecta.errors import InputError, counted

EPOCH = datetime(1970, 1, 1)  # dates are read as days since then
FEWEST_TO_TELL = 10  # new patients, for their start dates to show that they are another study


def choose_origin(visits: Visits) -> list[str]:
    """For a cohort that is to be clustered. Returns warnings.

    Where most patients start together, a missed baseline stays missed. Numbers that start near
    zero already count from something, such as surgery. Dates, ages and calendar years do not.
    """
    if visits.time is None or visits.spec.columns is None:
        return []
    first, last = visits.first_and_last_times()
    known, is_date = ~np.isnan(first), visits.is_dated
    starts, counts = np.unique(first[known], return_counts=True)
    together, spans = bool(counts.max() > counts.sum() / 2), (last - first)[last > first]
    span = np.median(spans) if len(spans) else 0
    early, late = np.quantile(first[known], [0.1, 0.9])
    is_age = "age" in re.findall("[a-z]+", (visits.spec.columns.time or "").lower())
    near_zero = not (is_date or is_age) and early <= span and starts[0] <= span / 2

    origin = visits.spec.time_origin
    if origin == "first_visit" or (origin == "auto" and not (together or near_zero)):
        _count_from(visits, first, "first_visit")
    elif is_date:
        days = starts[counts.argmax()], starts[0], np.nanmax(last)
        start, earliest, latest = (EPOCH + timedelta(days=each) for each in days)
        visits.dates = StudyDates(start=start, is_shared=together, earliest=earliest, latest=latest)
        _count_from(visits, np.full(len(first), _as_days(start)), "given")
    else:
        visits.start = float(starts[counts.argmax() if together else 0])
        _count_from(visits, visits.origins, "given")

    if origin != "auto" or together or is_date:
        return []
    differ = f"The first visits of the {known.sum():,} patients are at different times"
    if not near_zero:
        return [
            f"{differ} that look like ages or years, so time counts from each one's first visit. "
            "To take the times as they are, set time_origin to given."
        ]
    warning = (
        f"{differ} near zero, so the times are taken to count from one event, such as surgery. To "
        "count from each one's first visit, set time_origin to first_visit."
    )
    return [warning] if late - early > span / 10 else []


def follow_origin(
    visits: Visits, models_origin: str, dates: StudyDates | None, asked: str
) -> list[str]:
    """For patients who are to be placed: the origin of the model. Returns warnings.

    The date on which the model's study began holds for patients first seen during that study.
    """
    if visits.time is None:
        return []
    first, _ = visits.first_and_last_times()
    origin = models_origin if asked == "auto" else asked
    if origin == "given" and not visits.is_dated:
        _count_from(visits, visits.origins, "given")
        return []
    if origin == "first_visit" or dates is None:
        _count_from(visits, first, "first_visit")
        return []

    start, day = _as_days(dates.start), f"{dates.start:%Y-%m-%d}"
    in_study = (first > _as_days(dates.earliest) - 1) & (first < _as_days(dates.latest) + 1)
    late = int((in_study & (np.abs(first - start) >= 1)).sum())
    in_doubt = asked == "auto" and dates.is_shared
    if in_doubt and len(first) >= FEWEST_TO_TELL and late > len(first) / 2:
        raise InputError(
            f"The model's study began on {day}, and {late:,} of these {len(first):,} patients were "
            "first seen on another day during it. Set time_origin to first_visit if they began "
            "then, or to given if they missed its first visits.",
            field="time_origin",
        )
    from_start = in_study | (asked == "given")
    visits.dates = dates if from_start.any() else None
    name = "given" if from_start.any() else "first_visit"
    _count_from(visits, np.where(from_start, start, first), name)
    warning = (
        f"Time counts from {day}, when the model's study began, for {counted(late, 'patient')} "
        "first seen on another day during it. If they began then, set time_origin to first_visit."
    )
    return [warning] if late and in_doubt else []


def _as_days(moment: datetime) -> float:
    return (moment - EPOCH) / timedelta(days=1)


def _count_from(visits: Visits, origins: Floats, name: str) -> None:
    assert visits.time is not None
    visits.origins, visits.time_origin = origins, name
    # Rounded, so that 68.5 - 66.4 and 72.2 - 70.1 are the same time.
    visits.time = np.round(visits.time - origins[visits.patient], 9)
