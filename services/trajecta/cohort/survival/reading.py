"""Reading survival times and statuses onto the clock of the visits."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats
from trajecta.cohort.patients import Sources
from trajecta.cohort.survival.clock import choose_clock, on_clock, rounding_leeway
from trajecta.cohort.survival.options import SurvivalOptions
from trajecta.cohort.visits import Values
from trajecta.errors import InputError, counted, some
from trajecta.io.summary import loosely
from trajecta.io.tables.table import spell

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass
class Outcomes:
    table: pd.DataFrame  # each patient's `time` and `status`, NaN if unknown
    clock: str  # how the times were read
    warnings: list[str]


def read_outcomes(
    sources: Sources, options: SurvivalOptions, biomarkers: Iterable[Values]
) -> Outcomes:
    visits, status = sources.visits, _statuses(sources, options)
    last_value = np.fmax.reduce(
        [sources.per_patient(each._replace(value=each.time), "last") for each in biomarkers]
    )
    clock, warnings = str(options.clock), list[str]()
    time, is_date = _times(sources, options, status)
    _check_both_ends_are_known(time, status, options)
    if is_date:
        clock = "visit_clock"
    elif clock == "auto":
        clock, warnings = choose_clock(time, status == CENSORED, last_value, visits)
    time = on_clock(time, clock, visits)
    warnings += _check_against_visits(time, status == CENSORED, last_value)
    if clock != "visit_clock" and options.clock == "auto" and options.scale == 1:
        warnings += _check_not_too_long(time, last_value)
    return Outcomes(pd.DataFrame({"time": time, "status": status}), clock, warnings)


def read_entry(sources: Sources, name: str, scale: float, clock: str) -> Floats:
    """When each patient began to be at risk, on the clock that their end was read on."""
    dates = _dates(sources, name)
    if dates is None:
        return on_clock(scale * _durations(sources, name), clock, sources.visits)
    return on_clock(dates, "visit_clock", sources.visits)


def _times(sources: Sources, options: SurvivalOptions, status: Floats) -> tuple[Floats, bool]:
    """Each patient's `time`, or else their last contact, and whether those are dates."""
    time, kinds = np.full(len(sources.visits.ids), np.nan), set()
    for name in filter(None, [options.time, options.last_contact]):
        dates = _dates(sources, name)
        found = options.scale * _durations(sources, name) if dates is None else dates
        undated = np.isnan(time) & ~np.isnan(found) & (status > CENSORED)
        if name != options.time and undated.any():
            said = (
                f"The last contact is the date of {counted(undated.sum(), 'event')} without a time."
            )
            sources.visits.warn([said])
        if not np.isnan(found).all():
            time = np.where(np.isnan(time), found, time)
            kinds.add(dates is not None)
    if len(kinds) > 1:
        message = "time and last_contact must both be dates, or both be numbers."
        raise InputError(message, field="survival.last_contact")
    if True in kinds and (options.scale != 1 or options.clock not in ("auto", "visit_clock")):
        raise InputError("Dates take neither a scale nor a clock.", field="survival")
    return time, True in kinds


def _check_both_ends_are_known(time: Floats, status: Floats, options: SurvivalOptions) -> None:
    """Files often leave the time or the status of the living empty. Without them, all would die."""
    has_time, censored, ended = ~np.isnan(time), status == CENSORED, status > CENSORED
    blank = np.isnan(status)
    if not censored.any() and blank.mean() >= 0.05 and options.censored != []:
        raise InputError(
            f"Nobody is censored, and {blank.sum():,} patients have no status in "
            f'{options.status!r}. If that means no event, set censored to ""; if it is unknown, '
            "set it to [].",
            field="survival.censored",
        )
    for lacking, others, who in ((censored, ended, "censored"), (ended, censored, "event")):
        lost = int((lacking & ~has_time).sum())
        if lost > lacking.sum() / 2 and has_time[others].sum() >= others.sum() / 2:
            advice = "Name the column with their time as last_contact"
            raise InputError(
                f"{lost:,} of the {lacking.sum():,} patients whose status is {who} have no time in "
                f"{options.time!r}, and leaving them out would bias every figure. "
                f"{'last_contact has none for them either' if options.last_contact else advice}.",
                field="survival.last_contact",
            )


def _dates(sources: Sources, name: str) -> Floats | None:
    """Each patient's latest, if the column holds dates. Numbers such as 20240131 are dates too."""
    visits, table = sources.visits, sources.holding(name)
    column = table.dataset.summary.find(name)
    if column is None or (column.mostly or column.kind) not in ("date", "number"):
        return None
    missing = table.spec.missing_codes(name)
    days, unit, warnings = table.dataset.times(column, visits.spec.date_order, missing)
    if unit != "days":
        return None
    if not visits.is_dated:
        raise InputError("A date needs the visits to be dates too.", field="survival.time")
    visits.warn(warnings)
    latest = np.full(len(visits.ids) + 1, np.nan)
    np.fmax.at(latest, table.patient, days)
    return latest[:-1]


