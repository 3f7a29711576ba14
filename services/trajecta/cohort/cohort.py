"""From a table's values to the series of the patients who qualify, for one set of biomarkers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from trajecta.arrays import LARGEST_VALUE, Bools, Floats, Ints
from trajecta.cohort.options import MAX_POINTS, Preparation
from trajecta.cohort.summary import CohortSummary, ValueCounts
from trajecta.cohort.timeline import (
    average_repeats,
    choose_timeline,
    is_covered,
    one_per_visit,
    set_repeats_apart,
    snap,
    starts_of_runs,
)
from trajecta.cohort.transforms import TRANSFORMS
from trajecta.cohort.visits import Values, Visits
from trajecta.errors import InputError, counted, some
from trajecta.series import Series


class Biomarker(NamedTuple):
    """A value per patient and time, as measured or as a ratio, before any transform."""

    values: Values
    counts: ValueCounts


@dataclass
class Cohort:
    """`observed` has the included patients' series in original units, with NaN in the gaps."""

    summary: CohortSummary
    reason: Ints  # per patient of the table: -1, or the place of their reason in `summary.steps`
    observed: Series
    times: Floats

    def of_included(self, chosen: Ints) -> Cohort:
        """With the series of only these. Its summary and reasons are still those of all."""
        rows = self.observed.rows_of(chosen)
        return replace(self, observed=self.observed.take(chosen), times=self.times[rows])


def read_biomarker(visits: Visits, name: str, is_discrete: bool = False) -> Biomarker:
    """Values at one time are averaged, unless they must stay whole numbers."""
    read, censored = visits.numbers(name, over_time=True)
    timed = read.where(~np.isnan(read.time))
    if len(read.value) and not len(timed.value):
        raise InputError(
            f"None of the rows with a value of {name!r} has a time.", field="columns.time"
        )
    values = (set_repeats_apart if is_discrete else average_repeats)(timed)
    if moved := is_discrete and int((values.time != timed.time).sum()):
        visits.warn(
            [f"Where {name} has {counted(moved, 'repeat')} at one time, each value counts."]
        )
    counts = ValueCounts(
        read=len(read.value),
        censored=censored,
        range=(read.value.min(), read.value.max()) if len(read.value) else None,
        without_time=len(read.value) - len(timed.value),
        averaged=len(timed.value) - len(values.value),
    )
    if divisor_name := visits.spec.divide_by.get(name):
        divisor = _divisors(visits, divisor_name, values)
        usable = ~np.isnan(divisor) & (divisor != 0)
        counts.without_divisor = int((~usable).sum())
        values = values.where(usable)._replace(value=values.value[usable] / divisor[usable])
        values = values.where(np.abs(values.value) <= LARGEST_VALUE)
    return Biomarker(values, counts)


def _divisors(visits: Visits, name: str, values: Values) -> Floats:
    """For each value, the divisor at the same visit, or NaN."""
    divisor = average_repeats(visits.numbers(name, over_time=True)[0])
    # A table with a row per patient may have one column for all visits, such as a head size.
    keys = ["patient", "time"] if visits.varies(name) else ["patient"]
    at = _positions(values, divisor, keys)
    return np.where(at >= 0, np.append(divisor.value, 0)[at], np.nan)


def _positions(values: Values, among: Values, keys: list[str]) -> Ints:
    """For each value, the place of the first one in `among` with the same keys, or -1."""
    if all(np.array_equal(getattr(values, key), getattr(among, key)) for key in keys):
        return np.arange(len(values.time))
    ours, theirs = (pd.DataFrame(each._asdict())[keys] for each in (values, among))
    places = theirs.reset_index(names="place").drop_duplicates(keys)
    return ours.merge(places, "left", on=keys)["place"].fillna(-1).to_numpy(np.int64)


def build_cohort(
    visits: Visits,
    biomarkers: Mapping[str, Biomarker],
    filters: Mapping[str, Bools | None],
    memory: int,
    any_value: bool = False,
) -> Cohort:
    """`filters` marks the patients that each filter drops; None means those without variability.

    With `any_value`, one value of one biomarker is enough, in place of `min_visits` of each.
    """
    spec, patients = visits.spec, len(visits.ids)
    attended = [one_per_visit(values, visits.time_unit) for values, _ in biomarkers.values()]
    timelines = _timelines(visits, dict(zip(biomarkers, attended, strict=True)))
    placed, slots, counts = [], [], {}
    for name, (values, so_far) in biomarkers.items():
        counts[name] = so_far.model_copy()
        if timelines is not None:
            kept, slot, counts[name].off_timeline = snap(values, timelines[name])
            counts[name].superseded = len(values.time) - len(kept.time) - counts[name].off_timeline
            values = kept
            slots.append(slot)
        placed.append(values)

    if any_value or spec.columns is None:
        lacking = _reasons(
            *(_counts(each, patients).sum(axis=0) == 0 for each in (attended, placed))
        )
    else:
        lacking = _too_few(spec, attended, placed, timelines, patients)
    reason = np.full(patients, -1)
    steps: dict[str, int] = {}
    for place, (name, dropped) in enumerate({**lacking, **filters}.items()):
        reason[(_flat(placed, patients) if dropped is None else dropped) & (reason < 0)] = place
        steps[name] = int((reason < 0).sum())
    included = reason < 0

    if timelines is None:
        observed, times = _as_observed(
            [values.where(included[values.patient]) for values in placed]
        )
    else:
        grid = np.column_stack(list(timelines.values()))
        if 64 * int(included.sum()) * grid.size > memory:
            raise InputError("The series would not fit in memory. Give a coarser timeline.")
        observed, times = _on_grid(placed, slots, included, grid)
    for channel, name in enumerate(biomarkers):
        column = observed.values[:, channel]
        counts[name].filled = int(np.isnan(column).sum())
        counts[name].used = len(column) - counts[name].filled
        if name in spec.transform:
            transform = TRANSFORMS[spec.transform[name]]
            if (wrong := ~transform.takes(column) & ~np.isnan(column)).any():
                who = np.flatnonzero(included)[np.unique(observed.owners[wrong])]
                named = some(visits.ids.take(who).to_pylist())
                hint = " Counts with zeros take log1p or sqrt." if np.nanmin(column) == 0 else ""
                message = f"{name!r} {transform.fault} for patient {named}.{hint}"
                raise InputError(message, field="transform")

    lost = dict(zip(steps, np.bincount(reason + 1, minlength=len(steps) + 1)[1:], strict=True))
    summary = CohortSummary(
        biomarkers=list(biomarkers),
        patients=patients,
        included=int(included.sum()),
        excluded={name: int(count) for name, count in lost.items() if count},
        steps=steps,
        timeline=timelines and {name: points.tolist() for name, points in timelines.items()},
        time_unit=visits.time_unit,
        time_origin=visits.time_origin,
        dates=visits.dates,
        units={name: visits.units[name] for name in biomarkers if name in visits.units},
        values=counts,
    )
    return Cohort(summary, reason, observed, times)


def _timelines(visits: Visits, biomarkers: Mapping[str, Values]) -> dict[str, Floats] | None:
    spec = visits.spec
    if not spec.is_on_timeline:
        return None
    if isinstance(spec.timeline, dict):
        return {name: np.array(spec.timeline[name]) for name in biomarkers}
    if isinstance(spec.timeline, list):
        return dict.fromkeys(biomarkers, np.array(spec.timeline))
    points = choose_timeline(list(biomarkers.values()), len(visits.ids), spec.min_visits)
    return dict.fromkeys(biomarkers, points)


def _too_few(
    spec: Preparation,
    attended: list[Values],
    placed: list[Values],
    timelines: dict[str, Floats] | None,
    patients: int,
) -> dict[str, Bools]:
    """Who lacks `min_visits` values of some biomarker, by the reason."""

    def too_few(biomarkers: list[Values]) -> Bools:
        return np.asarray(_counts(biomarkers, patients).min(axis=0) < spec.min_visits)

    if spec.fill == "carry_forward":  # the paper counts the points that visits land on
        return {"too_few_visits": too_few(placed)}
    if timelines is None:
        return {"too_few_visits": too_few(attended)}
    covered = [
        values.where(is_covered(values.time, timeline))
        for values, timeline in zip(attended, timelines.values(), strict=True)
    ]
    return _reasons(too_few(attended), too_few(covered))


def _reasons(in_all: Bools, on_timeline: Bools) -> dict[str, Bools]:
    """From who has too few values in all, and who has too few in the period of the timeline."""
    outside = {"visits_outside_timeline": on_timeline} if (on_timeline & ~in_all).any() else {}
    return {"too_few_visits": in_all} | outside


def _counts(biomarkers: list[Values], patients: int) -> Ints:
    """A row for each biomarker, with each patient's number of values."""
    return np.array([np.bincount(values.patient, minlength=patients) for values in biomarkers])


def _flat(placed: list[Values], patients: int) -> Bools:
    """The patients with a biomarker that never changes."""
    changes = [
        np.bincount(v.patient[starts_of_runs(v.patient, v.value)], minlength=patients)
        for v in placed
    ]
    return np.asarray(np.min(changes, axis=0) <= 1)


def _on_grid(
    placed: list[Values], slots: list[Ints], included: Bools, grid: Floats
) -> tuple[Series, Floats]:
    stack = np.full((included.sum(), *grid.shape), np.nan)
    place = np.cumsum(included) - 1
    for channel, (values, slot) in enumerate(zip(placed, slots, strict=True)):
        ours = included[values.patient]
        stack[place[values.patient[ours]], slot[ours], channel] = values.value[ours]
    return Series.from_stack(stack), np.tile(grid, (len(stack), 1))


def _as_observed(placed: list[Values]) -> tuple[Series, Floats]:
    """A step for each time at which a patient has any of the biomarkers."""
    steps = average_repeats(Values.sorted_from(placed))
    table = np.full((len(steps.time), len(placed)), np.nan)
    for channel, values in enumerate(placed):
        table[_positions(values, steps, ["patient", "time"]), channel] = values.value
    observed = Series(table, np.append(np.flatnonzero(starts_of_runs(steps.patient)), len(table)))
    if observed.lengths.max(initial=0) > MAX_POINTS:
        raise InputError(f"A series has over {MAX_POINTS:,} points. Give a coarser timeline.")
    return observed, np.repeat(steps.time[:, None], len(placed), axis=1)