def _durations(sources: Sources, name: str) -> Floats:
    time = sources.per_patient(sources.holding(name).numbers(name)[0], "last")
    if (negative := time < 0).any():
        named = some(sources.visits.ids.filter(negative).to_pylist())
        raise InputError(
            f"{name!r} of patient {named} is negative. A code belongs under `missing`.",
            field="survival.time",
        )
    if (like_date := (time >= 18000101) & (time <= 21991231)).sum() > np.isfinite(time).sum() * 0.8:
        named = some(sources.visits.ids.filter(~like_date & np.isfinite(time)).to_pylist())
        raise InputError(
            "The survival times look like dates such as 20240131, but not all of them are dates"
            + (f"; see patient {named}." if named != "none" else ".")
            + " A code belongs under `missing`.",
            field="survival.time",
        )
    return time


def _check_against_visits(time: Floats, censored: Bools, last_value: Floats) -> list[str]:
    """An event that is not fatal can be followed by visits, so the censored tell the most."""
    known = ~np.isnan(time + last_value)
    telling = known & censored if (known & censored).sum() >= 5 else known
    if (time < last_value / 2)[telling].sum() > telling.sum() / 2:
        raise InputError(
            "Most patients have visits long after their survival time. Are the units the same?",
            field="survival.scale",
        )
    seen_later = int((censored & (time < last_value - rounding_leeway(last_value))).sum())
    if seen_later > 0.05 * censored.sum():
        return [
            f"{counted(seen_later, 'censored patient has', 'censored patients have')} values from "
            "after their survival time. Check survival.clock and survival.scale."
        ]
    return []


def _check_not_too_long(time: Floats, last_value: Floats) -> list[str]:
    """Days beside months would keep the dead at risk. A short phase of visits looks alike."""
    known = ~np.isnan(time) & (last_value > 0)
    if known.sum() < 10 or np.quantile(time[known] / last_value[known], 0.05) < 3:
        return []
    said = "Nearly all survival times are over three times as long as the patient was seen"
    ranks = pd.DataFrame({"time": time, "last": last_value})[known].corr("spearman")
    if ranks.to_numpy()[0, 1] > 0.5:
        raise InputError(
            f"{said}, and they grow with it. Give the scale that turns them into the visits' unit "
            "or, if they are in that unit, set clock.",
            field="survival.scale",
        )
    return [f"{said}. If they are in another unit than the visits, set survival.scale."]


def _statuses(sources: Sources, options: SurvivalOptions) -> Floats:
    table = sources.holding(options.status)
    values, words = table.texts(options.status)
    column = table.dataset.summary.find(options.status)
    labels = (column and column.labels) or {}

    def spellings(given: list[float | str] | float | str) -> set[str]:
        names = [spell(each) for each in (given if isinstance(given, list) else [given])]
        return {loosely(labels.get(name, name).removesuffix(".0")) for name in names}

    found = [loosely(word.removesuffix(".0")) for word in words]
    events = spellings(options.event)
    if not events & set(found):
        raise InputError(
            f"No patient has this event in {options.status!r}.", field="survival.event"
        )
    others = set(found) - events
    censored = spellings(0 if options.censored is None else options.censored)
    if options.censored is None and not censored & others:
        if len(others) > 1:
            raise InputError("Say which status means censored.", field="survival.censored")
        censored = others
    if options.censored not in (None, []) and others and not censored & {*found, ""}:
        message = f"No patient has this status in {options.status!r}. There are: {some(words)}."
        raise InputError(message, field="survival.censored")
    if absent := events - set(found):
        sources.visits.warn([f"No patient has the event {some(sorted(absent))}."])
    competing = [
        word for word, key in zip(words, found, strict=True) if key not in events | censored
    ]
    if competing and options.censored is None:
        said = f"Status {some(competing)} is taken as a competing event, and not as unknown."
        sources.visits.warn([said])
    kinds = np.array(
        [EVENT if w in events else CENSORED if w in censored else COMPETING for w in found], float
    )
    last = sources.per_patient(values._replace(value=kinds[values.value.astype(np.int64)]), "last")
    if "" in censored:  # an empty status, but not the lack of a row
        in_table = np.isin(np.arange(len(last)), table.patient)
        last[np.isnan(last) & in_table] = CENSORED
    return last
